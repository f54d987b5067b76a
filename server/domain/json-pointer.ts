import { attempt } from "./errors.ts";

const REFERENCE_MAX_CHARS = 1_000;

/** A member that the value has itself, so that `constructor` or `__proto__` finds nothing inherited. */
export function ownMember(holder: unknown, key: string | number): unknown {
  return typeof holder === "object" && holder && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
}

/** What a schema's `$ref` names within that schema, if anything. */
export function resolveLocalReference(root: unknown, reference: unknown): unknown {
  if (typeof reference !== "string" || reference.length > REFERENCE_MAX_CHARS || !/^#(\/|$)/.test(reference))
    return undefined;
  const keys = attempt(() => reference.split("/").slice(1).map(decodeURIComponent));
  return keys?.reduce((at, key) => ownMember(at, key.replaceAll("~1", "/").replaceAll("~0", "~")), root);
}
