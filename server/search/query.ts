import { ENGLISH_STOP_WORDS, isGeneric, relatedTerms } from "./languages/english.ts";
import { KNOWN_TERMS, KNOWN_WORDS } from "./languages/known-words.ts";
import type { ListIndex } from "./list-index.ts";
import { closeInSpelling, oneSlipFrom, sharingPrefix } from "./near-words.ts";
import type { WordMatch } from "./searchable.ts";
import { isUnspaced, pairsOf, termOf, wordsOf } from "./words.ts";

const QUERY_MAX_WORDS = 64;
const TYPO_STRENGTH = 0.85;
const PREFIX_STRENGTH = 0.7;
const PART_MIN_CHARS = 3;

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
  readonly #list: ListIndex;

  constructor(text: string, list: ListIndex) {
    this.text = text;
    this.#list = list;
  }

  /** Reads the word as a term, and as that term's synonyms. */
  means(term: string, how: WordMatch, strength: number): void {
    this.mayMean(term, how, strength, term);
    for (const other of relatedTerms(term)) {
      this.mayMean(other.term, how === "exact" ? "synonym" : how, strength * other.strength, term);
    }
  }

  /** A stand-in is never worth more than the `original` term, however rare it is. */
  mayMean(term: string, how: WordMatch, strength: number, original: string): void {
    if (!this.#list.terms.has(term)) return;
    const value = strength * Math.min(this.#list.rarity(term), this.#list.rarity(original));
    if (value > (this.readings.get(term)?.value ?? 0)) this.readings.set(term, { term, how, strength, value });
  }
}

/** The distinct words of a query, each with what it may stand for in this list of servers. */
export function readQuery(query: string, list: ListIndex): QueryWord[] {
  const words = wordsOf(query).flatMap((word) => (isUnspaced(word) ? pairsOf(word) : unglued(word, list)));
  const read = new Map<string, QueryWord>();
  for (const [at, text] of words.entries()) {
    const term = termOf(text);
    if (read.size >= QUERY_MAX_WORDS) break;
    const word = read.get(term) ?? readWord(text, list);
    if (at > 0) readPair(word, words[at - 1]!, text);
    if (at + 1 < words.length) readPair(word, text, words[at + 1]!);
    if (word.topical || word.readings.size > 0) read.set(term, word);
  }
  return [...read.values()];
}

function readWord(text: string, list: ListIndex): QueryWord {
  const word = new QueryWord(text, list);
  const term = termOf(text);
  const isStopWord = ENGLISH_STOP_WORDS.has(text);
  word.topical = !isStopWord && !isGeneric(term) && !/^\d+$/.test(text);
  word.means(term, "exact", 1);
  if (isStopWord) word.readings.delete(term);
  if (!word.topical) return word;
  for (const [other, share] of sharingPrefix(list, text)) {
    word.mayMean(termOf(other), "prefix", PREFIX_STRENGTH * share, term);
  }
  if (list.terms.has(term) || KNOWN_TERMS.has(term)) return word;
  const slips = oneSlipFrom(text, (other) => list.words.has(other) || KNOWN_WORDS.has(other));
  const meant = (slips.length > 0 ? slips : closeInSpelling(list, text)).map(termOf);
  for (const other of meant) word.means(other, "typo", TYPO_STRENGTH);
  if (meant.some(isGeneric)) word.topical = false;
  return word;
}

/** Two words may be a phrase with synonyms ("pull request"), or one word in the catalog ("web hook"). */
function readPair(word: QueryWord, first: string, second: string): void {
  const phrase = `${termOf(first)} ${termOf(second)}`;
  for (const { term, strength } of relatedTerms(phrase)) word.mayMean(term, "synonym", strength, phrase);
  if (ENGLISH_STOP_WORDS.has(first) || ENGLISH_STOP_WORDS.has(second)) return;
  const joined = termOf(first + second);
  if (joined !== termOf(first)) word.mayMean(joined, "compound", 0.8, joined);
}

/** Splits "pullrequest" when the catalog has only its halves. */
function unglued(word: string, list: ListIndex): string[] {
  if (list.terms.has(termOf(word)) || KNOWN_TERMS.has(termOf(word))) return [word];
  for (let at = PART_MIN_CHARS; at <= word.length - PART_MIN_CHARS; at++) {
    const halves = [word.slice(0, at), word.slice(at)];
    if (halves.every((half) => list.words.has(half) && KNOWN_TERMS.has(termOf(half)))) return halves;
  }
  return [word];
}
