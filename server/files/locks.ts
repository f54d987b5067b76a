import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { callbackify } from "node:util";
import lockfile from "proper-lockfile";
import { systemCode, ToolyardError } from "../domain/errors.ts";
import { makeLock, touchLock } from "./litter.ts";

// Each wait outlasts the lock of a process that was killed.
const FILE_LOCK = { staleMs: 10_000, waitMs: 12_000, retryMs: 10 };
const REFRESH_LOCK = { staleMs: 20_000, waitMs: 25_000, retryMs: 50 };
/** Where no lock can be made, Pi can neither write nor refresh, so there is nobody to keep out. */
const FOLDER_UNWRITABLE = new Set(["EROFS", "EACCES", "ENOSPC", "EDQUOT"]);

const markingLocks = {
  ...fs,
  mkdirSync: makeLock,
  mkdir: callbackify(async (path: string) => makeLock(path)),
  utimesSync: (path: string, _: Date, modified: Date): void => touchLock(path, modified),
  utimes: callbackify(async (path: string, _: Date, modified: Date) => touchLock(path, modified)),
};

function goOnUnlocked(error: unknown): undefined {
  if (!FOLDER_UNWRITABLE.has(systemCode(error) ?? "")) throw error;
}

/** Pi gives up on this lock after 0.2 s, so `work` is synchronous: nothing else runs while we hold it. The file must exist. */
export function withFileLock<T>(path: string, work: () => T): Promise<T> {
  return whenFree(path, FILE_LOCK, () => {
    let release: (() => void) | undefined;
    try {
      release = lockfile.lockSync(path, { stale: FILE_LOCK.staleMs, fs: markingLocks });
    } catch (error) {
      goOnUnlocked(error);
    }
    try {
      return work();
    } finally {
      release?.();
    }
  });
}

/** Held from reading an entry's refresh token until the new one is saved. Take it before the file lock. The folder must exist. */
export async function withRefreshLock<T>(agentDir: string, key: string, work: () => Promise<T>): Promise<T> {
  const path = join(agentDir, `mcp-auth-refresh-${hash("sha256", key).slice(0, 16)}`);
  // The default for a lost lock throws from a timer, which would end the process.
  const options = { realpath: false, stale: REFRESH_LOCK.staleMs, fs: markingLocks, onCompromised: (): void => {} };
  const release = await whenFree(path, REFRESH_LOCK, () => lockfile.lock(path, options).catch(goOnUnlocked));
  try {
    return await work();
  } finally {
    await release?.().catch(() => {});
  }
}

async function whenFree<T>(
  path: string,
  { waitMs, retryMs }: { waitMs: number; retryMs: number },
  attempt: () => T | Promise<T>,
): Promise<T> {
  for (const deadline = Date.now() + waitMs; Date.now() < deadline; await sleep(retryMs)) {
    try {
      return await attempt();
    } catch (error) {
      if (systemCode(error) !== "ELOCKED") throw error;
    }
  }
  throw new ToolyardError("timed_out", `Another program has held ${path}.lock for ${waitMs / 1000} s. Try again.`);
}
