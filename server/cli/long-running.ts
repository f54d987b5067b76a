import type { Toolyard } from "../host/main.ts";
import { note } from "./terminal.ts";

/** Gives this process over to a Toolyard until a signal ends it. Returns the function that does the same. */
export function runUntilStopped(toolyard: Toolyard): () => Promise<never> {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  // With much free memory V8 lets the heap reach four times what is live before it collects.
  setFlagsFromString("--heap-growing-percent=50");
  // Traces wait to be written, so V8 takes the call path's objects for long-lived and allocates them in the old heap.
  // Everything that they point to, whole requests included, then survives until a full collection.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // One request's stray failure must not end everybody's sessions.
  process.on("unhandledRejection", (err) => toolyard.services.log.error({ err }, "A failure was not handled"));
  // Next keeps timers of its own, so the process is ended here.
  const stop = (): Promise<never> =>
    toolyard.close().then(
      () => process.exit(0),
      (error: unknown) => (note(String(error)), process.exit(1)),
    );
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => void stop());
  return stop;
}
