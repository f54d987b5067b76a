/** One way in which a secret can turn up in a text. */
export interface Spelling {
  text: string;
  /** Set for base64, where `text` is the digits that the secret alone decides. */
  base64?: { bytes: number; offset: number };
}

const BASE64_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/** A log takes a key file line by line. Shorter lines, such as its first, are no secret. */
const LINE_MIN_CHARS = 32;

const hex = (char: string, digits: number): string => char.charCodeAt(0).toString(16).padStart(digits, "0");
const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** JavaScript, Python, PHP and Go each escape other characters. JSON in a JSON string is escaped twice. */
function jsonSpellings(text: string): string[] {
  const escaped = (chars: RegExp): string => inJson(text).replace(chars, (char) => `\\u${hex(char, 4)}`);
  const ascii = escaped(/[^ -~]/g);
  const once = [inJson(text), ascii, ascii.replaceAll("/", "\\/"), escaped(/[<>&]/g)];
  return [...once, ...once.map(inJson)];
}

function urlSpellings(text: string): string[] {
  const whole = text.toWellFormed();
  const component = encodeURIComponent(whole);
  const strict = component.replace(/[!'()*]/g, (char) => `%${hex(char, 2).toUpperCase()}`);
  const form = new URLSearchParams({ "": whole }).toString().slice(1);
  const all = [component, strict, strict.replaceAll("%20", "+"), strict.replaceAll("%2F", "/"), form, encodeURI(whole)];
  return [...all, ...all.map((spelled) => spelled.replace(/%../g, (escape) => escape.toLowerCase()))];
}

/** The digits that `bytes` fill whole when `offset` other bytes come before them. */
function wholeDigits(bytes: Buffer, offset: number): string {
  const digits = Buffer.concat([Buffer.alloc(offset), bytes]).toString("base64");
  return digits.slice(Math.ceil((offset * 8) / 6), Math.floor(((offset + bytes.length) * 8) / 6));
}

function base64Spellings(text: string): Spelling[] {
  const bytes = Buffer.from(text);
  return [0, 1, 2].flatMap((offset) => {
    const digits = wholeDigits(bytes, offset);
    const standard = [digits, digits.replaceAll("+", "-").replaceAll("/", "_")];
    return [
      ...standard.map((spelled) => ({ text: spelled, base64: { bytes: bytes.length, offset } })),
      ...[encodeURIComponent(digits), digits.replaceAll("/", "\\/")].map((spelled) => ({ text: spelled })),
    ];
  });
}

/** Each once. An ordinary token has one spelling as text, and a few in base64. */
export function spellingsOf(secret: string): Spelling[] {
  if (/^[\w.-]+$/.test(secret)) return distinct([{ text: secret }, ...base64Spellings(secret)]);
  const lines = secret.split(/\r?\n/).filter(({ length }) => length >= LINE_MIN_CHARS);
  const asBytes = Buffer.from(secret).toString("latin1");
  const texts = new Set([secret, ...jsonSpellings(secret), ...urlSpellings(secret), asBytes, ...lines]);
  const encoded = new Set([secret, inJson(secret), encodeURIComponent(secret.toWellFormed())]);
  return distinct([...texts.values().map((text) => ({ text })), ...[...encoded].flatMap(base64Spellings)]);
}

function distinct(spellings: Spelling[]): Spelling[] {
  const all = new Map<string, Spelling>();
  for (const spelling of spellings) if (!all.has(spelling.text)) all.set(spelling.text, spelling);
  return [...all.values()];
}

/**
 * Overwrites a secret in base64 with asterisks, so that a blob stays valid and keeps its other bytes.
 * `digits` holds a character code in each place. The digit on either side may share its bits with the secret.
 */
export function blankBase64(digits: Uint16Array, at: number, { bytes, offset }: Required<Spelling>["base64"]): void {
  const blank = wholeDigits(Buffer.alloc(bytes, "*"), offset);
  for (let index = 0; index < blank.length; index++) digits[at + index] = blank.charCodeAt(index);
  const overwrite = (place: number, secretBits: number, blankBits: number): void => {
    const digit = String.fromCharCode(digits[place] ?? 0);
    const value = BASE64_DIGITS.indexOf(digit === "-" ? "+" : digit === "_" ? "/" : digit);
    if (secretBits > 0 && value >= 0) digits[place] = BASE64_DIGITS.charCodeAt((value & ~secretBits) | blankBits);
  };
  const asterisk = "*".charCodeAt(0);
  const [leading, trailing] = [(6 - ((offset * 8) % 6)) % 6, ((offset + bytes) * 8) % 6];
  overwrite(at - 1, (1 << leading) - 1, asterisk >> (8 - leading));
  overwrite(at + blank.length, (63 << (6 - trailing)) & 63, (asterisk << (6 - trailing)) & 63);
}
