import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { checkArguments } from "../../../server/tools/catalog/arguments.ts";
import { parseJson } from "../../../server/domain/json.ts";
import { typedArguments, typedValue } from "../../support/typed-values.ts";

const check = (inputSchema: object, args: unknown, server = "s") =>
  checkArguments(
    {
      server,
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
  [{ path: "a", page: { size: "x" } }, '"page.size" must be number'],
  [{ path: "a", Depth: 1 }, '"Depth" is not one of its arguments (did you mean "depth"?)'],
  [{ path: "a", depth: " " }, '"depth" must be integer'],
  [{ path: "a", depth: "" }, '"depth" must be integer'],
  [{ path: "a", depth: "02134" }, '"depth" must be integer'],
  [{ path: "a", depth: "0x10" }, '"depth" must be integer'],
  [{ path: "a", depth: 1.5 }, '"depth" must be integer'],
  [{ path: "a", depth: true }, '"depth" must be integer'],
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

const nullable = (type: string) => ({ anyOf: [{ type }, { type: "null" }] });

test("a repair changes only the value that was wrong", () => {
  const properties = {
    page: { type: "integer" },
    limit: nullable("integer"),
    done: nullable("boolean"),
    zip: { anyOf: [{ type: "integer" }, { type: "string" }] },
  };
  expect(check({ properties }, { page: "2", limit: 0, done: false, zip: "02134" })).toStrictEqual({
    page: 2,
    limit: 0,
    done: false,
    zip: "02134",
  });
});

test.each([
  ["integer", '"9007199254740993"', "9007199254740993"],
  ["number", '"1.10"', "1.10"],
  ["string", "9007199254740993", '"9007199254740993"'],
  ["boolean", '"false"', "false"],
  ["boolean", "0", "false"],
  ["array", '"[9007199254740993]"', "[9007199254740993]"],
])("for a %s, %s becomes %s", (type, given, sent) => {
  const args = check({ properties: { a: nullable(type) } }, parseJson(`{"a":${given}}`));
  expect(JSON.stringify(args)).toBe(`{"a":${sent}}`);
});

test("null clears a field whose type allows it, though its list of values forgets it", () => {
  const args = { state: null };
  expect(check({ properties: { state: { type: ["string", "null"], enum: ["open", "closed"] } } }, args)).toBe(args);
});

test("branches that would repair a value differently leave it alone", () => {
  const branch = (a: string, b: string) => ({ properties: { a: { type: a }, b: { type: b } } });
  const args = { a: "1", b: "2" };
  expect(check({ anyOf: [branch("integer", "string"), branch("string", "integer")] }, args)).toBe(args);
});

test.each([
  ["a default", { properties: { a: { type: "string", default: "png" } } }],
  [
    "a default behind a reference",
    { properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { enum: [1], default: 1 } } },
  ],
  ["a default in another part", { allOf: [{ properties: { a: { type: "string", default: "png" } } }] }],
  ["null among its values", { properties: { a: nullable("string") } }],
])("a required field with %s may be left out, and is not filled in", (_, inputSchema) => {
  expect(check({ ...inputSchema, required: ["a"] }, {})).toStrictEqual({});
});

test("a bound and an unknown field are the server's to judge, unless the tool is Toolyard's own", () => {
  const args = { path: "a", page: { size: 101 }, colour: "red" };
  expect(check(schema, args)).toBe(args);
  expect(() => check(schema, args, "")).toThrow('"page.size" must be at most 100; "colour" is not one of its');
});

/** Counts how often the checker looks into the arguments. */
function watched<T extends object>(value: T, looks: { count: number }): T {
  return new Proxy(value, { get: (target, key) => (looks.count++, Reflect.get(target, key)) });
}

test("a recursive union costs work in step with the call's size", () => {
  const filter = { $ref: "#/$defs/filter" };
  const branch = (op: string) => ({ type: "object", properties: { of: filter, op: { const: op } }, required: ["of"] });
  const leaf = { type: "object", properties: { is: { type: "integer" } }, required: ["is"] };
  const recursive = {
    properties: { filter },
    $defs: { filter: { oneOf: [...["and", "or", "not"].map(branch), leaf] } },
  };
  const looks = { count: 0 };
  const nested = (is: unknown) => ({
    filter: Array.from({ length: 40 }).reduce((of) => watched({ of, op: "not" }, looks), { is }),
  });
  const valid = nested(1);
  expect(check(recursive, valid)).toBe(valid);
  expect(JSON.stringify(check(recursive, nested("1")))).toContain('{"is":1}');
  expect(() => check(recursive, nested("x"))).toThrow('.of.is" must be integer');
  expect(looks.count).toBeLessThan(40 * 100);
});

test.each([
  ["wrong", "x", true],
  ["valid", 1, false],
  ["mendable", "1", false],
])("a huge %s list is not read to its end", (_, item, isRefused) => {
  const looks = { count: 0 };
  const args = { list: watched(Array(2_000_000).fill(item), looks) };
  const run = () => check({ properties: { list: { items: { type: "integer" } } } }, args);
  if (isRefused) expect(run).toThrow('"list.4" must be integer.');
  else expect(run() === args).toBe(true);
  expect(looks.count).toBeLessThan(3_000_000);
});

test("valid arguments are never changed or refused", async () => {
  await fc.assert(
    fc.property(typedArguments, ({ schema, value }) => {
      const args = parseJson(JSON.stringify(value));
      expect(check(parseJson<object>(JSON.stringify(schema)), args)).toBe(args);
    }),
    { seed: 15, numRuns: 2000 },
  );
});

/** Ajv overlooks fields that have these two names. */
const forAjv = (value: object) => JSON.parse(JSON.stringify(value).replace(/(?<=[{[,:])"(__proto__)?"/g, '"odd$1"'));

test("whatever a validator accepts is left alone, and whatever is repaired was invalid", async () => {
  const ajv = new Ajv2020({ strict: false, validateSchema: false, ownProperties: true });
  const seen = { valid: 0, repaired: 0 };
  await fc.assert(
    fc.property(typedValue, fc.array(typedValue, { minLength: 20, maxLength: 20 }), (typed, others) => {
      const inputSchema = forAjv({ properties: { a: typed.schema } });
      const validate = ajv.compile(inputSchema);
      for (const { value } of others) {
        const args = forAjv({ a: value });
        if (validate(args) && ++seen.valid) expect(check(inputSchema, args)).toBe(args);
        else if (isRepaired(() => check(inputSchema, args) !== args)) seen.repaired++;
      }
    }),
    { seed: 15, numRuns: 300 },
  );
  expect(Math.min(seen.valid, seen.repaired)).toBeGreaterThan(100);
});

function isRepaired(differs: () => boolean): boolean {
  try {
    return differs();
  } catch {
    return false;
  }
}
