import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseJsonObject, rewriteJson } from "../../server/files/json-text.ts";

const edited = (text: string, change: (document: any) => unknown) => {
  const document = parseJsonObject(text);
  change(document);
  return rewriteJson(text, document);
};

test("keeps the BOM, CRLF, tabs, spellings and one-line values around an edit", () => {
  const lines = (...middle: string[]) =>
    ["\uFEFF{", '\t"id" : 12345678901234567890,', "", '\t"servers": {', ...middle, "\t}", "}"].join("\r\n");
  const text = lines('\t\t"a": { "command": "caf\\u00e9", "args": ["x"], "timeout": 1.50 }');
  expect(
    edited(text, ({ servers }) => (servers.a.args.push("y"), (servers.a.enabled = false), (servers.b = { url: "u" }))),
  ).toBe(
    lines(
      '\t\t"a": { "command": "caf\\u00e9", "args": ["x", "y"], "timeout": 1.50, "enabled": false },',
      '\t\t"b": {',
      '\t\t\t"url": "u"',
      "\t\t}",
    ),
  );
});

test("keeps the file's key order, except in toolExposure, where order is meaning", () => {
  const text = '{"env": {"b": "1", "a": "2"}, "toolExposure": {"b*": "hidden", "*": "direct"}}';
  expect(rewriteJson(text, { toolExposure: { "*": "direct", "b*": "hidden" }, env: { a: "3", b: "1" } })).toBe(
    '{"env": {"b": "1", "a": "3"}, "toolExposure": {"*": "direct", "b*": "hidden"}}',
  );
});

test("both values of a repeated name stay where they are, and the last one is edited", () => {
  const text = '{"a": {"x": 1}, "b": 2, "a": {"y": 3}}';
  expect(edited(text, ({ a }) => (a.y = 4))).toBe(text.replace("3", "4"));
});

test("removing a repeated name does not bring its earlier value back", () => {
  expect(edited('{"a": 1, "b": 2, "a": 3}', (document) => delete document.a)).toBe('{"b": 2}');
});

test("what comes back from an earlier text has its old place and layout, beside what was typed since", () => {
  const earlier = '{ "a": {"command":"a",  "args":["1"]},\n  "b" : {"url":"b"} }';
  const present = '{ "b" : {"url":"b"}, "new": {  "url":  "n"  } }';
  expect(rewriteJson(present, { ...JSON.parse(present), a: { args: ["1"], command: "A" } }, earlier)).toBe(
    '{ "a": {"command":"A",  "args":["1"]},\n  "b" : {"url":"b"},\n  "new": {  "url":  "n"  } }',
  );
});

test("any text, rewritten to any value, reads back as that value", async () => {
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(1, null, "x,\n y", "é"),
      fc.array(tie("value"), { maxLength: 2 }),
      tie("object"),
    ),
    object: fc.dictionary(fc.constantFrom("a", "1", "__proto__", "toolExposure", '"'), tie("value")),
  }));
  await fc.assert(
    fc.property(object, object, fc.option(object), fc.constantFrom("", "  ", "\t"), (before, after, old, indent) => {
      const rewritten = rewriteJson(JSON.stringify(before, null, indent), after, old ? JSON.stringify(old) : undefined);
      expect(JSON.parse(rewritten)).toEqual(JSON.parse(JSON.stringify(after)));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
