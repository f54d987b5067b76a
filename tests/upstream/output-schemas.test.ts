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
