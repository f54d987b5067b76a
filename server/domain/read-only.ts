import { hasTrait } from "./annotations.ts";
import { exposureDecider } from "./exposure.ts";
import type { ServerEntry } from "./server-entry.ts";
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
