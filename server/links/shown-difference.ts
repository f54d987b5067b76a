import { sameJson } from "../agent-files/json-text.ts";
import { hideAll, maskEntry, secretsInEntry } from "../model/secrets.ts";
import type { ServerEntry } from "../model/server-entry.ts";
import { interpolatedValues } from "../model/values.ts";
import type { Difference } from "./file-plan.ts";
import { respell } from "./secret-commands.ts";

const PLAIN_TOKEN = /^(?:\w+ )?[\w+=][\w.+/=~-]*$/;

export interface ShownDifference extends Pick<Difference, "id" | "server" | "kind"> {
  /** Null where that side has removed the server, or never had it. */
  toolyard: ServerEntry | null;
  file: ServerEntry | null;
  /** The fields that differ, also where a mask hides it. */
  fields: string[];
}

/**
 * What a project's file proposes is shown whole, because a mask could hide what a command runs or where a URL leads.
 * Only values that are a plain token, and the secrets that Toolyard's own version holds, stay masked.
 */
function shownWhole(server: string, entry: ServerEntry, current: ServerEntry = {}): ServerEntry {
  const known = secretsInEntry(current);
  const masked = maskEntry(entry);
  const maskedValues = interpolatedValues(masked);
  const values = interpolatedValues(entry).map(({ field, value }, index) => ({
    server,
    field,
    source: value,
    written: !PLAIN_TOKEN.test(value) ? hideAll(value, known) : (maskedValues[index]?.value ?? value),
  }));
  return {
    ...respell(server, entry, values, "written"),
    ...(entry.args && { args: entry.args.map((arg) => hideAll(arg, known)) }),
    ...(entry.url && { url: hideAll(entry.url, known) }),
  };
}

export function shownDifference({ id, server, kind, scope, file }: Difference, inProject: boolean): ShownDifference {
  const [ours, theirs] = [new Map(Object.entries(scope ?? {})), new Map(Object.entries(file ?? {}))];
  const fields = [...new Set([...ours.keys(), ...theirs.keys()])];
  return {
    ...{ id, server, kind },
    toolyard: scope ? maskEntry(scope) : null,
    file: file ? (inProject ? shownWhole(server, file, scope) : maskEntry(file)) : null,
    fields: fields.filter((field) => !sameJson(ours.get(field), theirs.get(field), field)),
  };
}
