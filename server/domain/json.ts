declare global {
  interface JSON {
    rawJSON(text: string): object;
  }
}

const QUOTE = 0x22;
const MINUS = 0x2d;
/** Every integer of this many digits is below 2^53. */
const SAFE_DIGITS = 15;
const MARK = newMark();

/**
 * A JSON number that JavaScript would write back with other digits, such as 9007199254740993 or 1.0.
 * It compares as the nearest double, while `String` and `JSON.stringify` give the digits that came.
 * Code that walks a value must treat it as a leaf. `structuredClone` would round it.
 */
export class ExactNumber extends Number {
  readonly rawJSON: string;

  constructor(digits: string) {
    super(digits);
    this.rawJSON = digits;
  }

  /** An integer beyond 2^53, where the nearest double may be another id. For the rest, that double is what was meant. */
  get isLargeInteger(): boolean {
    return isLargeInteger(this.rawJSON);
  }

  override toString(): string {
    return this.rawJSON;
  }

  toJSON(): object {
    return JSON.rawJSON(this.rawJSON);
  }
}

export function isExactNumber(value: unknown): value is ExactNumber {
  return value instanceof ExactNumber;
}

export function isJsonNumber(value: unknown): value is number | ExactNumber {
  return typeof value === "number" || isExactNumber(value);
}

/** Whether a plain number keeps these digits, and is surely the integer that they name. */
function survives(digits: string): boolean {
  const number = Number(digits);
  return String(number) === digits && (Math.abs(number) <= Number.MAX_SAFE_INTEGER || digits.includes("e"));
}

/** `JSON.parse`, keeping every number's digits. `JSON.stringify` writes them back. */
export function parseJson<T = unknown>(json: string): T {
  const plain: unknown = JSON.parse(json);
  return (holdsNumber(plain) ? withDigits(json, plain) : plain) as T;
}

/** A copy with plain numbers, for code that knows no others. */
export function rounded(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value));
}

/** Takes valid JSON and what `JSON.parse` made of it, which it returns when no digit was lost. */
export function withDigits(json: string, plain: unknown): unknown {
  // A reviver could read the digits too, but it takes ten times as long as parsing.
  const marked = markNumbers(json, MARK, (digits) => !survives(digits));
  if (marked === undefined) return plain;
  const root: unknown[] = [JSON.parse(marked)];
  someLeaf(root, (leaf, holder, key) => {
    if (typeof leaf === "string" && leaf.startsWith(MARK)) holder[key] = new ExactNumber(leaf.slice(MARK.length));
    return false;
  });
  return root[0];
}

/** Starts a string that stands for a number, and so carries its digits past a parser. No text can guess it. */
export function newMark(): string {
  return `#${crypto.getRandomValues(new BigUint64Array(2)).join("")}:`;
}

/** Valid JSON with each wanted number as a marked string, or nothing if it has none. Short integers are never wanted. */
export function markNumbers(json: string, mark: string, isWanted: (digits: string) => boolean): string | undefined {
  let [marked, done] = ["", 0];
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(json, at);
    else if (code === MINUS || isDigit(code)) {
      const start = at;
      while (isDigit(json.charCodeAt(at + 1))) at++;
      const wholeEnd = at;
      while (isNumberPart(json.charCodeAt(at + 1))) at++;
      if (at === wholeEnd && at - start < SAFE_DIGITS && code !== MINUS) continue;
      const digits = json.slice(start, at + 1);
      if (!isWanted(digits)) continue;
      marked += `${json.slice(done, start)}"${mark}${digits}"`;
      done = at + 1;
    }
  }
  return done === 0 ? undefined : marked + json.slice(done);
}

/** Writes the marked strings as the numbers that they stand for. */
export function unmarkNumbers(json: string, mark: string): string {
  return json.replace(new RegExp(`"${mark}([-+.\\de]+)"`, "g"), "$1");
}

export function isLargeInteger(digits: string): boolean {
  return /^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits));
}

/** Most results are one long text. Looking at the parsed value spares them a second pass over it. */
export function holdsNumber(value: unknown): boolean {
  return someLeaf([value], (leaf) => typeof leaf === "number");
}

/** It keeps its own stack, since `JSON.parse` takes any depth. */
function someLeaf(
  root: object,
  test: (leaf: unknown, holder: Record<string, unknown>, key: string) => boolean,
): boolean {
  const waiting = [root as Record<string, unknown>];
  for (let holder; (holder = waiting.pop());) {
    for (const key of (Array.isArray(holder) ? holder.keys() : Object.keys(holder)) as Iterable<string>) {
      const inner = holder[key];
      if (typeof inner === "object" && inner !== null) waiting.push(inner as Record<string, unknown>);
      else if (test(inner, holder, key)) return true;
    }
  }
  return false;
}

/** Where the string that opens there ends, or the text's length. */
export function closingQuote(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

/** A digit, a point, an exponent or its sign. */
function isNumberPart(code: number): boolean {
  return isDigit(code) || code === 0x2e || code === 0x65 || code === 0x45 || code === 0x2b || code === MINUS;
}
