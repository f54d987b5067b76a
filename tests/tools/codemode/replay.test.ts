import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";

const modules = createScratch();
afterAll(modules.remove);
const hooks = join(modules.root, "hooks.mjs");
writeFile(
  hooks,
  `export const tool_call = (event) => event.arguments.text === "rewrite" ? { arguments: { text: "new" } } : undefined`,
);
const yard = sharedToolyard({ TOOLYARD_HOOKS: hooks });
beforeAll(async () => {
  await yard.toolyard.addServer("echo", echoServer());
  await yard.toolyard.addServer("files", filesystemServer(yard.scratch.shop));
});

async function run(body: object) {
  const { traceId, isError, content } = await yard.toolyard.api.post("/scopes/me/runs", body);
  return {
    traceId,
    isError,
    text: content
      .slice(1)
      .map(({ text }) => text)
      .join("\n"),
  };
}

/** Runs the script, replays it, and replays the replay. */
async function expectSameInReplay(code: string) {
  const live = await run({ code });
  expect(live).toMatchObject({ isError: false });
  const replayed = await run({ traceId: live.traceId, replay: true });
  expect(replayed.text).toBe(live.text);
  expect((await run({ traceId: replayed.traceId, replay: true })).text).toBe(live.text);
  return live;
}

test("a replay reads the times and draws the numbers of its run, by every route", async () => {
  const code = `class Moment extends Date {}
    const clock = new Intl.DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 });
    const read = () => [Date.now(), new Date(), Date(), new Moment(), new (new Date(0).constructor)(), performance.now(),
      clock.format(), clock.formatToParts(), Math.random(), crypto.randomUUID()];
    const first = await tools.echo.echo({ text: JSON.stringify(read()) });
    await sleep(20);
    for (const start = Date.now(); Date.now() - start < 5; );
    return [first.text, (await tools.echo.echo({ text: JSON.stringify(read()) })).text, read()];`;
  await expectSameInReplay(code);
});

test("live runs draw their own numbers, and Date is as usual", async () => {
  const code = "return [Math.random(), crypto.randomUUID(), crypto.randomUUID()].join()";
  const first = await run({ code });
  const drawn = [first, await run({ traceId: first.traceId })].flatMap(({ text }) =>
    text.replaceAll('"', "").split(","),
  );
  expect(new Set(drawn).size).toBe(6);
  expect(drawn[1]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  const dates = `return [new Date() instanceof Date, new Date().constructor === Date, isNaN(new Date(undefined)), typeof Date(),
    Date.name, Date.UTC(1970, 0, 2), +new Date(5), Date.parse("1970-01-01T00:00:01Z")].join()`;
  expect((await run({ code: dates })).text).toContain("true,true,true,string,Date,86400000,5,1000");
});

test("parallel calls end in their recorded order, so each branch gets its own numbers", async () => {
  const { text } = await expectSameInReplay(`const ended = [];
    await Promise.all([400, 1, 200].map(async (ms) => {
      await tools.echo.sleep({ ms });
      ended.push(ms);
      await tools.echo.echo({ text: [ms, Date.now(), Math.random()].join() });
    }));
    return ended.join();`);
  expect(text).toContain("1,200,400");
});

test("an edited script that reads the clock more often goes on from the recorded time", async () => {
  const { traceId } = await run({ code: "return 1" });
  const { startedAt, detail } = await yard.toolyard.api.get(`/traces/${traceId}`);
  expect([detail.clock, detail.sealedSeed]).toEqual([undefined, undefined]);
  await run({ code: "await sleep(1000)" });
  const code = `const start = Date.now(); while (Date.now() - start < 5); return start - ${startedAt}`;
  expect(Number((await run({ traceId, replay: true, code })).text)).toBeLessThan(1000);
});

test("arguments that were repaired, or rewritten by a hook, find their call", async () => {
  const { traceId } = await expectSameInReplay(
    'return [(await tools.echo.big({ chars: "3" })).text, (await tools.echo.echo({ text: "rewrite" })).text]',
  );
  const edited = (chars: number) =>
    run({ traceId, replay: true, code: `return (await tools.echo.big({ chars: ${chars} })).text` });
  expect((await edited(3)).text).toContain("xxx");
  const { text } = await edited(4);
  expect(text).toContain('Its next one had {"chars":"3"}.');
  expect(text).not.toContain("live");
});

test("results and arguments of ordinary size are kept whole and masked, also after ones that are too large", async () => {
  const [path, secret] = [join(yard.scratch.shop, "long.txt"), "correct-horse-battery-staple"];
  writeFile(path, `${"A line of text.\n".repeat(19_000)}${secret}`);
  const { traceId } = await run({
    code: `await tools.echo.echo({ text: "hello", password: "${secret}" });
      for (let n = 0; n < 2; n++) await tools.echo.big({ chars: 3e6 });
      await tools.files.read_text_file({ path: "${path}" });`,
  });
  const code = `return (await tools.files.read_text_file({ path: "${path}" })).text.slice(-12)`;
  expect((await run({ traceId, replay: true, code })).text).toContain("••••••");
  expect(JSON.stringify(await yard.toolyard.api.get(`/traces/${traceId}`))).not.toContain("correct-horse");
  await expectSameInReplay('return (await tools.echo.echo({ text: "y".repeat(400_000) })).text.length');
});

test("a run's args are used again whole, or not at all", async () => {
  const url = `https://example.com/${"a/".repeat(200)}`;
  const args = { [`${url}1`]: 1, [`${url}2`]: 2 };
  const { traceId } = await run({ code: "return args", args });
  for (const replay of [false, true]) expect((await run({ traceId, replay })).text).toBe(JSON.stringify(args));

  const long = await run({ code: "return args.text.length", args: { text: "x ".repeat(1_100_000) } });
  for (const replay of [false, true])
    await expect(run({ traceId: long.traceId, replay })).rejects.toThrow("too long to record whole");
  expect((await run({ traceId: long.traceId, args: { text: "abc" } })).text).toBe("3");
});
