import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { systemCode, ToolyardError } from "../domain/errors.ts";
import { type HomeLock, tryLockHome } from "../store/home-lock.ts";

const POLL_MS = 40;
/** Longer than `mcp list` may hold the folder while servers start. */
const WAIT_MAX_MS = 90_000;

/** Asks a temporary host to give up the home folder. */
export const STEP_DOWN_SIGNAL = "SIGUSR2";

/** How the process that holds a home folder is reached. Whoever can read this is the owner. */
export interface RunningServer {
  url: string;
  token: string;
  pid: number;
  /** It serves only because `toolyard stdio` found nothing running, and steps down when asked. */
  temporary: boolean;
}

const fileIn = (home: string): string => join(home, "server.json");

/** One process at a time opens a home folder. This gives either the folder, or the server that has it. */
export async function claimHome(
  home: string,
): Promise<{ lock: HomeLock; running?: undefined } | { running: RunningServer; lock?: undefined }> {
  for (const deadline = Date.now() + WAIT_MAX_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const lock = tryLockHome(home);
    if (lock) {
      withdraw(home);
      return { lock };
    }
    const running = readRunningServer(home);
    if (running) return { running };
  }
  throw new ToolyardError(
    "conflict",
    `Another Toolyard command has been using ${home} for a long time. Let it finish, or start the server so that commands can share it.`,
  );
}

/** For a server that stays. A temporary host is asked to step down. */
export async function takeHome(home: string): Promise<HomeLock> {
  for (;;) {
    const { lock, running } = await claimHome(home);
    if (lock) return lock;
    if (!running.temporary || process.platform === "win32") {
      throw new ToolyardError(
        "conflict",
        `Toolyard is already running on ${home}, at ${running.url} (process ${running.pid}). Sign in to it with: toolyard open`,
      );
    }
    process.kill(running.pid, STEP_DOWN_SIGNAL);
    await sleep(100);
  }
}

export function readRunningServer(home: string): RunningServer | undefined {
  try {
    const running = JSON.parse(readFileSync(fileIn(home), "utf8")) as RunningServer;
    // The file of a killed server lasts until the next holder has started.
    process.kill(running.pid, 0);
    return running;
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ESRCH") return undefined;
    throw error;
  }
}

export function advertise(home: string, server: RunningServer): void {
  writeFileSync(`${fileIn(home)}.new`, JSON.stringify(server), { mode: 0o600 });
  renameSync(`${fileIn(home)}.new`, fileIn(home));
}

export function withdraw(home: string): void {
  rmSync(fileIn(home), { force: true });
}
