import { blankBase64, type Spelling, spellingsOf } from "./secret-spellings.ts";
import { MASK, SECRET_MIN_CHARS } from "./secrets.ts";

const GRAM_CHARS = 4;
const STEP_MAX = 16;
const FILTER_SLOTS = 1 << 14;
const WRAPPED_LINE_MIN_CHARS = 60;
const WRAPPED_BASE64 = /[A-Za-z0-9+/\r\n]*/y;
const IS_BASE64 = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[A-Za-z0-9+/]/.test(String.fromCharCode(code))),
);

/** Where a secret stands in a text. */
export interface Hit {
  at: number;
  spelling: Spelling;
}

const pairAt = (text: string, at: number): number => (text.charCodeAt(at) << 7) ^ text.charCodeAt(at + 1);
const gramAt = (text: string, at: number): number => (pairAt(text, at) * 16_411 + pairAt(text, at + 2)) & 0x3fffffff;
const slotOf = (hash: number): number => hash & (FILTER_SLOTS - 1);

/** From the middle, since tokens of one kind start alike, and key files also end alike. */
function indexedPlaces({ text }: Spelling): number[] {
  const places = text.length - GRAM_CHARS + 1;
  const length = Math.min(places, STEP_MAX);
  return Array.from({ length }, (_, index) => ((places - length) >> 1) + index);
}

/**
 * Secrets, and one pass that finds all their spellings. Each spelling is indexed by the four characters at several
 * places in a row, so a search that looks at a text only once in that many places still meets it.
 */
export class SecretSet {
  readonly #max: number;
  /** Spelled and indexed at the next search, which for most sets never comes. */
  readonly #secrets = new Map<string, Spelling[] | undefined>();
  readonly #unindexed = new Set<string>();
  readonly #byGram = new Map<number, Hit[]>();
  /** Counts the indexed grams by their first two characters. It turns down most places faster than the map can. */
  #filter: Uint32Array | undefined;
  #shortestChars = Infinity;
  #longestChars = 0;

  /** Past `max` secrets, the one that was added longest ago is forgotten. */
  constructor(secrets: Iterable<string> = [], max = Infinity) {
    this.#max = max;
    for (const secret of secrets) this.add(secret);
  }

  get isEmpty(): boolean {
    return this.#secrets.size === 0;
  }

  get longestChars(): number {
    this.#index();
    return this.#longestChars;
  }

  has(secret: string): boolean {
    return this.#secrets.has(secret);
  }

  values(): Iterable<string> {
    return this.#secrets.keys();
  }

  add(secret: string): void {
    if (secret.length < SECRET_MIN_CHARS) return;
    const spellings = this.#secrets.get(secret);
    if (!this.#secrets.delete(secret)) this.#unindexed.add(secret);
    this.#secrets.set(secret, spellings);
    if (this.#secrets.size > this.#max) this.#delete(this.#secrets.keys().next().value as string);
  }

  /** Adds to `hits`, and makes that list only when there is one. */
  find(text: string, hits?: Hit[]): Hit[] | undefined {
    if (this.#unindexed.size > 0) this.#index();
    const filter = this.#filter;
    if (!filter || text.length < this.#shortestChars) return hits;
    const step = Math.min(this.#shortestChars - GRAM_CHARS + 1, STEP_MAX);
    for (let place = step - 1; place + GRAM_CHARS <= text.length; place += step) {
      const candidates = filter[slotOf(pairAt(text, place))] === 0 ? undefined : this.#byGram.get(gramAt(text, place));
      if (!candidates) continue;
      for (const { at, spelling } of candidates)
        if (at <= place && text.startsWith(spelling.text, place - at)) (hits ??= []).push({ at: place - at, spelling });
    }
    return hits;
  }

  /** The pieces of spellings that end at `from` or start at `to`, where the text between them stands for a cut. */
  findAtCut(text: string, from: number, to: number): Hit[] {
    this.#index();
    const [head, tail] = [text.slice(0, from), text.slice(to)];
    const [headEnd, tailStart] = [head.slice(-SECRET_MIN_CHARS), tail.slice(0, SECRET_MIN_CHARS)];
    const hits: Hit[] = [];
    for (const { text: whole } of [...this.#secrets.values()].flatMap((spellings) => spellings ?? [])) {
      const start = whole.slice(0, whole.lastIndexOf(headEnd) + SECRET_MIN_CHARS);
      if (start.length >= SECRET_MIN_CHARS && head.endsWith(start))
        hits.push({ at: from - start.length, spelling: { text: start } });
      const end = whole.slice(whole.indexOf(tailStart));
      if (end.length >= SECRET_MIN_CHARS && tail.startsWith(end)) hits.push({ at: to, spelling: { text: end } });
    }
    return hits;
  }

  #index(): void {
    for (const secret of this.#unindexed) {
      const filter = (this.#filter ??= new Uint32Array(FILTER_SLOTS));
      const spellings = spellingsOf(secret);
      this.#secrets.set(secret, spellings);
      for (const spelling of spellings) {
        const { text } = spelling;
        this.#shortestChars = Math.min(this.#shortestChars, text.length);
        this.#longestChars = Math.max(this.#longestChars, text.length);
        for (const at of indexedPlaces(spelling)) {
          const gram = gramAt(text, at);
          if (!this.#byGram.get(gram)?.push({ at, spelling })) this.#byGram.set(gram, [{ at, spelling }]);
          filter[slotOf(pairAt(text, at))]!++;
        }
      }
    }
    this.#unindexed.clear();
  }

  #delete(secret: string): void {
    for (const spelling of this.#secrets.get(secret) ?? [])
      for (const at of indexedPlaces(spelling)) {
        const gram = gramAt(spelling.text, at);
        const others = this.#byGram.get(gram)?.filter((entry) => entry.spelling !== spelling) ?? [];
        if (others.length > 0) this.#byGram.set(gram, others);
        else this.#byGram.delete(gram);
        this.#filter![slotOf(pairAt(spelling.text, at))]!--;
      }
    this.#secrets.delete(secret);
    this.#unindexed.delete(secret);
  }
}

export interface Masking {
  /** The text is cut here, which leaves no part of a secret. */
  end?: number;
  /** An asterisk for each character, in place of one mask for each secret. */
  keepsLength?: boolean;
  /** Secrets that were found in another way. */
  hits?: Hit[];
}

export function withoutSecrets(text: string, sets: readonly SecretSet[], how?: Masking): string {
  const end = how?.end ?? text.length;
  let hits = how?.hits;
  for (const set of sets) hits = set.find(text, hits);
  if (text.length > WRAPPED_LINE_MIN_CHARS && sets.some((set) => !set.isEmpty) && text.includes("\n"))
    text = withWrappedBlanked(text, sets);
  if (!hits) return end < text.length ? text.slice(0, end) : text;
  text = blanked(text, hits);
  let [masked, done] = ["", 0];
  for (const { at, spelling } of hits.filter(({ spelling }) => !spelling.base64).sort((a, b) => a.at - b.at)) {
    const to = at + spelling.text.length;
    if (at >= end || to <= done) continue;
    const from = Math.max(at, done);
    // One mask stands for secrets that overlap.
    masked += text.slice(done, from) + (how?.keepsLength ? "*".repeat(to - from) : at < done ? "" : MASK);
    done = to;
  }
  return masked + text.slice(done, end);
}

/** Keeps the length, so the other hits keep their places. */
function blanked(text: string, hits: readonly Hit[]): string {
  if (!hits.some(({ spelling }) => spelling.base64)) return text;
  const bytes = Buffer.alloc(text.length * 2, text, "utf16le");
  const digits = new Uint16Array(bytes.buffer, bytes.byteOffset, text.length);
  for (const { at, spelling } of hits) if (spelling.base64) blankBase64(digits, at, spelling.base64);
  return bytes.toString("utf16le");
}

/** The `base64` command and mail break their digits into lines. Of prose, this reads a few characters in each 60. */
function withWrappedBlanked(text: string, sets: readonly SecretSet[]): string {
  let [blank, done] = ["", 0];
  for (let start = 0; start + WRAPPED_LINE_MIN_CHARS <= text.length;) {
    let at = start + WRAPPED_LINE_MIN_CHARS - 1;
    while (at >= start && IS_BASE64[text.charCodeAt(at) & 127] === 1) at--;
    if (at >= start) {
      start = at + 1;
      continue;
    }
    WRAPPED_BASE64.lastIndex = start;
    const block = WRAPPED_BASE64.exec(text)?.[0] ?? "";
    const kept = block.includes("\n") ? blankedAcrossLines(block, sets) : block;
    if (kept !== block) [blank, done] = [blank + text.slice(done, start) + kept, start + block.length];
    start += block.length + 1;
  }
  return blank + text.slice(done);
}

function blankedAcrossLines(block: string, sets: readonly SecretSet[]): string {
  const joined = block.replace(/[\r\n]/g, "");
  const hits = sets.flatMap((set) => set.find(joined) ?? []);
  if (hits.length === 0) return block;
  const digits = blanked(joined, hits);
  let done = 0;
  return block.replace(/[^\r\n]+/g, ({ length }) => digits.slice(done, (done += length)));
}
