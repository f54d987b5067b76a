import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { signalQuietly } from "./process-group.ts";

const MARK_VARIABLE = "MCP_HOST_RUN";

export interface Leftovers {
  environment: Record<string, string>;
  /** Called after every server has stopped. */
  noneLeft(): Promise<void>;
}

/**
 * Ends the servers that a killed Toolyard left running. Every server inherits a mark that is new for each run:
 * unlike a recorded process id, it cannot come to mean somebody else's process.
 */
export async function clearLeftovers(home: string): Promise<Leftovers> {
  const file = join(home, "run-mark");
  const oldMark = existsSync(file) && (await readFile(file, "utf8"));
  for (const pid of oldMark ? await processesWith(`${MARK_VARIABLE}=${oldMark}`) : [])
    if (pid !== process.pid && !signalQuietly(-pid, "SIGKILL")) signalQuietly(pid, "SIGKILL");
  const mark = randomUUID();
  await writeFile(file, mark, { mode: 0o600 });
  return { environment: { [MARK_VARIABLE]: mark }, noneLeft: () => rm(file, { force: true }) };
}

async function processesWith(variable: string): Promise<number[]> {
  if (process.platform === "win32") return [];
  if (process.platform !== "linux") {
    const { stdout } = await promisify(execFile)("ps", ["-AEww", "-o", "pid=,command="], { maxBuffer: Infinity });
    return stdout.split("\n").flatMap((line) => (line.includes(variable) ? [Number.parseInt(line)] : []));
  }
  const marked: number[] = [];
  for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
    // Other people's processes, and those that ended meanwhile, cannot be read.
    const environment = await readFile(`/proc/${pid}/environ`).catch(() => undefined);
    if (environment?.includes(variable)) marked.push(Number(pid));
  }
  return marked;
}
