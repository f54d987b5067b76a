import { isDeepStrictEqual } from "node:util";
import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { lineAt, NESTING_MAX_LEVELS } from "../formats/config-syntax.ts";
import { ToolyardError } from "../model/errors.ts";
import { isJsonObject } from "../model/tools.ts";
import { nestsDeeperThan } from "./json-nesting.ts";

export type JsonObject = Record<string, unknown>;

const BOM = /^\uFEFF/;

/** Reads JSON as strictly as Pi does. The error completes a sentence that starts with the file's name. */
export function parseJsonObject(text: string): JsonObject {
  const body = text.replace(BOM, "");
  if (body.trim() === "") throw new ToolyardError("invalid_input", "is empty.");
  assertShallow(body);
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    // The engine's own message quotes the text, which may hold a secret.
    throw new ToolyardError("invalid_input", syntaxProblem(body));
  }
  if (!isJsonObject(value)) throw new ToolyardError("invalid_input", "must hold an object, in { and }.");
  return value;
}

function assertShallow(text: string): void {
  if (nestsDeeperThan(text, NESTING_MAX_LEVELS))
    throw new ToolyardError("limit_exceeded", `is nested more than ${NESTING_MAX_LEVELS} levels deep.`);
}

function syntaxProblem(text: string): string {
  const errors: ParseError[] = [];
  parseTree(text, errors, { disallowComments: true });
  const [first] = errors;
  if (!first) return "is not valid JSON.";
  const line = (offset: number): number => lineAt({ text, firstLine: 1 }, offset);
  const before = text.slice(0, first.offset).trimEnd();
  if (printParseErrorCode(first.error) === "InvalidCommentToken")
    return `has a comment on line ${line(first.offset)}, and Pi reads only strict JSON.`;
  if (before.endsWith(",") && /[\]}]/.test(text.charAt(first.offset)))
    return `has a trailing comma on line ${line(before.length)}, and Pi reads only strict JSON.`;
  return `is not valid JSON on line ${line(first.offset)}.`;
}

/** Equal as Pi sees it: key order counts only in `toolExposure`, where the first matching rule wins. */
export function sameJson(a: unknown, b: unknown, key?: string): boolean {
  if (!isJsonObject(a) || !isJsonObject(b)) return isDeepStrictEqual(a, b);
  if (key === "toolExposure") return isDeepStrictEqual(Object.entries(a), Object.entries(b));
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((name) => Object.hasOwn(b, name) && sameJson(a[name], b[name], name))
  );
}

interface Layout {
  text: string;
  newline: string;
  /** One level of indentation. */
  step: string;
}

/** Where a value stands: the indentation of its line, or undefined when its parent is written on one line. */
type Indent = string | undefined;

/** Changes valid JSON text to hold `value`. Every character that says something unchanged stays as it is. */
export function rewriteJson(text: string | undefined, value: JsonObject): string {
  if (text === undefined) return `${JSON.stringify(value, null, 2)}\n`;
  const root = parseTree(text.replace(BOM, " ")) as Node;
  const layout = {
    text,
    newline: text.includes("\r\n") ? "\r\n" : "\n",
    step: /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ",
  };
  const body = rewrite(layout, root, JSON.parse(text.replace(BOM, "")), value, "");
  return text.slice(0, root.offset) + body + text.slice(endOf(root));
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function rewrite(layout: Layout, node: Node, old: unknown, value: unknown, indent: Indent, key?: string): string {
  const written = layout.text.slice(node.offset, endOf(node));
  if (sameJson(old, value, key)) return written;
  const hasItems = Boolean(node.children?.length);
  if (isJsonObject(old) && isJsonObject(value) && hasItems && Object.keys(value).length > 0)
    return rewriteMembers(layout, node, old, value, key === "toolExposure");
  return fresh(layout, value, hasItems && !written.includes("\n") ? undefined : indent);
}

function fresh({ newline, step }: Layout, value: unknown, indent: Indent): string {
  if (indent === undefined)
    return JSON.stringify(value, null, 1).replace(/(,)?\n */g, (_, comma) => (comma ? ", " : ""));
  return JSON.stringify(value, null, step).replaceAll("\n", newline + indent);
}

function rewriteMembers(layout: Layout, node: Node, old: JsonObject, value: JsonObject, ordered: boolean): string {
  const { text } = layout;
  const properties = node.children as Node[];
  const gaps = properties.map((property, index) =>
    text.slice(index === 0 ? node.offset + 1 : endOf(properties[index - 1] as Node), property.offset),
  );
  const [opening = ""] = gaps;
  const indent = opening.includes("\n") ? opening.slice(opening.lastIndexOf("\n") + 1) : undefined;
  const usualGap = indent === undefined ? (gaps[1] ?? ", ") : `,${layout.newline}${indent}`;
  // Of a repeated name the last one counts, as in JSON.parse.
  const places = new Map(properties.map((property, index) => [property.children?.[0]?.value as string, index]));
  const names = Object.keys(value);
  const keys = ordered ? names : new Set([...places.keys().filter((name) => Object.hasOwn(value, name)), ...names]);
  const members = [...keys].map((name, position) => {
    const place = places.get(name) ?? -1;
    const gap = position === 0 ? opening : place > 0 ? gaps[place] : usualGap;
    const property = properties[place];
    const held = property?.children?.[1];
    if (!property || !held) return `${gap}${JSON.stringify(name)}: ${fresh(layout, value[name], indent)}`;
    return gap + text.slice(property.offset, held.offset) + rewrite(layout, held, old[name], value[name], indent, name);
  });
  return `{${members.join("")}${text.slice(endOf(properties.at(-1) as Node), endOf(node))}`;
}
