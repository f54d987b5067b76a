import type { Person } from "./people.ts";
import type { JsonObject, ToolAnnotations, ToolResult } from "./tools.ts";

export interface ToolCallEvent {
  /** Empty for Toolyard's own tools. */
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  annotations: ToolAnnotations;
  /** As the hooks before this one left them. */
  arguments: JsonObject;
  person: Person;
  /** The project's slug. Null among a person's own servers. */
  project: string | null;
  /** The client's name for itself, which nobody has checked. */
  client: string;
  traceId: number;
  /** The script that makes the call. */
  script?: { source: string; line?: number };
  /** Fires when the call is cancelled or the hook's time is up. */
  signal: AbortSignal;
}

export interface ToolResultEvent extends ToolCallEvent {
  result: ToolResult;
}

/** The model gets the reason. */
export interface Block {
  block: true;
  reason?: string;
}

type HookAnswer<Rewrite> = Block | Rewrite | undefined | void | Promise<Block | Rewrite | undefined | void>;

/** A hook that throws, runs out of time or returns anything else blocks the call. */
export interface Hooks {
  tool_call?(event: ToolCallEvent): HookAnswer<{ arguments: JsonObject }>;
  tool_result?(event: ToolResultEvent): HookAnswer<{ result: ToolResult }>;
  /** How long each of them may take. The default is 30 seconds. */
  timeoutMs?: number;
}
