import { ToolyardError } from "./errors.ts";
import type { Choices, Conflict, Merged } from "./merge.ts";
import { mapValues } from "./objects.ts";
import { maskEntry } from "./secrets.ts";
import type { ServerConfig, ServerEntry } from "./server-entry.ts";
import { isJsonObject, type JsonObject } from "./tools.ts";

/** A person's answer to the conflicts of an edit. It is sent with the same edit again. */
export interface Resolution {
  choices?: Choices;
  /** From the refusal. If the saved version has changed again since, the choices are void. */
  seen?: string;
}

/** An edit that was not saved because it would stop a server for others, and its author has not heard of that. */
export class UnacceptedEdit extends ToolyardError {
  readonly consequences: string[];

  constructor(consequences: string[]) {
    super("conflict", `Nothing was saved. ${consequences.join(" ")}`);
    this.consequences = consequences;
  }
}

/** An edit that was not saved because somebody has to choose. `ours` is what is saved, and `theirs` is the edit. */
export class UnsettledEdit extends ToolyardError {
  readonly conflicts: Conflict[];
  readonly seen: string;

  constructor(subject: string, conflicts: Conflict[], seen: string) {
    const keys = conflicts.map(({ key }) => key).join(", ");
    super("conflict", `Another change to ${subject} conflicts with this one, in: ${keys}. Nothing was saved.`);
    this.conflicts = conflicts.map(maskConflict);
    this.seen = seen;
  }
}

/** The result of a merge that has no conflict left. `version` stands for what is saved now. */
export function settled<T>(
  subject: string,
  version: string,
  { choices = {}, seen = version }: Resolution,
  merge: (choices: Choices) => Merged<T>,
): T {
  const { ours, conflicts } = merge(seen === version ? choices : {});
  if (conflicts.length > 0) throw new UnsettledEdit(subject, conflicts, version);
  return ours;
}

/** A conflict fit to show. */
export function maskConflict(conflict: Conflict): Conflict {
  const { key, kind, ...values } = conflict;
  const masked = mapValues(values as JsonObject, (value) => (value === undefined ? value : maskValue(conflict, value)));
  return { key, kind, ...masked } as Conflict;
}

function maskValue({ key, kind }: Conflict, value: unknown): unknown {
  if (kind !== "value" && kind !== "order") {
    const { entry, options } = value as ServerConfig;
    return { entry: maskEntry(entry), options };
  }
  const [, field, name] = /^entry\.([^.]+)(?:\.(.*))?$/s.exec(key) ?? [];
  if (field === undefined) return value;
  const entry: ServerEntry = maskEntry({ [field]: name === undefined ? value : { [name]: value } });
  const shown = (entry as Record<string, unknown>)[field];
  // An unknown field that holds a secret is masked whole.
  return name !== undefined && isJsonObject(shown) ? shown[name] : shown;
}

/** One line for a terminal, with a word for where each value is. */
export function conflictText({ key, ours, theirs, both }: Conflict, ourPlace: string, theirPlace: string): string {
  const shown = (value: unknown): string => JSON.stringify(value) ?? "not set";
  const together = both === undefined ? "" : `, ${shown(both)} with both`;
  return `${key}: ${shown(ours)} ${ourPlace}, ${shown(theirs)} ${theirPlace}${together}`;
}
