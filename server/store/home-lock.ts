import { mkdirSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { systemCode } from "../domain/errors.ts";

export interface HomeLock {
  release(): void;
}

/**
 * Claims a home folder for this process, or returns nothing when another has it.
 * It is an SQLite lock because the system frees that the moment its holder dies, even by `kill -9`.
 */
export function tryLockHome(home: string): HomeLock | undefined {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const file = new Sqlite(join(home, "lock"), { timeout: 0 });
  try {
    file.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return { release: () => void file.close() };
  } catch (error) {
    file.close();
    if (systemCode(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
