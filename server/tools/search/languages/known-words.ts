import { termOfEntry } from "../../../domain/words.ts";
import { CHINESE_TRANSLATIONS } from "./chinese.ts";
import { ENGLISH_ENTRIES } from "./english.ts";
import { SPANISH_TRANSLATIONS } from "./spanish.ts";

const entries = [...ENGLISH_ENTRIES, ...SPANISH_TRANSLATIONS, ...CHINESE_TRANSLATIONS];

/** The English words of all the word lists. They are spelled right even when a catalog lacks them. */
export const KNOWN_WORDS: ReadonlySet<string> = new Set(entries.filter((entry) => !entry.includes("_")));

/** Their terms, with the two-word phrases that the index keeps as one term. */
export const KNOWN_TERMS: ReadonlySet<string> = new Set(entries.map(termOfEntry));

export const PHRASE_STARTS: ReadonlySet<string> = new Set(
  [...KNOWN_TERMS].filter((term) => term.includes(" ")).map((term) => term.slice(0, term.indexOf(" "))),
);
