import { type Action, actionOf } from "./actions.ts";
import { isGeneric, relatedTerms } from "./languages/english.ts";
import type { ListIndex } from "./list-index.ts";
import type { WordMatch } from "./searchable.ts";
import { isPlural, termOfEntry } from "../../domain/words.ts";

/** A glossary lists the likeliest meaning first. */
const LATER_MEANING_STRENGTH = 0.9;

/** A term of the catalog that a query word may stand for. */
export interface Reading {
  term: string;
  how: WordMatch;
  /** From 0 to 1: how surely the word means this term. */
  strength: number;
  /** What a full match is worth. */
  value: number;
}

export class QueryWord {
  readonly text: string;
  readonly readings = new Map<string, Reading>();
  /** False for words such as "get", which say nothing of what the query is about. */
  topical = true;
  action: Action | undefined;
  readonly plural: boolean;
  readonly #list: ListIndex;

  constructor(text: string, list: ListIndex) {
    this.text = text;
    this.plural = isPlural(text.split(" ")[0]!);
    this.#list = list;
  }

  /** Reads the word as a term, and as that term's synonyms. */
  means(term: string, how: WordMatch, strength: number, original = term): void {
    // "Changes" and "posts" are things.
    if (!this.plural) this.action ??= actionOf(term);
    this.mayMean(term, how, strength, original);
    for (const other of relatedTerms(term)) {
      this.mayMean(other.term, how === "exact" ? "synonym" : how, strength * other.strength, original);
    }
  }

  /** A stand-in is never worth more than the `original` term, however rare it is. */
  mayMean(term: string, how: WordMatch, strength: number, original: string): void {
    if (!this.#list.terms.has(term)) return;
    const value = strength * Math.min(this.#list.rarity(term), this.#list.rarity(original));
    if (value > (this.readings.get(term)?.value ?? 0)) this.readings.set(term, { term, how, strength, value });
  }

  translatesTo(english: readonly string[]): void {
    const terms = english.map(termOfEntry);
    for (const [at, term] of terms.entries())
      this.means(term, "translation", at ? LATER_MEANING_STRENGTH : 1, terms[0]);
    this.topical = !terms.some(isGeneric);
  }
}
