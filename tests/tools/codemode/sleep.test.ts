import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { ScriptSleeps } from "../../../server/tools/codemode/script-sleeps.ts";
import { createEnvironment, printed } from "./script-environment.ts";

const runner = new ScriptRunner({ workers: 1, busyMs: 1000, concurrentRequests: 2 });
afterAll(() => runner.sandbox.close());

const show = async (code, more = {}) => printed(await runner.run(code, createEnvironment(more)));
const MINUTE = 60_000;
const replay = { time: { startedAt: 0, clock: [] }, answerNext: () => false };

test("a script sleeps for at least that long, which does not count as running", async () => {
  const environment = createEnvironment();
  const code = "const start = Date.now();\nconst value = await sleep(1100); return [Date.now() - start >= 1100, value]";
  expect(printed(await runner.run(code, environment))).toBe("[true,null]");
  expect(environment.sleeps).toEqual([{ ms: 1100, line: 2, woke: true }]);
});

test("a sleeping script gives up its worker, and can be cancelled", async () => {
  const [environment, controller] = [createEnvironment(), new AbortController()];
  const sleeper = runner.run(`await sleep(${10 * MINUTE})`, environment, controller.signal);
  await expect.poll(() => environment.sleeps.length).toBe(1);
  expect(await show("return 1")).toBe("1");
  expect(runner.sandbox.stats.parkedBytes).toBeGreaterThan(0);
  controller.abort();
  expect((await sleeper).failure.kind).toBe("cancelled");
  expect(runner.sandbox.stats).toMatchObject({ running: 0, parkedBytes: 0 });
});

test("sleeps that lost a race hold up no call, and end with the script", async () => {
  const code = `for (let n = 0; n < 5; n++) text(await Promise.race([tools.shop.echo(n), sleep(${10 * MINUTE})]))`;
  expect(await show(code)).toMatch(/4$/);
});

test("a replay waits for nothing, and keeps the order of events", async () => {
  const code = `const order = [];
    const calls = async () => { for (let n = 0; n < 3; n++) await tools.shop.echo({}) };
    const note = (name, promise) => promise.then(() => order.push(name));
    await Promise.all([
      note("long", sleep(${30 * MINUTE})),
      note("twice", sleep(${20 * MINUTE}).then(() => sleep(${20 * MINUTE}))),
      note("short", sleep(${MINUTE})),
      note("calls", calls()),
    ]);
    return order.join()`;
  const held = [];
  const call = () => new Promise((answer) => held.push(answer));
  const answerNext = () => held.length > 0 && (held.shift()({}), true);
  expect(await show(code, { call, replay: { ...replay, answerNext } })).toBe("calls,short,long,twice");
});

test("polling ends after an hour, unless the script has a deadline of its own", async () => {
  const code = `for (let n = 0; n < 7; n++) await sleep(${10 * MINUTE}); return "woke"`;
  expect(await show(code, { replay })).toContain("cannot sleep past its first hour");
  expect(await show(`// @options: {"timeout_ms": 7200000}\n${code}`, { replay })).toBe("woke");
  expect(await show('// @options: {"timeout_ms": 200}\nawait sleep(1e12)')).toContain("timed out");
});

test("a long sleep reports progress every five seconds, until its script ends", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const onProgress = vi.fn();
  const sleeps = new ScriptSleeps(createEnvironment({ onProgress }), performance.now(), false);
  void sleeps.sleep(MINUTE, 1);
  vi.advanceTimersByTime(16_000);
  sleeps.end();
  vi.advanceTimersByTime(MINUTE);
  expect(onProgress).toHaveBeenCalledTimes(3);
});

test.each([
  ["await sleep()", "needs a number of milliseconds"],
  ['await sleep("5")', "needs a number of milliseconds"],
  ["await sleep(NaN)", "needs a number of milliseconds"],
  ["await sleep(-5); await sleep(0); await sleep(0.5); return 'woke'", "woke"],
  ["const sleep = (ms) => new Promise((done) => setTimeout(done, ms)); await sleep(5)", "built-in await sleep(ms)"],
  ["sleep = () => 'my own'; return sleep(5)", "my own"],
])("%s", async (code, words) => expect(await show(code)).toContain(words));
