import { setTimeout as sleep } from "node:timers/promises";
import { ToolyardError } from "../domain/errors.ts";
import { type HomeLock, tryLockHome } from "../store/home-lock.ts";
import { readRunningServer, type RunningServer, withdraw } from "./running-server.ts";

const POLL_MS = 40;
/** Longer than `mcp list` may hold the folder while servers start. */
const WAIT_MAX_MS = 90_000;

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
    if (!running.temporary) {
      throw new ToolyardError(
        "conflict",
        `Toolyard is already running on ${home}, at ${running.url} (process ${running.pid}). Sign in to it with: toolyard open`,
      );
    }
    process.kill(running.pid);
    await sleep(100);
  }
}
