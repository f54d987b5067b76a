import { chmodSync } from "node:fs";
import { PrismaBetterSqlite3 } from "@prisma/adapter-better-sqlite3";
import Sqlite from "better-sqlite3";
import pLimit from "p-limit";
import { type Database, SAMPLE_QUERY, TRANSACTION_MAX_MS, type Unlock } from "./database.ts";
import { explainFailure } from "./failures.ts";
import { PrismaClient } from "./generated/client.ts";
import { pendingMigrations, readMigrations } from "./migrations.ts";

/**
 * The adapter has one connection, so a plain write made during someone else's transaction would join it,
 * and vanish on its rollback. Here all work takes turns.
 */
export async function openSqlite(file: string, unlock: Unlock): Promise<Database> {
  const sqlite = new Sqlite(file);
  try {
    const scripts = readMigrations("sqlite");
    const isNew = pendingMigrations(scripts, appliedCount(sqlite), file).length === scripts.length;
    unlock(isNew ? undefined : sqlite.prepare<[], string>(SAMPLE_QUERY).pluck().get());
    chmodSync(file, 0o600);
    migrateSqlite(sqlite, scripts);
    sqlite.pragma("journal_mode = WAL");
  } finally {
    sqlite.close();
  }
  const client = await connect(file);
  // In WAL mode the default acknowledges a commit before it is on disk.
  await client.$executeRawUnsafe("PRAGMA synchronous = FULL");
  const inTurn = pLimit(1);
  return {
    provider: "sqlite",
    run: (work) => inTurn(() => work(client)).catch(explainFailure),
    transaction: (work, { maxMs = TRANSACTION_MAX_MS } = {}) =>
      inTurn(() => client.$transaction(work, { timeout: maxMs })).catch(explainFailure),
    close: () => inTurn(() => client.$disconnect()),
  };
}

/**
 * Prisma turns the parameters of raw SQL into JSON and back, which for a batch of traces takes as long as storing it.
 * So `$executeRaw` goes straight to the adapter's one connection, where it is part of any open transaction.
 */
async function connect(file: string): Promise<PrismaClient> {
  const factory = new PrismaBetterSqlite3({ url: file });
  const connection = await factory.connect();
  const $executeRaw = (strings: TemplateStringsArray, ...args: (string | number | bigint)[]): Promise<number> =>
    connection.executeRaw({
      sql: strings.join("?"),
      args,
      argTypes: args.map(() => ({ scalarType: "unknown", arity: "scalar" })),
    });
  const adapter = Object.assign(factory, { connect: async () => connection });
  return new PrismaClient({ adapter }).$extends({ client: { $executeRaw } }) as unknown as PrismaClient;
}

function appliedCount(sqlite: Sqlite.Database): number {
  return Number(sqlite.pragma("user_version", { simple: true }));
}

export function migrateSqlite(sqlite: Sqlite.Database, scripts: readonly string[]): void {
  const pending = pendingMigrations(scripts, appliedCount(sqlite), sqlite.name);
  if (pending.length === 0) return;
  // Prisma rebuilds a table by dropping it, which would cascade. Inside a transaction this pragma does nothing.
  sqlite.pragma("foreign_keys = OFF");
  sqlite.transaction(() => {
    for (const script of pending) sqlite.exec(script);
    if (sqlite.prepare("PRAGMA foreign_key_check").get())
      throw new Error("A migration broke a reference, and was undone.");
    sqlite.pragma(`user_version = ${scripts.length}`);
  })();
  sqlite.pragma("foreign_keys = ON");
}
