import { once } from "node:events";
import { constants } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { systemCode, ToolyardError } from "../../domain/errors.ts";
import { tailOf } from "../../domain/text.ts";
import { textResult, type ToolResult } from "../../domain/tools.ts";
import { untilAborted } from "../../upstream/pending-request.ts";
import { ProcessGroup, type Program } from "../../upstream/process-group.ts";
import { bashShell } from "../../upstream/shells.ts";

export const DEFAULT_TIMEOUT_SECONDS = 600;
/** Kept of the start of the output, and as much again of its end. */
const KEPT_BYTES = 512 * 1024;
/** A background job holds the pipes open after the shell has gone. */
const AFTER_EXIT_MS = 250;
const OUTPUT_IN_ERROR_CHARS = 4000;

/** Gives the shell its folder, its environment and its confinement. */
export type Surround = (shell: Pick<Program, "command" | "args">) => Promise<Program>;

/** Runs one command. By the time that it settles, the command's whole process group has ended. */
export async function bash(
  surround: Surround,
  { command, timeout = DEFAULT_TIMEOUT_SECONDS }: { command: string; timeout?: number },
  signal: AbortSignal,
): Promise<ToolResult> {
  const startedAt = performance.now();
  const group = new ProcessGroup(await surround(bashShell(command)));
  const { child } = group;
  const output = new BoundedOutput();
  const deadline = AbortSignal.timeout(Math.ceil(timeout * 1000));
  try {
    const closed = new Promise((resolve) => child.once("close", resolve));
    const exited = once(child, "exit") as Promise<[number, null] | [null, NodeJS.Signals]>;
    child.stdin.end();
    for (const pipe of [child.stdout, child.stderr]) pipe.on("data", (chunk: Buffer) => output.add(chunk));
    const [code, killedBy] = await untilAborted(exited, AbortSignal.any([signal, deadline]));
    const wallTime = Math.round((performance.now() - startedAt) / 100) / 10;
    await Promise.race([closed, sleep(AFTER_EXIT_MS, undefined, { ref: false }).then(() => nextTurn())]);
    return {
      ...textResult(output.text()),
      structuredContent: {
        truncated: output.isCut,
        ...(output.isCut && { full_output_error: "The whole output is not kept. Redirect it to a file." }),
        exit_code: code ?? 128 + constants.signals[killedBy],
        wall_time_seconds: wallTime,
      },
    };
  } catch (error) {
    if (systemCode(error) === "ENOENT") throw new ToolyardError("not_found", "There is no bash on the host's PATH.");
    if (signal.aborted || !deadline.aborted) throw error;
    const printed = tailOf(output.text(), OUTPUT_IN_ERROR_CHARS);
    throw new ToolyardError("timed_out", `${printed}\n\nThe command timed out after ${timeout} s.`.trimStart());
  } finally {
    await group.stop();
  }
}

/** The start and the end of a stream, in fixed memory. */
class BoundedOutput {
  /** The start, then a ring that holds the end. */
  readonly #kept = Buffer.allocUnsafe(2 * KEPT_BYTES);
  #next = 0;
  #total = 0;

  get isCut(): boolean {
    return this.#total > this.#kept.length;
  }

  add(chunk: Buffer): void {
    this.#total += chunk.length;
    for (let done = 0; done < chunk.length;) {
      if (this.#next === this.#kept.length) this.#next = KEPT_BYTES;
      const copied = chunk.copy(this.#kept, this.#next, done);
      done += copied;
      this.#next += copied;
    }
  }

  text(): string {
    const kept = this.#kept;
    if (!this.isCut) return kept.toString("utf8", 0, this.#total);
    const end = Buffer.concat([kept.subarray(this.#next), kept.subarray(KEPT_BYTES, this.#next)]);
    return `${kept.subarray(0, KEPT_BYTES)}\n\n[${this.#total - kept.length} bytes left out]\n\n${end}`;
  }
}
