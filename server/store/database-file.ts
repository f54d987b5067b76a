import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { isDamage } from "./failures.ts";
import { localBackups } from "./local-backups.ts";

/** Start-up reads a file up to this size through. In a larger one it would take too long. */
const CHECKED_AT_START_BYTES = 8 * 1024 * 1024;

export const databaseFile = (home: string): string => join(home, "toolyard.db");

export class DamagedDatabase extends ToolyardError {
  constructor(home: string, cause: string) {
    const [newest] = localBackups(home);
    const backup = newest
      ? ` The newest automatic backup is from ${new Date(newest.madeAt).toLocaleString("sv")}.`
      : "";
    const file = newest ? (/^[\w@%+=:,./\\-]+$/.test(newest.file) ? newest.file : `"${newest.file}"`) : "BACKUP_FILE";
    super(
      "conflict",
      `${databaseFile(home)} ${cause}. Nothing was changed.${backup} To put a backup in its place, run:\n` +
        `  toolyard restore ${file}\n` +
        "That keeps the damaged file under another name. To start again with nothing, move the file away.",
    );
  }
}

/** Reads the home folder's database without changing it. Throws `DamagedDatabase` for one that cannot be trusted. */
export function inspectDatabaseFile<T>(
  home: string,
  depth: "start-up" | "whole",
  read: (sqlite: Sqlite.Database) => T,
): T {
  const file = databaseFile(home);
  const { size } = statSync(file);
  // SQLite would take it for a new database, and delete the log beside it.
  if (size === 0) throw new DamagedDatabase(home, "is empty (0 bytes), so its data is gone");
  // A connection that may write would copy the log into the file when it closes. One that may not would leave a log.
  const sqlite = new Sqlite(file, { readonly: existsSync(`${file}-wal`) });
  try {
    const tables = sqlite
      .prepare<[], string>("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0")
      .pluck()
      .all();
    if (!tables.includes("Document")) throw new DamagedDatabase(home, "is damaged: it does not hold Toolyard's tables");
    // By table, which leaves out the slow check of the full-text index against its words.
    const quickChecks = ["sqlite_schema", ...tables].map((table) => `quick_check("${table}")`);
    const checks = depth === "whole" ? ["integrity_check(1)"] : size <= CHECKED_AT_START_BYTES ? quickChecks : [];
    for (const check of checks) {
      const verdict = String(sqlite.pragma(check, { simple: true }));
      if (verdict !== "ok") throw new DamagedDatabase(home, `is damaged (${verdict.replace(/^\*.*\n|\n.*/g, "")})`);
    }
    return read(sqlite);
  } catch (error) {
    throw isDamage(error) ? new DamagedDatabase(home, `is damaged (${messageOf(error)})`) : error;
  } finally {
    sqlite.close();
  }
}

/** What is wrong with the home folder's database, if anything, after reading all of it. */
export function damageIn(home: string): DamagedDatabase | undefined {
  try {
    inspectDatabaseFile(home, "whole", () => {});
    return undefined;
  } catch (error) {
    if (error instanceof DamagedDatabase) return error;
    throw error;
  }
}
