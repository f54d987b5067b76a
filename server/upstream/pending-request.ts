import { ToolyardError } from "../domain/errors.ts";
import type { JsonObject } from "../domain/tools.ts";
import type { ClientInput } from "./server-requests.ts";

/** Progress restarts a request's timeout, but not for ever. */
const OVERALL_MAX_MS = 3_600_000;
export const TIMER_MAX_MS = 2 ** 31 - 1;

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** What ties a request to the client that it runs for. */
export interface RequestContext {
  signal?: AbortSignal;
  client?: ClientInput;
  onProgress?(progress: Progress): void;
  /** Gets the `notifications/message` params that arrive while the request runs. */
  onLog?(params: JsonObject): void;
  /** Set when the client can take an `input_required` result as it is; holds what it sent back for an earlier one. */
  relay?: { inputResponses?: JsonObject; requestState?: string };
  /** The client's own `_meta`, such as `traceparent`, less what belongs to its exchange with us. */
  meta?: JsonObject;
  /** `Mcp-Param-*` headers for a 2026-07-28 server. */
  headers?: Record<string, string>;
}

/** The deadline and the cancellation of one request in flight. */
export class PendingRequest {
  readonly context: RequestContext;
  /** Why the server did not get the input that it asked for. */
  refusal: ToolyardError | undefined;
  /** Cheaper than listening to `signal`, which is only made when it is asked for. */
  onAbort: ((reason: ToolyardError) => void) | undefined;
  readonly timeoutMs: number;
  readonly #abort = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #endsAt: number;
  #waitsForPerson = 0;
  /** Undefined once the server tells of its progress itself. */
  #polls: number | undefined = 0;

  constructor(server: string, timeoutSeconds: number, context: RequestContext) {
    this.context = context;
    const timeoutMs = (this.timeoutMs = Math.min(timeoutSeconds * 1000, TIMER_MAX_MS));
    this.#endsAt = performance.now() + Math.max(OVERALL_MAX_MS, timeoutMs);
    this.#timer = setTimeout(() => {
      if (this.#waitsForPerson > 0 && performance.now() < this.#endsAt) return void this.#timer.refresh();
      this.#stop(
        new ToolyardError(
          "timed_out",
          `Server "${server}" timed out: no answer within ${timeoutSeconds} s. The request may have run. Raise the server's timeout if it needs longer.`,
        ),
      );
    }, timeoutMs);
    if (context.signal?.aborted) this.#cancel();
    else context.signal?.addEventListener("abort", this.#cancel);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  progressed(progress: Progress): void {
    this.#polls = undefined;
    this.stillWorking();
    this.context.onProgress?.(progress);
  }

  /** A task that is found at work restarts our timeout, and the client's. */
  stillWorking(message?: string): void {
    if (performance.now() < this.#endsAt) this.#timer.refresh();
    if (this.#polls !== undefined) this.context.onProgress?.({ progress: this.#polls++, message });
  }

  /** Time that a person takes to answer is not the server's. */
  async whileAsking<T>(answer: Promise<T>): Promise<T> {
    this.#waitsForPerson++;
    try {
      return await untilAborted(answer, this.signal);
    } finally {
      this.#waitsForPerson--;
      this.#timer.refresh();
    }
  }

  end(): void {
    clearTimeout(this.#timer);
    this.context.signal?.removeEventListener("abort", this.#cancel);
  }

  #stop(reason: ToolyardError): void {
    this.#abort.abort(reason);
    this.onAbort?.(reason);
  }

  readonly #cancel = (): void => this.#stop(abortError(this.context.signal));
}

export function abortError(signal: AbortSignal | undefined): ToolyardError {
  return signal?.reason instanceof ToolyardError
    ? signal.reason
    : new ToolyardError("cancelled", "The call was cancelled.");
}

/** Stops waiting when the signal fires. The work itself goes on, since others may be waiting for it too. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(abortError(signal));
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}
