// The worker's half of exact integers. guest-json.ts is the half inside the VM.
import { isLargeInteger, markNumbers, newMark } from "../domain/json.ts";

/** V8 skips through a text several times faster for a row of `\d` than for `\d{9}`. */
const NINE_DIGITS = "\\d".repeat(9);
/** After nine digits: the rest of a number that has sixteen before any point. */
const LONG_WHOLE_PART = /\d\d\d\d\d\d\d(?<![\d.]\d{16})\d*(?:\.\d+)?(?:[eE]\+?\d+)?/;
/** After nine digits: the exponent of a long float, which is then captured whole. */
const LONG_FLOAT = /[eE]\+?\d\d(?<=(\d\.\d{9,24}[eE]\+?\d\d))/;
const LONG_NUMBER = new RegExp(`${NINE_DIGITS}(?:${LONG_WHOLE_PART.source}|${LONG_FLOAT.source})`, "g");
/** What follows a number in JSON, but not one in a string of its own. */
const AFTER_JSON_NUMBER = /[\s,\]}]|$/y;
/** From here JavaScript writes an exponent, so no reader takes the number for an id. */
const EXPONENT_FROM = 1e21;
/** A time in nanoseconds that was made from one in milliseconds is a multiple of this. */
const ROUND_STEP = 1e6;
const REMEMBERED_MAX = 100_000;

/**
 * The doubles beyond 2^53 whose origin a script's texts have shown: true for one that was written as a float,
 * false for one that looks round but is what some longer integer rounds to.
 */
export type NumberOrigins = Map<number, boolean>;

function looksRound(size: number): boolean {
  const rest = size % ROUND_STEP;
  return size >= EXPONENT_FROM || Math.min(rest, ROUND_STEP - rest) <= size * Number.EPSILON;
}

/** Notes the long numbers of a text that enters the VM. Returns whether, as JSON, it may hold a large integer. */
export function noteNumbers(text: string, origins: NumberOrigins): boolean {
  let found = false;
  LONG_NUMBER.lastIndex = 0;
  for (let match; (match = LONG_NUMBER.exec(text));) {
    const digits = match[1] ?? match[0];
    const size = Number(digits);
    const isInteger = !/\D/.test(digits);
    AFTER_JSON_NUMBER.lastIndex = LONG_NUMBER.lastIndex;
    found ||= isInteger && AFTER_JSON_NUMBER.test(text);
    if (size <= Number.MAX_SAFE_INTEGER || origins.size >= REMEMBERED_MAX || isInteger !== looksRound(size)) continue;
    const keepsDigits = significantDigits(size.toExponential()) === significantDigits(digits);
    if (isInteger ? !keepsDigits : keepsDigits || /e/i.test(digits)) origins.set(size, !isInteger);
  }
  return found;
}

function significantDigits(number: string): string {
  const digits = number.replace(/\.|e.*/gi, "");
  return digits.slice(digits.search(/[1-9]/), digits.search(/[1-9]0*$/) + 1);
}

/** Whether a double beyond 2^53 may be an integer that lost its last digits, and so name another id. */
export function mayBeRounded(value: number, origins: NumberOrigins): boolean {
  const size = Math.abs(value);
  return !(origins.get(size) ?? looksRound(size));
}

/** Whether what `JSON.stringify` wrote may hold a number beyond 2^53. */
export function mayHoldLargeNumber(json: string): boolean {
  return /\d{16}|\de\+\d\d/.test(json);
}

/** Valid JSON with each integer beyond 2^53 as a marked string, after the mark and a space. Unchanged if it has none. */
export function markIntegers(json: string): string {
  // It is new each time, since a script could learn one and pass data off as a number.
  const mark = newMark();
  const marked = markNumbers(json, mark, isLargeInteger);
  return marked ? `${mark} ${marked}` : json;
}
