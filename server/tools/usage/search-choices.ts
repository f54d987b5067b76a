import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Caller } from "../../domain/people.ts";
import { headOf } from "../../domain/text.ts";
import { termOf, wordsOf } from "../../domain/words.ts";
import { ENGLISH_STOP_WORDS } from "../search/languages/english.ts";

const CHOICES_MAX = 200;
const QUERY_MAX_CHARS = 300;
/** The share of their words that two queries must have in common. At a half, "void open invoices" is "list open invoices". */
const ALIKE_MIN_SHARE = 0.6;
const RECENT_MS = 10 * 60_000;
const RECENT_PER_CLIENT = 8;
const CLIENTS_MAX = 2000;

/** A tool that was called after a search. */
export const choiceSchema = z.object({
  /** Digests of the query's words, since a query may hold a name or a secret. */
  terms: z.array(z.string()),
  tool: z.string(),
  times: z.number(),
});

type Choice = z.infer<typeof choiceSchema>;

export interface NamedTool {
  server: string;
  scriptName: string;
}

interface Search {
  terms: string[];
  server: string | undefined;
  hits: Set<string>;
  called: Set<string>;
  at: number;
}

/** The searches that a client's next calls may be answers to. */
export class RecentSearches {
  readonly #byClient = new LRUCache<string, Search[]>({ max: CLIENTS_MAX });

  add(caller: Caller, query: string, server: string | undefined, found: readonly NamedTool[]): void {
    const hits = new Set(found.map(({ scriptName }) => scriptName));
    const search = { terms: termsOf(query), server, hits, called: new Set<string>(), at: Date.now() };
    const id = clientId(caller);
    this.#byClient.set(id, [...(this.#byClient.get(id) ?? []), search].slice(-RECENT_PER_CLIENT));
  }

  /** The terms of the searches that found this tool, or else of the last one if nothing has followed it. Each answers once. */
  answeredBy(caller: Caller, { scriptName, server }: NamedTool): string[][] {
    const recent = this.#byClient.get(clientId(caller))?.filter(({ at }) => Date.now() - at < RECENT_MS);
    const last = recent?.at(-1);
    if (!recent || !last) return [];
    const found = recent.filter(({ hits }) => hits.has(scriptName));
    if (found.length === 0 && last.called.size === 0 && (last.server ?? server) === server) found.push(last);
    const fresh = found.filter(({ called }) => !called.has(scriptName));
    for (const { called } of fresh) called.add(scriptName);
    return fresh.map(({ terms }) => terms);
  }
}

/** The newest come last, and the oldest make way. */
export function withChoice(choices: readonly Choice[], terms: string[], tool: string): Choice[] {
  const same = choices.find((choice) => choice.tool === tool && choice.terms.join() === terms.join());
  return [...choices.filter((choice) => choice !== same), { terms, tool, times: (same?.times ?? 0) + 1 }].slice(
    -CHOICES_MAX,
  );
}

export function favouredBy(choices: readonly Choice[], query: string): Map<string, number> {
  const favoured = new Map<string, number>();
  const asked = new Set(choices.length > 0 ? termsOf(query) : []);
  for (const { terms, tool, times } of choices) {
    const shared = terms.filter((term) => asked.has(term)).length;
    const share = shared / (terms.length + asked.size - shared);
    if (share >= ALIKE_MIN_SHARE) favoured.set(tool, Math.max(favoured.get(tool) ?? 0, share * (1 - 0.5 ** times)));
  }
  return favoured;
}

function termsOf(query: string): string[] {
  const words = wordsOf(headOf(query, QUERY_MAX_CHARS)).filter((word) => !ENGLISH_STOP_WORDS.has(word));
  return [...new Set(words.map((word) => hash("sha256", termOf(word), "base64url").slice(0, 5)))].sort();
}

function clientId({ person, scopeId, session, key }: Caller): string {
  return `${person.id} ${scopeId} ${session ?? key?.id}`;
}
