import type { ApprovalAnswer, PendingApproval } from "./approvals.ts";
import type { Hooks } from "./hooks.ts";
import type { Restraints, ServerEntry } from "./server-entry.ts";
import type { JsonObject, ToolDefinition, ToolResult } from "./tools.ts";

export interface ToolyardOptions {
  /** Holds the database. The default is a temporary folder, which `close` deletes. */
  home?: string;
  /** A Pi agent folder to link, for its servers and sign-ins. By default none is read or written. */
  agentDir?: string;
  /** Where local servers run. The default is an empty folder. */
  folder?: string;
  hooks?: Hooks;
  /** Answers for the rules that ask. The signal fires when the question is over. */
  onApproval?(approval: PendingApproval, signal: AbortSignal): ApprovalAnswer | Promise<ApprovalAnswer>;
}

export interface FoundTool {
  /** As `call` and scripts take it. */
  name: string;
  server: string;
  definition: ToolDefinition;
}

export interface EmbeddedToolyard {
  /** Adds a server for the life of this instance. It starts on first use. Returns the function that removes it. */
  registerMcpServer(name: string, entry: ServerEntry, options?: Restraints): () => void;
  /** Takes any spelling of a tool's name. Rejects with a `ToolyardError`; a result with `isError` resolves. */
  call(name: string, args?: JsonObject, options?: { signal?: AbortSignal }): Promise<ToolResult>;
  /** Runs a codemode script. Its failure is a result with `isError`. */
  run(code: string, options?: { args?: JsonObject; signal?: AbortSignal }): Promise<ToolResult>;
  search(query: string, options?: { limit?: number }): Promise<FoundTool[]>;
  /** Serves the gateway alone, on loopback. The key only calls tools, and `close` revokes it. */
  listen(options?: { port?: number }): Promise<{ url: string; key: string }>;
  /** Cancels what is under way, and stops the servers. */
  close(): Promise<void>;
}
