import type { Gateway, Snippet } from "./formats/snippets.ts";
import type { LogFormat } from "./logs/log-format.ts";
import type { Machine } from "./machine.ts";

/** All that is particular to one agent. Each has a folder here, and a line in agents.ts. */
export interface Agent<Id extends string = string> {
  /** What commands and the API call it. */
  id: Id;
  /** Its name for people. */
  label: string;
  /** The name that it gives itself when it connects to an MCP server. */
  clientName?: string;
  /** Whether it keeps MCP tools out of its first request by itself. */
  defersTools?: boolean;
  /** Where it may keep the person's own servers, the usual place first. */
  files(machine: Machine): string[];
  /** How to read what it ran by itself. */
  logs?(machine: Machine): Promise<LogFormat>;
  /** How to give it a gateway's URL and a key, in its own syntax. */
  snippets(gateway: Gateway): Snippet[];
}
