import { ToolyardError } from "../domain/errors.ts";
import { packError, packValue } from "./pack-reply.ts";
import type { GuestEvent, MemoryImage, Reply, Slice } from "./protocol.ts";
import { MIB, type SandboxLimits, SCRIPT_MEMORY_BYTES } from "./sandbox-limits.ts";

export const OUT_OF_MEMORY = `InternalError: out of memory. A script has ${SCRIPT_MEMORY_BYTES / MIB} MB: keep only the data you need.`;

export interface SandboxProgram {
  /** Whose share of the limits it uses. */
  owner: string;
  /** The body of an async function. */
  code: string;
  /** Passed to the prelude's start function, as JSON. */
  input: unknown;
  /** Decides its random numbers and UUIDs. Without one they cannot be drawn again. */
  seed?: string;
  /** A wall-clock deadline, in place of the default one. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Answers the prelude's `request` and `ask`. A rejection becomes an `Error` in the VM. */
  onRequest(json: string): Promise<unknown>;
  onOutput(channel: number, text: string): void;
  /** The script waits for nothing but pauses. */
  onIdle?(): void;
}

export type StopKind = "stalled" | "timeout" | "memory" | "limit" | "cancelled" | "sandbox";

/** `finished` carries what the prelude passed to `finish`. */
export type SandboxEnd = { kind: "finished"; json: string; exhausted: boolean } | { kind: StopKind; message: string };

export interface JobListener {
  /** The script has replies to take. */
  onRunnable(job: SandboxJob): void;
  onEnd(job: SandboxJob, end: SandboxEnd): void;
}

/** The host's side of one script: its requests, its replies, its deadlines and, while it is parked, its image. */
export class SandboxJob {
  readonly owner: string;
  place: "new" | "parking" | "parked" | { release(): void } = "new";
  imageBytes = 0;
  exhausted = false;
  /** When it last began to wait for a worker. */
  waitingSince = performance.now();
  readonly #program: SandboxProgram;
  readonly #limits: SandboxLimits;
  readonly #listener: JobListener;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #cancel = (): void => {
    const reason: unknown = this.#program.signal?.reason;
    this.stop("cancelled", reason instanceof ToolyardError ? reason.message : "The caller cancelled it.");
  };
  readonly #backlog: { id: number; json: string }[] = [];
  #replies: Reply[] = [];
  #image: MemoryImage | undefined;
  /** Requests that have started and whose replies the script has not been given. */
  #started = 0;
  /** Those of them that are pauses still under way. */
  #pauses = 0;
  #busyMs = 0;
  #running = false;
  #wakePlanned = false;
  #ended = false;

  constructor(program: SandboxProgram, limits: SandboxLimits, listener: JobListener) {
    this.owner = program.owner;
    this.#program = program;
    this.#limits = limits;
    this.#listener = listener;
    const { timeoutMs, signal } = program;
    if (timeoutMs)
      this.#timer = setTimeout(() => this.stop("timeout", `It passed its timeout_ms of ${timeoutMs}.`), timeoutMs);
    signal?.addEventListener("abort", this.#cancel);
  }

  takeSlice(park: boolean): Slice {
    const { code, input, seed } = this.#program;
    const slice: Slice = { type: "slice", park, replies: this.#replies };
    if (this.imageBytes === 0) slice.start = { code, input: JSON.stringify(input), seed };
    else if (this.#image) slice.image = this.#image;
    this.#started -= this.#replies.length;
    this.#replies = [];
    this.#image = undefined;
    this.#running = true;
    return slice;
  }

  park(image: MemoryImage): void {
    this.place = "parked";
    if (!this.#ended) this.#image = image;
  }

  handle(event: Exclude<GuestEvent, { kind: "ask" }>): void {
    if (this.#ended) return;
    if (event.kind === "output") this.#program.onOutput(event.channel, event.text);
    else if (event.kind === "pause") {
      this.#pauses++;
      this.#track(
        event.id,
        this.#program.onRequest(event.json).finally(() => this.#pauses--),
      );
    } else if (event.kind === "request") {
      this.#backlog.push(event);
      this.#startRequests();
    } else if (event.kind === "finish") this.#end({ kind: "finished", json: event.json, exhausted: this.exhausted });
    else if (event.kind === "limit") this.stop("limit", event.message);
    else if (this.exhausted) this.stop("memory", OUT_OF_MEMORY);
    else this.stop("sandbox", event.message);
  }

  /** The JSON of the reply to an `ask`. */
  answer(json: string): Promise<string> {
    return this.#program
      .onRequest(json)
      .then((value) => JSON.stringify({ value }))
      .catch((error: unknown) => packError(0, error).json);
  }

  endSlice(sliceMs: number, imageBytes: number): void {
    this.#running = false;
    this.#busyMs += sliceMs;
    this.imageBytes = imageBytes;
    this.checkDeadline(0);
    this.#startRequests();
    if (this.#replies.length > 0) this.#planWake();
    if (this.#pauses > 0 && this.#pauses === this.#started && !this.#ended) this.#program.onIdle?.();
    if (this.#started > 0) return;
    if (this.exhausted) this.stop("memory", OUT_OF_MEMORY);
    else
      this.stop(
        "stalled",
        "The script awaits a promise that can never settle: no call is under way. To pause, use await sleep(ms).",
      );
  }

  checkDeadline(sliceMs: number): void {
    const { timeoutMs } = this.#program;
    const limitMs = timeoutMs ? this.#limits.longestBusyMs : this.#limits.busyMs;
    if (this.#busyMs + sliceMs <= limitMs) return;
    const advice = timeoutMs
      ? ""
      : ' Look for an endless loop, or allow more with a first line // @options: {"timeout_ms": 120000}';
    this.stop("timeout", `It computed for ${limitMs / 1000} seconds, not counting waits.${advice}`);
  }

  stop(kind: StopKind, message: string): void {
    this.#end({ kind, message });
  }

  #end(end: SandboxEnd): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#image = undefined;
    this.#replies = [];
    this.#backlog.length = 0;
    clearTimeout(this.#timer);
    this.#program.signal?.removeEventListener("abort", this.#cancel);
    this.#listener.onEnd(this, end);
  }

  #startRequests(): void {
    while (this.#started - this.#pauses < this.#limits.concurrentRequests && this.#backlog.length > 0) {
      const { id, json } = this.#backlog.shift()!;
      this.#track(id, this.#program.onRequest(json));
    }
  }

  #track(id: number, answer: Promise<unknown>): void {
    this.#started++;
    void answer
      .then(
        (value) => (this.#ended ? undefined : packValue(id, value)),
        (error: unknown) => packError(id, error),
      )
      .then((reply) => reply && !this.#ended && this.#reply(reply));
  }

  #reply(reply: Reply): void {
    this.#replies.push(reply);
    if (this.#replies.length === this.#started) this.#wake();
    else this.#planWake();
  }

  /** Replies that arrive in one turn of the event loop share a slice. */
  #planWake(): void {
    if (this.#wakePlanned) return;
    this.#wakePlanned = true;
    setImmediate(() => {
      this.#wakePlanned = false;
      this.#wake();
    });
  }

  #wake(): void {
    if (!this.#running && this.#replies.length > 0) this.#listener.onRunnable(this);
  }
}
