import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { parseJson } from "../../../server/domain/json.ts";
import { textResult } from "../../../server/domain/tools.ts";
import { withPlainResults } from "../../../server/tools/codemode/plain-results.ts";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { createEnvironment, printed } from "./script-environment.ts";

const runner = new ScriptRunner();
afterAll(() => runner.sandbox.close());

/** Runs a script in which `r` is this result. */
async function show(result, code, shownToModel: Map<string, string> | null = new Map([["mcp__shop__get", "Known"]])) {
  const handlers = { get: async () => result };
  const environment = createEnvironment({
    handlers,
    shownToModel: shownToModel ?? undefined,
    learnedResultType: () => "Known",
  });
  return printed(await runner.run(`const r = await tools.shop.get();\n${code}`, environment));
}
const blocks = (...texts) => ({ content: texts.map((text) => ({ type: "text", text })) });

describe("r.data", () => {
  test.each([
    [blocks('{\n "id": 9007199254740993 }'), '{"id":9007199254740993}'],
    [blocks("1.10"), '"1.10"'],
    [blocks("[FILE] a", "b"), '"[FILE] a\\nb"'],
    [blocks('{"a":1}', '{"a":2}'), '[{"a":1},{"a":2}]'],
    [{ ...blocks("Found one"), structuredContent: { count: 1 } }, '{"count":1}'],
    [{ ...blocks("[1]"), structuredContent: { result: "[1]" } }, "[1]"],
    [{ ...blocks('{"text":"hi"}'), structuredContent: { text: "hi" } }, '{"text":"hi"}'],
    [{ content: [{ type: "resource", resource: { uri: "a:b", text: "[2]" } }] }, "[2]"],
    [{ ...blocks("x"), data: "the server's own" }, `"the server's own"`],
  ])("of %j is %s", async (result, json) => expect(await show(result, "return JSON.stringify(r.data)")).toBe(json));

  test("of a failure throws, so that it cannot pass for an empty list", async () => {
    const failure = { ...blocks("Rate limited"), isError: true };
    expect(await show(failure, "return r.data.items ?? []")).toMatch(/The tool failed: Rate limited\n {2}at line 2/);
    expect(await show(failure, "return r.text")).toBe("Rate limited");
  });

  test("is parsed once, stays out of copies, and can be assigned", async () => {
    const code = "const seen = [r.data === r.data, Object.keys(r)]; r.text = 1; return [seen, Object.keys(r)]";
    expect(await show(blocks("{}"), code)).toBe('[[true,["content"]],["content","text"]]');
  });
});

describe("a printed result", () => {
  const json = '{\n  "2": 1.0,\n  "1": "a  \\"b\\"",\n  "id": 9007199254740993\n}';
  const compact = '{"data":{"2":1.0,"1":"a  \\"b\\"","id":9007199254740993}}';

  test.each([
    ["return r", compact],
    ["text([r])", `[${compact}]`],
    ["console.log(r)", `<console_output>\n${compact}\n</console_output>`],
    ["return r.text", json],
    ["text(JSON.stringify(r))", JSON.stringify(textResult(json))],
  ])("by %s keeps every digit and the order of its keys", async (code, expected) =>
    expect(await show(textResult(json), code)).toBe(expected),
  );

  test.each([
    [{ ...blocks('a "b"\nc'), structuredContent: { content: 'a "b"\nc' } }, 'a "b"\nc'],
    [{ ...blocks("No"), isError: true }, '{"text":"No","isError":true}'],
    [{ ...blocks("One"), structuredContent: { n: 1 } }, '{"text":"One","structuredContent":{"n":1}}'],
    [{ ...blocks("[ 1 ]"), _meta: { a: 1 } }, '{"data":[1],"_meta":{"a":1}}'],
    [{ ...blocks("[ 1 ]"), status: 200, headers: {} }, '{"data":[1],"status":200,"headers":{}}'],
    [blocks("a", "b"), JSON.stringify(blocks("a", "b"))],
  ])("%j loses nothing", async (result, expected) => expect(await show(result, "return r")).toBe(expected));

  test.each([
    { type: "doc", version: 1, content: [{ type: "paragraph", ...blocks("The cart is empty") }] },
    { messages: [{ role: "user", ...blocks("[1, 2]") }] },
  ])("is not seen in data that only looks like one: %j", async (data) => {
    const json = JSON.stringify(data);
    expect(await show(textResult(json), "return r.data")).toBe(json);
    expect(await show(textResult(json), "return [r, r.data]")).toBe(`[{"data":${json}},${json}]`);
  });

  test("stays in the MCP form for a program", async () => {
    expect(await show(textResult(json), "return r", null)).toBe(JSON.stringify(textResult(json)));
  });

  test("holds the same data, whatever it is", () => {
    const data = fc.array(fc.jsonValue({ stringUnit: "binary" }));
    fc.assert(
      fc.property(data, fc.string({ unit: "binary" }), (value, text) => {
        const results = [textResult(JSON.stringify(value, null, 2)), textResult(`$& ${text}`)];
        expect(JSON.stringify(parseJson(withPlainResults(JSON.stringify(results))))).toBe(
          JSON.stringify([{ data: value }, { data: `$& ${text}` }]),
        );
      }),
      { seed: 20 },
    );
  });
});
