import { setImmediate as nextTurn } from "node:timers/promises";
import { excessByOwner } from "../domain/fair-share.ts";
import type { TraceRows, TraceSize } from "../store/trace-rows.ts";

export interface Retention {
  days: number;
  megabytes: number;
}

/**
 * The traces that must go, a step at a time: those that started before the cutoff, then, until the rest fit,
 * the oldest of whoever holds the most. Each step may be deleted before the next is asked for, or only counted.
 */
export async function* surplusTraces(rows: TraceRows, cutoff: number, megabytes: number): AsyncGenerator<TraceSize[]> {
  const held = new Map((await rows.totals()).entries().map(([userId, { bytes }]) => [userId, bytes]));
  for await (const step of rows.startedBefore(cutoff)) {
    for (const { userId, bytes } of step) held.set(userId, (held.get(userId) ?? 0) - bytes);
    yield step;
    await nextTurn();
  }
  for (const [userId, excess] of excessByOwner(held, megabytes * 1024 * 1024)) {
    let owed = excess;
    for await (const step of rows.oldestOf(userId)) {
      const going = [];
      for (const trace of step) {
        if (owed <= 0 || trace.startedAt < cutoff) continue;
        going.push(trace);
        owed -= trace.bytes;
      }
      yield going;
      if (owed <= 0) break;
      await nextTurn();
    }
  }
}
