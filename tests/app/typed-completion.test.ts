import { CompletionContext } from "@codemirror/autocomplete";
import { javascript } from "@codemirror/lang-javascript";
import { ensureSyntaxTree } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { QueryClient } from "@tanstack/react-query";
import { expect, test } from "vitest";
import { SchemaPart } from "../../app/components/code/schema-part.ts";
import { ScriptHelp } from "../../app/components/code/script-help.ts";
import { ORDER_TOOL } from "./order-tool.ts";

/** The labels offered at `¦`, to someone who is typing or who has asked with Ctrl-Space. */
async function offered(script: string, explicit = false) {
  const client = new QueryClient();
  for (const name of ["shop.order", "shop.find"])
    client.setQueryData(["script-help", "me", "tool", name], { definition: ORDER_TOOL });
  const created = EditorState.create({ doc: script.replace("¦", ""), extensions: javascript({ typescript: true }) });
  ensureSyntaxTree(created, created.doc.length, 10_000);
  const context = new CompletionContext(created.update().state, script.indexOf("¦"), explicit);
  const result = await new ScriptHelp(client, "me", () => ["word"]).complete(context);
  return (result?.options ?? []).map(({ label }) => label).join(" ");
}

const R = "const r = await tools.shop.order({});\n";
const RESULT = "data text content structuredContent isError";

test.each([
  ["tools.shop.order({ l¦ })", "lines address speed"],
  ["tools.shop.order({ speed: 0, /* and */ l¦, 'address': {} })", "lines"],
  ["tools.shop.order({ address: { c¦ } })", "city is-home"],
  ["tools.shop.order({ address: { 'i¦' } })", "city is-home"],
  ["tools.shop.order({ lines: [{ sku: 'a' }, { s¦ }] })", "sku size"],
  ["tools.shop.order({ lines: [{ size: ¦ }] })", '"small" "large"'],
  ["tools.shop.order({ lines: [{ size: 'sm¦' }] })", "small large"],
  ["tools.shop.order({ speed: ¦})", '"normal" "express" 0'],
  ['tools.shop.order({ speed: "¦', "normal express"],
  ["tools.shop.order({ address: { 'is-home': ¦ } })", "true false"],
  ["const { shop } = tools; shop['order']({ l¦ })", "lines address speed"],
  [`${R}r.¦`, RESULT],
  [`${R}r.¦\nconst next = 1;`, RESULT],
  [`${R}text(r.content[0].¦)`, "type text data mimeType uri name resource"],
  [`${R}r.structuredContent?.¦`, "order-id lines"],
  [`${R}r.data.¦`, "order-id lines"],
  [`${R}r.structuredContent!.lines[i].s¦`, "sku size"],
  [`${R}if (r.structuredContent.lines[0].size === "¦") {}`, "small large"],
  [`${R}const { structuredContent: { lines: [first] } } = r; first.¦`, "sku size"],
  [`${R}for (const line of r.structuredContent.lines ?? []) { line.¦ }`, "sku size"],
  [`${R}r.structuredContent.lines.filter(Boolean).map((line) => line.¦)`, "sku size"],
  [`${R}r.structuredContent.lines.find(Boolean).¦`, "sku size"],
  ["(await tools.shop.find()).¦", RESULT],
  ["const a = 1, r: any = await tools.shop.order(); r.¦", RESULT],
  ["const [a, b] = await Promise.all([other(), tools.shop.order()]); b.¦", RESULT],
  ["const all = await Promise.all(ids.map((id) => tools.shop.order({ id }))); all[0].¦", RESULT],
  ["args.¦", "word"],
])("%s offers %s", async (script, labels) => {
  expect(await offered(script)).toBe(labels);
});

test.each([
  "const r = tools.shop.order({}); r.¦",
  `${R}list.map((r) => r.¦)`,
  `${R}r.content.map((block, index) => index.¦)`,
  `{ ${R} }\nr.¦`,
  `${R}// r.¦`,
  `${R}text("r.¦")`,
  "const a = b, b = a; a.¦",
  "const [a, b] = await Promise.all([other(), tools.shop.order()]); a.¦",
  "tools.shop.order({}, { speed: ¦ })",
  "other({ speed: ¦ })",
  "tools.shop.order({ speed: 'normal'¦ })",
  "tools.shop.order({¦})",
])("%s offers nothing", async (script) => {
  expect(await offered(script)).toBe("");
});

test("Ctrl-Space offers the keys, and a value may also be a variable", async () => {
  expect(await offered("tools.shop.order({¦})", true)).toBe("lines address speed");
  expect(await offered("const now = 0; tools.shop.order({ speed: n¦ })")).toMatch(/^"normal" .* now/);
});

test("follows cyclic and escaped references, and passes over malformed schemas", () => {
  const part = new SchemaPart({
    $defs: { "a/b c": { enum: [1] }, loop: { $ref: "#/$defs/loop" } },
    allOf: [{ $ref: "#" }, null, { properties: 3 }],
    properties: {
      child: { $ref: "#" },
      escaped: { $ref: "#/$defs/a~1b%20c" },
      pair: { prefixItems: [{ const: "x" }], items: { const: "y" } },
      map: { additionalProperties: { const: "z" } },
      broken: { oneOf: [{ $ref: "#/$defs/loop" }, { $ref: "#/%" }, { $ref: "other.json#/$defs/a~1b%20c" }] },
    },
  });
  expect(part.at(["child", "child", "escaped"]).values()).toEqual([1]);
  expect(
    [
      ["pair", 0],
      ["pair", 1],
      ["map", "any"],
    ].map((steps) => part.at(steps).values()),
  ).toEqual([["x"], ["y"], ["z"]]);
  expect(part.at(["broken"]).values()).toEqual([]);
  expect(part.at(["escaped"]).type()).toBe("1");
});
