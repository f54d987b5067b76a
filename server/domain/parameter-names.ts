import { remembered } from "./objects.ts";
import { isJsonObject, type JsonObject } from "./tools.ts";

const PARAMETER_NAME = /^[\w.-]{1,64}$/;
const DATA_KEYWORDS = new Set(["const", "enum", "default", "examples"]);

/** The cost meter asks about every tool, for each exposure that it tries. */
const verdicts = new WeakMap<JsonObject, boolean>();

/** Some providers refuse a whole request when a declared tool's schema has any other name, such as `$where`, at any depth. */
export function hasPlainParameters(schema: JsonObject): boolean {
  return remembered(verdicts, schema, () => hasPlainNames(schema));
}

function hasPlainNames(node: unknown): boolean {
  if (typeof node !== "object" || node === null) return true;
  return Object.entries(node).every(([keyword, inner]) => {
    if (keyword !== "properties" || !isJsonObject(inner)) return DATA_KEYWORDS.has(keyword) || hasPlainNames(inner);
    return Object.keys(inner).every((name) => PARAMETER_NAME.test(name)) && hasPlainNames(Object.values(inner));
  });
}
