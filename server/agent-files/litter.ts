import { randomBytes } from "node:crypto";
import { lstatSync, readdirSync, realpathSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const DRAFT_NAME = /\.toolyard-[0-9a-f]{8}\.tmp$/;

/** A lock is an empty folder that names no holder. No umask gives this mode, so it tells ours from Pi's. */
export const OWN_LOCK_MODE = 0o500;

/** Where a file's next text is written before it replaces the file. */
export function draftPathOf(target: string): string {
  return `${target}.toolyard-${randomBytes(4).toString("hex")}.tmp`;
}

/**
 * Removes the drafts and locks that a killed Toolyard left beside a file. A draft may hold secrets,
 * and a lock would hold up Pi and us until it went stale.
 */
export function clearLitterBeside(file: string): void {
  for (const folderOf of [() => dirname(file), () => dirname(realpathSync(file))]) {
    try {
      clearFolder(folderOf());
    } catch {
      // A folder that is missing or cannot be written is reported by whoever uses it next.
    }
  }
}

function clearFolder(folder: string): void {
  for (const name of readdirSync(folder).filter((name) => DRAFT_NAME.test(name) || name.endsWith(".lock"))) {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || stats.ctimeMs >= performance.timeOrigin) continue;
    if (DRAFT_NAME.test(name)) rmSync(path);
    else if (stats.isDirectory() && (stats.mode & 0o777) === OWN_LOCK_MODE) rmdirSync(path);
  }
}
