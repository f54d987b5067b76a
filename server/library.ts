// The rest is imported late: on an older Node it fails to load, with an error that does not say why.
import type { EmbeddedToolyard, ToolyardOptions } from "./domain/embedded.ts";

export type { ApprovalAnswer, ApprovalRule, PendingApproval } from "./domain/approvals.ts";
export type { EmbeddedToolyard, FoundTool, ToolyardOptions } from "./domain/embedded.ts";
export { ToolyardError } from "./domain/errors.ts";
export type { Hooks, ToolCallEvent, ToolResultEvent } from "./domain/hooks.ts";
export type { ServerEntry } from "./domain/server-entry.ts";
export type { ToolDefinition, ToolResult } from "./domain/tools.ts";

if (Number.parseInt(process.versions.node) < 24)
  throw new Error(`Toolyard's library needs Node 24 or later, and this is Node ${process.versions.node}.`);

/** Toolyard inside another program: no pages, no port, and no folder of the person's unless the options name one. */
export async function createToolyard(options: ToolyardOptions = {}): Promise<EmbeddedToolyard> {
  return (await import("./host/embed.ts")).startEmbedded(options);
}
