export const MIB = 1024 * 1024;
export const SCRIPT_MEMORY_BYTES = 256 * MIB;

/** The limits that the kernel holds inside the VM, before anything is copied out of it. */
export interface GuestLimits {
  outputChars: number;
  outputItems: number;
  pendingRequests: number;
  requestChars: number;
  pendingRequestChars: number;
}

export interface SandboxLimits extends GuestLimits {
  /** The default deadline. It counts only the time that a script spends running, not waiting. */
  busyMs: number;
  /** The same for a script with a wall-clock deadline of its own, so that none can keep a worker for good. */
  longestBusyMs: number;
  runningScripts: number;
  queuedScripts: number;
  queueWaitMs: number;
  /** A script's further requests wait their turn, so that a burst cannot hold up the host. */
  concurrentRequests: number;
  /** Well above the core count: every runaway takes a worker until its deadline. */
  workers: number;
  workerIdleMs: number;
  /** For the images of all parked scripts together. */
  parkedBytes: number;
}

export const DEFAULT_LIMITS: SandboxLimits = {
  outputChars: 16 * MIB,
  outputItems: 100_000,
  pendingRequests: 10_000,
  requestChars: 8 * MIB,
  pendingRequestChars: 32 * MIB,
  busyMs: 30_000,
  longestBusyMs: 600_000,
  runningScripts: 512,
  queuedScripts: 1_024,
  queueWaitMs: 60_000,
  concurrentRequests: 256,
  workers: 16,
  workerIdleMs: 10_000,
  parkedBytes: 512 * MIB,
};
