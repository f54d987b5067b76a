import { createScanner, findNodeAtLocation, type Node, type ParseError, parseTree, stripComments } from "jsonc-parser";
import { attempt, ToolyardError } from "../../../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../../../domain/tools.ts";
import { lineAt, readJson } from "../../../files/config-syntax.ts";
import { endOf, newlineOf, stepOf } from "../../../files/json-text.ts";
import { foldBulk } from "./json-bulk.ts";
import type { KeyPath, Syntax } from "./syntax.ts";

const splice = (text: string, from: number, to: number, part = ""): string =>
  text.slice(0, from) + part + text.slice(to);
const lineStart = (text: string, offset: number): number => text.slice(0, offset).lastIndexOf("\n") + 1;
const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(lineStart(text, offset)))?.[0] ?? "";
const nameOf = (property: Node | undefined): string | undefined => property?.children?.[0]?.value;

function rootOf(text: string, errors: ParseError[] = []): Node | undefined {
  return parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true, allowEmptyContent: true });
}

function nodeAt(text: string, path: KeyPath): Node | undefined {
  const root = rootOf(text);
  return root && findNodeAtLocation(root, path);
}

function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Takes a member or an item out with its comma, and its line if nothing else is on it. */
function without(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const [own, earlier] = [node, siblings[siblings.indexOf(node) - 1]].map((it) => commaAfter(text, it));
  let rest = splice(own === undefined ? text : splice(text, own, own + 1), node.offset, endOf(node));
  const start = lineStart(rest, node.offset);
  const blank = /^[ \t]*\r?\n/.exec(rest.slice(start))?.[0] ?? "";
  const followsSpace = /\S $/.test(rest.slice(Math.max(0, node.offset - 2), node.offset));
  rest = followsSpace ? splice(rest, node.offset - 1, node.offset) : splice(rest, start, start + blank.length);
  return own === undefined && earlier !== undefined ? splice(rest, earlier, earlier + 1) : rest;
}

/** `write` is given what starts a further line of the newcomer, or nothing where its parent is on one line. */
function within(text: string, parent: Node, write: (lineBreak?: string) => string, next?: Node): string {
  const last = parent.children?.at(-1);
  const isOneLine = !(last ? text.slice(parent.offset, endOf(parent)) : text).includes("\n");
  const outer = newlineOf(text) + indentAt(text, parent.offset);
  const startsLine = last && lineStart(text, last.offset) > parent.offset;
  const inner = startsLine ? newlineOf(text) + indentAt(text, last.offset) : outer + stepOf(text);
  const [gap, written] = isOneLine ? [" ", write()] : [inner, write(inner)];
  if (next) return splice(text, next.offset, next.offset, `${written},${gap}`);
  const end = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const hasTrailingComma = commaAfter(text, last) !== undefined;
  const closing = isOneLine || text.slice(end, endOf(parent)).includes("\n") ? "" : outer;
  const added = splice(text, end, end, gap + written + (hasTrailingComma ? "," : "") + closing);
  return last && !hasTrailingComma ? splice(added, endOf(last), endOf(last), ",") : added;
}

/** The text with a value at the path, and that value's node. */
function ensure(text: string, path: KeyPath, empty: object): [string, Node] {
  const node = nodeAt(text, path);
  if (node) return [text, node];
  const newline = newlineOf(text);
  const made =
    path.length > 0 ? jsonSyntax.add(text, path, empty) : `${text}${/[^\s]$/.test(text) ? newline : ""}{}${newline}`;
  return [made, nodeAt(made, path) as Node];
}

function withMember(original: string, path: KeyPath, write: (lineBreak?: string) => string, next?: string): string {
  const [text, parent] = ensure(original, path.slice(0, -1), {});
  if (parent.type !== "object") throw new ToolyardError("invalid_input", `${path.at(-2)} must be an object.`);
  const follower = parent.children?.find((member) => nameOf(member) === next);
  return within(text, parent, write, follower);
}

function parse(text: string): JsonObject {
  if (stripComments(text).trim() === "") return {};
  // It explains most faults, but also mends what the agent would refuse.
  const value = readJson({ text, firstLine: 1 });
  const errors: ParseError[] = [];
  rootOf(text, errors);
  const line = errors[0] && lineAt({ text, firstLine: 1 }, errors[0].offset);
  if (line) throw new ToolyardError("invalid_input", `Line ${line}: This is not valid JSON.`);
  if (!isJsonObject(value)) throw new ToolyardError("invalid_input", "It must hold an object, in { and }.");
  return value;
}

/** JSON, with or without comments and trailing commas. */
export const jsonSyntax: Syntax = {
  parse(whole) {
    const { text, values } = foldBulk(whole);
    // A failure is met again in the whole text, for the number of its line.
    return attempt(() => ({ ...parse(text), ...Object.fromEntries(values) })) ?? parse(whole);
  },
  cut(text, paths) {
    const root = rootOf(text);
    const members = paths.map((path) => {
      const member = root && findNodeAtLocation(root, path)?.parent;
      if (!member) throw new ToolyardError("invalid_input", "A name is written twice in it.");
      return { path, member };
    });
    // From the end, so that one parse gives the place of each.
    members.sort((a, b) => b.member.offset - a.member.offset);
    const gone = new Set(members.map(({ member }) => member));
    const cuts = members.map(({ path, member }) => {
      const next = member.parent?.children?.find((it) => it.offset > member.offset && !gone.has(it));
      return { path, cut: { source: text.slice(member.offset, endOf(member)), next: nameOf(next) } };
    });
    return { text: members.reduce((rest, { member }) => without(rest, member), text), cuts };
  },
  paste: (text, path, { source, next }) => withMember(text, path, () => source, next),
  add: (text, path, value) =>
    withMember(text, path, (lineBreak) => {
      const json = JSON.stringify(value, null, lineBreak && stepOf(text));
      return `${JSON.stringify(path.at(-1))}: ${json.replaceAll("\n", lineBreak ?? "")}`;
    }),
};

export function withItem(original: string, path: KeyPath, item: string): string {
  const [text, list] = ensure(original, path, []);
  if (list.type !== "array") throw new ToolyardError("invalid_input", `${path.at(-1)} must be a list.`);
  return within(text, list, () => JSON.stringify(item));
}

export function withoutItem(text: string, path: KeyPath, item: string): string {
  const node = nodeAt(text, path)?.children?.findLast(({ value }) => value === item);
  return node ? without(text, node) : text;
}
