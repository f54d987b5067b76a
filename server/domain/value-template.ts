import { escapeValue, interpolate, variablesIn } from "./values.ts";

// A template spells a value so that bash and cmd.exe both pass it on unchanged between double quotes.
// `{NAME}` is a stored secret and `[NAME]` a variable. Other text is percent-encoded, with `+` in place of `%`.
const PIECE = /\{(\w+)\}|\[(\w+)\]|[^{[]+/g;

export function templateOf(value: string, isStored: (name: string) => boolean): string {
  const references = variablesIn(value).map((name) => (isStored(name) ? `{${name}}` : `[${name}]`));
  return interpolate(value.toWellFormed(), () => "\0")
    .split("\0")
    .map(
      (text, index) => encodeURIComponent(text).replaceAll("%20", " ").replaceAll("%", "+") + (references[index] ?? ""),
    )
    .join("");
}

export type TemplatePiece = { text: string } | { name: string; isStored: boolean };

/** Undefined for a text that is no template. */
export function piecesOf(template: string): TemplatePiece[] | undefined {
  try {
    const matches = [...template.matchAll(PIECE)];
    if (matches.map(([piece]) => piece).join("") !== template) return undefined;
    return matches.map(([text, stored, variable]) => {
      const name = stored ?? variable;
      return name ? { name, isStored: name === stored } : { text: decodeURIComponent(text.replaceAll("+", "%")) };
    });
  } catch {
    return undefined;
  }
}

/** The value, in Pi's syntax, that a template was made from. */
export function valueOfTemplate(template: string): string | undefined {
  return piecesOf(template)
    ?.map((piece, index) => {
      if ("name" in piece) return `\${${piece.name}}`;
      return index === 0 ? escapeValue(piece.text) : piece.text.replaceAll("$", "$$$$");
    })
    .join("");
}
