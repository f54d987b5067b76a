import { chmodSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import Sqlite from "better-sqlite3";
import pLimit from "p-limit";
import { DamagedDatabase, inspectDatabaseFile } from "./database-file.ts";
import { type Database, SAMPLE_QUERY, type Tables, type Unlock } from "./database.ts";
import { SQLITE_SUFFIXES, withSqlite } from "./draft-file.ts";
import { explainFailure, isDamage } from "./failures.ts";
import { backUpBeforeMigration } from "./local-backups.ts";
import { type Migration, pendingMigrations, readMigrations } from "./migrations.ts";
import { appliedMigrations, hasTable, migrateSqlite } from "./sqlite-migrations.ts";
import { sqliteTables } from "./sqlite-tables.ts";

/**
 * There is one connection, so a plain write made during someone else's transaction would join it,
 * and vanish on its rollback. Here all work takes turns.
 * `home` is given for a home folder's own database, which is checked, and backed up before it is migrated.
 */
export async function openSqlite(file: string, unlock: Unlock, home?: string): Promise<Database> {
  const explain = (error: unknown): never => {
    if (home && isDamage(error)) throw new DamagedDatabase(home, "is damaged (SQLite found a malformed page)");
    return explainFailure(error);
  };
  await prepareFile(file, unlock, home).catch(explain);
  const driver = new Sqlite(file).defaultSafeIntegers();
  driver.pragma("journal_mode = WAL");
  // In WAL mode the default acknowledges a commit before it is on disk.
  driver.pragma("synchronous = FULL");
  const tables = sqliteTables(driver);
  const inTurn = pLimit(1);
  async function atomically<T>(work: (tables: Tables) => Promise<T>): Promise<T> {
    driver.exec("BEGIN");
    try {
      const result = await work(tables);
      driver.exec("COMMIT");
      return result;
    } finally {
      // A full disk rolls back by itself.
      if (driver.inTransaction) driver.exec("ROLLBACK");
    }
  }
  return {
    provider: "sqlite",
    hasOldTraces: hasTable(driver, "OldTrace"),
    run: (work) => inTurn(work, tables).catch(explain),
    transaction: (work) => inTurn(() => atomically(work)).catch(explain),
    close: () => inTurn(() => void driver.close()),
  };
}

async function prepareFile(file: string, unlock: Unlock, home: string | undefined): Promise<void> {
  const migrations = readMigrations("sqlite");
  if (!existsSync(file)) {
    unlock(undefined);
    return createFile(file, migrations);
  }
  const look = (sqlite: Sqlite.Database): boolean => {
    const pending = pendingMigrations(migrations, appliedMigrations(sqlite), file);
    unlock(sqlite.prepare<[], string>(SAMPLE_QUERY).pluck().get());
    return pending.length > 0;
  };
  const mustMigrate = home ? inspectDatabaseFile(home, "start-up", look) : withSqlite(file, look);
  chmodSync(file, 0o600);
  if (!mustMigrate) return;
  if (home)
    await backUpBeforeMigration(home, (draft) => withSqlite(file, (from) => from.prepare("VACUUM INTO ?").run(draft)));
  withSqlite(file, (sqlite) => migrateSqlite(sqlite, migrations));
}

/** Under another name at first, so that a kill or a full disk cannot leave an empty file, which counts as damage. */
function createFile(file: string, migrations: readonly Migration[]): void {
  const draft = `${file}.new`;
  for (const suffix of SQLITE_SUFFIXES) rmSync(draft + suffix, { force: true });
  writeFileSync(draft, "", { mode: 0o600 });
  withSqlite(draft, (sqlite) => migrateSqlite(sqlite, migrations));
  // SQLite would play the log of a database that was moved away into this one.
  for (const suffix of SQLITE_SUFFIXES) rmSync(file + suffix, { force: true });
  renameSync(draft, file);
}
