import { hasTrait } from "./annotations.ts";
import { exposureDecider } from "./exposure.ts";
import { type ServerEntry, withChanges, withFieldsOf } from "./server-entry.ts";
import type { ToolDefinition } from "./tools.ts";

/**
 * A read-only server as Pi's file says it: `hidden`, then each reading tool by name with the exposure that it had.
 * A tool that the server adds later is hidden until the file is written again.
 */
export function readOnlyEntry(entry: ServerEntry, tools: readonly ToolDefinition[]): ServerEntry {
  const decide = exposureDecider(entry);
  const allowed = tools
    // Pi would take a name with * for a glob, which could let writing tools through.
    .filter(({ name, annotations }) => hasTrait(annotations, "read-only") && !name.includes("*"))
    .map(({ name }) => [name, decide(name).exposure] as const)
    .filter(([, exposure]) => exposure !== "hidden");
  return { ...entry, exposure: "hidden", toolExposure: Object.fromEntries(allowed) };
}

/**
 * The way back: `written` with the rules of `own`, the entry that it was made from, and with the tools that someone has
 * marked `hidden` in it. Undefined when it allows a tool in a way that `own` does not explain.
 */
export function fromReadOnlyEntry(written: ServerEntry, own: ServerEntry): ServerEntry | undefined {
  const decide = exposureDecider(own);
  const rules = Object.entries(written.toolExposure ?? {});
  const hidden = rules.filter(([, exposure]) => exposure === "hidden");
  const isExplained = ([tool, exposure]: (typeof rules)[number]): boolean =>
    exposure === "hidden" || (!tool.includes("*") && decide(tool).exposure === exposure);
  if (written.exposure !== "hidden" || !rules.every(isExplained)) return undefined;
  const edited = hidden.length > 0 && { toolExposure: withChanges(own.toolExposure ?? {}, Object.fromEntries(hidden)) };
  return withFieldsOf({ ...own, ...edited }, ["exposure", "toolExposure"], written);
}
