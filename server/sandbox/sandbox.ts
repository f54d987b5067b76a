import { JobsByOwner, type ShareRule, shareRule } from "./fair-shares.ts";
import type { PoolWorker } from "./pool-worker.ts";
import { type SandboxEnd, SandboxJob, type SandboxProgram } from "./sandbox-job.ts";
import { DEFAULT_LIMITS, MIB, type SandboxLimits } from "./sandbox-limits.ts";
import { SLOW_SLICE_MS, WorkerPool } from "./worker-pool.ts";

const WATCH_INTERVAL_MS = 10;
const CLOSED = "Toolyard is shutting down.";

interface SandboxStats {
  workers: number;
  running: number;
  queued: number;
  parkedBytes: number;
}

/**
 * Runs untrusted JavaScript in a pool of QuickJS workers. A worker holds one script at a time. A script that is
 * waiting is parked as bytes when its worker is needed, and any worker can resume it. People take turns, and in a
 * team none can use up a limit.
 */
export class Sandbox {
  readonly #limits: SandboxLimits;
  readonly #pool: WorkerPool;
  readonly #mayTake: ShareRule;
  /** Not yet started. */
  readonly #queued = new JobsByOwner();
  /** Admitted and not ended. */
  readonly #running = new JobsByOwner();
  /** The admitted scripts that need a worker. */
  readonly #runnable = new JobsByOwner();
  readonly #parked = new JobsByOwner();
  #parkedBytes = 0;
  /** Runs only while there is work, and keeps the process alive for that long. */
  #watcher: NodeJS.Timeout | undefined;
  #closed = false;

  /** `prelude` is the source of a `Prelude` function. */
  constructor(prelude: string, limits: Partial<SandboxLimits> = {}, hasTeam = (): boolean => false) {
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#mayTake = shareRule(hasTeam);
    this.#pool = new WorkerPool(prelude, this.#limits, hasTeam, {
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

  /** Starts the workers now, so that the first script does not wait for them. */
  warm(): void {
    if (!this.#closed) this.#pool.open();
  }

  /** Never rejects. */
  run(program: SandboxProgram): Promise<SandboxEnd> {
    const { owner } = program;
    if (this.#closed) return Promise.resolve({ kind: "cancelled", message: CLOSED });
    if (program.signal?.aborted)
      return Promise.resolve({ kind: "cancelled", message: "The caller cancelled it before it started." });
    const [running, queued] = [this.#running.countOf(owner), this.#queued.countOf(owner)];
    if (!this.#mayAdmit(owner) && !this.#mayTake(queued, this.#queued.size, this.#limits.queuedScripts)) {
      const message = `There is no room for this script: ${running} of yours are running and ${queued} are queued. Try again shortly.`;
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

  /** Cancels every script and ends the workers. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#stopAll("cancelled", CLOSED);
    clearInterval(this.#watcher);
    await this.#pool.close();
  }

  #wake(job: SandboxJob): void {
    if (this.#runnable.add(job)) job.waitingSince = performance.now();
    this.#schedule();
  }

  #mayAdmit(owner: string): boolean {
    return this.#mayTake(this.#running.countOf(owner), this.#running.size, this.#limits.runningScripts);
  }

  /** Each person gets one script in, or one slice, and then goes to the back. */
  #schedule(): void {
    for (const [owner, [job]] of this.#queued.owners()) {
      if (!job || !this.#mayAdmit(owner)) continue;
      this.#queued.delete(job);
      this.#running.add(job);
      this.#runnable.add(job);
    }
    this.#pool.maintain();
    for (const [owner, jobs] of this.#runnable.owners()) this.#runNext(owner, jobs);
    if (!this.#closed) this.#watch();
  }

  #runNext(owner: string, jobs: Iterable<SandboxJob>): void {
    const allowed = this.#pool.idleFor(owner);
    if (allowed.length === 0) return;
    const free = this.#pool.pick(owner, allowed);
    for (const job of jobs) {
      const worker = typeof job.place === "object" ? allowed.find((holder) => holder === job.place) : free;
      if (worker && job.place !== "parking" && allowed.includes(worker)) return this.#runOn(worker, job);
    }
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
      const byOwner = Array.from(this.#parked.owners(), ([, jobs]) => [...jobs]);
      const heaviest = byOwner.reduce((a, b) => (bytesOf(b) >= bytesOf(a) ? b : a));
      const largest = heaviest.reduce((a, b) => (b.imageBytes >= a.imageBytes ? b : a));
      const held = `Waiting scripts may hold ${Math.ceil(this.#limits.parkedBytes / MIB)} MB together, and yours held the most.`;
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
      for (const [owner, [next]] of this.#runnable.owners())
        if (next && now - next.waitingSince > SLOW_SLICE_MS && this.#pool.hasShareLeft(owner))
          this.#pool.maintain(true);
      if (busy || this.#runnable.size > 0 || this.#queued.size > 0) return;
      clearInterval(this.#watcher);
      this.#watcher = undefined;
    }, WATCH_INTERVAL_MS);
  }

  #expireUnstarted(now: number): void {
    const { queueWaitMs } = this.#limits;
    for (const job of [...this.#runnable.all(), ...this.#queued.all()]) {
      if (job.place !== "new" || now - job.waitingSince <= queueWaitMs) continue;
      job.stop(
        "limit",
        `Other scripts kept this one from starting for ${queueWaitMs / 1000} seconds. Try again shortly.`,
      );
    }
  }

  #stopAll(kind: "sandbox" | "cancelled", message: string): void {
    for (const job of [...this.#queued.all(), ...this.#running.all()]) job.stop(kind, message);
  }
}

function bytesOf(jobs: SandboxJob[]): number {
  return jobs.reduce((sum, { imageBytes }) => sum + imageBytes, 0);
}
