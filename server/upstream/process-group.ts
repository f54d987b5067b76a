import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { spawn } from "cross-spawn";
import { attempt } from "../domain/errors.ts";

const AFTER_STDIN_MS = 500;
const AFTER_SIGTERM_MS = 1500;
const AFTER_SIGKILL_MS = 500;
const POLL_MS = 20;
const IS_WINDOWS = process.platform === "win32";

export interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  windowsVerbatimArguments?: boolean;
  /** Set when `command` confines another program. It is called for each start. */
  enclose?(): Enclosure;
}

export interface Enclosure {
  /** What the child gets after its three standard streams. */
  stdio: ("pipe" | "ipc" | "ignore" | number)[];
  /** Takes the child, or nothing if it could not be made. Resolves to the process group inside. */
  attach(child?: ChildProcess): Promise<number | undefined>;
}

/** A program with everything that it starts. `npx` and `uvx` are wrappers, so ending the child alone is not enough. */
export class ProcessGroup {
  readonly child: ChildProcessWithoutNullStreams;
  readonly #exited: Promise<unknown>;
  #innerGroup: number | undefined;
  #stopped: Promise<void> | undefined;

  constructor({ command, args, cwd, env, windowsVerbatimArguments, enclose }: Program) {
    const options = {
      cwd,
      env: env as NodeJS.ProcessEnv,
      detached: !IS_WINDOWS,
      windowsHide: true,
      windowsVerbatimArguments,
    };
    const enclosure = enclose?.();
    let child: ChildProcess | undefined;
    try {
      child = spawn(command, args, { ...options, stdio: ["pipe", "pipe", "pipe", ...(enclosure?.stdio ?? [])] });
    } finally {
      void enclosure?.attach(child).then((group) => (this.#innerGroup = group));
    }
    this.child = child as ChildProcessWithoutNullStreams;
    // A write to a dead program is reported by its exit.
    this.child.stdin?.on("error", () => {});
    this.#exited = once(this.child, "exit").catch(() => {});
  }

  /** The one stop path: close stdin, SIGTERM, SIGKILL, then drop the pipes in case a stray still holds them. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  async #stop(): Promise<void> {
    this.child.stdin?.end();
    await Promise.race([this.#exited, sleep(AFTER_STDIN_MS, undefined, { ref: false })]);
    if (this.#signal("SIGTERM") && !(await this.#goneWithin(AFTER_SIGTERM_MS))) {
      this.#signal("SIGKILL");
      await this.#goneWithin(AFTER_SIGKILL_MS);
    }
    for (const pipe of this.child.stdio) pipe?.destroy();
  }

  async #goneWithin(ms: number): Promise<boolean> {
    for (const deadline = Date.now() + ms; this.#signal(0); await sleep(POLL_MS))
      if (Date.now() > deadline) return false;
    return true;
  }

  /** False when nothing of the group is left. */
  #signal(signal: NodeJS.Signals | 0): boolean {
    const { pid, exitCode } = this.child;
    if (pid === undefined) return false;
    // An enclosure takes everything in it along when it ends, so the polite signal goes past it.
    if (signal === "SIGTERM" && this.#innerGroup && exitCode === null && signalQuietly(-this.#innerGroup, signal))
      return true;
    if (!IS_WINDOWS) return signalQuietly(-pid, signal);
    if (signal !== 0 && exitCode === null)
      execFile("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true }, () => {});
    return exitCode === null;
  }
}

export function signalQuietly(pid: number, signal: NodeJS.Signals | 0): boolean {
  return attempt(() => process.kill(pid, signal)) ?? false;
}
