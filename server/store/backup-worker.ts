// Copies an SQLite file that stays in use, off the main thread.
import { workerData } from "node:worker_threads";
import Sqlite from "better-sqlite3";
import { messageOf, systemCode } from "../domain/errors.ts";

const { file, draft } = workerData as { file: string; draft: string };
const sqlite = new Sqlite(file, { readonly: true });
try {
  sqlite.prepare("VACUUM INTO ?").run(draft);
} catch (error) {
  // The driver's own kind of error loses its message on the way to the main thread.
  throw Object.assign(new Error(messageOf(error)), { code: systemCode(error) });
} finally {
  sqlite.close();
}
