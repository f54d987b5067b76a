import { parseJson } from "./json.ts";

/** From this size on, one `JSON.parse` or `JSON.stringify` would hold up everybody's calls. */
export const LARGE_JSON_BYTES = 6 * 1024 * 1024;
export const PIECE_BYTES = 256 * 1024;
/** Each level costs the scan of one piece, so what lies deeper is parsed whole. */
const SPLIT_LEVELS_MAX = 64;
const ITEMS_PER_TURN = 50;

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const WHITE_SPACE = new Set([0x20, 0x09, 0x0a, 0x0d]);

/** `parseJson` a piece at a time, letting other work run in between. */
export async function parseLargeJson(bytes: Buffer, pieceBytes = PIECE_BYTES): Promise<unknown> {
  const reader = new PieceReader(bytes, pieceBytes);
  const value = await reader.value(0);
  reader.expect(undefined);
  return value;
}

export function giveWay(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** For work on a long list of tools, which would hold up everybody's calls. A short list takes one turn. */
export async function* inTurns<T>(items: readonly T[]): AsyncGenerator<T[]> {
  for (let at = 0; at < items.length; at += ITEMS_PER_TURN) {
    if (at > 0) await giveWay();
    yield items.slice(at, at + ITEMS_PER_TURN);
  }
}

/** It only finds where to cut. Whether a piece is valid is for `JSON.parse` to say. */
class PieceReader {
  readonly #bytes: Buffer;
  readonly #pieceBytes: number;
  #at = 0;

  constructor(bytes: Buffer, pieceBytes: number) {
    this.#bytes = bytes;
    this.#pieceBytes = pieceBytes;
  }

  async value(level: number): Promise<unknown> {
    const first = this.#next();
    if (first === QUOTE) return this.#string();
    if ((first === OPEN_LIST || first === OPEN_OBJECT) && level < SPLIT_LEVELS_MAX) return this.#container(level);
    return parseJson(this.#take(this.#membersEnd(0, Infinity) ?? this.#bytes.length));
  }

  expect(byte: number | undefined): void {
    if (this.#next() !== byte) throw new SyntaxError(`The JSON is not valid at byte ${this.#at}.`);
    this.#at++;
  }

  async #container(level: number): Promise<unknown> {
    const isList = this.#bytes[this.#at++] === OPEN_LIST;
    const close = isList ? CLOSE_LIST : CLOSE_OBJECT;
    const whole: unknown[] | object = isList ? [] : {};
    for (let more = this.#next() !== close; more; more = this.#next() === COMMA && ++this.#at > 0) {
      await giveWay();
      const end = this.#membersEnd(this.#pieceBytes, this.#pieceBytes);
      if (end !== undefined) {
        const members = this.#take(end);
        if (members.trim() === "") this.expect(QUOTE);
        addMembers(whole, parseJson(isList ? `[${members}]` : `{${members}}`));
      } else if (isList) addMembers(whole, [await this.value(level + 1)]);
      else {
        const key = await this.#string();
        this.expect(COLON);
        addMembers(whole, { [key]: await this.value(level + 1) });
      }
    }
    this.expect(close);
    return whole;
  }

  async #string(): Promise<string> {
    this.expect(QUOTE);
    const bytes = this.#bytes;
    let text = "";
    do {
      let end = this.#at;
      const limit = end + this.#pieceBytes;
      // A cut may not fall inside an escape or a character.
      while (bytes[end] !== QUOTE && (end < limit || ((bytes[end] ?? 0) & 0xc0) === 0x80))
        end += bytes[end] !== BACKSLASH ? 1 : bytes[end + 1] === 0x75 ? 6 : 2;
      text += JSON.parse(`"${this.#take(end)}"`) as string;
      await giveWay();
    } while (this.#at < bytes.length && bytes[this.#at] !== QUOTE);
    this.expect(QUOTE);
    return text;
  }

  /** The end of the last whole member within `most` bytes. It stops at the first that ends after `enough` bytes. */
  #membersEnd(enough: number, most: number): number | undefined {
    const bytes = this.#bytes;
    const limit = Math.min(this.#at + most, bytes.length);
    let [depth, lastComma] = [0, undefined as number | undefined];
    for (let at = this.#at; at < limit; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) for (at++; at < limit && bytes[at] !== QUOTE;) at += bytes[at] === BACKSLASH ? 2 : 1;
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
      else if ((byte === CLOSE_LIST || byte === CLOSE_OBJECT) && depth-- === 0) return at;
      else if (byte === COMMA && depth === 0 && (lastComma = at) - this.#at >= enough) break;
    }
    return lastComma;
  }

  #take(end: number): string {
    return this.#bytes.toString("utf8", this.#at, (this.#at = end));
  }

  #next(): number | undefined {
    while (WHITE_SPACE.has(this.#bytes[this.#at] ?? 0)) this.#at++;
    return this.#bytes[this.#at];
  }
}

function addMembers(whole: unknown[] | object, members: object): void {
  if (Array.isArray(whole)) for (const item of members as unknown[]) whole.push(item);
  // Assigning `__proto__` would change the prototype.
  else Object.defineProperties(whole, Object.getOwnPropertyDescriptors(members));
}
