import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { systemCode } from "../domain/errors.ts";

/** How the process that holds a home folder is reached. Whoever can read this is the owner. */
export interface RunningServer {
  url: string;
  token: string;
  pid: number;
  /** It serves only because `toolyard stdio` found nothing running, and steps down when asked. */
  temporary: boolean;
}

const fileIn = (home: string): string => join(home, "server.json");

export function readRunningServer(home: string): RunningServer | undefined {
  try {
    const running = JSON.parse(readFileSync(fileIn(home), "utf8")) as RunningServer;
    // The file of a killed server lasts until the next holder has started.
    process.kill(running.pid, 0);
    return running;
  } catch (error) {
    // With EPERM, another user's process has taken the id since. A power cut can leave the file empty.
    if (error instanceof SyntaxError || ["ENOENT", "ESRCH", "EPERM"].includes(systemCode(error) ?? ""))
      return undefined;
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
