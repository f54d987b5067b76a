import { attempt } from "../../server/domain/errors.ts";

/** A text as one line of a form. One that a line cannot hold, being blank or having breaks, is a JSON string. */
export function toLine(text: string): string {
  return needsQuotes(text) ? JSON.stringify(text) : text;
}

/** Quotes around any other text are part of it. */
export function fromLine(line: string): string {
  const inner: unknown = line.startsWith('"') && attempt(() => JSON.parse(line));
  return typeof inner === "string" && needsQuotes(inner) ? inner : line;
}

function needsQuotes(text: string): boolean {
  return /^\s*$|[\r\n]/.test(text) || fromLine(text) !== text;
}
