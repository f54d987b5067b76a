import { stringify } from "smol-toml";
import { attempt, ToolyardError } from "../../../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../../../domain/tools.ts";
import { readToml } from "../../../files/config-syntax.ts";
import { newlineOf } from "../../../files/json-text.ts";
import type { KeyPath, Syntax } from "./syntax.ts";

/** A table's header, a key with its value, or a line that says nothing. */
interface Statement {
  text: string;
  isHeader: boolean;
  /** Absent for a comment or a blank line. */
  path?: KeyPath;
}

const parse = (text: string): JsonObject => readToml({ text, firstLine: 1 }) as JsonObject;
const joined = (statements: Statement[]): string => statements.map(({ text }) => text).join("");
const isBlank = (statement: Statement | undefined): boolean => statement?.text.trim() === "";
const isUnder = (parent: KeyPath, { path }: Statement): boolean => parent.every((key, at) => path?.[at] === key);

function keysOf(value: unknown): KeyPath {
  const [only, ...others] = Object.entries(isJsonObject(value) ? value : {});
  return only && others.length === 0 ? [only[0], ...keysOf(only[1])] : [];
}

/** A statement is the fewest lines that parse by themselves, so the parser alone decides where a string or a list ends. */
function statementsOf(source: string): Statement[] {
  const statements: Statement[] = [];
  let table: KeyPath = [];
  let text = "";
  for (const line of source.split(/(?<=\n)/)) {
    text += line;
    const keys = attempt(() => keysOf(parse(text)));
    if (!keys) continue;
    const isHeader = text.trimStart().startsWith("[");
    if (isHeader) table = keys;
    statements.push({ text, isHeader, path: keys.length === 0 ? undefined : isHeader ? keys : [...table, ...keys] });
    text = "";
  }
  return statements;
}

/** Tables go to the end. Keys go under the header of the table that they were written in. */
function paste(whole: string, path: KeyPath, source: string): string {
  const [, mark = "", text = ""] = /^(\uFEFF?)([^]*)$/.exec(whole) ?? [];
  const newline = newlineOf(text);
  const ended = (part: string): string => (part === "" || part.endsWith("\n") ? part : part + newline);
  const added = statementsOf(ended(source));
  const firstHeader = added.findIndex(({ isHeader }) => isHeader);
  const keys = added.splice(0, firstHeader < 0 ? added.length : firstHeader);
  const statements = statementsOf(ended(text));
  const table = keys[0]?.path?.[0] === path[0] ? [] : path.slice(0, -1);
  const header = statements.findIndex((it) => it.isHeader && it.path?.length === table.length && isUnder(table, it));
  if (keys.length > 0 && table.length > 0 && header < 0)
    added.unshift({ text: `[${table.join(".")}]${newline}`, isHeader: true }, ...keys);
  else statements.splice(header + 1, 0, ...keys);
  const gap = added.length > 0 && text !== "" && !isBlank(statements.at(-1)) ? newline : "";
  return mark + joined(statements) + gap + joined(added);
}

export const tomlSyntax: Syntax = {
  parse,
  cut(text, paths) {
    const mark = text.startsWith("\uFEFF") ? "\uFEFF" : "";
    const statements = statementsOf(text.slice(mark.length));
    const members = paths.map((path) => ({ path, taken: [] as Statement[] }));
    const kept: Statement[] = [];
    let between: Statement[] = [];
    let before = kept;
    for (const statement of [...statements, { text: "", isHeader: false, path: [] }]) {
      if (!statement.path) {
        between.push(statement);
        continue;
      }
      const into = members.find(({ path }) => isUnder(path, statement))?.taken ?? kept;
      // One blank line is enough where a table stood.
      if (before !== kept && before !== into && isBlank(between[0]) && (kept.length === 0 || isBlank(kept.at(-1))))
        between.shift();
      (before === into ? into : kept).push(...between);
      into.push(statement);
      [between, before] = [[], into];
    }
    // Tables are pasted at the end, so the first has to be pasted first.
    const cuts = members.toReversed().map(({ path, taken }) => {
      if (taken.length > 0) return { path, cut: { source: joined(taken) } };
      throw new ToolyardError("invalid_input", `Give ${path.join(".")} a [table] or a line of its own.`);
    });
    return { text: mark + joined(kept), cuts };
  },
  paste: (text, path, { source }) => paste(text, path, source),
  add(text, path, value) {
    const nested = (isJsonObject(value) ? path : path.slice(-1)).reduceRight((inner, key) => ({ [key]: inner }), value);
    return paste(text, path, stringify(nested).trim().replaceAll("\n", newlineOf(text)));
  },
};
