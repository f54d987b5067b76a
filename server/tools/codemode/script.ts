import type { Catalog, CatalogTool } from "../catalog/catalog.ts";
import type { ContentBlock, JsonObject } from "../../domain/tools.ts";
import type { ClockReading } from "../../domain/traces.ts";
import type { ModelLookup, ScriptInput } from "./guest/messages.ts";

/** Everything that one script can reach. */
export interface ScriptEnvironment {
  /** The person whose share of the sandbox it uses. */
  owner: string;
  /** The caller's tools now. Ask again after waiting: servers connect and rules change while a script runs. */
  catalog(): Catalog;
  /** Resolves when the named servers, or all of them, have listed their tools or failed to. */
  waitForServers(names?: readonly string[]): Promise<void>;
  /** Why a server has listed no tools, if it failed. */
  serverProblem(name: string): string | undefined;
  /** Best matches first, down to `minShare` of the best score. It waits for servers that are still connecting. */
  search(query: string, options: { limit: number; server?: string; minShare?: number }): Promise<CatalogTool[]>;
  /** The TypeScript type of a tool's earlier results, when there were any. */
  learnedResultType(tool: CatalogTool): string | undefined;
  /**
   * Set when a model reads the output, and not a program. It holds the tools whose signatures the model has been shown,
   * by script name, each with the result type that came with it.
   */
  shownToModel?: Map<string, string | undefined>;
  /** Resolves to what the script gets. A rejection becomes an `Error` in the script, with the same message. */
  call(call: ScriptCall, signal: AbortSignal): Promise<unknown>;
  /** Behind the `models` global. It is made when first asked for. */
  models(): Pick<ScriptEnvironment, "call"> & { lookUp(method: ModelLookup, args: unknown[]): Promise<unknown> };
  /** Told of each finished lookup, for the trace. */
  onLookup(lookup: ScriptLookup): void;
  /** Told of each sleep as it starts, for the trace. What it returns is told of the end. */
  onSleep(ms: number, line: number | undefined): () => void;
  /** Told of the times that the script has read, for the trace. */
  onClock(readings: ClockReading[]): void;
  /** Scripts with the same seed draw the same random numbers and UUIDs. */
  seed?: string;
  /** Set in a replay, where a sleep takes no time. */
  replay?: ScriptReplay;
  /** Tells the client that the script is alive. */
  onProgress(): void;
  /** Blanks the caller's secrets and keeps the offsets. It comes before a cut, whose pieces a trace would not recognise. */
  mask(text: string): string;
  /** Keeps output that was too long, and returns the sentence that says how to read it. */
  keepFullOutput(text: string): Promise<string>;
  /** The stored values as JSON text by key. Called at most once, and only for a script that may use them. */
  loadStore(name: string | undefined): Promise<Record<string, string>>;
  /** The `args` global of a saved script. */
  args?: JsonObject;
}

export interface ScriptReplay {
  time: NonNullable<ScriptInput["replay"]>;
  /** Lets one waiting call end. False when none waits. */
  answerNext(): boolean;
}

export interface ScriptCall {
  /** As the script spelled it, with dots between nested properties. */
  name: string;
  args: unknown;
  /** In the source as it was sent, from 1. */
  line?: number;
}

export interface ScriptLookup extends ScriptCall {
  result: unknown;
  /** From `performance.now()`. */
  startedAt: number;
  durationMs: number;
}

export interface ScriptFailure {
  kind: "script" | "timeout" | "memory" | "limit" | "cancelled" | "sandbox";
  /** As the model reads it, with the failing line quoted and any hint. */
  message: string;
  line?: number;
}

export interface ScriptOutcome {
  /** The result as the model reads it, in Pi's layout. */
  content: ContentBlock[];
  failure?: ScriptFailure;
  /** Only from a script that succeeded and stored something. JSON text by key; `null` deletes. */
  stored?: { name: string | undefined; changes: Record<string, string | null> };
}
