/** The start of a text, at most `maxChars` long and never ending in half a surrogate pair. */
export function headOf(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return text.slice(0, (text.codePointAt(maxChars - 1) ?? 0) > 0xffff ? maxChars - 1 : maxChars);
}

export function tailOf(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const from = text.length - maxChars;
  return text.slice((text.codePointAt(from - 1) ?? 0) > 0xffff ? from + 1 : from);
}

export function shorten(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${headOf(text, maxChars - 1)}…`;
}

/** "a, b, and c" */
export function inWords(items: readonly string[]): string {
  return new Intl.ListFormat("en").format(items);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The longest start of a text that fits in `maxBytes` of UTF-8. */
export function headWithin(text: string, maxBytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

export function tailWithin(text: string, maxBytes: number): string {
  const reversed = [...tailOf(text, maxBytes)].reverse().join("");
  return tailOf(text, headWithin(reversed, maxBytes).length);
}

export function withoutAccents(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC");
}
