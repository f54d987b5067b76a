import { hash } from "node:crypto";

import { oneLine } from "../domain/declarations.ts";
import { headOf, shorten, withoutAccents } from "../domain/text.ts";
import type { TraceDetail, TracedCall, TraceFilter, TraceListItem, TraceSummary } from "../domain/traces.ts";
import { isUnspaced, pairsOf, runsOf } from "../domain/words.ts";
import type { TermQuery } from "./trace-index.ts";

const PREVIEW_CHARS = 160;
const TOOLS_LISTED_MAX = 8;
const SOURCE_INDEXED_CHARS = 2000;
const ARGUMENTS_INDEXED_CHARS = 500;
/** PostgreSQL holds at most 1 MiB of terms for a row. */
const FAILURES_INDEXED_CHARS = 100_000;
const FACETS_REMEMBERED = 20_000;
const QUERY_WORDS_MAX = 12;
/** PostgreSQL refuses a very long word. */
const WORD_MAX_CHARS = 100;
const JSON_ESCAPE = /\\(?:u\w{4}|.)/g;
const MORE_THAN_A_SPACE = /[^\S ]| {2}/;
const BEYOND_ASCII = /[^\0-\x7f]/;
const ASCII_WORD = new RegExp(`(?<![a-z0-9])[a-z0-9]{1,${WORD_MAX_CHARS}}`, "g");
const IN_NO_TRACE = "_none";

type Facet =
  "user" | "scope" | "kind" | "client" | "folder" | "session" | "keyLabel" | "server" | "tool" | "call" | "outcome";

const facetTerms = new Map<Facet, Map<string, string>>();

/** One short term for a whole value, whatever characters that has. All start alike, to add little to the index of word starts. */
function facet(name: Facet, value: string): string {
  let terms = facetTerms.get(name);
  if (!terms || terms.size > FACETS_REMEMBERED) facetTerms.set(name, (terms = new Map<string, string>()));
  let term = terms.get(value);
  if (!term) {
    term = `___${hash("sha256", `${name}:${value}`, "buffer").readUIntBE(0, 5).toString(36)}`;
    terms.set(value, term);
  }
  return term;
}

function wordsOf(text: string): string[] {
  if (!BEYOND_ASCII.test(text)) return text.toLowerCase().match(ASCII_WORD) ?? [];
  const words: string[] = [];
  for (const run of runsOf(withoutAccents(text).toLowerCase())) {
    if (isUnspaced(run)) words.push(...pairsOf(run));
    else words.push(headOf(run, WORD_MAX_CHARS));
  }
  return words;
}

/** What the list shows of a trace, and the terms that its filters find it by. */
export function describeTrace(summary: TraceSummary, detail: TraceDetail): { item: TraceListItem; terms: string } {
  const { userId, scopeId, kind, client, folder, session, keyLabel, script, outcome, failedCalls } = summary;
  const terms = [facet("user", userId), facet("scope", scopeId), facet("kind", kind), facet("client", client)];
  if (folder) terms.push(facet("folder", folder));
  if (session) terms.push(facet("session", session));
  if (keyLabel) terms.push(facet("keyLabel", keyLabel));
  if (script) terms.push(facet("tool", script));
  // A script can succeed around a failed call. The list marks it as a failure, and so do the filters.
  if (failedCalls > 0) terms.push(facet("outcome", "error"));
  if (failedCalls === 0 || (outcome !== "ok" && outcome !== "error")) terms.push(facet("outcome", outcome));

  const tools = new Set<string>();
  let args = "";
  let failures = "";
  let problem = detail.failure?.message;
  for (const call of detail.calls) {
    problem ??= call.failure?.message;
    if (call.failure) failures += ` ${failureText(call)}`;
    if (call.kind !== "tool" && call.kind !== "script") continue;
    const { server = "", tool = call.name } = call;
    if (args.length < ARGUMENTS_INDEXED_CHARS && call.args) args += JSON.stringify(call.args.value);
    const name = callName(server, tool);
    if (tools.has(name) || call.kind === "script") continue;
    tools.add(name);
    terms.push(facet("server", server), facet("tool", tool), facet("call", name));
  }
  const names = [...tools];
  const source = typeof detail.source?.value === "string" ? detail.source.value : undefined;
  let text = `${names.join(" ")} ${argumentsText(args)}`;
  if (script) text += ` ${script}`;
  if (source) text += ` ${headOf(source, SOURCE_INDEXED_CHARS).replace(/\\[\\nrt]/g, " ")}`;
  if (detail.failure) text += ` ${headOf(detail.failure.message, ARGUMENTS_INDEXED_CHARS)}`;
  if (failures) text += ` ${headOf([...new Set(failures.split(" "))].join(" "), FAILURES_INDEXED_CHARS)}`;
  for (const word of wordsOf(text)) {
    terms.push(word);
    // The last character of a run starts no pair.
    if (isUnspaced(word)) terms.push([...word].at(-1)!);
  }
  return {
    // Field by field: V8 is slow to add fields to a spread.
    item: {
      id: summary.id,
      kind,
      userId,
      scopeId,
      client,
      folder,
      session,
      keyLabel,
      script,
      tools: names.length > TOOLS_LISTED_MAX ? names.slice(0, TOOLS_LISTED_MAX) : names,
      calls: summary.calls,
      failedCalls,
      outcome,
      startedAt: summary.startedAt,
      durationMs: summary.durationMs,
      preview: previewLine(script ? JSON.stringify(detail.args?.value ?? {}) : (source ?? args)),
      problem: problem && previewLine(problem),
    },
    // A repeat does no harm, and in a short text costs less than looking for it.
    terms: (text.length < PREVIEW_CHARS ? terms : [...new Set(terms)]).join(" "),
  };
}

/** The filter terms come first, and only they have an underscore. */
export function filterTermsOf(terms: string): string {
  const end = terms.indexOf(" ", terms.lastIndexOf("_"));
  return end < 0 ? terms : terms.slice(0, end);
}

function callName(server: string, tool: string): string {
  return server ? `${server}/${tool}` : tool;
}

function argumentsText(json: string): string {
  return headOf(json, ARGUMENTS_INDEXED_CHARS).replace(JSON_ESCAPE, " ");
}

function failureText({ args, failure }: TracedCall): string {
  const json = args ? JSON.stringify(args.value) : "";
  return `${argumentsText(json)} ${headOf(failure?.message ?? "", ARGUMENTS_INDEXED_CHARS)}`;
}

function previewLine(text: string): string {
  const start = headOf(text, PREVIEW_CHARS * 4);
  return shorten(MORE_THAN_A_SPACE.test(start) ? oneLine(start) : start.trim(), PREVIEW_CHARS);
}

/** A person finds their own traces and those of the projects they manage, but only their own by what is private. */
export function termQuery(filter: TraceFilter, userId: string, managedScopeIds: readonly string[]): TermQuery {
  const words = wordsOf(filter.text ?? "").slice(0, QUERY_WORDS_MAX);
  if (words.length === 0 && filter.text?.trim()) words.push(IN_NO_TRACE);
  const { scopeId: scope, kind, client, folder, session, keyLabel, server, tool, outcome } = filter;
  const isPrivate = words.length > 0 || folder || session || keyLabel;
  const visible = [facet("user", userId), ...(isPrivate ? [] : managedScopeIds.map((id) => facet("scope", id)))];
  const called = server && tool ? { call: callName(server, tool) } : { server, tool };
  const facets = Object.entries({ scope, kind, client, folder, session, keyLabel, outcome, ...called }).flatMap(
    ([name, value]) => (value ? [facet(name as Facet, value)] : []),
  );
  const prefix = words.pop();
  return {
    groups: [visible, ...[...facets, ...words].map((term) => [term])],
    prefix,
    before: filter.before ?? Number.MAX_SAFE_INTEGER,
    limit: filter.limit,
  };
}

/** The same question asked of one trace. */
export function matchesTerms(terms: string, { groups, prefix }: TermQuery): boolean {
  const spaced = ` ${terms} `;
  if (prefix && !spaced.includes(` ${prefix}`)) return false;
  return groups.every((group) => group.some((term) => spaced.includes(` ${term} `)));
}
