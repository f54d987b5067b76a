import type { Exposure } from "../../domain/exposure.ts";
import { shorten } from "../../domain/text.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import type { Price } from "./pi-prices.ts";
import { sum } from "./sum.ts";
import type { TokenCounter } from "./token-counter.ts";

// Measured in the first request of Pi 1.11 with its default settings. tests/tools/cost/meter-accuracy.test.ts holds them to it.
/** The tool, its lines in the system prompt, and the notes that it adds to Pi's built-in tools. */
const CODEMODE_TOKENS = 491;
const TOOL_SEARCH_TOKENS = 157;
const RESOURCE_TOOLS: Price = { declared: 359, scriptNote: 82, declarable: true };
/** A list of servers takes at most this much, so descriptions shrink as servers are added. */
const SERVER_LIST_MAX_CHARS = 4096;
const SUMMARY_MAX_CHARS = 250;
/** What Pi's words add to a list of servers: once, and to each line. */
const CODEMODE_LIST = { tokens: 32, chars: 0, lineTokens: 19, lineChars: 82, dropsLines: false };
const SEARCH_LIST = { tokens: 35, chars: 108, lineTokens: 3, lineChars: 17, dropsLines: true };

/** An enabled entry of Pi's files. */
export interface PiServer {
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
  /** Whether Pi's own codemode is on, which makes every declared tool dearer. */
  hasScriptNotes: boolean;
}

export function declaredTokens({ declared, scriptNote, declarable }: Price, hasScriptNotes: boolean): number {
  return declarable ? declared + (hasScriptNotes ? scriptNote : 0) : 0;
}

/** What these servers add to Pi's first request. */
export async function piRequestCost(counter: TokenCounter, servers: readonly PiServer[]): Promise<RequestCost> {
  const asksForCodemode = servers.some(({ written }) => written.has("codemode"));
  // A tool that cannot be declared switches codemode on too, but too late for its list of servers.
  const hasCodemode = asksForCodemode || servers.some(({ direct }) => direct.some(({ declarable }) => !declarable));
  const hasSearch = servers.some(({ written }) => written.has("deferred"));
  const list = asksForCodemode ? CODEMODE_LIST : SEARCH_LIST;
  const named = servers.filter(({ written }) => written.has("codemode") || written.has("deferred"));
  const lines = serverLines(named, list);
  const counts = await counter.count([...lines.values()]);

  const byServer = new Map([...lines.keys()].map((name, index) => [name, (counts[index] ?? 0) + list.lineTokens]));
  for (const { name, direct } of servers)
    byServer.set(name, (byServer.get(name) ?? 0) + sum(direct.map((price) => declaredTokens(price, hasCodemode))));
  const shared = [
    hasCodemode ? CODEMODE_TOKENS : 0,
    hasSearch ? TOOL_SEARCH_TOKENS : 0,
    named.length > 0 ? list.tokens : 0,
    servers.some(({ hasDirectResources }) => hasDirectResources) ? declaredTokens(RESOURCE_TOOLS, hasCodemode) : 0,
  ];
  return { total: sum([...shared, ...byServer.values()]), byServer, hasScriptNotes: hasCodemode };
}

/** The users' own words in each server's line. */
function serverLines(servers: readonly PiServer[], list: typeof CODEMODE_LIST): Map<string, string> {
  let room = SERVER_LIST_MAX_CHARS - list.chars;
  const kept: PiServer[] = [];
  for (const server of servers.toSorted((a, b) => a.name.localeCompare(b.name))) {
    room -= namespaceOf(server.name).length + list.lineChars;
    if (room < 0 && list.dropsLines) break;
    kept.push(server);
  }
  const maxChars = Math.min(SUMMARY_MAX_CHARS, Math.floor(room / kept.length) - ": ".length);
  return new Map(
    kept.map(({ name, description, instructions, written }) => {
      // Instructions come with the connection, and only the search list is written after the wait for direct tools.
      const known = description?.trim() || (list === SEARCH_LIST && written.has("direct") ? instructions : "");
      const summary = maxChars > 1 ? shorten(firstStatement(known ?? ""), maxChars) : "";
      return [name, `- ${namespaceOf(name)}${summary && `: ${summary}`}\n`];
    }),
  );
}

/** The first line that is not the heading of a list. */
export function firstStatement(text: string): string {
  const lines = text.split("\n").flatMap((line) => line.trim() || []);
  return lines.find((line) => !line.endsWith(":")) ?? lines[0] ?? "";
}
