import { existsSync } from "node:fs";
import { copyFile, link, open, rm } from "node:fs/promises";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { systemCode, ToolyardError } from "../model/errors.ts";
import type { TraceDetail, TraceListItem } from "../model/traces.ts";
import { Changes } from "./changes.ts";
import type { StoreSettings } from "./cipher-choice.ts";
import type { Database, Tables } from "./database.ts";
import { Prisma } from "./generated/browser.ts";
import { DATABASE_FILE, openDatabase } from "./store.ts";
import { TRACE_DIALECTS } from "./trace-dialects.ts";

const PAGE_ROWS = 500;
const PAGE_PAYLOADS = 20;
const COPY_MAX_MS = 24 * 3_600_000;

/** SQLite's full-text index cannot be read back, so a copy works out each trace's terms again. */
export type TermsOf = (item: TraceListItem, detail: TraceDetail) => string;

/** What every Prisma model can do. */
interface AnyModel {
  findMany(query: object): Promise<object[]>;
  createMany(rows: { data: object[] }): Promise<unknown>;
}

/** Writes one SQLite file that holds the database as it was at one moment, whichever kind it is, while it stays in use. */
export async function backUp(settings: StoreSettings, file: string, termsOf: TermsOf): Promise<void> {
  if (existsSync(file)) throw new ToolyardError("conflict", `${file} exists. Give the backup a new name.`);
  const own = join(settings.home, DATABASE_FILE);
  if (!settings.databaseUrl && !existsSync(own))
    throw new ToolyardError("not_found", `There is no database in ${settings.home} to back up.`);
  await throughDraft(file, async (draft) => {
    if (settings.databaseUrl)
      return copyDatabase(
        () => openDatabase(settings),
        () => openDatabase({ ...settings, databaseUrl: undefined }, draft),
        termsOf,
      );
    withSqlite(own, (sqlite) => sqlite.prepare("VACUUM INTO ?").run(draft));
  });
}

/** Fills an empty home folder or database. The caller holds the home folder's lock. */
export async function restore(settings: StoreSettings, file: string, termsOf: TermsOf): Promise<void> {
  const own = join(settings.home, DATABASE_FILE);
  if (!settings.databaseUrl && existsSync(own)) throw inUse(`${settings.home} already holds a database`);
  assertIsBackup(file);
  await throughDraft(
    settings.databaseUrl ? undefined : own,
    async (draft) => {
      await copyFile(file, draft);
      // Opening it checks the secret, and brings an older backup up to date.
      const openDraft = (): ReturnType<typeof openDatabase> =>
        openDatabase({ ...settings, databaseUrl: undefined }, draft);
      if (!settings.databaseUrl) return (await openDraft()).database.close();
      const replicas = await (await import("./replicas.ts")).Replicas.join(settings.databaseUrl, new Changes());
      try {
        if (await replicas.othersAreRunning()) throw inUse("A running Toolyard uses that database");
        await replicas.withLock("first start", () => copyDatabase(openDraft, () => openDatabase(settings), termsOf));
      } finally {
        await replicas.close();
      }
    },
    `${own}.restoring`,
  );
}

function inUse(why: string): ToolyardError {
  return new ToolyardError("conflict", `${why}. A backup is restored only into an empty one, so nothing was changed.`);
}

function withSqlite<T>(file: string, work: (sqlite: Sqlite.Database) => T): T {
  const sqlite = new Sqlite(file, { fileMustExist: true });
  try {
    return work(sqlite);
  } finally {
    sqlite.close();
  }
}

function assertIsBackup(file: string): void {
  if (!existsSync(file)) throw new ToolyardError("not_found", `${file} does not exist.`);
  try {
    withSqlite(file, (sqlite) => {
      sqlite.prepare(`SELECT 1 FROM "Document"`).get();
      if (sqlite.pragma("quick_check", { simple: true }) !== "ok") throw new Error("damaged");
    });
  } catch {
    throw new ToolyardError("invalid_input", `${file} is not a Toolyard backup, or is damaged. Nothing was changed.`);
  }
}

/** The file appears whole or not at all, and never replaces another. */
async function throughDraft(
  file: string | undefined,
  write: (draft: string) => Promise<void>,
  draft = `${file}.partial`,
): Promise<void> {
  const clear = (): Promise<unknown> =>
    Promise.all(["", "-wal", "-shm"].map((suffix) => rm(draft + suffix, { force: true })));
  await clear();
  const handle = await open(draft, "w", 0o600).catch((error: unknown) => {
    throw new ToolyardError("invalid_input", `${file ?? draft} cannot be written (${systemCode(error)}).`);
  });
  try {
    await write(draft);
    withSqlite(draft, (sqlite) => sqlite.pragma("journal_mode = DELETE"));
    await handle.sync();
    if (file) await link(draft, file);
  } finally {
    await handle.close();
    await clear();
  }
}

async function copyDatabase(
  openSource: () => Promise<{ database: Database }>,
  openTarget: () => Promise<{ database: Database }>,
  termsOf: TermsOf,
): Promise<void> {
  const { database: source } = await openSource();
  try {
    const { database: target } = await openTarget();
    const copy = (from: Tables): Promise<void> =>
      target.transaction((to) => copyTables(from, to, target.provider, termsOf), { maxMs: COPY_MAX_MS });
    await source.transaction(copy, { snapshot: true, maxMs: COPY_MAX_MS }).finally(() => target.close());
  } finally {
    await source.close();
  }
}

async function copyTables(from: Tables, to: Tables, provider: Database["provider"], termsOf: TermsOf): Promise<void> {
  if ((await to.user.count()) > 0) throw inUse("That database already holds accounts");
  await to.document.deleteMany();
  // The schema lists each model after those that it refers to.
  for (const name of Object.values(Prisma.ModelName).filter((name) => !name.startsWith("Trace"))) {
    const [source, target] = [from, to].map(
      (tables) => tables[`${name[0]?.toLowerCase()}${name.slice(1)}` as "user"] as unknown as AnyModel,
    ) as [AnyModel, AnyModel];
    for (let skip = 0, data; (data = await source.findMany({ skip, take: PAGE_ROWS })).length > 0; skip += PAGE_ROWS)
      await target.createMany({ data });
  }
  await copyTraces(from, to, provider, termsOf);
  for (const table of provider === "postgresql" ? ["Change", "AuditEvent"] : []) {
    await to.$executeRawUnsafe(`SELECT setval(pg_get_serial_sequence('"${table}"', 'id'), max("id")) FROM "${table}"`);
  }
}

async function copyTraces(from: Tables, to: Tables, provider: Database["provider"], termsOf: TermsOf): Promise<void> {
  const after = (page: { id: bigint }[], take: number): { where: object; orderBy: { id: "asc" }; take: number } => ({
    where: { id: { gt: page.at(-1)?.id ?? -1 } },
    orderBy: { id: "asc" },
    take,
  });
  for (
    let data = await from.tracePayload.findMany(after([], PAGE_PAYLOADS));
    data.length > 0;
    data = await from.tracePayload.findMany(after(data, PAGE_PAYLOADS))
  ) {
    await to.tracePayload.createMany({ data });
  }
  for (
    let data = await from.trace.findMany(after([], PAGE_ROWS));
    data.length > 0;
    data = await from.trace.findMany(after(data, PAGE_ROWS))
  ) {
    await to.trace.createMany({ data });
    const indexed = [];
    for (const [id, traces] of Map.groupBy(data, ({ payloadId }) => payloadId)) {
      const details = (await from.tracePayload.findUniqueOrThrow({ where: { id } })).details.split("\n");
      indexed.push(
        ...traces.map(({ id, item, slot }) => ({
          id: Number(id),
          terms: termsOf(JSON.parse(item) as TraceListItem, JSON.parse(details[slot] ?? "") as TraceDetail),
        })),
      );
    }
    await TRACE_DIALECTS[provider].index.add(
      to,
      indexed.sort((a, b) => a.id - b.id),
    );
  }
}
