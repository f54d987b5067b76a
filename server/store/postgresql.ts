import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { type Database, SAMPLE_QUERY, type Unlock } from "./database.ts";
import { explainFailure } from "./failures.ts";
import { PrismaClient } from "./generated-postgresql/client.ts";
import type { PrismaClient as SameModels } from "./generated/client.ts";
import { backUpBeforeMigration } from "./local-backups.ts";
import { type Migration, pendingMigrations, readMigrations } from "./migrations.ts";
import { copyToSqlite } from "./postgresql-copy.ts";
import { withSslMode } from "./postgresql-tls.ts";

const CONNECT_MAX_MS = 5000;
const TLS_ADVICE =
  "In TOOLYARD_DATABASE_URL, sslrootcert=FILE names the authority to trust, and sslmode=disable turns TLS off on a network that you trust.";
const TRANSACTION_MAX_MS = 120_000;

/** Its own pool for each use, so that holders of locks can never take all the connections that their work needs. */
export function createPool(url: string, max: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: withSslMode(url),
    max,
    connectionTimeoutMillis: CONNECT_MAX_MS,
    keepAlive: true,
    application_name: "toolyard",
  });
  // A lost connection is reported to whoever next uses it. Unheard, these events would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

export async function openPostgresql(url: string, unlock: Unlock, home: string): Promise<Database> {
  const pool = createPool(url, 10);
  const hasOldTraces = await migrate(pool, url, unlock, home).catch(
    async (error: unknown) => (await pool.end(), Promise.reject(error)),
  );
  const client = new PrismaClient({
    adapter: new PrismaPg(pool, { disposeExternalPool: true }),
  }) as unknown as SameModels;
  return {
    provider: "postgresql",
    hasOldTraces,
    run: (work) => work(client).catch(explainFailure),
    transaction(work, { maxMs = TRANSACTION_MAX_MS } = {}) {
      return client.$transaction(work, { timeout: maxMs, maxWait: CONNECT_MAX_MS }).catch(explainFailure);
    },
    close: () => client.$disconnect(),
  };
}

/** Writes the database into an empty SQLite file, and migrates nothing. */
export async function backUpPostgresql(url: string, unlock: Unlock, file: string): Promise<void> {
  const pool = createPool(url, 1);
  await withConnection(pool, url, async (client) => {
    const { pending, isNew } = await inspect(client, url, unlock);
    if (isNew) throw new ToolyardError("not_found", `${nameOf(url)} holds nothing to back up.`);
    await copyToSqlite(client, pending, file);
  }).finally(() => pool.end());
}

/** Replicas that start together take turns here, so each script runs once. True when old traces wait to be moved. */
function migrate(pool: pg.Pool, url: string, unlock: Unlock, home: string): Promise<boolean> {
  return withConnection(pool, url, async (client) => {
    await client.query("SELECT pg_advisory_lock(hashtextextended('migrations', 0))");
    const { pending, isNew } = await inspect(client, url, unlock);
    if (pending.length > 0) {
      // Whatever runs on a database that is behind is an earlier version, which the new tables would break.
      if (!isNew && (await countReplicas(client)) > 0)
        throw new ToolyardError(
          "conflict",
          `${nameOf(url)} must be migrated, and an earlier Toolyard still uses it. Stop every replica first. Nothing was changed.`,
        );
      if (!isNew) await backUpBeforeMigration(home, (draft) => copyToSqlite(client, pending, draft));
      await client.query(`BEGIN;
        CREATE TABLE IF NOT EXISTS "Migration" ("number" SERIAL PRIMARY KEY, "appliedAt" TIMESTAMPTZ NOT NULL DEFAULT now());
        ALTER TABLE "Migration" ADD COLUMN IF NOT EXISTS "checksum" TEXT`);
      for (const { script } of pending) await client.query(script);
      await client.query(
        `INSERT INTO "Migration" ("checksum", "number") SELECT * FROM unnest($1::TEXT[]) WITH ORDINALITY
          ON CONFLICT ("number") DO UPDATE SET "checksum" = excluded."checksum"`,
        [readMigrations("postgresql").map(({ checksum }) => checksum)],
      );
      await client.query(`SELECT setval('"Migration_number_seq"', max("number")) FROM "Migration"; COMMIT`);
    }
    return hasTable(client, "OldTrace");
  });
}

async function inspect(
  client: pg.ClientBase,
  url: string,
  unlock: Unlock,
): Promise<{ pending: Migration[]; isNew: boolean }> {
  const { rows } = (await hasTable(client, "Migration"))
    ? await client.query<{ checksum?: string }>(`SELECT * FROM "Migration" ORDER BY "number"`)
    : { rows: [] };
  const applied = rows.map(({ checksum }) => checksum ?? null);
  const pending = pendingMigrations(readMigrations("postgresql"), applied, nameOf(url));
  const isNew = applied.length === 0;
  unlock(isNew ? undefined : (await client.query<{ value: string }>(SAMPLE_QUERY)).rows[0]?.value);
  return { pending, isNew };
}

/** Each running Toolyard holds one of these locks. */
export async function countReplicas(client: pg.Pool | pg.ClientBase): Promise<number> {
  const held = await client.query(`SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = 1
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`);
  return held.rowCount ?? 0;
}

async function hasTable(client: pg.ClientBase, name: string): Promise<boolean> {
  return (await client.query("SELECT WHERE to_regclass(quote_ident($1)) IS NOT NULL", [name])).rowCount === 1;
}

function nameOf(url: string): string {
  const { host, pathname } = new URL(url);
  return `The database at ${host}${pathname}`;
}

async function withConnection<T>(pool: pg.Pool, url: string, work: (client: pg.ClientBase) => Promise<T>): Promise<T> {
  // A certificate file that cannot be read is thrown, not rejected.
  const client = await (async () => pool.connect())().catch((error: unknown) => {
    const cause = messageOf(error) || "no connection";
    const advice = /SSL|certificate/.test(cause) ? TLS_ADVICE : "Check TOOLYARD_DATABASE_URL.";
    throw new ToolyardError("server_down", `${nameOf(url)} cannot be opened: ${cause}. ${advice}`);
  });
  // Closing the connection frees its locks, and rolls back whatever did not commit.
  return work(client).finally(() => client.release(true));
}
