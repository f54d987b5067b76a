import { stem } from "porter2";
import { withoutAccents } from "./text.ts";

const WORD_MAX_CHARS = 40;
const LAST_LATIN_CODE = 0x24f;
const TERM_CACHE_MAX_WORDS = 30_000;

/** Scripts that put no spaces between words, or glue particles to them. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const RUN = new RegExp(String.raw`[${UNSPACED}]+|[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]+`, "gv");
const STARTS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "v");
/** Inside `readFile` and `HTTPServer`, but not before the plural of `listPRs`. */
const CASE_CHANGE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}(?!s(?!\p{Ll}))\p{Ll})/u;
/** Names whose halves mean something else. */
const BRAND = new RegExp(
  "Git(?:Hub|Lab)|You(?:Tube|Track)|(?:Java|Type|Apple)Script|LinkedIn|WhatsApp|Power(?:Point|Shell)|WordPress|" +
    "HubSpot|PayPal|TikTok|Click(?:Up|House)|One(?:Drive|Note)|SharePoint|BigQuery|OAuth|arXiv|PubMed|WeChat|" +
    "(?:My|Postgre)SQL|SQLite|GraphQL|macOS|iOS",
  "g",
);

/** Words that the stemmer would merge with an unrelated one, or keep from their own kind. */
const IRREGULAR_TERMS = new Map(
  Object.entries({
    ...{ settings: "setting", setting: "setting", reading: "read", listing: "list", booking: "book" },
    ...{ people: "person", children: "child", indices: "index", analysis: "analyz", analyse: "analyz" },
    ...{ sent: "send", written: "write", wrote: "write", made: "make", ran: "run", paid: "pay", built: "build" },
    ...{ summary: "summar", summaries: "summar", summarise: "summar", conversion: "convert", colour: "color" },
    ...{
      authentication: "auth",
      authenticate: "auth",
      authenticated: "auth",
      authorization: "auth",
      authorize: "auth",
    },
    ...{ organization: "organization", organizations: "organization", organisation: "organization" },
    ...{ general: "general", production: "production", community: "community", communities: "community" },
    ...{ important: "important", currency: "currency", currencies: "currency", statistics: "stat", status: "status" },
    ...{ creation: "creat", statuses: "status", ids: "id", prs: "pr", apis: "api", urls: "url", pdfs: "pdf" },
  }),
);

const terms = new Map<string, string>();

export function isNonLatin(word: string): boolean {
  return word.charCodeAt(0) > LAST_LATIN_CODE;
}

export function isUnspaced(word: string): boolean {
  return isNonLatin(word) && STARTS_UNSPACED.test(word);
}

/** The stretches of letters and digits, cut where an unspaced script begins or ends. */
export function runsOf(text: string): string[] {
  return text.match(RUN) ?? [];
}

/** Lower-case words without accents, with identifiers split. A run of an unspaced script stays whole. */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  const plain = withoutAccents(text).replace(BRAND, (brand) => ` ${brand.toLowerCase()}`);
  for (const run of runsOf(plain)) {
    const lower = run.toLowerCase();
    if (run.length > WORD_MAX_CHARS && lower === run && !isUnspaced(run)) continue;
    if (lower === run) words.push(run);
    else for (const part of run.split(CASE_CHANGE)) if (part.length <= WORD_MAX_CHARS) words.push(part.toLowerCase());
  }
  return words;
}

/** Overlapping pairs of characters stand in for the words of an unspaced script. */
export function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.length < 2 ? [run] : characters.slice(1).map((character, index) => characters[index] + character);
}

/** What the index keeps of a word, so that its inflections meet. */
export function termOf(word: string): string {
  let term = terms.get(word);
  if (term === undefined) {
    term = IRREGULAR_TERMS.get(word) ?? stem(word);
    if (terms.size >= TERM_CACHE_MAX_WORDS) terms.clear();
    terms.set(word, term);
  }
  return term;
}

/** The term of a word list's entry, in which `_` joins the two words of a phrase. */
export function termOfEntry(entry: string): string {
  return entry.split("_").map(termOf).join(" ");
}

/** A guess that serves for English and Spanish. */
export function isPlural(word: string): boolean {
  return /[^siu]s$/.test(word);
}

export function entriesOf(list: string): string[] {
  return list.trim().split(/\s+/);
}

export function addTo<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** Reads entries of the form `word:meaning,meaning`. */
export function readGlossary(list: string): Map<string, string[]> {
  return new Map(
    entriesOf(list).map((entry) => {
      const [word = "", ...meanings] = entry.split(/[:,]/);
      return [word, meanings];
    }),
  );
}
