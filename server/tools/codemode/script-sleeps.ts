import { ToolyardError } from "../../domain/errors.ts";
import type { ScriptEnvironment } from "./script.ts";

/** Sleeping is free of the default deadline, so this is what ends a script that polls for ever. */
const LAST_WAKE_MS = 60 * 60_000;
/** How often a long sleep tells the client that the script is alive. */
const HEARTBEAT_MS = 5000;

interface Sleep {
  /** From the start of the script. */
  dueMs: number;
  timer?: NodeJS.Timeout;
  wake(): void;
}

/** The `sleep` calls of one script. */
export class ScriptSleeps {
  readonly #environment: ScriptEnvironment;
  readonly #hasDeadline: boolean;
  readonly #began: number;
  readonly #asleep = new Set<Sleep>();
  #skippedMs = 0;

  constructor(environment: ScriptEnvironment, began: number, hasDeadline: boolean) {
    this.#began = began;
    this.#environment = environment;
    this.#hasDeadline = hasDeadline;
  }

  sleep(ms: unknown, line: number | undefined): Promise<void> {
    if (typeof ms !== "number")
      throw new ToolyardError("invalid_arguments", "sleep() needs a number of milliseconds: await sleep(1000).");
    const dueMs = this.#nowMs() + ms;
    if (dueMs > LAST_WAKE_MS && !this.#hasDeadline) {
      throw new ToolyardError(
        "limit_exceeded",
        'A script cannot sleep past its first hour, unless a first line gives it longer: // @options: {"timeout_ms": 7200000}',
      );
    }
    const onWake = this.#environment.onSleep(ms, line);
    return new Promise((resolve) => {
      const sleep: Sleep = {
        dueMs,
        wake: () => {
          this.#asleep.delete(sleep);
          onWake();
          resolve();
        },
      };
      this.#asleep.add(sleep);
      if (!this.#environment.replay) this.#wait(sleep);
    });
  }

  /** A replay jumps to the end of the next sleep only when nothing else can happen, so a race keeps its winner. */
  onIdle(): void {
    if (!this.#environment.replay || this.#asleep.size === 0) return;
    const next = [...this.#asleep].reduce((a, b) => (b.dueMs < a.dueMs ? b : a));
    this.#skippedMs = Math.max(this.#skippedMs, next.dueMs);
    next.wake();
  }

  end(): void {
    for (const { timer } of this.#asleep) clearTimeout(timer);
  }

  #nowMs(): number {
    return this.#environment.replay ? this.#skippedMs : performance.now() - this.#began;
  }

  #wait(sleep: Sleep): void {
    const leftMs = Math.max(0, Math.ceil(sleep.dueMs - this.#nowMs()));
    sleep.timer = setTimeout(
      () => {
        this.#environment.onProgress();
        if (sleep.dueMs > this.#nowMs()) this.#wait(sleep);
        else sleep.wake();
      },
      Math.min(leftMs, HEARTBEAT_MS),
    );
  }
}
