import type { ServerResponse } from "node:http";
import type { Logger } from "pino";
import { remembered } from "../domain/objects.ts";

/** A smaller answer fits into the system's socket buffer. */
const WATCHED_MIN_BYTES = 64 * 1024;
const STALLED_AFTER_MS = 2000;
const STALLED_PER_PERSON_MAX_BYTES = 256 * 1024 * 1024;

/** An answer stays in memory until its client has read it, which one that hangs never does. */
export class UnreadAnswers {
  readonly #log: Logger;
  /** By person, in the order in which they stalled. */
  readonly #stalled = new Map<string, Set<ServerResponse>>();

  constructor(log: Logger) {
    this.#log = log;
  }

  watch(personId: string, response: ServerResponse): void {
    if (!response.writableEnded || response.destroyed || response.writableLength < WATCHED_MIN_BYTES) return;
    const stalled = remembered(this.#stalled, personId, () => new Set());
    response.once("close", () => stalled.delete(response));
    // Node starts this clock again while a write makes progress, so a slow reader does not count.
    response.setTimeout(STALLED_AFTER_MS, () => this.#trim(personId, stalled.add(response)));
  }

  #trim(personId: string, stalled: Set<ServerResponse>): void {
    let bytes = stalled.values().reduce((sum, { writableLength }) => sum + writableLength, 0);
    for (const oldest of stalled) {
      if (bytes <= STALLED_PER_PERSON_MAX_BYTES) return;
      bytes -= oldest.writableLength;
      stalled.delete(oldest);
      oldest.destroy();
      this.#log.warn({ personId }, "A client stopped reading its answers, so the oldest was dropped");
    }
  }
}
