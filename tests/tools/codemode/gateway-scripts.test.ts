import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { freePort } from "../../support/processes.ts";
import { createScratch } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { join as joinTeam } from "../../support/team.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let gateway: Awaited<ReturnType<typeof connectClient>>;
const lastTrace = async () => toolyard.api.get(`/traces/${(await toolyard.api.get("/traces?limit=1")).traces[0].id}`);

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await toolyard.addServer("echo", { ...echoServer(), toolExposure: { sleep: "direct" } });
  await toolyard.addServer("files", filesystemServer(scratch.shop));
  gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
});
afterAll(() =>
  gateway
    .close()
    .then(() => toolyard.stop())
    .then(scratch.remove),
);

test("a script's trace holds its source, each call with its line and time, and its output", async () => {
  const code = `const [slow, missing] = await Promise.all([
  tools.mcp__echo__sleep({ ms: 50, text: "late" }),
  tools.mcp__files__read_text_file({ path: "${scratch.shop}/absent.txt" }),
]);
return slow.content[0].text + " " + missing.isError;`;
  expect((await gateway.script(code)).text).toContain("late true");
  const trace = await lastTrace();
  expect(trace).toMatchObject({
    kind: "script",
    client: "test-client",
    outcome: "ok",
    calls: 2,
    failedCalls: 1,
    tools: ["echo/sleep", "files/read_text_file"],
  });
  expect(trace.detail.source.value).toBe(code);
  expect(trace.detail.calls).toMatchObject([
    {
      line: 2,
      outcome: "ok",
      exposure: "direct",
      rule: "sleep",
      args: { value: { ms: 50 } },
      result: { value: { content: [{ text: "late" }] } },
    },
    { line: 3, outcome: "error", failure: { code: "tool_error", message: expect.stringContaining("ENOENT") } },
  ]);
  expect(trace.detail.calls[1].startMs).toBeLessThan(trace.detail.calls[0].startMs + trace.detail.calls[0].durationMs);
  expect(JSON.stringify(trace.detail.output.value)).toContain("late true");
});

test("a wrong name gets the nearest names, and wrong arguments get the signature", async () => {
  expect((await gateway.script("await tools.mcp__files__list_directry({})")).text).toContain(
    "Nearest names: mcp__files__list_directory",
  );
  const { text } = await gateway.script("\nawait tools.mcp__files__list_directory({ folder: 1 })");
  expect(text).toMatch(/"path" is required[^]*path: string/);
  expect((await lastTrace()).detail.failure).toMatchObject({ code: "script", line: 2 });
});

test("the shape of a tool's earlier results is shown, without their values", async () => {
  await gateway.script(
    `await tools.mcp__echo__echo({ text: JSON.stringify({ orders: [{ total: 4217, customer: "private name" }] }) })`,
  );
  const { text } = await gateway.script('return api("echo.echo")');
  expect(text).toMatch(/orders.*total: number/s);
  expect(text).not.toMatch(/4217|private name/);
});

test("output that is too long can be read whole from a later script", async () => {
  const { text } = await gateway.script('return "a".repeat(50000) + "MIDDLE" + "z".repeat(50000)');
  expect(text).not.toContain("MIDDLE");
  const [reading] = /await tools\.read_saved_result\(.*?\)/.exec(text)!;
  expect((await gateway.script(`return (${reading}).includes("aMIDDLEz")`)).text).toContain("true");
});

describe("a saved script", () => {
  const parameters = [{ name: "word", type: "string", description: "What to shout", required: true }];
  const script = {
    name: "shout",
    description: "Says a word loudly",
    parameters,
    code: "return (await tools.mcp__echo__echo({ text: args.word })).content[0].text.toUpperCase()",
  };

  test("is a deferred tool with checked parameters and a script's trace", async () => {
    await toolyard.api.post("/scopes/me/scripts", script);
    expect(await gateway.toolNames()).not.toContain("shout");
    expect((await gateway.call("tool_search", { query: "say a word loudly", limit: 1 })).text).toContain(
      "What to shout",
    );
    expect((await gateway.call("tool_call", { name: "shout", arguments: {} })).errorCode).toBe("invalid_arguments");
    expect((await gateway.call("tool_call", { name: "shout", arguments: { word: "hey" } })).text).toContain("HEY");
    expect(await lastTrace()).toMatchObject({
      kind: "script",
      script: "shout",
      tools: ["echo/echo"],
      detail: { args: { value: { word: "hey" } } },
    });
  });

  test.each(['api("say a word loudly")', 'describeTool("shout")'])(
    "is not shown by %s as a member of tools",
    async (lookup) => {
      const { text } = await gateway.script(`return ${lookup}`);
      expect(text).toMatch(/outside codemode[^]*\nshout\(args/);
      expect(text).not.toContain("tools.shout");
    },
  );

  test("cannot be started by a script, and reaches only what its caller may", async () => {
    expect((await gateway.script('await tools.shout({ word: "x" })')).text).toContain("cannot start another");
    await toolyard.api.post("/scopes", { slug: "empty" });
    await toolyard.api.post("/scopes/empty/scripts", { ...script, exposure: "direct" });
    const project = await connectClient(`${toolyard.url}/mcp/projects/empty`, await toolyard.createKey({}, "empty"));
    expect(await project.toolNames()).toEqual(["shout"]);
    expect((await project.call("shout", { word: "hey" })).text).toContain("Unknown tool");
    await project.close();
  });
});

test("toolyard traces shows a script's whole output as text, a cut result and the tokens, and filters by kind", async () => {
  await gateway.script(
    `await tools.echo.echo({ text: "word ".repeat(500_000) });\nreturn "line\\n".repeat(200) + "end"`,
  );
  const { stdout } = await toolyard.cli(["traces", String((await lastTrace()).id)]);
  expect(stdout).toContain("result (cut)");
  expect(stdout).toContain(`${"line\n".repeat(200)}end\n`);
  expect(stdout).toMatch(/Tools returned about [\d,]+ tokens, and \d+ tokens reached the model/);
  await gateway.call("tool_search", { query: "echo" });
  const { traces } = JSON.parse((await toolyard.cli(["traces", "--kind", "search", "--json"])).stdout);
  expect(new Set(traces.map(({ kind }: any) => kind))).toEqual(new Set(["search"]));
});

test("a replay answers from the recording and its stored values, and changes nothing", async () => {
  const file = join(scratch.shop, "note.txt");
  const run = (body: object) => toolyard.api.post("/scopes/me/runs", body);
  await run({ code: 'store("count", 7)' });
  const code = `const { isError } = await tools.mcp__files__write_file({ path: "${file}", content: "x" });
    store("count", load("count") + 1);
    return "count " + load("count") + ", failed " + !!isError;`;
  const { traceId } = await run({ code });
  rmSync(file);
  await run({ code: 'store("count", 100)' });

  const replayed = await toolyard.cli(["run", "--replay", String(traceId)]);
  expect(replayed.stdout).toContain("count 8, failed false");
  expect(existsSync(file)).toBe(false);
  expect((await lastTrace()).detail.replayOf).toBe(traceId);
  const edited = await run({ traceId, replay: true, code: code.replace('"x"', '"y"') });
  expect(JSON.stringify(edited.content)).toContain("holds no call of mcp__files__write_file with these arguments");

  expect((await toolyard.cli(["run", "--rerun", String(traceId)])).stdout).toContain("count 101");
  expect(existsSync(file)).toBe(true);
});

test("a sleep is in the trace, is no tool call, and takes no time in a replay", async () => {
  const run = (body: object) => toolyard.api.post("/scopes/me/runs", body);
  const { traceId } = await run({ code: 'await sleep(20);\nsleep(600000); await tools.echo.echo({ text: "x" })' });
  const { calls, detail } = await toolyard.api.get(`/traces/${traceId}`);
  expect(calls).toBe(1);
  expect(detail.calls).toMatchObject([
    { kind: "sleep", line: 1, outcome: "ok", args: { value: { ms: 20 } } },
    { kind: "sleep", line: 2, outcome: "cancelled" },
    { kind: "tool" },
  ]);
  const code = 'await sleep(600000); return tools.echo.echo({ text: "x" })';
  expect(await run({ traceId, replay: true, code })).toMatchObject({ isError: false });
});

test("mode only puts direct tools behind scripts, and inlineBudget declares some tools up front", async () => {
  const description = async () =>
    (await gateway.client.listTools(undefined, { cacheMode: "refresh" })).tools[0].description;
  expect(await description()).not.toContain("mcp__echo__");
  await toolyard.api.patch("/scopes/me", { mode: "only", inlineBudget: 200 });
  expect(await gateway.toolNames()).not.toContain("echo__sleep");
  expect(await description()).toMatch(/mcp__echo__sleep\([^]*mcp__echo__echo\(/);
  expect(await description()).not.toContain("mcp__files__move_file");

  const saved = { name: "greet", description: "Greets.", code: 'return "hello"', exposure: "direct" };
  await toolyard.api.post("/scopes/me/scripts", saved);
  expect(await description()).not.toContain("greet");
  expect(await gateway.toolNames()).toContain("greet");
  expect((await gateway.call("greet")).text).toContain("hello");
});

test("stored values belong to the session, or to the key, or to a name, and survive a restart", async () => {
  const machine = freshScratch();
  const first = await freshToolyard(machine, { port: await freePort() });
  const [key, otherKey] = [await first.createKey(), await first.createKey()];
  const url = `${first.url}/mcp`;
  const clients = await Promise.all([
    connectClient(url, key),
    connectClient(url, key),
    connectClient(url, key, { modern: true }),
    connectClient(url, otherKey, { modern: true }),
  ]);
  for (const [index, client] of clients.entries()) await client.script(`store("who", "client ${index}")`);
  await clients[0].script('store("who", "a failed script"); throw new Error()');
  await clients[0].script('// @options: {"store": "notes"}\nstore("who", "named")');
  await first.stop();

  await freshToolyard(machine, { port: first.port });
  for (const [index, client] of clients.entries())
    expect((await client.script('return load("who")')).text).toContain(`client ${index}`);
  expect((await clients[3].script('// @options: {"store": "notes"}\nreturn load("who")')).text).toContain("named");
  await Promise.all(clients.map((client) => client.close()));
});

test("a member's endless loops leave workers for the owner", async () => {
  const team = await freshToolyard();
  const member = await joinTeam(team, "member@example.com");
  // Each loop outlasts the test, so the owner's script can finish only on a worker that they left.
  const code = '// @options: {"timeout_ms": 600000}\nfor (;;);';
  for (let n = 0; n < 16; n++) member.post("/scopes/me/runs", { code }).catch(() => {});
  await expect.poll(async () => (await member.get("/traces?outcome=running")).traces.length).toBe(16);
  expect(await team.api.post("/scopes/me/runs", { code: "return 1" })).toMatchObject({ isError: false });
});

test("an error that shortens a line or a tool's message leaves no part of a secret in the trace", async () => {
  const secret = "ZqXwVuTsRqPoNmLkJiHgFeDcBa987654";
  await toolyard.api.put("/scopes/me/secrets/CUT_TOKEN", { value: secret });
  const many = Array(12).fill(secret).join("/");
  await gateway.script(`await tools.files.read_text_file({ path: "/${many}" });
    const before = "${many}"; before.a.b; const after = "${many}";`);
  const { failure, output } = (await lastTrace()).detail;
  expect(failure.message).toMatch(/at line 2: ….*before\.a\.b.*…/);
  expect(JSON.stringify(output)).toContain("resolved with isError");
  const pieces = Array.from({ length: secret.length - 3 }, (_, at) => secret.slice(at, at + 4));
  expect(JSON.stringify([failure, output])).not.toMatch(new RegExp(pieces.join("|")));
});
