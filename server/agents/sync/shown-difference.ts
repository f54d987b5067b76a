import { maskConflict } from "../../domain/conflicts.ts";
import { type Conflict, sameValue } from "../../domain/merge.ts";
import { hideAll, maskEntry, secretsInEntry } from "../../domain/secrets.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { interpolatedValues, mapInterpolated } from "../../domain/values.ts";
import type { FileChange } from "./file-changes.ts";

const PLAIN_TOKEN = /^(?:\w+ )?[\w+=][\w.+/=~-]*$/;

export interface ShownDifference extends Pick<FileChange, "id" | "server" | "from" | "kind" | "ends"> {
  /** Null where that side has removed the server, or never had it. */
  toolyard: ServerEntry | null;
  file: ServerEntry | null;
  /** The fields that differ, also where a mask hides it. */
  fields: string[];
  /** What can be chosen key by key. `ours` is Toolyard's value, and `theirs` is the file's. */
  conflicts: Conflict[];
}

/**
 * What a project's file proposes is shown whole, because a mask could hide what a command runs or where a URL leads.
 * Only values that are a plain token, and the secrets that Toolyard's own version holds, stay masked.
 */
function shownWhole(entry: ServerEntry, current: ServerEntry = {}): ServerEntry {
  const known = secretsInEntry(current);
  const masked = new Map(interpolatedValues(maskEntry(entry)).map(({ field, value }) => [field, value]));
  return {
    ...mapInterpolated(
      entry,
      (value, field) => (PLAIN_TOKEN.test(value) && masked.get(field)) || hideAll(value, known),
    ),
    ...(entry.args && { args: entry.args.map((arg) => hideAll(arg, known)) }),
    ...(entry.url && { url: hideAll(entry.url, known) }),
  };
}

export function shownDifference(change: FileChange, inProject: boolean): ShownDifference {
  const { id, server, from, kind, ends, versions, merged } = change;
  const [scope, file] = [versions[1]?.entry, merged.theirs?.entry];
  const [ours, theirs] = [new Map(Object.entries(scope ?? {})), new Map(Object.entries(file ?? {}))];
  const fields = [...new Set([...ours.keys(), ...theirs.keys()])];
  return {
    ...{ id, server, from, kind, ends },
    toolyard: scope ? maskEntry(scope) : null,
    file: file ? (inProject ? shownWhole(file, scope ?? change.returns?.entry) : maskEntry(file)) : null,
    fields: fields.filter((field) => !sameValue(ours.get(field), theirs.get(field), field)),
    conflicts: kind === "conflict" ? merged.conflicts.map(maskConflict) : [],
  };
}
