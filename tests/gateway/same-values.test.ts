import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { eventually, guardedYard } from "../tools/guardrails/yard.ts";
import { rawApi, rawHttp, rawStdio, type Rpc } from "../support/raw-routes.ts";
import { ROOT } from "../support/scratch.ts";
import { parseRaw, typedArguments } from "../support/typed-values.ts";

const yard = guardedYard();
const MIRROR = join(ROOT, "tests/fixtures/mirror-server.js");
const CASES = await fc.sample(typedArguments, { seed: 15, numRuns: 60 });
const BIG = parseRaw("9007199254740993");

/** A server whose tools answer with the arguments that reached it. Tool `t0` has the first schema, and so on. */
async function addMirror(schemas: object[], { flags = undefined as string[] | undefined, options = {} } = {}) {
  const file = join(yard.scratch.root, "tools.json");
  const tools = schemas.map((inputSchema, index) => ({ name: `t${index}`, inputSchema }));
  writeFileSync(file, JSON.stringify([...tools, ...["found", "scripted"].map((name) => ({ name, inputSchema: {} }))]));
  const transport = flags
    ? { url: (await yard.remote([file, ...flags], MIRROR)).url }
    : { command: process.execPath, args: [MIRROR, file] };
  const toolExposure = { found: "deferred", scripted: "codemode" };
  const protocol = flags?.includes("--modern") ? "2026-07-28" : undefined;
  return yard.add({ ...transport, protocol, exposure: "direct", toolExposure }, options);
}

const callTool = (rpc: Rpc, name: string, args: unknown) => rpc("tools/call", { name, arguments: args });

/** A script's numbers are JavaScript's, so there 1.0 is 1. Integers keep every digit. */
const asInScripts = (json: string) =>
  JSON.stringify(
    JSON.parse(json, (_, value, context?: any) =>
      typeof value === "number" && /^-?[1-9]\d*$/.test(context.source) ? parseRaw(context.source) : value,
    ),
  );

describe.each([
  ["stdio", undefined],
  ["HTTP", []],
  ["HTTP with events", ["--stream"]],
  ["HTTP, in 2026-07-28", ["--stream", "--modern"]],
])("a server over %s", (_, flags) => {
  test("gets the same values by every route, and the client the same results", async () => {
    const { name } = await addMirror(
      CASES.map(({ schema }) => schema),
      { flags },
    );
    const [session, modern, single, stdio] = [
      await rawHttp(yard, "/mcp"),
      await rawHttp(yard, "/mcp", { modern: true }),
      await rawHttp(yard, `/mcp/servers/${name}`),
      await rawStdio(yard),
    ];
    const routes: Record<string, (tool: string, args: unknown) => Promise<any>> = {
      direct: (tool, args) => callTool(session, `${name}__${tool}`, args),
      "2026-07-28": (tool, args) => callTool(modern, `${name}__${tool}`, args),
      tool_call: (tool, args) => callTool(session, "tool_call", { name: `${name}__${tool}`, arguments: args }),
      "tool_call with text": (tool, args) =>
        callTool(session, "tool_call", { name: `${name}__${tool}`, arguments: JSON.stringify(args) }),
      "single server": (tool, args) => callTool(single, tool, args),
      "toolyard stdio": (tool, args) => callTool(stdio, `${name}__${tool}`, args),
      panel: async (tool, args) =>
        (await rawApi(yard, "/scopes/me/calls", { name: `${name}__${tool}`, arguments: args })).result,
    };
    for (const [index, { value }] of CASES.entries()) {
      const sent = JSON.stringify(value);
      for (const [route, call] of Object.entries(routes)) {
        const { content, structuredContent } = await call(`t${index}`, value);
        expect([route, content[0].text, JSON.stringify(structuredContent)]).toEqual([route, sent, sent]);
      }
    }
    const listed = (await single("tools/list", {})).tools.slice(0, CASES.length);
    expect(listed.map(({ inputSchema }: any) => JSON.stringify(inputSchema))).toEqual(
      CASES.map(({ schema }) => JSON.stringify(schema)),
    );
  });

  test("keeps the digits of a result that is read in pieces", async () => {
    const { name } = await addMirror([{ type: "object" }], { flags });
    const row = parseRaw(`{"id":9007199254740993,"price":1.10,"note":"${"é€\\n".repeat(200)}"}`);
    const result = await callTool(await rawHttp(yard, `/mcp/servers/${name}`), "t0", { row, copies: 6000 });
    expect(JSON.stringify(result.structuredContent) === JSON.stringify({ rows: Array(6000).fill(row) })).toBe(true);
  });
});

test("a script passes the same values on, from the gateway and from the command line", async () => {
  const { name } = await addMirror(CASES.map(({ schema }) => schema));
  const texts = CASES.map(({ value }) => JSON.stringify(value));
  const code = `const seen = [];
    for (const [index, json] of ${JSON.stringify(texts)}.entries()) {
      const first = await tools["mcp__${name}__t" + index](JSON.parse(json));
      const second = await tools["mcp__${name}__t" + index](first.structuredContent);
      seen.push([first.content[0].text, second.content[0].text, JSON.stringify(second.structuredContent)]);
    }
    return seen;`;
  const expected = texts.map((json) => Array(3).fill(asInScripts(json)));
  const seenIn = (output: string) =>
    JSON.parse(output.slice(output.indexOf("["))).map((three: string[]) => three.map(asInScripts));
  const { content } = await callTool(await rawHttp(yard, "/mcp"), "codemode", { code });
  expect(seenIn(content.at(-1).text)).toEqual(expected);
  expect(seenIn((await yard.toolyard.cli(["run", "-"], { input: code })).stdout)).toEqual(expected);
});

test("an approval and the trace show every digit, and what was repaired", async () => {
  const { name } = await addMirror([{ type: "object", properties: { id: { type: "integer" } } }], {
    options: { approvals: [{ tools: "t0", action: "ask" }] },
  });
  const calling = callTool(await rawHttp(yard, "/mcp"), `${name}__t0`, { id: "9007199254740993", other: BIG });
  const sent = '{"id":9007199254740993,"other":9007199254740993}';
  const [approval] = await yard.waiting();
  expect(JSON.stringify((await rawApi(yard, "/approvals")).approvals[0].arguments)).toBe(sent);
  await yard.answer(approval, "once");
  expect((await calling).content[0].text).toBe(sent);

  await yard.tracedCall(approval.traceId);
  const [{ args, repaired, result }] = (await rawApi(yard, `/traces/${approval.traceId}`)).detail.calls;
  expect([args.value, repaired.value, result.value.structuredContent].map((value) => JSON.stringify(value))).toEqual([
    '{"id":"9007199254740993","other":9007199254740993}',
    sent,
    sent,
  ]);
  const { stdout } = await yard.toolyard.cli(["traces", String(approval.traceId)]);
  expect(stdout).toContain(`repaired to ${sent}`);
});

test("a replay tells neighbouring ids apart, and matches a call that was repaired", async () => {
  const { name } = await addMirror([{ type: "object", properties: { id: { type: "integer" } } }]);
  const get = (id: string) => `(await tools.mcp__${name}__t0({ id: ${id} })).structuredContent.id`;
  const [first, second] = [get('JSON.parse("9007199254740992")'), get('"9007199254740993"')];
  const { traceId } = await rawApi(yard, "/scopes/me/runs", { code: `return [${first}, ${second}]` });
  const replay = (code: string) => rawApi(yard, "/scopes/me/runs", { code, traceId, replay: true });
  await eventually(async () =>
    expect((await replay(`return [${second}, ${first}]`)).content.at(-1).text.replace(/\s/g, "")).toBe(
      "[9007199254740993,9007199254740992]",
    ),
  );
  expect((await replay(`return ${get('JSON.parse("9007199254740993")')}`)).isError).toBe(false);
  expect((await replay(`return ${get('JSON.parse("9007199254740994")')}`)).isError).toBe(true);
});
