import { isJsonObject } from "./tools.ts";

const PARAMETER_NAME = /^[\w.-]{1,64}$/;
const DATA_KEYWORDS = new Set(["const", "enum", "default", "examples"]);

/** Some providers refuse a whole request when a declared tool's schema has any other name, such as `$where`, at any depth. */
export function hasPlainParameters(node: unknown): boolean {
  if (typeof node !== "object" || node === null) return true;
  return Object.entries(node).every(([keyword, inner]) => {
    if (keyword !== "properties" || !isJsonObject(inner))
      return DATA_KEYWORDS.has(keyword) || hasPlainParameters(inner);
    return Object.keys(inner).every((name) => PARAMETER_NAME.test(name)) && hasPlainParameters(Object.values(inner));
  });
}
