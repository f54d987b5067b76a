import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf } from "../domain/errors.ts";
import { packError } from "./pack-reply.ts";
import {
  type HostMessage,
  MAIL_SIGNAL,
  type Report,
  REST_SIGNAL,
  STOP_SIGNAL,
  type WorkerMessage,
  type WorkerSettings,
} from "./protocol.ts";
import type { SandboxJob } from "./sandbox-job.ts";

const ENTRY = new URL(`./sandbox-worker${extname(import.meta.url)}`, import.meta.url);
/** Node's default of 4 MB overflows in QuickJS's parser before QuickJS's own check does. */
const THREAD_STACK_MB = 16;
/** A worker makes only short-lived garbage. With the default, each would grow by tens of MB. */
const YOUNG_HEAP_MB = 4;

export interface WorkerListener {
  onReady(worker: PoolWorker, layout: string): void;
  /** A slice has ended or an image has arrived. */
  onProgress(worker: PoolWorker): void;
  onAsk(worker: PoolWorker): void;
  onLost(worker: PoolWorker, reason: string): void;
}

/** The host's side of one worker thread. */
export class PoolWorker {
  state: "starting" | "idle" | "busy" | "gone" = "starting";
  /** When the state last changed. */
  since = performance.now();
  /** The script whose state is in this worker's memory. */
  job: SandboxJob | undefined;
  /** Whose script it ran last, and may still be stopping. */
  owner: string | undefined;
  memoryBytes = 0;
  /** Set while the thread is blocked on an answer from the host. */
  askedAt: number | undefined;
  /** Set while the thread has been told to stop: how often it has been found still running. */
  stopChecks: number | undefined;
  readonly #thread: Worker;
  readonly #signals = new Int32Array(new SharedArrayBuffer(12));
  readonly #listener: WorkerListener;
  /** The previous script, until its image has arrived. */
  #parking: SandboxJob | undefined;
  #blockedMs = 0;
  #asks = 0;

  constructor(settings: Omit<WorkerSettings, "signals">, listener: WorkerListener) {
    this.#listener = listener;
    this.#thread = new Worker(ENTRY, {
      workerData: { ...settings, signals: this.#signals },
      resourceLimits: { stackSizeMb: THREAD_STACK_MB, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
      env: {},
      execArgv: [],
    });
    this.#thread.on("message", (message: WorkerMessage) => this.#receive(message));
    this.#thread.on("error", (error) => this.#lose(messageOf(error)));
    this.#thread.on("exit", () => this.#lose("Its worker exited."));
    this.#thread.unref();
  }

  /** Another script's image is still to come from this thread. */
  get holdsImage(): boolean {
    return this.#parking !== undefined;
  }

  /** How long the present slice has run, without the time it was blocked on the host. */
  sliceMs(now: number): number {
    return (this.askedAt ?? now) - this.since - this.#blockedMs;
  }

  /** Runs a script's next slice, after parking any other script that is here. */
  run(job: SandboxJob): void {
    this.#parking = this.job === job ? undefined : this.job;
    if (this.#parking) this.#parking.place = "parking";
    this.job = job;
    this.owner = job.owner;
    job.place = this;
    this.#blockedMs = 0;
    this.limitTo(1);
    this.#enter("busy");
    const slice = job.takeSlice(this.#parking !== undefined);
    this.#send(slice, slice.image && [slice.image.pages.buffer]);
  }

  /** Holds the present slice to a part of one core. */
  limitTo(cores: number): void {
    Atomics.store(this.#signals, REST_SIGNAL, Math.max(0, 100 / cores - 100));
  }

  /** Forgets a script that has ended, and interrupts it if it is still running. */
  release(): void {
    this.job = undefined;
    if (this.state !== "busy") return;
    this.stopChecks = 0;
    Atomics.store(this.#signals, STOP_SIGNAL, 1);
    Atomics.notify(this.#signals, STOP_SIGNAL);
    this.refuseAsk("The script has ended.");
  }

  refuseAsk(reason: string): void {
    this.#answer(this.#asks, packError(0, reason).json);
  }

  /** Ends the thread, and fails the scripts that are lost with it. */
  async terminate(reason: string): Promise<void> {
    this.state = "gone";
    this.askedAt = undefined;
    for (const job of [this.job, this.#parking]) job?.stop("sandbox", reason);
    await this.#thread.terminate();
  }

  #enter(state: "idle" | "busy"): void {
    this.state = state;
    this.since = performance.now();
  }

  #send(message: HostMessage, transfer?: ArrayBuffer[]): void {
    this.#thread.postMessage(message, transfer);
    Atomics.add(this.#signals, MAIL_SIGNAL, 1);
    Atomics.notify(this.#signals, MAIL_SIGNAL);
  }

  #lose(reason: string): void {
    if (this.state !== "gone") this.#listener.onLost(this, reason);
  }

  #receive(message: WorkerMessage): void {
    if (this.state === "gone") return;
    if (message.type === "report") this.#onReport(message);
    else if (message.type === "ready") {
      this.#enter("idle");
      this.#listener.onReady(this, message.layout);
    } else if (message.type === "parked") {
      this.#parking?.park(message.image);
      this.#parking = undefined;
      this.#listener.onProgress(this);
    }
  }

  #onReport({ events, exhausted, usage }: Report): void {
    const job = this.job;
    if (job) job.exhausted = exhausted;
    for (const event of events) {
      if (event.kind === "ask") this.#ask(event.json);
      else job?.handle(event);
      if (event.kind === "crash") return this.#lose(event.message);
    }
    if (!usage) return;
    this.memoryBytes = usage.memoryBytes;
    this.job?.endSlice(this.sliceMs(performance.now()), usage.imageBytes);
    this.stopChecks = undefined;
    Atomics.store(this.#signals, STOP_SIGNAL, 0);
    this.#enter("idle");
    this.#listener.onProgress(this);
  }

  #ask(json: string): void {
    const ask = ++this.#asks;
    this.askedAt = performance.now();
    if (!this.job) return this.refuseAsk("The script has ended.");
    void this.job.answer(json).then((answer) => this.#answer(ask, answer));
    this.#listener.onAsk(this);
  }

  #answer(ask: number, json: string): void {
    if (this.askedAt === undefined || ask !== this.#asks) return;
    this.#blockedMs += performance.now() - this.askedAt;
    this.askedAt = undefined;
    this.#send({ type: "answer", json });
  }
}
