import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { messageOf } from "../domain/errors.ts";
import { type ShareRule, shareRule } from "./fair-shares.ts";
import { PoolWorker, type WorkerListener } from "./pool-worker.ts";
import { MIB, type SandboxLimits } from "./sandbox-limits.ts";

/** Two, so that one is already warm when a runaway takes the other. */
const SPARE_WORKERS = 2;
/** A worker whose slice has run this long no longer counts as available. */
export const SLOW_SLICE_MS = 20;
/** Some built-ins never poll the stop signal. Counted in checks, so that a pause of the host costs no healthy worker. */
const STOP_GRACE_CHECKS = 5;
/** A waiting script that is larger keeps its worker while the pool can still grow. */
const PINNED_IMAGE_BYTES = 4 * MIB;
/** Wasm memory never shrinks, so only ending the thread returns it: at once, or when the worker has gone unused. */
const RETIRE_NOW_BYTES = 128 * MIB;
const RETIRE_IDLE_BYTES = 32 * MIB;

interface PoolListener {
  /** A worker may have become free. */
  onChange(): void;
  /** No worker is left, and none could be started. */
  onBroken(reason: string): void;
}

/** Starts, picks and retires workers. */
export class WorkerPool {
  readonly #workers = new Set<PoolWorker>();
  readonly #exits = new Set<Promise<void>>();
  readonly #prelude: string;
  readonly #limits: SandboxLimits;
  readonly #hasTeam: () => boolean;
  readonly #mayTake: ShareRule;
  readonly #listener: PoolListener;
  readonly #cores = availableParallelism();
  #wasm: WebAssembly.Module | undefined;
  #layout: string | undefined;
  #sweeper: NodeJS.Timeout | undefined;
  /** Off after a failed start until the next script, so that a broken install does not start workers in a loop. */
  #mayStart = false;

  readonly #workerListener: WorkerListener = {
    onReady: (worker, layout) => {
      this.#layout ??= layout;
      if (layout === this.#layout) this.#listener.onChange();
      else this.#failStart(worker, "QuickJS self-check: two workers laid out their memory differently.");
    },
    onProgress: () => this.#listener.onChange(),
    onAsk: (worker) => this.#limitBlocked(worker),
    onLost: (worker, reason) => {
      if (worker.state === "starting") return this.#failStart(worker, reason);
      this.#retire(worker, reason);
      this.#listener.onChange();
    },
  };

  constructor(prelude: string, limits: SandboxLimits, hasTeam: () => boolean, listener: PoolListener) {
    this.#prelude = prelude;
    this.#limits = limits;
    this.#hasTeam = hasTeam;
    this.#mayTake = shareRule(hasTeam);
    this.#listener = listener;
  }

  get size(): number {
    return this.#workers.size;
  }

  open(): void {
    this.#mayStart = true;
    this.#sweeper ??= setInterval(() => this.#shrink(), this.#limits.workerIdleMs / 2).unref();
    this.maintain();
  }

  hasShareLeft(owner: string): boolean {
    return this.#hasShareOf(isBusy, owner, this.#limits.workers);
  }

  /**
   * The workers on which a person may run a slice now. Any slice may turn out to be endless, so in a team the last
   * warm worker is only for someone who is running none.
   */
  idleFor(owner: string): PoolWorker[] {
    const workers = [...this.#workers];
    const idle = workers.filter(({ state }) => state === "idle");
    if (!this.#hasTeam() || !workers.some((worker) => isBusy(worker) && worker.owner === owner)) return idle;
    if (!this.hasShareLeft(owner)) return [];
    const pinned = idle.filter(isPinned);
    return idle.length - pinned.length > 1 ? idle : pinned.filter((worker) => worker.owner === owner);
  }

  /** Of those, an empty worker, or else the one whose waiting script is cheapest to park. */
  pick(owner: string, idle: PoolWorker[]): PoolWorker | undefined {
    // Whoever has pinned their share makes room by parking a script of their own.
    const ownPinned = idle.filter((worker) => isPinned(worker) && worker.owner === owner);
    if (ownPinned.length > 0 && !this.#hasShareOf(isHeld, owner, this.#limits.workers)) return cheapest(ownPinned);
    const best = cheapest(idle);
    if (!isPinned(best)) return best;
    const mayGrow = this.#mayStart && this.#workers.size < this.#limits.workers;
    return mayGrow || this.#workers.values().some(({ state }) => state === "starting") ? undefined : best;
  }

  /** Replaces bloated workers, and adds to those that are tied up. `backedUp` asks for one a core. */
  maintain(backedUp = false): void {
    const now = performance.now();
    let available = 0;
    for (const worker of this.#workers) {
      if (worker.state === "idle" && !worker.job && worker.memoryBytes > RETIRE_NOW_BYTES) this.#retire(worker);
      else if (!isPinned(worker) && !(worker.state === "busy" && now - worker.since > SLOW_SLICE_MS)) available++;
    }
    const wanted = backedUp ? Math.max(this.#spares, this.#cores - 1) : this.#spares;
    while (this.#mayStart && available++ < wanted && this.#workers.size < this.#limits.workers) this.#start();
  }

  /** Holds running scripts to their deadlines. Returns whether any worker is still busy. */
  supervise(now: number): boolean {
    let busy = false;
    for (const worker of this.#workers) {
      if (worker.state !== "busy") continue;
      busy = true;
      worker.job?.checkDeadline(worker.sliceMs(now));
      if (worker.stopChecks === undefined || worker.holdsImage) continue;
      if (++worker.stopChecks > STOP_GRACE_CHECKS) this.#retire(worker);
    }
    if (busy && this.#hasTeam()) this.#shareCores(now);
    return busy;
  }

  async close(): Promise<void> {
    this.#mayStart = false;
    clearInterval(this.#sweeper);
    for (const worker of this.#workers) this.#retire(worker);
    await Promise.all(this.#exits);
  }

  /** A team gets one more, which `idleFor` keeps for the next person. */
  get #spares(): number {
    return SPARE_WORKERS + Number(this.#hasTeam());
  }

  /** One person's long slices get half of the cores between them. A free worker is no use without a core to run on. */
  #shareCores(now: number): void {
    const computing = [...this.#workers].filter(
      (worker) => isBusy(worker) && worker.askedAt === undefined && worker.sliceMs(now) > SLOW_SLICE_MS,
    );
    for (const workers of Map.groupBy(computing, ({ owner }) => owner).values())
      for (const worker of workers) worker.limitTo(Math.max(1, this.#cores / 2) / workers.length);
  }

  #hasShareOf(counts: (worker: PoolWorker) => boolean, owner: string | undefined, limit: number): boolean {
    const taken = [...this.#workers].filter(counts);
    return this.#mayTake(taken.filter((worker) => worker.owner === owner).length, taken.length, limit);
  }

  #start(): void {
    try {
      const path = createRequire(import.meta.url).resolve("@jitl/quickjs-wasmfile-release-sync/wasm");
      this.#wasm ??= new WebAssembly.Module(readFileSync(path));
      this.#workers.add(
        new PoolWorker({ wasm: this.#wasm, prelude: this.#prelude, limits: this.#limits }, this.#workerListener),
      );
    } catch (error) {
      this.#failStart(undefined, messageOf(error));
    }
  }

  #failStart(worker: PoolWorker | undefined, reason: string): void {
    this.#mayStart = false;
    if (worker) this.#retire(worker);
    if (this.#workers.size === 0) this.#listener.onBroken(`No worker could start. ${reason}`);
  }

  #retire(worker: PoolWorker, reason = "Its worker was stopped."): void {
    this.#workers.delete(worker);
    const exit = worker.terminate(reason).finally(() => this.#exits.delete(exit));
    this.#exits.add(exit);
  }

  #shrink(): void {
    const now = performance.now();
    const empty = [...this.#workers].filter(({ state, job }) => state === "idle" && !job);
    for (const [index, worker] of empty.entries()) {
      const unwanted = index >= this.#spares || worker.memoryBytes > RETIRE_IDLE_BYTES;
      if (unwanted && now - worker.since > this.#limits.workerIdleMs) this.#retire(worker);
    }
    this.maintain();
  }

  /** A blocked script cannot be parked, so slow answers may tie up only half of the pool. */
  #limitBlocked(asker: PoolWorker): void {
    const { askedAt } = asker;
    const isStuck = (worker: PoolWorker): boolean => performance.now() - (worker.askedAt ?? Infinity) > SLOW_SLICE_MS;
    if (this.#hasShareOf(isStuck, asker.owner, this.#limits.workers / 2)) return;
    setImmediate(() => {
      if (asker.askedAt === askedAt) asker.refuseAsk("This answer is not ready yet. Put await in front of the call.");
    });
  }
}

function cheapest(workers: PoolWorker[]): PoolWorker {
  return workers.reduce((a, b) => ((b.job?.imageBytes ?? 0) < (a.job?.imageBytes ?? 0) ? b : a));
}

function isBusy({ state }: PoolWorker): boolean {
  return state === "busy";
}

function isHeld(worker: PoolWorker): boolean {
  return isBusy(worker) || isPinned(worker);
}

function isPinned({ state, job }: PoolWorker): boolean {
  return state === "idle" && job !== undefined && job.imageBytes > PINNED_IMAGE_BYTES;
}
