import { attempt } from "../../../domain/errors.ts";

const BULK_MIN_CHARS = 32 * 1024;
/** What holds servers or rules is edited, and read with its numbers and repeated names as written. */
const NEVER_BULK = /mcp|servers|permission|agent/i;

export interface Folded {
  /** With a short text in the place of each bulky value. */
  text: string;
  values: Map<string, unknown>;
  unfold(edited: string): string;
}

/**
 * Claude Code keeps megabytes of history beside its servers. Parsing that for each edit and masking it for each diff
 * would take seconds, so the long objects at the top of an indented JSON text are set aside.
 */
export function foldBulk(whole: string): Folded {
  const values = new Map<string, unknown>();
  const sources = new Map<string, string>();
  const indent = /^\{\r?\n([ \t]+)"/.exec(whole)?.[1];
  const member = new RegExp(String.raw`(?<=\n${indent})"(\w+)": (\{\r?\n[^]*?\n${indent}\})`, "g");
  const fold = (source: string, name: string, json: string): string => {
    if (json.length < BULK_MIN_CHARS || NEVER_BULK.test(name) || values.has(name)) return source;
    const value: unknown = attempt(() => JSON.parse(json));
    if (!value) return source;
    values.set(name, value);
    const short = `"${name}": "… ${json.length} characters …"`;
    sources.set(short, source);
    return short;
  };
  return {
    text: indent ? whole.replace(member, fold) : whole,
    values,
    unfold: (edited) => [...sources].reduce((text, [short, source]) => text.replace(short, () => source), edited),
  };
}
