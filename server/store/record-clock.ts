import { z } from "zod";
import { defineKind } from "./kind.ts";
import type { Store } from "./store.ts";

/** A longer step between two readings may be a clock that is wrong. */
const BELIEVED_STEP_MS = 7 * 24 * 3_600_000;
const GAPS_MAX = 100;
const STARTED_AT = Date.now();

const READINGS = defineKind({
  name: "record-clock",
  schema: z.object({
    last: z.number(),
    /** The long steps, newest first. */
    gaps: z.array(z.object({ from: z.number(), to: z.number() })),
  }),
  owner: "installation",
});

/** The time before which a record has reached an age, given in days. */
export type Cutoff = (days: number) => number;

/**
 * Reads the clock for deleting old records. A jump of the clock cannot be told from a long time switched off,
 * so records do not age through either.
 */
export function readRecordClock(store: Store): Promise<Cutoff> {
  const documents = store.documents(READINGS);
  return store.withLock("record clock", async () => {
    const before = (await documents.get("readings")) ?? { last: await lastRecordTime(store), gaps: [] };
    const now = Date.now();
    // A gap that ends in the future was a jump, which has been put right.
    const gaps = before.gaps.filter(({ to }) => to <= now).slice(0, GAPS_MAX);
    if (now - before.last > BELIEVED_STEP_MS) gaps.unshift({ from: before.last, to: now });
    // On a full disk, deleting is what makes room. The next reading finds the same gap again.
    await documents.put("readings", { last: now, gaps }).catch(() => {});
    return (days) =>
      gaps.reduce(
        (time, { from, to }) => (time <= to ? time - (to - from) : time),
        Math.floor(now - days * 86_400_000),
      );
  });
}

/** Stands in for the last reading when there has been none. */
async function lastRecordTime({ traces, accounts }: Store): Promise<number> {
  const times = [await traces.lastStartBefore(STARTED_AT), await accounts.lastAuditTimeBefore(STARTED_AT)];
  return Math.max(...times.map((time) => time ?? 0)) || STARTED_AT;
}
