import { Ajv2020, type ErrorObject, type ValidateFunction } from "ajv/dist/2020.js";
import { declareTool } from "../model/declarations.ts";
import { ToolyardError } from "../model/errors.ts";
import { isJsonObject, type JsonObject } from "../model/tools.ts";
import type { CatalogTool } from "./catalog.ts";

const PROBLEMS_SHOWN = 5;
/** The keywords that hold schemas, by how they hold them. */
const BY_NAME = new Set(["properties", "$defs", "definitions"]);
const NESTED = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"]);
const PLAIN = new Set([
  "type",
  "enum",
  "const",
  "required",
  "$ref",
  "nullable",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
]);

const compilers = new Map<boolean, Ajv2020>();
const validators = new WeakMap<JsonObject, { exact?: ValidateFunction | null; coercing?: ValidateFunction | null }>();

/**
 * Returns the arguments to send. As in Pi, "5" is taken for 5 where a number is wanted, and null for a field left out.
 * It refuses only what is surely wrong, and leaves finer points to the server.
 */
export function checkArguments(tool: CatalogTool, name: string, given: unknown): JsonObject {
  const args = given ?? {};
  const refuse = (problems: string[]): ToolyardError =>
    new ToolyardError(
      "invalid_arguments",
      `Invalid arguments for ${name}: ${problems.join("; ")}.\n${declareTool(name, tool.definition, { detail: "bare" })}`,
    );
  if (!isJsonObject(args)) throw refuse(["pass one object that holds the arguments by name"]);
  const { inputSchema } = tool.definition;
  const known = validators.get(inputSchema) ?? {};
  validators.set(inputSchema, known);
  if (known.exact === undefined) known.exact = compile(inputSchema, false);
  if (!known.exact || accepts(known.exact, args)) return args;

  const nulls = new Set(known.exact.errors?.map(({ instancePath }) => instancePath));
  const repaired = withoutNulls(args, "", nulls) as JsonObject;
  known.coercing ??= compile(inputSchema, true);
  if (!known.coercing || accepts(known.coercing, repaired)) return repaired;
  throw refuse(
    [...new Set(known.coercing.errors?.filter(({ keyword }) => keyword !== "anyOf").map(describe))].slice(
      0,
      PROBLEMS_SHOWN,
    ),
  );
}

/** A schema that refers to itself without end overflows the stack. */
function accepts(validate: ValidateFunction, args: JsonObject): boolean {
  try {
    return validate(args);
  } catch {
    return true;
  }
}

/** Null for a schema that cannot be compiled: that is the server's fault, and no reason to refuse a call. */
function compile(schema: JsonObject, coerceTypes: boolean): ValidateFunction | null {
  let compiler = compilers.get(coerceTypes);
  if (!compiler) {
    compiler = new Ajv2020({
      strict: false,
      allErrors: true,
      meta: false,
      validateSchema: false,
      inlineRefs: false,
      ownProperties: true,
      logger: false,
      coerceTypes,
    });
    compilers.set(coerceTypes, compiler);
  }
  const lenient = relax(schema) as JsonObject;
  try {
    return compiler.compile(lenient);
  } catch {
    return null;
  } finally {
    compiler.removeSchema(lenient);
  }
}

/** Keeps the keywords that mean the same in every draft. A server's `pattern` goes too: it could stall this thread. */
function relax(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(relax);
  if (!isJsonObject(schema)) return schema;
  const kept = Object.entries(schema).flatMap(([keyword, value]): [string, unknown][] => {
    if (PLAIN.has(keyword)) return [[keyword, value]];
    if (BY_NAME.has(keyword) && isJsonObject(value))
      return [[keyword, Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, relax(inner)]))]];
    if (
      !NESTED.has(keyword) ||
      (keyword === "additionalProperties" && "patternProperties" in schema) ||
      (keyword === "items" && Array.isArray(value))
    )
      return [];
    // Looser branches may now overlap, which oneOf would refuse.
    return [[keyword === "oneOf" ? "anyOf" : keyword, relax(value)]];
  });
  return Object.fromEntries(kept);
}

/** A copy without the null fields at the given JSON pointers. */
function withoutNulls(value: unknown, pointer: string, refused: ReadonlySet<string>): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withoutNulls(item, `${pointer}/${index}`, refused));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => {
      const inner = `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      return item === null && refused.has(inner) ? [] : [[key, withoutNulls(item, inner, refused)]];
    }),
  );
}

function describe({ keyword, instancePath, params, message }: ErrorObject): string {
  const field = (name?: unknown): string =>
    `"${[...instancePath.split("/").slice(1), ...(name === undefined ? [] : [name])].join(".")}"`;
  if (keyword === "required") return `${field(params.missingProperty)} is required`;
  if (keyword === "additionalProperties") return `${field(params.additionalProperty)} is not one of its arguments`;
  if (keyword === "enum") return `${field()} must be one of ${JSON.stringify(params.allowedValues)}`;
  return `${instancePath ? field() : "the arguments"} ${message}`;
}
