import { availableParallelism } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { PoolWorker } from "../../server/sandbox/pool-worker.ts";
import { MIB } from "../../server/sandbox/sandbox-limits.ts";
import { open } from "./open-sandbox.ts";

const BOB = { owner: "bob" };
const RUNAWAY = 'print("on"); for (;;);';
const times = (count, start) => Array.from({ length: count }, start);

test.each([
  ["at once", RUNAWAY],
  ["after a call", `await call(); ${RUNAWAY}`],
])("one person's 16 scripts that loop %s get half of the workers", async (_when, code) => {
  const { run, seen } = open({ workers: 6 }, true);
  times(16, () => run(code));
  await expect.poll(() => seen.output.length).toBe(3);
  expect(await run("await call(); return 1", BOB)).toEqual({ value: 1 });
  expect(seen.output).toHaveLength(3);
});

test("each further person gets half of what is left, and a newcomer still runs", async () => {
  const { run, seen } = open({ workers: 4 }, true);
  times(4, () => run('print("ann"); for (;;);'));
  await expect.poll(() => seen.output.length).toBe(2);
  times(4, () => run('print("bob"); for (;;);', BOB));
  await expect.poll(() => seen.output.length).toBe(3);
  expect(await run("return 1", { owner: "cat" })).toEqual({ value: 1 });
  expect(seen.output).toEqual(["ann", "ann", "bob"]);
});

test("the last warm worker is kept, so another person does not wait for one to start", async () => {
  const slices = vi.spyOn(PoolWorker.prototype, "run");
  onTestFinished(() => slices.mockRestore());
  const { sandbox, run, waiting, release } = open({}, true);
  // Large scripts keep their workers, so all three spares have started once three of them wait.
  const warming = times(3, (_, n) => run('const data = new Uint8Array(6e6); await call("gate")', { owner: `${n}` }));
  await waiting(3);
  release();
  await Promise.all(warming);
  // A script's result arrives before its worker says that it is free.
  await expect
    .poll(() => Array.from(new Set(slices.mock.contexts), ({ state }) => state))
    .toEqual(["idle", "idle", "idle"]);
  times(16, () => run(RUNAWAY));
  // A script that has a worker sets out at once, and no timer or message can have come in between.
  let hasWorker = false;
  const input = { toJSON: () => (hasWorker = true) };
  const short = run("return 1", { ...BOB, input });
  expect([hasWorker, sandbox.stats.running]).toEqual([true, 17]);
  expect(await short).toEqual({ value: 1 });
});

test("people take turns, however many scripts each has waiting", async () => {
  const { run, seen } = open({ workers: 1 }, true);
  const scripts = ["ann", "ann", "ann", "ann", "bob", "bob", "cat"].map((owner) => run(`print("${owner}")`, { owner }));
  await Promise.all(scripts);
  expect(seen.output).toEqual(["ann", "bob", "cat", "ann", "bob", "ann", "ann"]);
});

test("one person can fill neither the places to run nor the queue", async () => {
  const { sandbox, run, waiting, release } = open({ runningScripts: 4, queuedScripts: 4 }, true);
  const code = 'await call("gate"); return 1';
  const anns = times(4, () => run(code));
  expect(await run(code)).toMatchObject({ kind: "limit", message: expect.stringContaining("2 of yours are running") });
  const bobs = times(2, () => run(code, BOB));
  await waiting(3);
  expect(sandbox.stats).toMatchObject({ running: 3, queued: 3 });
  expect(await run("return 1", { owner: "cat" })).toEqual({ value: 1 });
  release();
  expect(await Promise.all([...anns, ...bobs])).toEqual(times(6, () => ({ value: 1 })));
});

test("when parked memory runs out, it is the heaviest person's script that stops", async () => {
  const { run, waiting, release } = open({ workers: 1, parkedBytes: 8 * MIB }, true);
  const holding = (bytes) => `const data = new Uint8Array(${bytes}); await call("gate"); return 1`;
  const bobs = run(holding(2.5e6), BOB);
  const anns = times(10, () => run(holding(1e6)));
  await waiting(11);
  release();
  expect(await bobs).toEqual({ value: 1 });
  expect((await Promise.all(anns)).map(({ kind }) => kind)).toContain("limit");
});

test("one person's large waiting scripts keep only their share of the workers", async () => {
  const { sandbox, run, waiting, release } = open({ workers: 4 }, true);
  const anns = times(4, () => run('const data = new Uint8Array(6e6); await call("gate"); return 1'));
  await waiting(4);
  expect(Math.floor(sandbox.stats.parkedBytes / 6e6)).toBe(2);
  release();
  expect(await Promise.all(anns)).toEqual(times(4, () => ({ value: 1 })));
});

test("someone who has no team gets every worker", async () => {
  const { run, seen } = open({ workers: 3 });
  times(3, () => run(RUNAWAY));
  await expect.poll(() => seen.output.length).toBe(3);
});

test("one person's long slices are held to half of the cores between them, and another's is not", async () => {
  const limitTo = vi.spyOn(PoolWorker.prototype, "limitTo");
  const { run, seen } = open({ workers: 8 }, true);
  times(4, () => run(RUNAWAY));
  await expect.poll(() => seen.output.length).toBe(4);
  void run(RUNAWAY, BOB);
  const lastLimit = (owner) => limitTo.mock.calls.findLast((_, n) => limitTo.mock.contexts[n].owner === owner)?.[0];
  const half = Math.max(1, availableParallelism() / 2);
  await expect.poll(() => [lastLimit("ann"), lastLimit("bob")]).toEqual([half / 4, half]);
  limitTo.mockRestore();
});
