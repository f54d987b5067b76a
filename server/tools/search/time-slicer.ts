import { ToolyardError } from "../../domain/errors.ts";

const SLICE_MS = 2;

/** Work that yields wherever it may be paused. */
export type Steps<Result> = Generator<void, Result, void>;

interface Job {
  steps: Steps<void>;
  reject: (error: unknown) => void;
}

/** Runs long work a slice at a time. All jobs share one slice per turn of the event loop, however many there are. */
export class TimeSlicer {
  readonly #jobs: Job[] = [];
  #next: NodeJS.Immediate | undefined;
  #closed = false;

  run<Result>(work: Steps<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      function* steps(): Steps<void> {
        resolve(yield* work);
      }
      this.#jobs.push({ steps: steps(), reject });
      if (this.#closed) this.close();
      else this.#schedule();
    });
  }

  close(): void {
    this.#closed = true;
    for (const job of this.#jobs.splice(0)) job.reject(new ToolyardError("cancelled", "Tool search has shut down."));
  }

  #schedule(): void {
    if (this.#jobs.length > 0) this.#next ??= setImmediate(() => this.#runSlice());
  }

  #runSlice(): void {
    this.#next = undefined;
    const deadline = performance.now() + SLICE_MS;
    while (performance.now() < deadline) {
      const job = this.#jobs.shift();
      if (!job) break;
      try {
        let done = false;
        while (!done && performance.now() < deadline) done = job.steps.next().done === true;
        // To the back, so that one person's huge server does not hold up another's small one.
        if (!done) this.#jobs.push(job);
      } catch (error) {
        job.reject(error);
      }
    }
    this.#schedule();
  }
}
