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

const ENDS_IN_TEXT = /^( *)("[^"\\]*(?:\\.[^"\\]*)*": )?("[^"\\]*(?:\\.[^"\\]*)*"),?$/gm;

/** The same for reading only: a text of several lines is shown as lines. Each is behind a bar, so none can pass for a field. */
export function visibleJsonWithLines(value: unknown): string {
  return visibleJson(value).replace(ENDS_IN_TEXT, (whole, indent: string, key: string | undefined, json: string) => {
    const lines = (JSON.parse(json) as string).split("\n");
    if (lines.length === 1) return whole;
    const barred = lines.map((line) => `${indent}  │ ${revealInvisible(line)}`);
    return [`${indent}${key ?? ""}(${lines.length} lines)`, ...barred].join("\n");
  });
}

function hex(code: number): string {
  return code.toString(16).toUpperCase().padStart(4, "0");
}

/** A definition or a server's instructions as the lines that a reviewer reads. */
export function reviewText(value: object | string | undefined): string {
  if (value === undefined) return "";
  return `${revealInvisible(typeof value === "string" ? value : JSON.stringify(value, null, 2))}\n`;
}
