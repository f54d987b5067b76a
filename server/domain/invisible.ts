/** What a model reads and a person does not see: controls, zero-width and direction marks, tags, selectors, private use. */
const INVISIBLE = /(?![\t\n]|\r\n)[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

export function countInvisible(text: string): number {
  return text.match(INVISIBLE)?.length ?? 0;
}

/** Writes each invisible character as its code point, such as ⟨U+200B⟩. */
export function revealInvisible(text: string): string {
  return text.replace(INVISIBLE, (found) => `⟨U+${hex(found.codePointAt(0) ?? 0)}⟩`);
}

/** Indented JSON in which each invisible character is an escape, so it still parses to the same value. */
export function visibleJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(INVISIBLE, (found) =>
    found
      .split("")
      .map((unit) => `\\u${hex(unit.charCodeAt(0))}`)
      .join(""),
  );
}

function hex(code: number): string {
  return code.toString(16).toUpperCase().padStart(4, "0");
}

/** A definition or a server's instructions as the lines that a reviewer reads. */
export function reviewText(value: object | string | undefined): string {
  if (value === undefined) return "";
  return `${revealInvisible(typeof value === "string" ? value : JSON.stringify(value, null, 2))}\n`;
}
