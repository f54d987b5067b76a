import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/javascript";

/** Past this, colours would cost more elements than a page bears. */
const HIGHLIGHT_MAX_CHARS = 60_000;
const scriptParser = parser.configure({ dialect: "ts" });

export interface Token {
  text: string;
  /** Classes that code.css colours. Empty for plain text. */
  className: string;
}

export function highlightLines(source: string): Token[][] {
  if (source.length > HIGHLIGHT_MAX_CHARS) return source.split("\n").map((text) => [{ text, className: "" }]);
  let line: Token[] = [];
  const lines = [line];
  const addToken = (text: string, className: string): void => void line.push({ text, className });
  highlightCode(source, scriptParser.parse(source), classHighlighter, addToken, () => lines.push((line = [])));
  return lines;
}
