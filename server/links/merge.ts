import { sameJson } from "../agent-files/json-text.ts";
import { type ServerEntry, TRANSPORT_FIELDS, transportOf, withChanges } from "../model/server-entry.ts";

/** A server on one side of a link. Undefined where that side does not have it. */
export type Side = ServerEntry | undefined;

export interface Merged {
  /** Each side with the other's changes taken in. They differ only where there is a conflict. */
  scope: Side;
  file: Side;
  conflicts: boolean;
}

const TRANSPORT = "transport fields";
const isTransportField = (field: string): boolean => TRANSPORT_FIELDS.some((name) => name === field);

/** The values that merge on their own: the transport fields together, and each other field. */
function unitsOf(entry: ServerEntry): Map<string, object> {
  const others = Object.entries(entry).filter(([field]) => !isTransportField(field));
  return new Map([
    [TRANSPORT, transportOf(entry)],
    ...others.map(([field, value]): [string, object] => [`.${field}`, { [field]: value }]),
  ]);
}

/** Rebuilds `onto` unit by unit, keeping its key order. */
function combine(
  onto: ServerEntry,
  sides: [agreed: ServerEntry, scope: ServerEntry, file: ServerEntry],
  choose: (agreed: unknown, scope: unknown, file: unknown) => unknown,
): ServerEntry {
  const units = sides.map(unitsOf);
  const names = new Set(units.flatMap((side) => [...side.keys()]));
  const chosen = Object.fromEntries(
    [...names].flatMap((name) => {
      const [agreed, scope, file] = units.map((side) => side.get(name));
      return Object.entries(choose(agreed, scope, file) ?? {});
    }),
  );
  const dropped = Object.keys(onto).filter((field) => !Object.hasOwn(chosen, field));
  return { ...withChanges(onto, Object.fromEntries(dropped.map((field) => [field, null]))), ...chosen };
}

/** Merges one server three ways. Where both sides changed the same value, each keeps its own. */
export function mergeServer(agreed: Side, scope: Side, file: Side): Merged {
  if (sameJson(scope, file)) return { scope, file, conflicts: false };
  if (sameJson(agreed, file)) return { scope, file: scope, conflicts: false };
  if (sameJson(agreed, scope)) return { scope: file, file, conflicts: false };
  // Two servers that only share a name, or an edit against a removal: there is nothing to mix.
  if (!agreed || !scope || !file) return { scope, file, conflicts: true };
  const merged = {
    scope: combine(scope, [agreed, scope, file], (was, ours, theirs) => (sameJson(was, ours) ? theirs : ours)),
    file: combine(file, [agreed, scope, file], (was, ours, theirs) => (sameJson(was, theirs) ? ours : theirs)),
  };
  return { ...merged, conflicts: !sameJson(merged.scope, merged.file) };
}

/** The agreed version moves on wherever the two sides now say the same, and nowhere else. */
export function nextAgreed(agreed: Side, scope: Side, file: Side): Side {
  if (sameJson(scope, file)) return scope;
  if (!agreed || !scope || !file) return agreed;
  return combine(agreed, [agreed, scope, file], (was, ours, theirs) => (sameJson(ours, theirs) ? ours : was));
}
