import type { Program } from "./program.ts";
import { joinCommandLine } from "./command-line.ts";

export interface Snippet {
  title: string;
  language: "sh" | "json" | "toml";
  text: string;
  /** Where the text goes. Always the person's own file, because the text holds their key. */
  file?: string;
}

export interface Gateway {
  /** The whole endpoint, such as `http://127.0.0.1:4747/mcp/projects/shop`. */
  url: string;
  key: string;
  /** How this Toolyard's `stdio` is started. Absent when the agent may be on another machine. */
  program?: Program;
}

/** Toolyard's entry in an agent's file. Agents put it before each tool's name, so it is short. */
export const ENTRY_NAME = "toolyard";

/** How long an agent is told to wait for a script, which may itself wait for an approval. */
export const SCRIPT_WAIT_SECONDS = 600;

export const headersOf = ({ key }: Gateway): { Authorization: string } => ({ Authorization: `Bearer ${key}` });

export function commandSnippet(...words: string[]): Snippet {
  return { title: "Run in a terminal", language: "sh", text: joinCommandLine(words) };
}

export function fileSnippet(file: string, language: "json" | "toml", text: string): Snippet {
  return { title: "Add to the file", language, text, file };
}

/** Toolyard's entry under the key that holds a file's servers. */
export function jsonSnippet(file: string, container: string, entry: object): Snippet {
  return fileSnippet(file, "json", JSON.stringify({ [container]: { [ENTRY_NAME]: entry } }, null, 2));
}

/** The usual entry for a gateway's URL, after the fields that the agent adds. */
export function urlSnippet(file: string, container: string, gateway: Gateway, more: object = {}): Snippet {
  return jsonSnippet(file, container, { ...more, url: gateway.url, headers: headersOf(gateway) });
}

/** The command and the entry that Claude Code and Gemini CLI have in common. */
export function httpSnippets(program: string, file: string, gateway: Gateway): Snippet[] {
  const add = [program, "mcp", "add", "--transport", "http", "--scope", "user", ENTRY_NAME, gateway.url];
  return [
    // --header takes several values, so it has to come last.
    commandSnippet(...add, "--header", `Authorization: ${headersOf(gateway).Authorization}`),
    urlSnippet(file, "mcpServers", gateway, { type: "http" }),
  ];
}
