import type { PoolWorker } from "./pool-worker.ts";
import { type SandboxEnd, SandboxJob, type SandboxProgram } from "./sandbox-job.ts";
import { DEFAULT_LIMITS, MIB, type SandboxLimits } from "./sandbox-limits.ts";
import { SLOW_SLICE_MS, WorkerPool } from "./worker-pool.ts";

const WATCH_INTERVAL_MS = 10;
const CLOSED = "Toolyard is shutting down.";

export interface SandboxStats {
  workers: number;
  running: number;
  queued: number;
  parkedBytes: number;
}

/**
 * Runs untrusted JavaScript in a pool of QuickJS workers. A worker holds one script at a time. A script that is
 * waiting is parked as bytes when its worker is needed, and any worker can resume it.
 */
export class Sandbox {
  readonly #limits: SandboxLimits;
  readonly #pool: WorkerPool;
  /** Not yet started, in order of arrival. */
  readonly #queued = new Set<SandboxJob>();
  /** Admitted and not ended. */
  readonly #running = new Set<SandboxJob>();
  /** The admitted scripts that need a worker, in order. */
  readonly #runnable = new Set<SandboxJob>();
  readonly #parked = new Set<SandboxJob>();
  #parkedBytes = 0;
  /** Runs only while there is work, and keeps the process alive for that long. */
  #watcher: NodeJS.Timeout | undefined;
  #closed = false;

  /** `prelude` is the source of a `Prelude` function. */
  constructor(prelude: string, limits: Partial<SandboxLimits> = {}) {
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#pool = new WorkerPool(prelude, this.#limits, {
      onChange: () => this.#schedule(),
      onBroken: (reason) => this.#stopAll("sandbox", reason),
    });
  }

  get stats(): SandboxStats {
    return {
      workers: this.#pool.size,
      running: this.#running.size,
      queued: this.#queued.size,
      parkedBytes: this.#parkedBytes,
    };
  }

  warm(): void {
    if (!this.#closed) this.#pool.open();
  }

  /** Never rejects. */
  run(program: SandboxProgram): Promise<SandboxEnd> {
    const { runningScripts, queuedScripts } = this.#limits;
    if (this.#closed) return Promise.resolve({ kind: "cancelled", message: CLOSED });
    if (program.signal?.aborted)
      return Promise.resolve({ kind: "cancelled", message: "The caller cancelled it before it started." });
    if (this.#running.size + this.#queued.size >= runningScripts + queuedScripts) {
      const message = `${runningScripts} scripts are running and ${queuedScripts} are queued, so this one did not start. Try again shortly.`;
      return Promise.resolve({ kind: "limit", message });
    }
    return new Promise((resolve) => {
      const onEnd = (job: SandboxJob, end: SandboxEnd): void => {
        this.#forget(job);
        resolve(end);
      };
      this.#queued.add(new SandboxJob(program, this.#limits, { onRunnable: (job) => this.#wake(job), onEnd }));
      this.#pool.open();
      this.#schedule();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#stopAll("cancelled", CLOSED);
    clearInterval(this.#watcher);
    await this.#pool.close();
  }

  #wake(job: SandboxJob): void {
    if (!this.#runnable.has(job)) job.waitingSince = performance.now();
    this.#runnable.add(job);
    this.#schedule();
  }

  #schedule(): void {
    for (const job of this.#queued) {
      if (this.#running.size >= this.#limits.runningScripts) break;
      this.#queued.delete(job);
      this.#running.add(job);
      this.#runnable.add(job);
    }
    this.#pool.maintain();
    let free = this.#pool.pick();
    for (const job of this.#runnable) {
      const worker = typeof job.place === "object" ? job.place : free;
      if (!worker || job.place === "parking") continue;
      this.#runOn(worker, job);
      free = this.#pool.pick();
    }
    if (!this.#closed) this.#watch();
  }

  #runOn(worker: PoolWorker, job: SandboxJob): void {
    this.#runnable.delete(job);
    this.#unpark(job);
    const displaced = worker.job === job ? undefined : worker.job;
    if (displaced) {
      this.#parked.add(displaced);
      this.#parkedBytes += displaced.imageBytes;
    }
    while (this.#parkedBytes > this.#limits.parkedBytes) {
      const largest = [...this.#parked].reduce((a, b) => (b.imageBytes >= a.imageBytes ? b : a));
      const held = `Waiting scripts may hold ${Math.ceil(this.#limits.parkedBytes / MIB)} MB together, and this one held the most.`;
      largest.stop("limit", `${held} Keep less data across calls, or try again shortly.`);
    }
    worker.run(job);
  }

  #unpark(job: SandboxJob): void {
    if (this.#parked.delete(job)) this.#parkedBytes -= job.imageBytes;
  }

  #forget(job: SandboxJob): void {
    for (const jobs of [this.#queued, this.#running, this.#runnable]) jobs.delete(job);
    this.#unpark(job);
    if (typeof job.place === "object") job.place.release();
    // The watcher gives the freed place to the next script.
    if (!this.#closed) this.#watch();
  }

  #watch(): void {
    this.#watcher ??= setInterval(() => {
      const now = performance.now();
      this.#schedule();
      const busy = this.#pool.supervise(now);
      this.#expireUnstarted(now);
      const [next] = this.#runnable;
      if (next && now - next.waitingSince > SLOW_SLICE_MS) this.#pool.maintain(true);
      if (busy || next || this.#queued.size > 0) return;
      clearInterval(this.#watcher);
      this.#watcher = undefined;
    }, WATCH_INTERVAL_MS);
  }

  #expireUnstarted(now: number): void {
    const { queueWaitMs } = this.#limits;
    for (const job of [...this.#runnable, ...this.#queued]) {
      if (job.place !== "new" || now - job.waitingSince <= queueWaitMs) continue;
      job.stop(
        "limit",
        `Other scripts kept this one from starting for ${queueWaitMs / 1000} seconds. Try again shortly.`,
      );
    }
  }

  #stopAll(kind: "sandbox" | "cancelled", message: string): void {
    for (const job of [...this.#queued, ...this.#running]) job.stop(kind, message);
  }
}
