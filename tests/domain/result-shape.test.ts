import * as fc from "fast-check";
import { expect, test } from "vitest";
import { describeShape, hasUsefulOutputSchema, learnShape } from "../../server/domain/result-shape.ts";
import { textResult } from "../../server/domain/tools.ts";

const structured = (structuredContent) => ({ content: [], structuredContent });
const learn = (...results) => results.reduce(learnShape, undefined);
const describeTexts = (...texts) => describeShape(learn(...texts.map(textResult)));

test("JSON in a text block is shown as a type, merged over results", () => {
  expect(describeTexts('[{"id":1,"tags":["a"]}]', '[{"id":null,"done":true}]')).toBe(
    "{ data: { id: null | number; tags?: string[]; done?: boolean }[] }",
  );
});

test("structured content and other blocks are shown", () => {
  const content = [{ type: "image", data: "AAAA", mimeType: "image/png" }];
  expect(describeShape(learn({ content, structuredContent: { width: 1 } }))).toBe(
    '{ data: { width: number }; content: ({ type: "image"; data: string; mimeType: string })[] }',
  );
});

test("plain text is shown by its layout", () => {
  expect(describeTexts("[FILE] cart.js 120 B\n[DIR] test")).toContain(
    'lines like "[<text>] <text> <number> <text>", "[<text>] <text>"',
  );
  expect(describeTexts("size: 120\nisFile: true")).toContain('"label: value" lines for size, isFile');
  expect(describeTexts("size: 120\nisFile: true", "a (b)\nc = d\n[e]\n1, 2\nf | g\nh; i")).toContain("/* lines */");
});

test("a layout keeps a table's columns, the names of fields and the words of paging", () => {
  const rows = "| A-1 | Mug | 2026-03-01 | $4.50 |\n".repeat(400);
  expect(describeTexts(`| SKU | Name | Since | Unit price |\n|---|---|---|---|\n${rows}Page 1 of 3`)).toContain(
    '"| SKU | Name | Since | Unit price |", "|---|---|---|---|", "| <text> | <text> | <date> | $<number> |", "Page <number> <text> <number>"',
  );
  expect(describeTexts("2026-03-01T10:00:00Z GET /a status=500")).toContain(
    '"<datetime> <text> <path> status=<number>"',
  );
});

test("a null that comes late in a list is seen", () => {
  const rows = Array.from({ length: 100 }, (_, id) => ({ id, at: { owner: id === 77 ? null : "a" } }));
  expect(describeTexts(JSON.stringify(rows))).toContain("owner: null | string");
});

test("the paging fields behind a long list are seen", () => {
  const rows = Array.from({ length: 9000 }, (_, id) => ({ id, tags: ["a"] }));
  expect(describeTexts(JSON.stringify({ found: { rows, page: { next: "x" } }, more: true }, null, 2))).toBe(
    "{ data: { found: { rows: { id: number; tags: string[] }[]; page: { next: string } }; more: boolean } }",
  );
});

test.each([
  { "secret@example.com": 1, "other@example.com": 2 },
  { secret1: "a", secret2: "b" },
  { "@secret": 1 },
  { "9f8secret-41d4": { total: 1 } },
  { "/home/secret/a.txt": "x" },
  { secret: { age: 1 }, other: { age: 2 } },
  { id: 1, name: "secret", owner: { email: "secret" }, total: 2, "secret@example.com": true },
  { rows: [{ secret: 1 }, { other: 1 }] },
  { xSecretQwErTyUi: 1 },
])("neither values nor keys that are data are kept from %j", (value) => {
  const shape = learn({ ...textResult(JSON.stringify(value)), structuredContent: value });
  expect(JSON.stringify(shape)).not.toMatch(/secret/i);
});

test("no word or number of a text is kept", () => {
  expect(JSON.stringify(learn(textResult("Secret 4711 [SECRET]\nsecret: 4711")))).not.toMatch(/secret|4711/i);
});

test("an error result teaches nothing", () => {
  const shape = learn(textResult("{}"));
  expect(learnShape(shape, { ...textResult("Not found"), isError: true })).toBe(shape);
});

test("a large JSON text is learned from its start", () => {
  const rows = Array.from({ length: 60_000 }, (_, id) => ({ id, note: 'with "quotes", ] and }', at: { x: 1 } }));
  expect(describeTexts(JSON.stringify({ total: 1, rows }))).toContain(
    "{ total: number; rows: { id: number; note: string; at: { x: number } }[] }",
  );
});

test("a shape stays small, survives JSON and settles, whatever it learns", () => {
  const key = fc.stringMatching(/^[a-f]{1,2}$/);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.jsonValue({ maxDepth: 1 }),
      fc.dictionary(key, tie("value")),
      fc.array(tie("value"), { maxLength: 3 }),
    ),
  }));
  fc.assert(
    fc.property(fc.array(value, { minLength: 1 }), (values) => {
      const shape = JSON.parse(JSON.stringify(learn(...values.map(structured))));
      expect(JSON.stringify(shape).length).toBeLessThan(50_000);
      expect(learnShape(shape, structured(values.at(-1)))).toBe(shape);
    }),
  );
});

test.each([
  [undefined, false],
  [{ type: "object" }, false],
  [{ type: "object", properties: { content: { type: "string" } } }, false],
  [{ type: "object", properties: { content: { type: "array" } } }, true],
  [{ type: "object", properties: { url: { type: "string" } } }, true],
  [{ $ref: "#/$defs/result" }, true],
])("the output schema %j is useful: %s", (outputSchema, useful) => {
  expect(hasUsefulOutputSchema({ name: "t", inputSchema: {}, outputSchema })).toBe(useful);
});
