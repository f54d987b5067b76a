import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:net";
import type { Scratch } from "./scratch.ts";

export interface RunOptions {
  env?: Record<string, string>;
  cwd?: string;
  input?: string;
}

/** Starts a Node program in a scratch machine's shop. */
export function startNode(scratch: Scratch, args: string[], { env, cwd = scratch.shop }: RunOptions = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { ...scratch.env, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  child.stdin.on("error", () => {});
  const ended = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));

  /** Resolves to the first match in what it prints, and rejects if it ends first. */
  const printed = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (match) resolve(match);
      };
      child.stdout.on("data", look);
      child.stderr.on("data", look);
      look();
      void ended.then(({ code }) =>
        reject(new Error(`It exited with ${code} before printing ${pattern}:\n${output.stdout}${output.stderr}`)),
      );
    });
  return { child, output, ended, printed };
}

export function runNode(scratch: Scratch, args: string[], options: RunOptions = {}) {
  const { child, ended } = startNode(scratch, args, options);
  child.stdin.end(options.input);
  return ended;
}

/** A zombie counts as gone: it only waits for a parent that a container may not have. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

const PORTS_A_WORKER = 500;
const WORKER = Number(process.env.VITEST_POOL_ID ?? process.env.TEST_PARALLEL_INDEX ?? 0);
const FIRST_PORT = 20_000 + (WORKER % 24) * PORTS_A_WORKER;
let nextPort = randomInt(PORTS_A_WORKER);

/**
 * A port that stays free until it is used, and between a stop and a restart. It lies below those that the system
 * gives to whoever asks for port 0, in a range of this test worker's own.
 */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < PORTS_A_WORKER; tries++) {
    const port = FIRST_PORT + (nextPort++ % PORTS_A_WORKER);
    const probe = createServer().listen(port, "127.0.0.1");
    if (await once(probe, "listening").catch(() => false)) return once(probe.close(), "close").then(() => port);
  }
  throw new Error(`None of the ${PORTS_A_WORKER} ports from ${FIRST_PORT} is free.`);
}

/** The processes that work in a folder, on Linux. A confined one knows itself by another id, so it cannot say its own. */
export function processesIn(folder: string) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      return false;
    }
  });
}
