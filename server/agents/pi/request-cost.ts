import { shorten } from "../../domain/text.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import {
  declaredTokens,
  type FileServer,
  firstStatement,
  type Price,
  type RequestCost,
  type RequestModel,
} from "../../tools/cost/request-model.ts";
import { sum } from "../../tools/cost/sum.ts";
import type { TokenCounter } from "../../tools/cost/token-counter.ts";
import { piPrices } from "./tool-prices.ts";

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

/** Pi has roots, and cannot be asked questions. */
export const piRequests: RequestModel = { capabilities: { roots: {} }, prices: piPrices, cost: piRequestCost };

async function piRequestCost(counter: TokenCounter, servers: readonly FileServer[]): Promise<RequestCost> {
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
function serverLines(servers: readonly FileServer[], list: typeof CODEMODE_LIST): Map<string, string> {
  let room = SERVER_LIST_MAX_CHARS - list.chars;
  const kept: FileServer[] = [];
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
