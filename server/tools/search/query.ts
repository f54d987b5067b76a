import { chineseWordsIn } from "./languages/chinese.ts";
import { ENGLISH_STOP_WORDS, isGeneric, relatedTerms } from "./languages/english.ts";
import { KNOWN_TERMS, KNOWN_WORDS } from "./languages/known-words.ts";
import {
  SPANISH_STOP_WORDS,
  spanishCognates,
  spanishPhraseAt,
  translateMistypedSpanish,
  translateSpanish,
} from "./languages/spanish.ts";
import type { ListIndex } from "./list-index.ts";
import { closeInSpelling, oneSlipFrom, sharingPrefix } from "./near-words.ts";
import { QueryWord } from "./query-word.ts";
import { isNonLatin, isUnspaced, pairsOf, termOf, wordsOf } from "../../domain/words.ts";

const QUERY_MAX_WORDS = 128;
/** Looking for slips is the dearest step, so only this many unknown words of a query get it. */
const SLIPS_MAX_WORDS = 8;
const TYPO_STRENGTH = 0.85;
const COGNATE_STRENGTH = 0.85;
const COMPOUND_STRENGTH = 0.8;
const PREFIX_STRENGTH = 0.7;
const TAKEN_TERM_SHARE = 0.35;
const HALF_MIN_CHARS = 3;
const INITIALS_STRENGTH = 0.6;
/** Two letters would spell something by chance too often. */
const INITIALS_WORD_COUNTS = [3, 4, 5];

const INFLECTED = /(?:s|ed|ing)$/;
const URL_HOST = /^\W?(?:https?:\/\/(?:www\.)?|www\.)([\w.-]+)\.\w/;
const ROOTED_PATH = /^["'`(]?(?:[~.]{0,2}\/|[A-Z]:\\)\w/;
const EXTENSION = /\.(\w{1,5})\W{0,3}$/;
const FILE_NAME = /\w\.(?:txt|md|json|ya?ml|toml|xml|csv|log|pdf|docx|xlsx|pptx|png|jpe?g|py|ts)\W{0,3}$/;

/** The distinct words of a query, each with what it may stand for in this list of servers. */
export function readQuery(query: string, list: ListIndex): QueryWord[] {
  const texts = wordsOf(withoutAddresses(query)).slice(0, QUERY_MAX_WORDS);
  const words = new QueryReader(list, looksSpanish(texts)).read(texts);
  const readings = words.flatMap((word) => [...word.readings.values()]);
  const taken = new Set(readings.filter(({ strength }) => strength === 1).map(({ term }) => term));
  // In "schedule it on my calendar", a tool's "calendar" must not count in full a second time, as a synonym.
  for (const reading of readings)
    if (reading.strength < 1 && taken.has(reading.term)) reading.value *= TAKEN_TERM_SHARE;
  return words;
}

/** A URL or a path is an argument for the tool. What kind of thing it names matters; its folders do not. */
function withoutAddresses(query: string): string {
  return query.replace(/[!-~]+/g, (token) => {
    const host = URL_HOST.exec(token)?.[1];
    if (host) return `url ${host}`;
    if (!ROOTED_PATH.test(token)) return FILE_NAME.test(token) ? `file ${token}` : token;
    const extension = EXTENSION.exec(token)?.[1];
    // Without an extension it may as well be an API's route or a slash command, whose words do matter.
    return extension ? `file ${extension}` : `path ${token}`;
  });
}

/** Many words are in both languages (red, actual, sale), so the rest of the query decides. */
function looksSpanish(texts: readonly string[]): boolean {
  let lead = 0;
  for (const text of texts) {
    if (SPANISH_STOP_WORDS.has(text) || translateSpanish(text).length > 0) lead++;
    if (ENGLISH_STOP_WORDS.has(text)) lead--;
    else if (KNOWN_WORDS.has(text) || KNOWN_WORDS.has(text.replace(/s$/, ""))) {
      // Spanish borrows English terms freely ("crear pull request"), so these only cancel their own vote.
      if (translateSpanish(text).length > 0) lead--;
    }
  }
  return lead > 0;
}

class QueryReader {
  readonly #list: ListIndex;
  readonly #spanish: boolean;
  readonly #words = new Map<string, QueryWord>();
  #slipsLeft = SLIPS_MAX_WORDS;

  constructor(list: ListIndex, spanish: boolean) {
    this.#list = list;
    this.#spanish = spanish;
  }

  read(written: readonly string[]): QueryWord[] {
    const texts = written.flatMap((text) => this.#unglued(text));
    for (let at = 0; at < texts.length; at++) {
      const text = texts[at]!;
      const phrase = this.#spanish ? spanishPhraseAt(texts, at) : undefined;
      if (phrase) {
        this.#word(texts.slice(at, at + phrase.length).join(" ")).translatesTo(phrase.english);
        at += phrase.length - 1;
      } else if (isUnspaced(text)) {
        this.#readUnspaced(text);
      } else if (!(this.#spanish && SPANISH_STOP_WORDS.has(text))) {
        const word = this.#words.get(termOf(text)) ?? this.#readWord(text, texts[at - 1]);
        if (at > 0) readPair(word, texts[at - 1]!, text);
        if (at + 1 < texts.length) readPair(word, text, texts[at + 1]!);
      }
    }
    for (const at of texts.keys())
      for (const count of INITIALS_WORD_COUNTS)
        if (at + count <= texts.length) this.#readInitials(texts.slice(at, at + count));
    return [...this.#words.values()];
  }

  /** "Return on investment" may be ROI in the catalog. */
  #readInitials(run: readonly string[]): void {
    const initials = run.map((text) => text[0]).join("");
    // "Get every ticket" does not spell "get".
    if (!this.#list.words.has(initials) || (KNOWN_WORDS.has(initials) && /[aeou]/.test(initials))) return;
    if (ENGLISH_STOP_WORDS.has(run[0]!) || ENGLISH_STOP_WORDS.has(run.at(-1)!)) return;
    for (const term of run.filter((text) => !ENGLISH_STOP_WORDS.has(text)).map(termOf))
      this.#words.get(term)?.mayMean(termOf(initials), "initials", INITIALS_STRENGTH, term);
  }

  #word(text: string): QueryWord {
    const word = this.#words.get(termOf(text)) ?? new QueryWord(text, this.#list);
    this.#words.set(termOf(text), word);
    return word;
  }

  #readUnspaced(run: string): void {
    for (const pair of pairsOf(run)) {
      if (this.#words.size >= QUERY_MAX_WORDS) return;
      this.#word(pair).means(pair, "exact", 1);
    }
    if (run.length === 1) this.#readPrefixes(this.#word(run), run);
    for (const { word, english } of chineseWordsIn(run)) this.#word(word).translatesTo(english);
  }

  #readWord(text: string, previous: string | undefined): QueryWord {
    const word = this.#word(text);
    const term = termOf(text);
    const english = this.#spanish ? translateSpanish(text, previous) : [];
    word.topical = !ENGLISH_STOP_WORDS.has(text) && !isGeneric(term) && !/^\d+$/.test(text);
    if (english.length > 0) {
      word.translatesTo(english);
      word.mayMean(term, "exact", 1, termOf(english[0]!));
      return word;
    }
    word.means(term, "exact", 1);
    if (ENGLISH_STOP_WORDS.has(text)) word.readings.delete(term);
    if (!word.topical) return word;
    this.#readPrefixes(word, text);
    if (this.#isSpelledRight(text)) {
      if (this.#isKnownOnlyByStem(text) && this.#slipsLeft-- > 0)
        for (const slip of oneSlipFrom(text, (other) => this.#list.words.has(other)))
          word.mayMean(termOf(slip), "typo", TYPO_STRENGTH, term);
      return word;
    }
    const cognates = this.#spanish ? spanishCognates(text).filter((guess) => this.#isSpelledRight(guess)) : [];
    for (const cognate of cognates) word.means(termOf(cognate), "translation", COGNATE_STRENGTH);
    if (cognates.length === 0 && this.#slipsLeft-- > 0) this.#readSlips(word);
    return word;
  }

  #readPrefixes(word: QueryWord, text: string): void {
    for (const [other, share] of sharingPrefix(this.#list, text)) {
      word.mayMean(termOf(other), "prefix", PREFIX_STRENGTH * share, termOf(text));
    }
  }

  #readSlips(word: QueryWord): void {
    const slips = oneSlipFrom(word.text, (other) => this.#list.words.has(other) || KNOWN_WORDS.has(other));
    const english = this.#spanish ? translateMistypedSpanish(word.text) : [];
    if (english.length > 0) word.translatesTo(english);
    const meant = (slips.length + english.length > 0 ? slips : closeInSpelling(this.#list, word.text)).map(termOf);
    // The stemmer knows only English, so in another alphabet a changed ending is an inflection and no slip.
    const isInflection = (term: string): boolean => isNonLatin(term) && word.readings.get(term)?.how === "prefix";
    for (const term of meant) word.means(term, isInflection(term) ? "prefix" : "typo", TYPO_STRENGTH);
    if (meant.some(isGeneric)) word.topical = false;
  }

  #isSpelledRight(text: string): boolean {
    return this.#list.terms.has(termOf(text)) || KNOWN_TERMS.has(termOf(text));
  }

  /** The stemmer also trims what is no word, so a slip can land on another word's stem: "fille" on "fill". */
  #isKnownOnlyByStem(text: string): boolean {
    return !this.#list.words.has(text) && !KNOWN_WORDS.has(text) && !INFLECTED.test(text);
  }

  /** Splits "pullrequest" when the catalog has only its halves. */
  #unglued(text: string): string[] {
    if (isUnspaced(text) || this.#isSpelledRight(text)) return [text];
    for (let at = HALF_MIN_CHARS; at <= text.length - HALF_MIN_CHARS; at++) {
      const halves = [text.slice(0, at), text.slice(at)];
      if (halves.every((half) => this.#list.words.has(half) && KNOWN_TERMS.has(termOf(half)))) return halves;
    }
    return [text];
  }
}

/** Two words may be a phrase with synonyms ("pull request"), or one word in the catalog ("web hook"). */
function readPair(word: QueryWord, first: string, second: string): void {
  const phrase = `${termOf(first)} ${termOf(second)}`;
  for (const { term, strength } of relatedTerms(phrase)) word.mayMean(term, "synonym", strength, phrase);
  if (ENGLISH_STOP_WORDS.has(first) || ENGLISH_STOP_WORDS.has(second)) return;
  const joined = termOf(first + second);
  if (joined !== termOf(first)) word.mayMean(joined, "compound", COMPOUND_STRENGTH, joined);
}
