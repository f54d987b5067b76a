import { attempt } from "../../domain/errors.ts";
import { mapValues } from "../../domain/objects.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";

// Clients on the first generation of the SDK refuse a whole list, with every server's tools, over one schema in it.

/** They want an object for each property, where Go and Rust servers write `true` for "any value". */
export function withObjectProperties(schema: JsonObject): JsonObject {
  const { properties } = schema;
  if (!isJsonObject(properties) || Object.values(properties).every(isJsonObject)) return schema;
  const asObject = (inner: unknown): JsonObject => (isJsonObject(inner) ? inner : inner === false ? { not: {} } : {});
  return { ...schema, properties: mapValues(properties, asObject) };
}

/** They compile each output schema as they list it. */
export function isUsableOutputSchema(schema: JsonObject): boolean {
  const { type, properties = {}, required = [] } = schema;
  return type === "object" && isJsonObject(properties) && Array.isArray(required) && compiles(schema);
}

/** Their validator refuses OpenAPI's `nullable` without a type, and patterns that only other languages take. */
function compiles(node: unknown): boolean {
  if (Array.isArray(node)) return node.every(compiles);
  if (!isJsonObject(node)) return true;
  const { type, nullable, pattern } = node;
  if (typeof nullable === "boolean" && type === undefined) return false;
  if (typeof pattern === "string" && !attempt(() => new RegExp(pattern, "u"))) return false;
  return Object.values(node).every(compiles);
}
