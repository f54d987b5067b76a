import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { lineAt, NESTING_MAX_LEVELS } from "./config-syntax.ts";
import { attempt, ToolyardError } from "../domain/errors.ts";
import { sameValue } from "../domain/merge.ts";
import { isJsonObject, type JsonObject } from "../domain/tools.ts";
import { nestsDeeperThan } from "../domain/json-nesting.ts";

const BOM = /^\uFEFF/;

/** Reads JSON as strictly as Pi does. The error completes a sentence that starts with the file's name. */
export function parseJsonObject(text: string): JsonObject {
  const body = text.replace(BOM, "");
  if (body.trim() === "") throw new ToolyardError("invalid_input", "is empty.");
  if (nestsDeeperThan(body, NESTING_MAX_LEVELS))
    throw new ToolyardError("limit_exceeded", `is nested more than ${NESTING_MAX_LEVELS} levels deep.`);
  // The engine's own message quotes the text, which may hold a secret.
  const value: unknown = attempt(() => JSON.parse(body));
  if (value === undefined) throw new ToolyardError("invalid_input", syntaxProblem(body));
  if (!isJsonObject(value)) throw new ToolyardError("invalid_input", "must hold an object, in { and }.");
  return value;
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

interface Layout {
  newline: string;
  /** One level of indentation. */
  step: string;
}

/** A value as one text has it. */
interface Written {
  text: string;
  node: Node;
  value: unknown;
}

/** Where a value stands: the indentation of its line, or undefined when its parent is written on one line. */
type Indent = string | undefined;

/**
 * Changes valid JSON text to hold `value`. Every character that says something unchanged stays as it is.
 * What comes back from an `earlier` text of the same file gets the place and the layout that it had there.
 */
export function rewriteJson(text: string | undefined, value: JsonObject, earlier?: string): string {
  if (text === undefined) return `${JSON.stringify(value, null, 2)}\n`;
  const layout = { newline: newlineOf(text), step: stepOf(text) };
  const root = rootOf(text);
  const body = rewrite(layout, earlier === undefined ? [root] : [root, rootOf(earlier)], value, "");
  return text.slice(0, root.node.offset) + body + text.slice(endOf(root.node));
}

function rootOf(text: string): Written {
  return { text, node: parseTree(text.replace(BOM, " ")) as Node, value: JSON.parse(text.replace(BOM, "")) };
}

export const endOf = ({ offset, length }: Node): number => offset + length;
export const newlineOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");
export const stepOf = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";

const textOf = ({ text, node }: Written): string => text.slice(node.offset, endOf(node));

/** `versions` holds the present text's value before the earlier one's, where they have it. */
function rewrite(layout: Layout, versions: Written[], value: unknown, indent: Indent, key?: string): string {
  const [present, earlier] = versions;
  if (!present) return fresh(layout, value, indent);
  const names = isJsonObject(value) ? Object.keys(value) : [];
  const has = ({ value: old }: Written, name: string): boolean => isJsonObject(old) && Object.hasOwn(old, name);
  const frame = earlier && names.some((name) => has(earlier, name) && !has(present, name)) ? earlier : present;
  const hasItems = Boolean(frame.node.children?.length);
  const canKeepMembers = isJsonObject(frame.value) && hasItems && names.length > 0;
  const same = (canKeepMembers ? [frame] : versions).find((version) => sameValue(version.value, value, key));
  if (same) return textOf(same);
  if (canKeepMembers) return rewriteMembers(layout, frame, versions, value as JsonObject, key === "toolExposure");
  return fresh(layout, value, hasItems && !textOf(frame).includes("\n") ? undefined : indent);
}

function fresh({ newline, step }: Layout, value: unknown, indent: Indent): string {
  if (indent === undefined)
    return JSON.stringify(value, null, 1).replace(/(,)?\n */g, (_, comma) => (comma ? ", " : ""));
  return JSON.stringify(value, null, step).replaceAll("\n", newline + indent);
}

/** Of a repeated name the last one counts, as in JSON.parse. */
function membersOf({ text, node, value }: Written): Map<string, Written & { place: number }> {
  const properties = node.type === "object" ? (node.children as Node[]) : [];
  return new Map(
    properties.map(({ children }, place) => {
      const [{ value: name }, held] = children as [Node, Node];
      return [name, { text, node: held, value: (value as JsonObject)[name], place }];
    }),
  );
}

function rewriteMembers(
  layout: Layout,
  frame: Written,
  versions: Written[],
  value: JsonObject,
  ordered: boolean,
): string {
  const { text, node } = frame;
  const properties = node.children as Node[];
  const gaps = properties.map((property, index) =>
    text.slice(index === 0 ? node.offset + 1 : endOf(properties[index - 1] as Node), property.offset),
  );
  const [opening = ""] = gaps;
  const indent = opening.includes("\n") ? opening.slice(opening.lastIndexOf("\n") + 1) : undefined;
  const usualGap = indent === undefined ? (gaps[1] ?? ", ") : `,${layout.newline}${indent}`;
  const [framed, known] = [membersOf(frame), versions.map(membersOf)];
  const names = Object.keys(value);
  const kept = (ordered ? [] : properties)
    .map(({ children }, place) => ({ name: children?.[0]?.value as string, place }))
    .filter(({ name }) => Object.hasOwn(value, name));
  const others = names.filter((name) => ordered || !framed.has(name));
  const slots = [...kept, ...others.map((name) => ({ name, place: framed.get(name)?.place ?? -1 }))];
  const members = slots.map(({ name, place }, position) => {
    const { place: counting = -1, node: held } = framed.get(name) ?? {};
    const gap = position === 0 ? opening : place > 0 ? gaps[place] : usualGap;
    // Pi never reads the earlier value of a repeated name, but it may be the only copy of what someone pasted.
    if (place !== counting) return gap + textOf({ ...frame, node: properties[place] as Node });
    const label = held ? text.slice(properties[place]?.offset, held.offset) : `${JSON.stringify(name)}: `;
    const written = known.flatMap((version) => version.get(name) ?? []);
    return gap + label + rewrite(layout, written, value[name], indent, name);
  });
  return `{${members.join("")}${text.slice(endOf(properties.at(-1) as Node), endOf(node))}`;
}
