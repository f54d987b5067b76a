import { expect, test } from "vitest";
import { checkArguments } from "../../server/catalog/arguments.ts";

const check = (inputSchema: object, args: unknown) =>
  checkArguments(
    {
      server: "s",
      scriptName: "t",
      gatewayName: "t",
      exposure: "direct",
      definition: { name: "t", inputSchema: { type: "object", ...inputSchema } },
    },
    "t",
    args,
  );

const schema = {
  properties: {
    path: { type: "string" },
    depth: { type: "integer" },
    order: { enum: ["name", "size"] },
    page: { $ref: "#/$defs/page" },
    note: { type: ["string", "null"] },
  },
  $defs: { page: { type: "object", properties: { size: { type: "number", maximum: 100 } } } },
  required: ["path"],
  additionalProperties: false,
};

test.each([
  [{}, '"path" is required'],
  [{ path: null }, '"path" is required'],
  [{ path: "a", depth: "deep" }, '"depth" must be integer'],
  [{ path: "a", order: "age" }, '"order" must be one of ["name","size"]'],
  [{ path: "a", page: { size: 101 } }, '"page.size" must be <= 100'],
  [{ path: "a", pth: "b" }, '"pth" is not one of its arguments'],
  ["a", "pass one object"],
])("%j is refused, naming the field and giving the signature", (args, problem) => {
  expect(() => check(schema, args)).toThrow(problem);
  expect(() => check(schema, args)).toThrow("path: string");
});

test("a number as text and a null for an absent field are mended, on a copy", () => {
  const given = { path: "a", depth: "2", order: null, note: null };
  expect(check(schema, given)).toEqual({ path: "a", depth: 2, note: null });
  expect(given.depth).toBe("2");
});

test("valid arguments go on as they are, even where coercion would fit another branch", () => {
  const args = { id: "5" };
  expect(check({ properties: { id: { oneOf: [{ type: "number" }, { type: "string" }] } } }, args)).toBe(args);
});

test.each([
  ["a pattern that would stall", { properties: { a: { type: "string", pattern: "^(a+)+$" } } }],
  ["a reference that leads nowhere", { properties: { a: { $ref: "https://example.com/schema" } } }],
  [
    "a reference to itself",
    { properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { anyOf: [{ $ref: "#/$defs/a" }] } } },
  ],
  ["an unknown type", { properties: { a: { type: "text" } } }],
  ["pattern properties", { patternProperties: { "^a": {} }, additionalProperties: false }],
])("a schema with %s leaves the judging to the server", (_, inputSchema) => {
  const args = { a: `${"a".repeat(50)}!` };
  expect(check(inputSchema, args)).toBe(args);
});
