import { ownMember } from "./json-pointer.ts";
import { isExactNumber, parseJson } from "./json.ts";
import { isJsonObject } from "./tools.ts";

/**
 * A copy for JavaScript code: hooks, the library's callers and Toolyard's own tools.
 * 1.0 must equal 1 there, or a caller could get past a check by its spelling. Only large integers stay exact.
 */
export function forProgram<T>(value: T): T {
  if (isExactNumber(value)) return (value.isLargeInteger ? value : value.valueOf()) as T;
  return mapMembers(value, forProgram) as T;
}

/** A JSON copy of what such code gave. A BigInt is a number, and one left as it was in `original` keeps its digits. */
export function fromProgram(value: unknown, original?: unknown): unknown {
  let integers: Map<number, Set<string>> | undefined;
  const json = JSON.stringify(value, (_, inner: unknown) => {
    if (typeof inner === "bigint") return JSON.rawJSON(String(inner));
    const isNumber = typeof inner === "number" || inner instanceof Number;
    if (!isNumber || Math.abs(+inner) <= Number.MAX_SAFE_INTEGER) return inner;
    // Code that copies a value with JSON.parse or structuredClone rounds its ids without meaning to.
    const [digits, other] = (integers ??= largeIntegersIn(original)).get(+inner) ?? [];
    if (other)
      throw new Error(`it rounded ${digits} or ${other} to ${+inner}; change the value in place, or write a BigInt`);
    return digits ? JSON.rawJSON(digits) : inner;
  }) as string | undefined;
  return json === undefined ? undefined : withDigitsOf(original, parseJson(json));
}

/** Their digits, by the double that they round to. */
function largeIntegersIn(value: unknown, found = new Map<number, Set<string>>()): Map<number, Set<string>> {
  if (isExactNumber(value) && value.isLargeInteger)
    found.set(+value, (found.get(+value) ?? new Set<string>()).add(value.rawJSON));
  else if (Array.isArray(value) || isJsonObject(value))
    for (const member of Object.values(value)) largeIntegersIn(member, found);
  return found;
}

function withDigitsOf(original: unknown, value: unknown): unknown {
  if (isExactNumber(original)) return !original.isLargeInteger && value === +original ? original : value;
  if (typeof original !== "object") return value;
  return mapMembers(value, (member, key) => withDigitsOf(ownMember(original, key), member));
}

function mapMembers(value: unknown, change: (member: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(change);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, change(member, key)]));
}
