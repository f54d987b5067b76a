import * as fc from "fast-check";
import { transform } from "sucrase";
import { expect, test } from "vitest";
import { declareTool, schemaToType } from "../../server/domain/declarations.ts";

const string = { type: "string" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
/** What is left to run once the types are gone. */
const codeIn = (member) => transform(`interface T {\n${member}\n}`, { transforms: ["typescript"] }).code.trim();

test.each([
  [object({ a: string, "b-c": { type: "integer" } }, { required: ["a"] }), '{ a: string; "b-c"?: number }'],
  [{ type: "array", items: { enum: ["a", 1, null] } }, '("a" | 1 | null)[]'],
  [{ type: ["string", "null"] }, "string | null"],
  [{ type: "string", nullable: true }, "string | null"],
  [{ const: "x" }, '"x"'],
  [{ prefixItems: [string, { type: "boolean" }] }, "[string, boolean]"],
  [{ type: "object", additionalProperties: string }, "Record<string, string>"],
  [
    { allOf: [object({ a: string }), { anyOf: [object({ b: string }), object({ c: string })] }] },
    "{ a?: string } & ({ b?: string } | { c?: string })",
  ],
  [object({ a: string }, { oneOf: [{ required: ["a"] }] }), "{ a?: string }"],
  [object({ n: { type: "number", description: "How\nmany", default: 5 } }), "{ n?: number /* How many; default 5 */ }"],
  [object({ n: { type: "integer", minimum: 1, exclusiveMaximum: 9 } }), "{ n?: number /* min 1, below 9 */ }"],
  [object({ n: { anyOf: [{ type: "integer", maximum: 9 }, { type: "null" }] } }), "{ n?: number | null /* max 9 */ }"],
  [object({ a: { items: string, maxItems: 3, default: [] } }), "{ a?: string[] /* max 3 items, default [] */ }"],
  [
    object({ a: { $ref: "#/$defs/a~1b" }, b: { $ref: "#/properties/a" } }, { $defs: { "a/b": string } }),
    "{ a?: string; b?: string }",
  ],
  [object({ next: { $ref: "#" } }), "{ next?: unknown }"],
  [{ $ref: "https://example.com/schema" }, "unknown"],
  [{ $ref: "#/%" }, "unknown"],
  [{ $ref: "#/constructor" }, "unknown"],
  [{ type: 5, enum: [], anyOf: {} }, "unknown"],
  [null, "unknown"],
])("%j is %s", (schema, expected) => expect(schemaToType(schema)).toBe(expected));

test("references that double at each level stay small", () => {
  const level = (n) => object(Object.fromEntries([..."abcdefgh"].map((key) => [key, { $ref: `#/$defs/${n + 1}` }])));
  const type = schemaToType({ $ref: "#/$defs/0", $defs: Array.from({ length: 60 }, (_, n) => level(n)) });
  expect(type.length).toBeLessThan(30_000);
  expect(codeIn(`a: ${type}`)).toBe("");
});

test("a very deep schema is cut off", () => {
  let schema: object = string;
  for (let depth = 0; depth < 100_000; depth++) schema = { items: schema };
  expect(schemaToType(schema)).toMatch(/^unknown(\[\]){1,20}$/);
});

test("any schema and any description give a valid declaration", () => {
  const words = fc.oneof(fc.string(), fc.constantFrom("*/ } run(); /*", "**//", "a\n*/", "*", "\u2028"));
  const { schema } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 1 }),
      fc.record(
        {
          type: fc.constantFrom("object", "array", "string", ["object", "null"], 3),
          description: words,
          default: words,
          enum: fc.array(fc.jsonValue({ maxDepth: 1 }), { maxLength: 3 }),
          $ref: fc.constantFrom("#", "#/items", "#/nope"),
          items: tie("schema"),
          anyOf: fc.array(tie("schema"), { maxLength: 2 }),
          properties: fc.dictionary(words, tie("schema"), { maxKeys: 3 }),
        },
        { requiredKeys: [] },
      ),
    ),
  }));
  fc.assert(
    fc.property(
      schema,
      schema,
      words,
      fc.constantFrom("full", "brief"),
      (inputSchema, outputSchema, description, detail) => {
        expect(codeIn(declareTool("t", { name: "t", description, inputSchema, outputSchema }, { detail }))).toBe("");
      },
    ),
    { numRuns: 500 },
  );
});

test("a declaration has three levels of detail", () => {
  const inputSchema = object({ path: { ...string, description: "Where" } }, { required: ["path"] });
  const tool = { name: "read", description: "Reads a file, e.g. a log. Follows links.", inputSchema };
  expect(declareTool("read", tool, { resultType: "Text" })).toBe(
    "/** Reads a file, e.g. a log. Follows links. */\nread(args: { path: string /* Where */ }): Promise<Text>;",
  );
  expect(declareTool("read", tool, { detail: "brief" })).toContain("/** Reads a file, e.g. a log. … */");
  expect(declareTool("read", tool, { detail: "bare" })).toBe("read(args: { path: string }): Promise<CallToolResult>;");
  expect(declareTool("ping", { name: "ping", inputSchema: object({}) })).toBe("ping(): Promise<CallToolResult>;");
});
