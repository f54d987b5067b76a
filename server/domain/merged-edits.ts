import { type Resolution, settled } from "./conflicts.ts";
import type { Narrowing } from "./layers.ts";
import { mergeFields, mergeServer } from "./merge.ts";
import { digestOf } from "./pins.ts";
import type { Scope, ScopeSettings } from "./scope.ts";
import type { ServerConfig } from "./server-entry.ts";

/** For settings that have no revisions, an edit names as `base` the values that it began from. Without that it replaces them. */
type Based<T> = Resolution & { base?: T };

type ScopeFields = { name?: string } & Pick<ScopeSettings, "mode" | "inlineBudget">;

export function mergedScope({ name, settings }: Scope, edit: ScopeFields & Based<ScopeFields>): ScopeFields {
  const { base, choices, seen, ...changes } = edit;
  if (!base) return changes;
  const now = { name, mode: settings.mode ?? "on", inlineBudget: settings.inlineBudget ?? 0 };
  const opened = { ...now, ...base };
  return settled("these settings", digestOf(now), { choices, seen }, (chosen) =>
    mergeFields(opened, now, { ...opened, ...changes }, chosen),
  );
}

/** Rules that belong to no server's entry merge as those of a server do. */
export function mergedRules(subject: string, now: Narrowing, edited: Narrowing, edit: Based<Narrowing>): Narrowing {
  const { base = now } = edit;
  const merged = settled(subject, digestOf(now), edit, (choices) =>
    mergeServer(asServer(base), asServer(now), asServer(edited), choices),
  );
  return { ...merged?.entry, ...merged?.options } as Narrowing;
}

function asServer({ readOnly, approvals, ...entry }: Narrowing): ServerConfig {
  return { entry, options: { readOnly, approvals } };
}
