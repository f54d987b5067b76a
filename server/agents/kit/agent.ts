import type { JsonObject } from "../../domain/tools.ts";
import type { RequestModel } from "../../tools/cost/request-model.ts";
import type { ConfigFile } from "./settings/config-file.ts";
import type { Edit } from "./settings/file-edits.ts";
import type { Restrictions } from "./settings/restrictions.ts";
import type { KeyPath } from "./settings/syntax.ts";
import type { Gateway, Snippet } from "./snippets.ts";
import type { LogFormat } from "./logs/log-format.ts";
import type { Machine } from "./machine.ts";
import type { Program } from "./program.ts";
import type { RequestForm } from "./request-form.ts";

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
  /** How it tells its model of MCP servers, where that has been measured. */
  requestForm?: RequestForm;
  /** In place of `requestForm`, for an agent that follows exposure settings in its own files. */
  requestModel?: RequestModel;
  /** Where it may keep the person's own servers, the usual place first. */
  files(machine: Machine): string[];
  /** How to read what it ran by itself. */
  logs?(machine: Machine): Promise<LogFormat>;
  /** Files with servers that can be imported, but that it shares with another program or no longer writes. */
  otherFiles?(machine: Machine): string[];
  dialect?: Dialect;
  /** How to give it a gateway's URL and a key, in its own syntax. */
  snippets(gateway: Gateway): Snippet[];
  /** Absent for an agent whose file is linked, and so needs no entry. */
  config?: AgentConfig;
}

/** Where its entries mean something else than the `mcpServers` JSON that most agents share. */
export interface Dialect {
  /** Fields that no other agent's entries have. */
  tellingFields?: string[];
  /** Keys that hold servers in no other agent's file. */
  tellingKeys?: string[];
  /** The programs whose `mcp add` it reads. */
  programs?: string[];
  /** Besides `${NAME}`, `bare` fills in `$NAME` and `unsigned` fills in `{env:NAME}`. */
  variables?: "none" | "bare" | "unsigned";
  /** Its file holds no JSON. */
  isToml?: boolean;
  timeoutUnit?: "seconds" | "milliseconds";
  /** Where `oauth.callbackPort` sends the browser, if not to 127.0.0.1. Providers compare the text. */
  callbackHost?: string;
}

/** How `toolyard connect` reads and edits an agent's settings. */
export interface AgentConfig {
  /** The keys that hold servers, if not `mcpServers`. Toolyard's entry goes into the first. */
  containers?: [KeyPath, ...KeyPath[]];
  /** It reads all of its `files`, and not only the first that exists. */
  mergesFiles?: boolean;
  /** Toolyard's entry. An agent that withholds its environment from servers is told to pass `variables` on. */
  entry(program: Program, variables: string[]): JsonObject;
  /** It gives its servers only a part of its environment. */
  withholdsVariables?: boolean;
  /** Settings beside a new entry. One that the person has set stays as it is. */
  settings?: Edit[];
  /** Fields of an entry that only tune the agent, or that `rulesIn` reads. Any other unknown field keeps a server native. */
  ownFields?: string[];
  /** How long it lets a call take when the entry does not say, if that may differ from Toolyard's default. */
  callSeconds?(document: JsonObject): number;
  /** The servers that its file holds for one project each. They stay, but can be imported. */
  serversOfProjects?(document: JsonObject): { folder: string; servers: unknown; off: string[] }[];
  /** The rules in one of its own files. */
  rulesIn?(file: ConfigFile): Restrictions;
  /** The rules in its other settings, and in the project folders that it or Toolyard knows. */
  otherRules?(machine: Machine, own: ConfigFile[], linkedFolders: string[]): Restrictions[];
  /** What lets scripts run unasked. Without `file` it goes into the file of the entry. */
  scriptPermission?(machine: Machine): Edit & { file?: string };
  /** What happens to a script without that permission, and what a headless run needs. */
  withoutPermission: string;
}
