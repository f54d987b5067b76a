import { hash, randomBytes } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, realpathSync, rmdirSync, rmSync, type Stats, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { attempt, systemCode } from "../domain/errors.ts";

const DRAFT_NAME = /\.toolyard-(\d+)-[0-9a-f]{8}\.tmp$/;
/** No write takes this long, whoever the draft names. */
const DRAFT_MAX_AGE_MS = 10 * 60_000;
/** No umask gives this mode, so it tells our locks from Pi's. */
const OWN_LOCK_MODE = 0o500;

const PIDS_PER_HOST = 2 ** 22;
/** A process id means nothing on another host or in another container, which may share the folder. */
const HOST_BASE = hash("sha256", hostname(), "buffer").readUInt8() * PIDS_PER_HOST;
/** Names this process in its drafts and locks. Read as seconds, it is a time before 2005. */
const THIS_PROCESS = HOST_BASE + process.pid;

/** Where a file's next text is written before it replaces the file. */
export function draftPathOf(target: string): string {
  return `${target}.toolyard-${THIS_PROCESS}-${randomBytes(4).toString("hex")}.tmp`;
}

export function makeLock(path: string): void {
  mkdirSync(path, OWN_LOCK_MODE);
  touchLock(path, new Date());
}

/** Pi can take over a stale lock only if it is an empty folder, so the holder is named in its access time. */
export function touchLock(path: string, modified: Date): void {
  utimesSync(path, THIS_PROCESS, modified);
}

/**
 * Removes the drafts and locks that a killed Toolyard left beside a file, and none of one that may be running.
 * A draft may hold secrets, and a lock would hold up Pi and us until it went stale.
 */
export function clearLitterBeside(file: string): void {
  // A folder that is missing or cannot be written is reported by whoever uses it next.
  attempt(() => clearFolder(dirname(file)));
  attempt(() => clearFolder(dirname(realpathSync(file))));
}

function clearFolder(folder: string): void {
  for (const name of readdirSync(folder).filter((name) => DRAFT_NAME.test(name) || name.endsWith(".lock"))) {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || stats.ctimeMs >= performance.timeOrigin) continue;
    const [, writer] = DRAFT_NAME.exec(name) ?? [];
    if (writer && (hasEnded(Number(writer)) || stats.ctimeMs < Date.now() - DRAFT_MAX_AGE_MS)) rmSync(path);
    else if (isAbandonedLock(stats)) rmdirSync(path);
  }
}

function isAbandonedLock(stats: Stats): boolean {
  if (!stats.isDirectory() || (stats.mode & 0o777) !== OWN_LOCK_MODE) return false;
  // Equal times: its holder was killed between the two steps of making it.
  return stats.atimeMs === stats.mtimeMs || hasEnded(stats.atimeMs / 1000);
}

/** For what is older than this process. In a container, the killed process often had the id that this one has. */
function hasEnded(holder: number): boolean {
  const pid = holder - HOST_BASE;
  if (!Number.isInteger(pid) || pid <= 0 || pid >= PIDS_PER_HOST) return false;
  try {
    process.kill(pid, 0);
    return pid === process.pid;
  } catch (error) {
    return systemCode(error) === "ESRCH";
  }
}
