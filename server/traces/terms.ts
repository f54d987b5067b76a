import { hash } from "node:crypto";

import { oneLine } from "../model/declarations.ts";
import { headOf, shorten, withoutAccents } from "../model/text.ts";
import type { TraceDetail, TraceFilter, TraceListItem, TraceSummary } from "../model/traces.ts";
import { isUnspaced, pairsOf, runsOf } from "../search/words.ts";
import type { TermQuery } from "../store/trace-index.ts";

const PREVIEW_CHARS = 160;
const TOOLS_LISTED_MAX = 8;
const SOURCE_INDEXED_CHARS = 2000;
const ARGUMENTS_INDEXED_CHARS = 500;
const FACETS_REMEMBERED = 20_000;
const QUERY_WORDS_MAX = 12;
/** PostgreSQL refuses a very long word. */
const WORD_MAX_CHARS = 100;
const JSON_ESCAPE = /\\(?:u\w{4}|.)/g;
const IN_NO_TRACE = "§none";

type Facet = "user" | "scope" | "kind" | "client" | "server" | "tool" | "outcome";

const facetTerms = new Map<Facet, Map<string, string>>();

/** One short word for a whole value, whatever characters that has. */
function facet(name: Facet, value: string): string {
  let terms = facetTerms.get(name);
  if (!terms || terms.size > FACETS_REMEMBERED) facetTerms.set(name, (terms = new Map<string, string>()));
  let term = terms.get(value);
  if (!term) terms.set(value, (term = `§${hash("sha256", `${name}:${value}`).slice(0, 12)}`));
  return term;
}

function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const run of runsOf(withoutAccents(text).toLowerCase())) {
    if (isUnspaced(run)) words.push(...pairsOf(run));
    else words.push(headOf(run, WORD_MAX_CHARS));
  }
  return words;
}

/** What the list shows of a trace, and the terms that its filters find it by. */
export function describeTrace(summary: TraceSummary, detail: TraceDetail): { item: TraceListItem; terms: string } {
  const { userId, scopeId, kind, client, outcome, failedCalls } = summary;
  const terms = new Set([
    facet("user", userId),
    facet("scope", scopeId),
    facet("kind", kind),
    facet("client", client),
    facet("outcome", outcome),
  ]);
  // A script can succeed around a failed call, and whoever looks for failures wants it too.
  if (failedCalls > 0) terms.add(facet("outcome", "error"));
  const tools = new Set<string>();
  let args = "";
  for (const call of detail.calls) {
    if (call.kind !== "tool") continue;
    const { server = "", tool = call.name } = call;
    if (args.length < ARGUMENTS_INDEXED_CHARS && call.args) args += JSON.stringify(call.args.value);
    const name = server ? `${server}/${tool}` : tool;
    if (tools.has(name)) continue;
    tools.add(name);
    terms.add(facet("server", server)).add(facet("tool", tool));
  }
  const source = typeof detail.source?.value === "string" ? detail.source.value : undefined;
  const problem = (detail.failure ?? detail.calls.find((call) => call.failure)?.failure)?.message;
  const text = [
    ...tools,
    headOf(source ?? "", SOURCE_INDEXED_CHARS).replace(/\\[\\nrt]/g, " "),
    headOf(args, ARGUMENTS_INDEXED_CHARS).replace(JSON_ESCAPE, " "),
    headOf(problem ?? "", ARGUMENTS_INDEXED_CHARS),
  ];
  for (const word of wordsOf(text.join(" "))) {
    terms.add(word);
    // The last character of a run starts no pair.
    if (isUnspaced(word)) terms.add([...word].at(-1)!);
  }
  return {
    item: {
      ...summary,
      tools: [...tools].slice(0, TOOLS_LISTED_MAX),
      preview: previewLine(source ?? args),
      problem: problem && previewLine(problem),
    },
    terms: [...terms].join(" "),
  };
}

function previewLine(text: string): string {
  return shorten(oneLine(headOf(text, PREVIEW_CHARS * 4)), PREVIEW_CHARS);
}

/** A person finds their own traces and those of the projects they manage, but searches the text of only their own. */
export function termQuery(filter: TraceFilter, userId: string, managedScopeIds: readonly string[]): TermQuery {
  const words = wordsOf(filter.text ?? "").slice(0, QUERY_WORDS_MAX);
  if (words.length === 0 && filter.text?.trim()) words.push(IN_NO_TRACE);
  const visible = [facet("user", userId), ...(words.length > 0 ? [] : managedScopeIds.map((id) => facet("scope", id)))];
  const { scopeId: scope, kind, client, server, tool, outcome } = filter;
  const facets = Object.entries({ scope, kind, client, server, tool, outcome }).flatMap(([name, value]) =>
    value ? [facet(name as Facet, value)] : [],
  );
  const prefix = words.pop();
  return {
    groups: [visible, ...[...facets, ...words].map((term) => [term])],
    prefix,
    before: filter.before ?? Number.MAX_SAFE_INTEGER,
    limit: filter.limit,
  };
}

/** The same question asked of a trace that is not stored yet. */
export function matchesTerms(terms: string, { groups, prefix }: TermQuery): boolean {
  const spaced = ` ${terms} `;
  if (prefix && !spaced.includes(` ${prefix}`)) return false;
  return groups.every((group) => group.some((term) => spaced.includes(` ${term} `)));
}
