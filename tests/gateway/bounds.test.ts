import * as fc from "fast-check";
import { expect, test } from "vitest";
import { shortenWithin } from "../../server/tools/presentation/fit-structured.ts";
import { scripted } from "../support/scripted-server.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const LIMIT = 20 * 1024;
const HUGE = `start ${"é long text ".repeat(200_000)}end`;
const bytes = (value: unknown) => Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value));
const idsIn = (text: string) => [...new Set(text.match(/([0-9a-f]{24}|(tool|instructions)\.\w+)\.txt/g))];
const download = (id: string) =>
  fetch(`${yard.toolyard.url}/api/v1/results/${id}`, { headers: { authorization: `Bearer ${yard.key}` } });
const whole = async (text: string) => (await download(idsIn(text).at(-1)!)).text();

const closed = (properties: object) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const row = closed({ id: { type: "string", format: "uuid" }, note: { type: "string" } });
const rows = Array.from({ length: 4000 }, (_, at) => ({ id: crypto.randomUUID(), note: `Row ${at}` }));

test.each([
  ["open", { type: "object", required: ["rows", "total"] }, { rows, total: 4000 }],
  ["closed", closed({ rows: { type: "array", items: row }, total: { type: "integer" } }), { rows, total: 4000 }],
  ["text", closed({ content: { type: "string" } }), { content: HUGE }],
])("long structured content is cut, says so, and satisfies its schema: %s", async (_, outputSchema, value) => {
  const { name } = await yard.add(scripted(yard.scratch, { tools: [{ name: "get", outputSchema }] }));
  // This client checks results against the schemas that it has listed.
  const { call, client } = await yard.connect({ modern: true });
  expect((await client.listTools()).tools.find((tool) => tool.name === `${name}__get`)?.outputSchema).toEqual(
    outputSchema,
  );
  const result = { content: [{ type: "text", text: "Found" }], structuredContent: value };
  const { structuredContent, isError, text } = await call(`${name}__get`, { result });
  expect(isError).toBeUndefined();
  expect(bytes(structuredContent)).toBeLessThanOrEqual(LIMIT);
  expect(bytes(structuredContent)).toBeGreaterThan(LIMIT / 2);
  if ("rows" in value) expect([structuredContent.total, structuredContent.rows[0]]).toEqual([4000, rows[0]]);
  expect(JSON.parse(await whole(JSON.stringify(structuredContent)))).toEqual(value);
  expect(JSON.parse(await whole(text))).toEqual(value);
});

test("structured content that cannot be cut, or has no declared schema, is saved", async () => {
  const outputSchema = closed({ rows: { type: "array", minItems: 4000 } });
  const { name } = await yard.add(scripted(yard.scratch, { tools: [{ name: "all", outputSchema }, { name: "any" }] }));
  const { call, toolNames } = await yard.connect({ modern: true });
  await toolNames();
  const result = { content: [], structuredContent: { rows } };
  const answers = [
    await call(`${name}__all`, { result }),
    await call(`${name}__any`, { result }),
    await call("tool_call", { name: `${name}__all`, arguments: { result } }),
  ];
  expect(answers.map(({ errorCode }) => errorCode)).toEqual(["limit_exceeded", undefined, undefined]);
  expect(answers[0].text).toContain("ran and succeeded");
  for (const { structuredContent, text } of answers) {
    expect([structuredContent, bytes(text) <= LIMIT]).toEqual([undefined, true]);
    expect(JSON.parse(await whole(text))).toEqual({ rows });
  }
});

test("whatever the value, what is kept of it fits, and holds the note", async () => {
  const counts = fc.constantFrom(0, 1, 30, 3000);
  const texts = fc
    .tuple(fc.constantFrom("a", "é😀", '"\n', "\u0000"), counts)
    .map(([text, times]) => text.repeat(times));
  const items = fc.oneof(texts, fc.integer(), fc.record({ id: fc.integer(), text: texts }));
  const lists = fc.tuple(items, fc.constantFrom(0, 1, 200)).map(([item, count]) => Array(count).fill(item));
  const many = fc.oneof(
    lists,
    lists.map((list) => ({ ...list })),
  );
  const fits = fc.asyncProperty(fc.record({ many, text: texts, nested: fc.record({ many }) }), async (value) => {
    const kept = await shortenWithin(value, { type: "object", required: ["many", "text"] }, "[cut]", 4000);
    expect(kept?.["toolyard/cut"]).toBe("[cut]");
    expect(bytes(kept)).toBeLessThanOrEqual(4000);
  });
  await fc.assert(fits, { seed: 15, numRuns: 60, endOnFailure: true });
});

test("a schema that takes exponential time to check is given up on", async () => {
  const schema = closed({ text: { type: "string", pattern: "^(a+)+$" } });
  expect(await shortenWithin({ text: "a".repeat(9000) }, schema, "[cut]", 4000)).toBeUndefined();
});

test("an error's text is cut and saved, in a result and as a JSON-RPC error, and a script's too", async () => {
  const entry = scripted(yard.scratch, { tools: [{ name: "run" }, { name: "other" }] });
  const { name } = await yard.add({ ...entry, toolExposure: { other: "codemode" } });
  const { call, script } = await yard.connect();
  for (const args of [
    { error: { code: -32000, message: HUGE } },
    { result: { isError: true, content: [{ type: "text", text: HUGE }] } },
  ]) {
    const { isError, text } = await call(`${name}__run`, args);
    expect([isError, bytes(text) <= LIMIT, (await whole(text)).endsWith(HUGE)]).toEqual([true, true, true]);
  }
  const { text } = await script(`await tools.mcp__${name}__run({ error: { code: 1, message: "x".repeat(3e6) } })`);
  expect(text.length).toBeLessThan(42_000);
});

test("descriptions, schemas and instructions are bounded by every route, and can be read whole", async () => {
  const words = Array.from({ length: 50_000 }, (_, at) => `word${at}`);
  const tools = [
    { name: "wordy", description: HUGE },
    { name: "noted", inputSchema: { type: "object", properties: { a: { type: "string", description: HUGE } } } },
    { name: "choosy", inputSchema: { type: "object", properties: { a: { enum: words } } } },
    { name: "secret", description: HUGE },
  ];
  const entry = scripted(yard.scratch, { tools, instructions: HUGE });
  const server = await yard.add({ ...entry, toolExposure: { secret: "hidden" } });
  const [{ client, call, script }, single] = [await yard.connect({ modern: true }), await server.connect()];
  for (const { tools: listed } of [await client.listTools(), await single.client.listTools()]) {
    expect(bytes(listed)).toBeLessThan(LIMIT + 4000);
    expect(idsIn(JSON.stringify(listed))).toHaveLength(3);
    expect(listed.find(({ name }) => name.endsWith("noted"))?.inputSchema.properties).toHaveProperty("a");
  }
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("tool_call");
  const found = await call("tool_search", { query: "wordy noted choosy" });
  expect([bytes(found.text) < 2000, idsIn(found.text).length]).toEqual([true, 3]);
  const id = `tool.${server.name}__wordy.txt`;
  expect((await call("tool_call", { name: "read_saved_result", arguments: { id } })).text).toMatch(/^start .*offset/s);
  expect((await whole(id)).startsWith(HUGE)).toBe(true);
  expect((await download(`tool.${server.name}__secret.txt`)).status).toBe(404);
  const instructions = single.client.getInstructions()!;
  expect([bytes(instructions) <= LIMIT, (await whole(instructions)) === HUGE]).toEqual([true, true]);

  await yard.toolyard.api.patch(server.path, { entry: { exposure: "codemode" } });
  for (const code of [`api("${server.name}")`, 'api("wordy")', "ALL_TOOLS", `describeNamespace("${server.name}")`])
    expect((await script(`return ${code}`)).text.length).toBeLessThan(42_000);
});
