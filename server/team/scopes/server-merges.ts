import { type Resolution, settled } from "../../domain/conflicts.ts";
import { entryProblems } from "../../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { type Choices, type Merged, mergeServer, movedFields, sameValue } from "../../domain/merge.ts";
import { identityOf, type Scope, type ServerChange, type StoredServer } from "../../domain/scope.ts";
import { maskEntry, unmaskEntry } from "../../domain/secrets.ts";
import {
  type ServerConfig,
  type ServerEntry,
  transportOf,
  withChanges,
  withTransportOf,
} from "../../domain/server-entry.ts";
import type { ServerEdit, ServerEdits } from "./identity.ts";
import { destinationOf } from "./secrets.ts";

export interface MergedEdit extends ServerEdit {
  /** The versions that its destination draws on, and that the author has not just written or been shown. */
  borrowed?: ServerEntry[];
  /** Its destination is made of two versions' halves. */
  isMixed?: boolean;
}

/** Changed fields. `null` removes one. */
export interface ServerPatch extends Resolution {
  entry?: object;
  options?: object;
  /** A new name. */
  name?: string;
  /** The revision that the edit was based on. What has changed since is merged with it. */
  revision?: number;
  /** The server that the edit was meant for, in case another has taken the name. */
  id?: string;
}

/** An edit of `base`, merged into the server as it is `now`. */
export function patching(
  scope: Scope,
  base: ServerConfig,
  now: StoredServer,
  patch: ServerPatch,
): ServerEdits<MergedEdit> {
  const edited = {
    entry: restoreSecrets(scope, withChanges(base.entry, patch.entry ?? {}), base.entry),
    options: withChanges(base.options, patch.options ?? {}),
  };
  const problems = base === now ? {} : entryProblems(edited.entry, { inProject: scope.kind === "project" });
  if (Object.keys(problems).length > 0) throw invalidFields(problems);
  const edit = base === now ? { ...edited, identity: identityOf(now) } : mergedInto(now, base, edited, patch);
  const isUnseen = movedFields(base, now).length > 0 && patch.choices?.destination !== "both";
  const borrowed = isUnseen && movedFields(edit, edited).length > 0 ? [now.entry] : [];
  return named(scope, now, patch.name ?? now.name, { ...edit, borrowed });
}

/** Undoes what one change of the history did, and nothing else. `isKnown` says whether the person trusts a destination. */
export function reverting(
  scope: Scope,
  { server: name, identity, renamedFrom, before, after }: ServerChange,
  resolution: Resolution,
  isKnown: (entry: ServerEntry) => boolean,
): ServerEdits<MergedEdit> {
  const now = scope.servers.find((server) => identityOf(server) === identity);
  const refusal = (why: string): ToolyardError => new ToolyardError("conflict", `Nothing was reverted: ${why}`);
  if (!after && before && !now) {
    if (scope.servers.some((server) => server.name === name))
      throw refusal(`a new server is called "${name}". Rename or remove it to bring the old one back.`);
    return new Map([[name, { ...before, identity }]]);
  }
  if (!now) throw refusal(`"${name}" has been removed since.${before ? " Revert its removal first." : ""}`);
  if (!after) throw refusal(`"${now.name}" is back already.`);
  if (!before) {
    const merge = (choices: Choices): Merged => mergeServer(after, now, undefined, choices);
    if (settled(`"${now.name}"`, String(now.revision), resolution, merge)) throw refusal(`you kept "${now.name}".`);
    return new Map([[now.name, null]]);
  }
  // Both halves are this person's own, and they lead to the same place.
  const isOwn =
    isKnown(now.entry) &&
    isKnown(before.entry) &&
    !movedFields(now, before).some((field) => /^(url|command)$/.test(field));
  const choices: Choices = { ...(isOwn && { destination: "both" }), ...resolution.choices };
  const edit = mergedInto(now, after, before, { ...resolution, choices });
  const newName = now.name === name ? (renamedFrom ?? name) : now.name;
  if (newName !== now.name && scope.servers.some((server) => server.name === newName))
    throw refusal(`another server is called "${newName}" now. Rename or remove it first.`);
  if (newName === now.name && sameValue([edit.entry, edit.options], [now.entry, now.options]))
    throw refusal(`nothing of it is left to undo in "${now.name}".`);
  const reachesPrivate = [now, before].some(
    ({ entry, options }) => entry.url === edit.entry.url && options.reachesPrivate,
  );
  return named(scope, now, newName, {
    ...edit,
    options: withChanges(edit.options, { reachesPrivate: reachesPrivate || null }),
    borrowed: edit.isMixed ? [now.entry, before.entry] : [edit.entry],
  });
}

/** The pasted entry's destination and settings, with the server's own wherever the paste says nothing or differs on a rule. */
export function replacing(now: StoredServer, given: ServerEntry): ServerEdit & { keptRules: string[] } {
  // Variables and headers stay with a destination that stays, and follow no other.
  const isPartOfIt = (field: "env" | "headers"): boolean =>
    Object.entries(given[field] ?? {}).every(([name, value]) => now.entry[field]?.[name] === value);
  const stays = movedFields(now, { ...now, entry: given }).every(
    (field) => (field === "env" || field === "headers") && isPartOfIt(field),
  );
  const pasted = stays ? withTransportOf(now.entry, given) : given;
  const base = { entry: transportOf(now.entry), options: now.options };
  const choices: Record<string, "ours" | "theirs"> = {};
  for (;;) {
    const { ours = now, conflicts } = mergeServer(base, now, { ...base, entry: pasted }, choices);
    if (conflicts.length === 0) {
      const keptRules = Object.keys(choices).filter((key) => choices[key] === "ours");
      return { ...ours, entry: withTransportOf(pasted, ours.entry), identity: identityOf(now), keptRules };
    }
    for (const { key } of conflicts) choices[key] = /^(entry\.(tool)?)?exposure/i.test(key) ? "ours" : "theirs";
  }
}

/** What an entry said that the one in its place does not. */
export function droppedSettings(before: ServerEntry, after: ServerEntry): string[] {
  const settingsOf = ({ exposure, toolExposure = {}, enabled, description, env, headers }: ServerEntry): string[] => [
    ...(exposure ? [`exposure ${exposure}`] : []),
    ...Object.entries(toolExposure).map(([rule, written]) => `the rule ${rule} → ${written}`),
    ...(enabled === false ? ["enabled: false"] : []),
    ...(description ? ["the description"] : []),
    ...Object.keys(env ?? {}).map((name) => `the variable ${name}`),
    ...Object.keys(headers ?? {}).map((name) => `the header ${name}`),
  ];
  return [...new Set(settingsOf(before)).difference(new Set(settingsOf(after)))];
}

function mergedInto(now: StoredServer, base: ServerConfig, edited: ServerConfig, resolution: Resolution): MergedEdit {
  const merge = (choices: Choices): Merged => mergeServer(base, now, edited, choices);
  const merged = settled(`"${now.name}"`, String(now.revision), resolution, merge) ?? now;
  const source = [now, edited].find((side) => movedFields(merged, side).length === 0);
  // Grants tell destinations apart by their text, so an earlier one comes back with its variables in their order.
  const entry = withTransportOf((source ?? merged).entry, merged.entry);
  return { ...merged, entry, identity: identityOf(now), isMixed: !source };
}

function named(scope: Scope, now: StoredServer, name: string, edit: MergedEdit): ServerEdits<MergedEdit> {
  if (name !== now.name && scope.servers.some((server) => server.name === name))
    throw invalidFields({ name: `"${name}" exists. Choose another name.` });
  return new Map([
    [now.name, null],
    [name, edit],
  ]);
}

/** In a project, a secret that someone else wrote into the entry does not follow it to a new destination. */
function restoreSecrets(project: Scope, edited: ServerEntry, stored: ServerEntry): ServerEntry {
  const entry = unmaskEntry(edited, stored);
  if (project.kind === "personal" || destinationOf(entry) === destinationOf(stored)) return entry;
  const shown = maskEntry(stored);
  const hidden = (["url", "args", "env", "headers", "oauth"] as const).filter(
    (field) => JSON.stringify(shown[field]) !== JSON.stringify(stored[field]),
  );
  const carried = hidden.find(
    (field) => edited[field] === stored[field] || JSON.stringify(edited[field]) !== JSON.stringify(entry[field]),
  );
  if (carried)
    throw invalidFields({
      [carried]: "This holds a hidden secret, and you are changing where it goes. Type the whole value again.",
    });
  return entry;
}
