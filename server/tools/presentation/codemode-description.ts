import type { CatalogTool } from "../catalog/catalog.ts";
import { briefForScript } from "../codemode/tool-declarations.ts";
import { oneLine } from "../../domain/declarations.ts";
import { shorten } from "../../domain/text.ts";

/** Claude Code cuts a tool's description here. */
export const DESCRIPTION_MAX_CHARS = 2048;
const SERVER_SUMMARY_MAX_CHARS = 120;
const SERVER_SUMMARY_MIN_CHARS = 12;
/** A look-up that is saved is a whole request and about 300 tokens in each later one. This costs as much. */
const USUAL_MAX_CHARS = 1200;
const USUAL_TOOL_MAX_CHARS = 600;
/** What the usual tools leave for saying what each server is for. */
const KEPT_SUMMARY_CHARS = 24;

/** Every word here is paid for in every request. */
const HOW_TO = `Run JavaScript that calls MCP tools; only its output comes back. No Node or network; await sleep(ms).
First get signatures: return api("server", "what you need", ...).
Then do the whole task in one script, and return only what you need.
(await tools.mcp__server__tool({...})).data is the parsed JSON, or else the text. It throws on failure.`;
const USUAL_HEADING = "\nCall these at once, with no api():";

export interface NamedServer {
  name: string;
  description?: string;
}

/** A tool that this person often uses, with the type of its results as it was when their session began. */
export interface UsualTool {
  tool: CatalogTool;
  resultType: string | undefined;
}

/** It holds only settings and what is fixed for a session, so it stays the same as servers connect. */
export function codemodeDescription(
  servers: readonly NamedServer[],
  usual: readonly UsualTool[],
  extra: string,
): string {
  const start = HOW_TO + extra;
  const lines = fittingUsualTools(servers, usual, extra).map(usualLine);
  const end = lines.length > 0 ? USUAL_HEADING + lines.join("") : "";
  return start + serverLine(servers, DESCRIPTION_MAX_CHARS - start.length - end.length) + end;
}

/** Those that the description has room for, in their order. */
export function fittingUsualTools(
  servers: readonly NamedServer[],
  usual: readonly UsualTool[],
  extra: string,
): UsualTool[] {
  const taken = HOW_TO + extra + USUAL_HEADING + writeServers(servers, KEPT_SUMMARY_CHARS);
  let room = Math.min(USUAL_MAX_CHARS, DESCRIPTION_MAX_CHARS - taken.length);
  return usual.filter((each) => {
    const { length } = usualLine(each);
    if (length > Math.min(room, USUAL_TOOL_MAX_CHARS)) return false;
    room -= length;
    return true;
  });
}

/** Every name, with as much of each description as fits. */
export function serverLine(servers: readonly NamedServer[], maxChars: number): string {
  for (let chars = SERVER_SUMMARY_MAX_CHARS; chars >= SERVER_SUMMARY_MIN_CHARS; chars -= 4) {
    const line = writeServers(servers, chars);
    if (line.length <= maxChars) return line;
  }
  return writeServers(servers, 0);
}

export function serverSummary({ name, description }: NamedServer, maxChars = SERVER_SUMMARY_MAX_CHARS): string {
  const about = oneLine(description ?? "");
  if (!about || maxChars === 0) return name;
  return `${name} (${about.length > maxChars ? shorten(about, maxChars).replace(/,? \S*…$/, "…") : about})`;
}

function writeServers(servers: readonly NamedServer[], summaryChars: number): string {
  return servers.length > 0
    ? `\nServers: ${servers.map((server) => serverSummary(server, summaryChars)).join("; ")}`
    : "";
}

function usualLine({ tool, resultType }: UsualTool): string {
  return `\n${briefForScript(tool, "brief", resultType)}`;
}
