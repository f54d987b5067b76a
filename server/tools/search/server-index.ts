import { withoutAccents } from "../../domain/text.ts";
import { looseName } from "../../domain/tool-names.ts";
import type { SearchableServer, SearchableTool, SearchField } from "./searchable.ts";
import type { Steps } from "./time-slicer.ts";
import { eachTerm, type FieldTexts, NAME_MAX_CHARS, serverTexts, toolTexts } from "./tool-text.ts";
import { addTo, isPlural } from "../../domain/words.ts";

/** BM25F. Typical lengths are fixed, not averaged over a catalog, so that a server's index suits every list it is in. */
const FIELDS: Record<SearchField, { weight: number; typicalTerms?: number }> = {
  name: { weight: 2.5 },
  server: { weight: 3 },
  summary: { weight: 1.3, typicalTerms: 8 },
  description: { weight: 0.25, typicalTerms: 20 },
  parameters: { weight: 0.35, typicalTerms: 20 },
  serverDescription: { weight: 0.3, typicalTerms: 20 },
};
const SATURATION = 1.2;
const LENGTH_EFFECT = 0.4;

/** A posting is one small integer: the tool's position, then a byte for how much the term weighs in that tool. */
export const WEIGHT_BITS = 8;
export const WEIGHT_MAX = 2 ** WEIGHT_BITS - 1;

export interface ToolName {
  /** Less those that only repeat the server's name. */
  terms: string[];
  /** The terms that the name writes in the plural. */
  plurals: string[];
}

export interface ServerIndex {
  postings: Map<string, number[]>;
  /** The words as written, for matching prefixes and slips. */
  words: Set<string>;
  toolNames: ToolName[];
  /** Tool positions by `nameKey` of each spelling. */
  names: Map<string, number[]>;
}

export function nameKey(spelling: string): string {
  return looseName(withoutAccents(spelling.slice(0, 2 * NAME_MAX_CHARS)));
}

export function spellingsOf(server: string, { definition, scriptName, gatewayName }: SearchableTool): string[] {
  const qualified = `${server}__${definition.name}`;
  return [definition.name, qualified, `mcp__${qualified}`, scriptName ?? qualified, gatewayName ?? qualified];
}

export function* indexServer(server: SearchableServer): Steps<ServerIndex> {
  const index: ServerIndex = { postings: new Map(), words: new Set(), toolNames: [], names: new Map() };
  const shared = frequencies(serverTexts(server), index.words, new Map());
  const serverTerms = readName(server.name, []).terms;
  for (const [position, tool] of server.tools.entries()) {
    yield;
    for (const [term, frequency] of frequencies(toolTexts(tool.definition), index.words, new Map(shared))) {
      const weight = Math.ceil((WEIGHT_MAX * frequency) / (frequency + SATURATION));
      addTo(index.postings, term, (position << WEIGHT_BITS) | weight);
    }
    index.toolNames.push(readName(tool.definition.name, serverTerms));
    for (const key of new Set(spellingsOf(server.name, tool).map(nameKey))) if (key) addTo(index.names, key, position);
  }
  return index;
}

function frequencies(texts: FieldTexts, words: Set<string>, totals: Map<string, number>): Map<string, number> {
  for (const [field, text] of texts) {
    const counts = new Map<string, number>();
    let length = 0;
    eachTerm(text, (term, word) => {
      counts.set(term, (counts.get(term) ?? 0) + 1);
      if (!word.includes(" ")) words.add(word);
      length++;
    });
    const { weight, typicalTerms = length } = FIELDS[field];
    const each = weight / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * length) / typicalTerms);
    // The root keeps a description that repeats a word from outranking a name.
    for (const [term, count] of counts) totals.set(term, (totals.get(term) ?? 0) + each * Math.sqrt(count));
  }
  return totals;
}

function readName(name: string, serverTerms: string[]): ToolName {
  const terms = new Set<string>();
  const plurals: string[] = [];
  eachTerm(name.slice(0, NAME_MAX_CHARS), (term, word) => {
    if (!term.includes(" ")) terms.add(term);
    if (isPlural(word)) plurals.push(term);
  });
  const own = [...terms].filter((term) => !serverTerms.includes(term));
  return { terms: own.length > 0 ? own : [...terms], plurals };
}
