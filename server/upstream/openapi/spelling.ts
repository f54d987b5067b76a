import { serializeArrayParam, serializeObjectParam } from "openapi-fetch";
import qs from "qs";
import { mapValues } from "../../domain/objects.ts";
import { isJsonObject } from "../../domain/tools.ts";
import type { Spelling } from "./api.ts";

/** A value that has no parts of its own, as text. Numbers keep their digits. */
export function leafOf(value: unknown): string {
  return typeof value === "string" ? value.toWellFormed() : JSON.stringify(value);
}

export function separated(value: unknown, separator: string | undefined): unknown {
  return separator && Array.isArray(value) ? value.map(leafOf).join(separator) : value;
}

export function isNested(value: unknown): boolean {
  return (
    isJsonObject(value) || (Array.isArray(value) && value.some((item) => isJsonObject(item) || Array.isArray(item)))
  );
}

/** Writes a parameter in its style. Names and values are percent-encoded, unless they go into a header. */
export function spell(name: string, value: unknown, { style, explode }: Spelling, { isHeader = false } = {}): string {
  if (style === undefined) return spell(name, JSON.stringify(value), { style: "form", explode }, { isHeader });
  const key = encodeURIComponent(name);
  if (style === "deepObject") return qs.stringify({ [name]: withTextLeaves(value) });
  const options = { style: style as "form", explode, allowReserved: isHeader };
  if (!isJsonObject(value)) return serializeArrayParam(key, [value].flat().map(leafOf), options);
  const entries = Object.entries(value).filter(([, inner]) => inner !== null);
  if (!explode) return serializeArrayParam(key, entries.flat().map(leafOf), options);
  if (!["simple", "label", "matrix"].includes(style))
    return joinPairs(entries.map(([field, inner]) => spell(field, inner, fieldSpelling(inner))));
  const leaves = entries.map(([field, inner]) => [isHeader ? field : encodeURIComponent(field), leafOf(inner)]);
  return serializeObjectParam(key, Object.fromEntries(leaves), options);
}

/** For a form's field that the document gives no style. Servers read nested fields in brackets. */
export function fieldSpelling(value: unknown): Spelling {
  return { style: isNested(value) ? "deepObject" : "form", explode: true };
}

export function joinPairs(pairs: string[]): string {
  return pairs.filter(Boolean).join("&");
}

function withTextLeaves(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withTextLeaves);
  if (!isJsonObject(value)) return value === null ? "" : leafOf(value);
  return mapValues(value, withTextLeaves);
}
