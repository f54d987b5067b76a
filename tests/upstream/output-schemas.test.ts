import { expect, test } from "vitest";
import { listTools } from "../../server/upstream/listing.ts";

test.each([
  ["#/$defs/Page%3CItem%3E", true],
  ["#/$defs/a~1b", true],
  ["#/$defs/Page%3COther%3E", false],
  ["#/$defs/100%", false],
])("an output schema that refers to %s is kept: %s", async ($ref, isKept) => {
  const outputSchema = { type: "object", properties: { page: { $ref } }, $defs: { "Page<Item>": {}, "a/b": {} } };
  const page = { tools: [{ name: "list", inputSchema: { type: "object" }, outputSchema }] };
  const { tools, warnings } = await listTools(async () => page, { mirrorsHeaders: false });
  expect(tools[0].outputSchema).toEqual(isKept ? outputSchema : undefined);
  expect(warnings).toHaveLength(isKept ? 0 : 1);
});

test("a malformed definition loses only its malformed parts", async () => {
  const inputSchema = { type: "object", properties: { id: { type: "string" } } };
  const valid = { name: "get", title: "Get", _meta: { ui: { visibility: ["app"] } }, outputSchema: { type: "object" } };
  const malformed = {
    ...valid,
    icons: "none",
    inputSchema: { ...inputSchema, required: null },
    annotations: { title: null, readOnlyHint: true },
  };
  const { tools, warnings } = await listTools(async () => ({ tools: [malformed] }), { mirrorsHeaders: false });
  expect(tools).toEqual([{ ...valid, inputSchema, annotations: { readOnlyHint: true } }]);
  expect(warnings).toEqual([expect.stringContaining("only its valid parts are kept")]);
});
