import { existsSync } from "node:fs";
import { copyFile, rename, rm } from "node:fs/promises";
import { ToolyardError } from "../domain/errors.ts";
import type { TraceDetail } from "../domain/traces.ts";
import { Changes } from "./changes.ts";
import { chooseCipher, type StoreSettings } from "./cipher-choice.ts";
import { damageIn, databaseFile, inspectDatabaseFile } from "./database-file.ts";
import type { Database, Tables } from "./database.ts";
import { SQLITE_SUFFIXES, throughDraft, withSqlite } from "./draft-file.ts";
import { Prisma, type Trace } from "./generated/browser.ts";
import type { KindParts } from "./kind-values.ts";
import { openDatabase } from "./store.ts";
import { TRACE_DIALECTS } from "./trace-dialects.ts";
import { itemOf } from "./trace-rows.ts";
import { traceRow, TraceWrites } from "./trace-writes.ts";

const PAGE_ROWS = 500;
const PAGE_TRACES = 100;
const COPY_MAX_MS = 24 * 3_600_000;

/** What every Prisma model can do. */
interface AnyModel {
  findMany(query: object): Promise<object[]>;
  createMany(rows: { data: object[] }): Promise<unknown>;
}

/** Writes one SQLite file that holds the database as it was at one moment, whichever kind it is, while it stays in use. */
export async function backUp(settings: StoreSettings, file: string): Promise<void> {
  const { home, databaseUrl } = settings;
  if (existsSync(file)) throw new ToolyardError("conflict", `${file} exists. Give the backup a new name.`);
  if (!databaseUrl && !existsSync(databaseFile(home)))
    throw new ToolyardError("not_found", `There is no database in ${home} to back up.`);
  await throughDraft(file, async (draft) => {
    if (!databaseUrl)
      return inspectDatabaseFile(home, "start-up", (sqlite) => sqlite.prepare("VACUUM INTO ?").run(draft));
    const { backUpPostgresql } = await import("./postgresql.ts");
    return backUpPostgresql(databaseUrl, (sample) => void chooseCipher(settings, sample), draft);
  });
}

/**
 * Fills an empty home folder or database, or takes the place of a damaged file. It resolves to that file's new name.
 * `adapt` may change the copy before it is put in place. The caller holds the home folder's lock.
 */
export async function restore(
  settings: StoreSettings,
  file: string,
  adapt?: (copy: KindParts) => Promise<void>,
): Promise<string | undefined> {
  const { home, databaseUrl } = settings;
  const own = databaseFile(home);
  const replaces = !databaseUrl && existsSync(own);
  if (replaces && !damageIn(home)) throw inUse(`${home} already holds a database`);
  assertIsBackup(file);
  const restored = `${own}.restored`;
  await rm(restored, { force: true });
  await throughDraft(
    databaseUrl ? undefined : restored,
    async (draft) => {
      await copyFile(file, draft);
      // Opening it checks the secret, and brings an older backup up to date.
      const { database, cipher } = await openDatabase({ ...settings, databaseUrl: undefined }, draft);
      try {
        await adapt?.({ database, cipher, changes: new Changes() });
        if (databaseUrl) await fillPostgresql(database, settings, databaseUrl);
      } finally {
        await database.close();
      }
    },
    `${own}.restoring`,
  );
  if (databaseUrl) return undefined;
  const aside = `${own}.damaged-${new Date().toISOString().replaceAll(":", "-")}`;
  // A log left beside it would be played into the restored file.
  for (const suffix of SQLITE_SUFFIXES) if (existsSync(own + suffix)) await rename(own + suffix, aside + suffix);
  await rename(restored, own);
  return replaces ? aside : undefined;
}

function inUse(why: string): ToolyardError {
  return new ToolyardError("conflict", `${why}. A backup is restored only into an empty one, so nothing was changed.`);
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

async function fillPostgresql(source: Database, settings: StoreSettings, url: string): Promise<void> {
  const replicas = await (await import("./replicas.ts")).Replicas.join(url, new Changes());
  try {
    if (await replicas.othersAreRunning()) throw inUse("A running Toolyard uses that database");
    await replicas.withLock("first start", async () => {
      const { database: target } = await openDatabase(settings);
      await source
        .run((from) => target.transaction((to) => copyTables(from, to), { maxMs: COPY_MAX_MS }))
        .finally(() => target.close());
    });
  } finally {
    await replicas.close();
  }
}

async function copyTables(from: Tables, to: Tables): Promise<void> {
  if ((await to.user.count()) > 0) throw inUse("That database already holds accounts");
  await to.document.deleteMany();
  // The schema lists each model after those that it refers to.
  for (const name of Object.values(Prisma.ModelName).filter((name) => name !== "Trace" && name !== "TraceTotal")) {
    const model = `${name[0]?.toLowerCase()}${name.slice(1)}` as "user";
    const [source, target] = [from[model], to[model]] as unknown as [AnyModel, AnyModel];
    for (let skip = 0, data; (data = await source.findMany({ skip, take: PAGE_ROWS })).length > 0; skip += PAGE_ROWS)
      await target.createMany({ data });
  }
  await copyTraces(from, to);
  for (const table of ["Change", "AuditEvent"]) {
    await to.$executeRawUnsafe(`SELECT setval(pg_get_serial_sequence('"${table}"', 'id'), max("id")) FROM "${table}"`);
  }
}

async function copyTraces(from: Tables, to: Tables): Promise<void> {
  const after = (id: bigint): Promise<Trace[]> =>
    from.trace.findMany({ where: { id: { gt: id } }, orderBy: { id: "asc" }, take: PAGE_TRACES });
  const writes = new TraceWrites(to, TRACE_DIALECTS.postgresql);
  for (let page = await after(-1n); page.length > 0; page = await after((page.at(-1) as Trace).id))
    await writes.add(page.map((row) => traceRow(itemOf(row), JSON.parse(row.detail) as TraceDetail, row.detail)));
}
