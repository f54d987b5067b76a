import { open, rename, rm } from "node:fs/promises";
import Sqlite from "better-sqlite3";
import { systemCode, ToolyardError } from "../domain/errors.ts";

/** An SQLite file and those that it may have beside it. */
export const SQLITE_SUFFIXES = ["", "-wal", "-shm", "-journal"];

export function withSqlite<T>(file: string, work: (sqlite: Sqlite.Database) => T): T {
  const sqlite = new Sqlite(file, { fileMustExist: true });
  try {
    return work(sqlite);
  } finally {
    sqlite.close();
  }
}

/** Writes an SQLite file so that it appears whole or not at all. The caller has made sure that its name is free. */
export async function throughDraft(
  file: string | undefined,
  write: (draft: string) => unknown,
  draft = `${file}.partial`,
): Promise<void> {
  const clear = (): Promise<unknown> =>
    Promise.all(SQLITE_SUFFIXES.map((suffix) => rm(draft + suffix, { force: true })));
  await clear();
  const handle = await open(draft, "w", 0o600).catch((error: unknown) => {
    throw new ToolyardError("invalid_input", `${file ?? draft} cannot be written (${systemCode(error)}).`);
  });
  try {
    await write(draft);
    withSqlite(draft, (sqlite) => sqlite.pragma("journal_mode = DELETE"));
    await handle.sync();
    if (file) await rename(draft, file);
  } finally {
    await handle.close();
    await clear();
  }
}
