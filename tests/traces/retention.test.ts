import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { AuditLog } from "../../server/team/accounts/audit-log.ts";
import { overflowOf } from "../../server/domain/fair-share.ts";
import { openBlobs } from "../../server/store/blobs.ts";
import { freshStore, onBothDatabases } from "../support/store.ts";
import { tracesOn } from "./kit.ts";

const DAY_MS = 86_400_000;
const ROOMY = { days: 30, megabytes: 100 };
const LARGE = "x".repeat(240_000);

function moveClock(days: number) {
  const now = Date.now() + days * DAY_MS;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
}
afterEach(() => void vi.useRealTimers());

test("what overflows is the oldest of those who hold the most, and the rest fits", async () => {
  const things = fc.array(fc.record({ owner: fc.constantFrom("a", "b", "c"), bytes: fc.integer({ min: 1, max: 50 }) }));
  const size = (some: { bytes: number }[]) => some.reduce((sum, { bytes }) => sum + bytes, 0);
  const check = async (all: { owner: string; bytes: number }[], room: number) => {
    const going = overflowOf(all, room);
    const kept = all.filter((thing) => !going.includes(thing));
    const of = (some: typeof all, owner: string) => some.filter((thing) => thing.owner === owner);
    expect(size(kept)).toBeLessThanOrEqual(room);
    if (size(all) <= room) expect(going).toEqual([]);
    for (const { owner } of going) {
      const lost = of(going, owner);
      expect(lost).toEqual(of(all, owner).slice(0, lost.length));
      for (const other of ["a", "b", "c"])
        expect(size(of(kept, owner)) + lost.at(-1)!.bytes).toBeGreaterThan(size(of(kept, other)));
    }
  };
  await fc.assert(fc.asyncProperty(things, fc.nat(300), check), { seed: 1, numRuns: 500 });
});

test("a full backlog drops the heaviest user's traces, and counts them", async () => {
  const { store, traces, record, ids } = await tracesOn(await freshStore());
  const refusing = vi.spyOn(store.traces, "insert").mockRejectedValue(new Error("disk is full"));
  const light = record({ userId: "two" });
  for (let count = 0; count < 300; count++) record({ result: LARGE });
  await traces.totals();
  refusing.mockRestore();
  expect(await ids({}, "two")).toEqual([light]);
  expect(traces.health.lost).toBeGreaterThan(0);
  expect((await traces.totals()).traces + traces.health.lost).toBe(301);
});

onBothDatabases((openStore) => {
  test("one person's saved results push out only their own", async () => {
    const store = await openStore();
    const blobs = openBlobs(store, join(store.home, "results"), 100_000);
    const heavy = ["1", "2", "3", "4"].map((number) => `heavy-user-${number}.txt`);
    await blobs.put("light-user-0.txt", "x".repeat(5000));
    for (const name of heavy) await sleep(10).then(() => blobs.put(name, "x".repeat(40_000)));
    const sizes = ["light-user-0.txt", ...heavy].map(async (name) => (await blobs.get(name))?.length);
    // The database holds them encrypted and in base64, so fewer fit there.
    expect(await Promise.all(sizes)).toEqual([5000, undefined, undefined, store.isShared ? undefined : 40_000, 40_000]);
  });

  test("retention deletes by age, then the heaviest user's oldest, and says beforehand how much", async () => {
    const { traces, record, ids } = await tracesOn(await openStore());
    moveClock(-3);
    const old = Array.from({ length: 600 }, () => record());
    moveClock(3);
    const light = record({ userId: "two", result: LARGE });
    const heavy = Array.from({ length: 8 }, () => record({ result: LARGE })).reverse();

    expect(await traces.surplus({ days: 4, megabytes: 100 })).toEqual({ traces: 0, bytes: 0 });
    expect(await traces.surplus({ days: 2, megabytes: 100 })).toMatchObject({ traces: old.length });
    const [before, foretold] = [await traces.totals(), await traces.surplus({ days: 2, megabytes: 1 })];
    expect(before.traces).toBe(609);
    await traces.prune({ days: 2, megabytes: 1 });
    expect(await ids({})).toEqual(heavy.slice(0, 3));
    expect(await ids({}, "two")).toEqual([light]);
    expect(await traces.totals()).toEqual({
      traces: before.traces - foretold.traces,
      bytes: before.bytes - foretold.bytes,
    });
  });

  async function withRecords() {
    const kit = await tracesOn(await openStore());
    const audit = new AuditLog({ ...kit, log: pino({ level: "silent" }) });
    kit.record();
    await audit.record({ person: undefined, via: "test", address: undefined, action: "Something" });
    async function tidy() {
      await kit.traces.prune(ROOMY);
      await audit.prune();
      const usage = await kit.traces.usage({ scopeId: "one", hours: 1_000_000 });
      return {
        traces: (await kit.ids({})).length,
        usage: usage.length,
        audit: (await audit.list({ limit: 9 })).length,
      };
    }
    return { ...kit, tidy };
  }
  const ALL = { traces: 1, usage: 1, audit: 1 };

  test("a clock that jumps ahead deletes nothing, and records go on ageing from there", async () => {
    const { tidy } = await withRecords();
    await tidy();
    moveClock(800);
    expect(await tidy()).toEqual(ALL);
    const counts = [];
    for (let step = 0; step < 5; step++) {
      moveClock(6.5);
      counts.push((await tidy()).traces);
    }
    expect(counts).toEqual([1, 1, 1, 1, 0]);
  });

  test.each([800, -800])("a clock that jumps %i days and is put right deletes nothing", async (days) => {
    const { tidy, record, ids } = await withRecords();
    moveClock(days);
    expect(await tidy()).toEqual(ALL);
    const during = record();
    moveClock(-days);
    expect(await tidy()).toEqual({ ...ALL, traces: 2, usage: 2 });
    const after = record();
    expect(await ids({ limit: 2 })).toEqual([after, during]);
  });
});
