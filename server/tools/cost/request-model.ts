import type { ClientCapabilities } from "@modelcontextprotocol/client";
import type { Exposure } from "../../domain/exposure.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { TokenCounter } from "./token-counter.ts";

/** What one tool adds to a request when the agent declares it. */
export interface Price {
  declared: number;
  /** On top of that, while the agent's own codemode is on. */
  scriptNote: number;
  /** A direct tool is moved to codemode when providers would refuse one of its parameters' names. */
  declarable: boolean;
}

/** An enabled entry of the agent's files. */
export interface FileServer {
  name: string;
  /** Every exposure that the entry names, whether or not a tool has it. */
  written: ReadonlySet<Exposure>;
  description?: string;
  instructions?: string;
  direct: readonly Price[];
  hasDirectResources: boolean;
}

export interface RequestCost {
  total: number;
  /** A server's declared tools and its line. The rest of the total is shared. */
  byServer: Map<string, number>;
  /** Whether the agent's own codemode is on, which makes every declared tool dearer. */
  hasScriptNotes: boolean;
}

/** How the agent that follows exposure settings in its own files turns them into a request. */
export interface RequestModel {
  /** What it declares to a server, which may then list other tools for it. */
  capabilities: ClientCapabilities;
  /** Each definition is priced under its `name`, which must be the one that the agent gives it. */
  prices(counter: TokenCounter, tools: readonly ToolDefinition[]): Promise<Price[]>;
  /** What these servers add to its first request. */
  cost(counter: TokenCounter, servers: readonly FileServer[]): Promise<RequestCost>;
}

export function declaredTokens({ declared, scriptNote, declarable }: Price, hasScriptNotes: boolean): number {
  return declarable ? declared + (hasScriptNotes ? scriptNote : 0) : 0;
}

/** The first line that is not the heading of a list. */
export function firstStatement(text: string): string {
  const lines = text.split("\n").flatMap((line) => line.trim() || []);
  return lines.find((line) => !line.endsWith(":")) ?? lines[0] ?? "";
}
