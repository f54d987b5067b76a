import { distance } from "fastest-levenshtein";
import { isNonLatin, isUnspaced } from "../../domain/words.ts";

const PREFIX_MIN_CHARS = 4;
const PREFIX_MIN_SHARE = 0.6;
const PREFIX_MAX_WORDS = 8;
const SLIP_MIN_CHARS = 4;
/** Shorter words are one letter away from too many others, so only a neighbouring key counts as a slip in them. */
const ANY_LETTER_MIN_CHARS = 7;
const TWO_SLIPS_MIN_CHARS = 9;
const KEY_ROWS = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
const LETTERS = KEY_ROWS.join("");

interface WordList {
  wordsByInitial: ReadonlyMap<string, readonly string[]>;
}

/** The catalog's words that start as this one does, each with the share of the longer word that they have in common. */
export function sharingPrefix(list: WordList, word: string): [word: string, share: number][] {
  const isCharacter = word.length === 1 && isUnspaced(word);
  if (word.length < PREFIX_MIN_CHARS && !isCharacter) return [];
  const start = word.slice(0, PREFIX_MIN_CHARS);
  const found: [string, number][] = [];
  for (const other of list.wordsByInitial.get(word.charAt(0)) ?? []) {
    if (other === word || !other.startsWith(start)) continue;
    let shared = start.length;
    while (shared < word.length && word[shared] === other[shared]) shared++;
    const share = shared / Math.max(word.length, other.length);
    // `contact` and `contain` part ways too early; `config` is all of the start of `configuration`.
    const related = shared === Math.min(word.length, other.length) || shared > PREFIX_MIN_CHARS + 1 || isNonLatin(word);
    if (related && (share >= PREFIX_MIN_SHARE || shared === word.length)) found.push([other, share]);
  }
  return found.sort(([, a], [, b]) => b - a).slice(0, PREFIX_MAX_WORDS);
}

/** The words of which this one could be a mistyping by one slip. */
export function oneSlipFrom(word: string, exists: (word: string) => boolean): string[] {
  if (word.length < SLIP_MIN_CHARS || /\d/.test(word)) return [];
  const anyLetter = word.length >= ANY_LETTER_MIN_CHARS;
  const guesses = new Set<string>();
  const guess = (candidate: string): unknown => exists(candidate) && guesses.add(candidate);
  for (let at = 0; at <= word.length; at++) {
    const [before, letter, after] = [word.slice(0, at), word.charAt(at), word.slice(at + 1)];
    guess(before + after.charAt(0) + letter + after.slice(1));
    if (at === 0 && !anyLetter) continue;
    const beside = before.slice(-1) + after.charAt(0);
    if (anyLetter || [...beside].some((other) => keysAround(other).includes(letter))) guess(before + after);
    for (const other of LETTERS) guess(before + other + letter + after);
    for (const other of anyLetter ? LETTERS : keysAround(letter)) guess(before + other + after);
  }
  guesses.delete(word);
  return [...guesses];
}

/** For what `oneSlipFrom` misses: two slips in a long word, or one in another alphabet. */
export function closeInSpelling(list: WordList, word: string): string[] {
  const allowed = word.length >= TWO_SLIPS_MIN_CHARS ? 2 : word.length > SLIP_MIN_CHARS && isNonLatin(word) ? 1 : 0;
  if (allowed === 0 || /\d/.test(word)) return [];
  return (list.wordsByInitial.get(word.charAt(0)) ?? []).filter(
    (other) => Math.abs(other.length - word.length) <= allowed && distance(word, other) <= allowed,
  );
}

/** The key itself and those to its left and right. */
function keysAround(letter: string): string {
  const row = KEY_ROWS.find((keys) => keys.includes(letter)) ?? letter;
  const at = row.indexOf(letter);
  return row.slice(Math.max(0, at - 1), at + 2);
}
