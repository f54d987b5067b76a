import { isExactNumber, parseJson } from "./json.ts";
import { isJsonObject, type JsonObject, type ToolDefinition, type ToolResult } from "./tools.ts";

const MAX_DEPTH = 6;
const MAX_FIELDS = 60;
/** Bounds both the work on one result and the size of a shape. */
const MAX_NODES = 400;
const SAMPLED_ITEMS = 5;
/** Longer JSON is learned from its start, so that a large result costs no more than a small one. */
const SAMPLED_JSON_CHARS = 32_768;
const SAMPLED_TEXT_CHARS = 4_096;
const MAX_LINE_PATTERNS = 3;
const LINE_PATTERN_MAX_CHARS = 60;
/** This many keys whose values all look alike are taken for data, such as counts by user name. */
const MAP_MIN_KEYS = 8;
const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];
/** Words only: anything with an `@`, a dot, a space, or digits as in an id may be data. */
const FIELD_NAME = /^[_$]{0,2}[A-Za-z][A-Za-z_]{0,39}(?:\d{1,3}(?:_[a-z_]{1,20})?)?$/;

/** Every type that one position has held. */
interface ValueShape {
  primitives?: string[];
  items?: ValueShape;
  fields?: { name: string; shape: ValueShape; optional?: true }[];
  /** Of an object that is keyed by data. */
  values?: ValueShape;
}

interface TextShape {
  /** The layout of its lines, with words and numbers masked. Empty when the results share none. */
  patterns: string[];
  /** Set while every result has been `label: value` lines with these labels. */
  labels?: string[];
  multiline: boolean;
}

/** What a tool's results have looked like. Plain JSON, which holds field names and types but no values. */
export interface Shape {
  blocks: string[];
  manyBlocks?: boolean;
  structured?: ValueShape;
  json?: ValueShape;
  text?: TextShape;
}

interface Budget {
  nodes: number;
}

/** False for a schema that names no fields, or only wraps the text in one string. */
export function hasUsefulOutputSchema({ outputSchema }: ToolDefinition): boolean {
  if (!isJsonObject(outputSchema)) return false;
  const { properties, additionalProperties: rest } = outputSchema;
  if (["$ref", "anyOf", "oneOf", "allOf", "items"].some((key) => key in outputSchema)) return true;
  const [first, ...others] = Object.entries(isJsonObject(properties) ? properties : {});
  if (!first) return isJsonObject(rest) && Object.keys(rest).length > 0;
  const [name, field] = first;
  const plainText = isJsonObject(field) && field.type === "string" && !field.enum;
  return others.length > 0 || !plainText || !["content", "result", "text", "output"].includes(name);
}

/** Returns `previous` itself when the result adds nothing. Error results teach nothing. */
export function learnShape(previous: Shape | undefined, result: ToolResult): Shape {
  if (result.isError) return previous ?? { blocks: [] };
  const blocks = Array.isArray(result.content) ? result.content.slice(0, SAMPLED_ITEMS).filter(isJsonObject) : [];
  let { structured, json, text } = previous ?? {};
  if (result.structuredContent !== undefined) structured = learnValue(structured, result.structuredContent);
  for (const block of blocks) {
    if (block.type !== "text" || typeof block.text !== "string") continue;
    const parsed = parseStart(block.text);
    if (parsed !== undefined) json = learnValue(json, parsed);
    else if (block.text) text = learnText(text, block.text);
  }
  const next: Shape = {
    blocks: BLOCK_TYPES.filter((type) => previous?.blocks.includes(type) || blocks.some((b) => b.type === type)),
    ...((previous?.manyBlocks || blocks.length > 1) && { manyBlocks: true }),
    ...(structured && { structured }),
    ...(json && { json }),
    ...(text && { text }),
  };
  // A copy, since a name that was sliced from a large text would keep all of it in memory.
  const written = JSON.stringify(next);
  return previous && JSON.stringify(previous) === written ? previous : JSON.parse(written);
}

/** The TypeScript type of the result that a script gets. */
export function describeShape({ blocks, manyBlocks, structured, json, text }: Shape): string {
  if (blocks.length === 0 && !structured) return "CallToolResult";
  const hints = [json && `JSON.parse gives ${describeValue(json)}`, text && describeText(text)].filter(Boolean);
  const kinds = blocks.map((type) => {
    if (type === "text") return `{ type: "text"; text: string${hints.length ? ` /* ${hints.join("; or ")} */` : ""} }`;
    if (type === "resource") return '{ type: "resource"; resource: { uri: string; text?: string; blob?: string } }';
    return `{ type: "${type}"; ${type === "resource_link" ? "uri: string; name: string" : "data: string; mimeType: string"} }`;
  });
  const content = manyBlocks ? `(${kinds.join(" | ")})[]` : `[${kinds.join(" | ")}]`;
  return `{ content: ${content}${structured ? `; structuredContent: ${describeValue(structured)}` : ""} }`;
}

function describeValue({ primitives = [], items, fields, values }: ValueShape): string {
  const types = [...primitives];
  if (items)
    types.push(
      Object.keys(items).length > 1 || (items.primitives?.length ?? 0) > 1
        ? `(${describeValue(items)})[]`
        : `${describeValue(items)}[]`,
    );
  if (values) types.push(`Record<string, ${describeValue(values)}>`);
  if (fields) {
    const members = fields.map(({ name, shape, optional }) => `${name}${optional ? "?" : ""}: ${describeValue(shape)}`);
    types.push(members.length ? `{ ${members.join("; ")} }` : "object");
  }
  return types.join(" | ") || "unknown";
}

function describeText({ patterns, labels, multiline }: TextShape): string {
  if (labels) return `not JSON: "label: value" lines for ${labels.join(", ")}`;
  const like = patterns.length ? ` like ${patterns.map((pattern) => JSON.stringify(pattern)).join(", ")}` : "";
  return `not JSON: ${multiline ? "lines" : "one line"}${like}`;
}

function learnValue(previous: ValueShape | undefined, value: unknown): ValueShape {
  return prune(merge(previous ?? {}, shapeOf(value, 0, { nodes: MAX_NODES * SAMPLED_ITEMS })), { nodes: MAX_NODES });
}

function shapeOf(value: unknown, depth: number, budget: Budget): ValueShape {
  if (value === undefined) return {};
  if (value === null || typeof value !== "object") return { primitives: [value === null ? "null" : typeof value] };
  if (isExactNumber(value)) return { primitives: [value.isLargeInteger ? "bigint" : "number"] };
  if (depth >= MAX_DEPTH || budget.nodes <= 0) return {};
  const inner = (item: unknown): ValueShape => (budget.nodes--, shapeOf(item, depth + 1, budget));
  if (Array.isArray(value)) return { items: value.slice(0, SAMPLED_ITEMS).map(inner).reduce(merge, {}) };
  const object = value as JsonObject;
  const names = Object.keys(object);
  if (names.length > MAX_FIELDS * 2) {
    return {
      values: names
        .slice(0, SAMPLED_ITEMS)
        .map((name) => inner(object[name]))
        .reduce(merge, {}),
    };
  }
  const all = names.map((name) => ({ name, shape: inner(object[name]) }));
  const fields = all.filter(({ name }) => isFieldName(name));
  const keyedByData = namesLookLikeData(names) || valuesLookAlike(all.map(({ shape }) => shape));
  return keyedByData
    ? { values: all.map(({ shape }) => shape).reduce(merge, {}) }
    : { fields: fields.slice(0, MAX_FIELDS) };
}

function isFieldName(name: string): boolean {
  // Many changes of case mark a random token.
  return FIELD_NAME.test(name) && (name.match(/[a-z][A-Z]/g)?.length ?? 0) <= 1 + name.length / 8;
}

function namesLookLikeData(names: string[]): boolean {
  const share = (test: (name: string) => boolean): number => names.filter(test).length / names.length;
  return share(isFieldName) < 3 / 4 || share((name) => /\d/.test(name)) >= 1 / 2;
}

function valuesLookAlike(shapes: ValueShape[]): boolean {
  const [first] = shapes;
  if (!first || first.primitives?.[0] === "string") return false;
  const outline = (shape: ValueShape): string => shape.fields?.map(({ name }) => name).join() ?? describeValue(shape);
  return shapes.length >= (first.fields?.length ? 2 : MAP_MIN_KEYS) && new Set(shapes.map(outline)).size === 1;
}

function merge(a: ValueShape, b: ValueShape): ValueShape {
  const primitives = [...new Set([...(a.primitives ?? []), ...(b.primitives ?? [])])].sort();
  const items = a.items && b.items ? merge(a.items, b.items) : (a.items ?? b.items);
  return { ...(primitives.length > 0 && { primitives }), ...(items && { items }), ...mergeObjects(a, b) };
}

function mergeObjects(a: ValueShape, b: ValueShape): ValueShape {
  const [older, newer] = [a.fields ?? [], b.fields ?? []];
  const unmatched = new Map(newer.map((field) => [field.name, field]));
  // Objects in one position that share no key are keyed by data.
  const disjoint = older.length > 0 && newer.length > 0 && !older.some(({ name }) => unmatched.has(name));
  if (a.values || b.values || disjoint) {
    const shapes = [a.values ?? {}, b.values ?? {}, ...[...older, ...newer].map(({ shape }) => shape)];
    return { values: shapes.reduce(merge) };
  }
  if (!a.fields || !b.fields) return a.fields || b.fields ? { fields: a.fields ?? b.fields } : {};
  const fields = older.map(({ name, shape, optional }) => {
    const other = unmatched.get(name);
    unmatched.delete(name);
    return {
      name,
      shape: merge(shape, other?.shape ?? {}),
      ...((optional || !other || other.optional) && { optional: true as const }),
    };
  });
  for (const field of unmatched.values()) fields.push({ ...field, optional: true });
  return { fields: fields.slice(0, MAX_FIELDS) };
}

function prune({ primitives, items, fields, values }: ValueShape, budget: Budget): ValueShape {
  if (budget.nodes <= 0) return primitives && !items && !fields && !values ? { primitives } : {};
  budget.nodes -= fields?.length ?? 1;
  return {
    ...(primitives && { primitives }),
    ...(items && { items: prune(items, budget) }),
    ...(values && { values: prune(values, budget) }),
    ...(fields && { fields: fields.map((field) => ({ ...field, shape: prune(field.shape, budget) })) }),
  };
}

/** The JSON object or array in a text. A long one is cut after a whole member and closed. */
function parseStart(text: string): unknown {
  let sample = text.slice(0, SAMPLED_JSON_CHARS);
  if (!/^\s*[[{]/.test(sample)) return undefined;
  if (sample.length < text.length) sample = closeJson(sample);
  try {
    return parseJson(sample);
  } catch {
    return undefined;
  }
}

function closeJson(start: string): string {
  let closers = "";
  let best = { end: 0, closers: "" };
  for (const { 0: token, index } of start.matchAll(/"(?:[^"\\]|\\.?)*(?:"|$)|[[\]{},]/g)) {
    if (token === "[" || token === "{") closers = (token === "[" ? "]" : "}") + closers;
    else if (token === "]" || token === "}") closers = closers.slice(1);
    // Late in the sample, prefer the outermost cut: half an item would make its other fields look optional.
    else if (token === "," && (best.end < start.length / 2 || closers.length <= best.closers.length))
      best = { end: index, closers };
  }
  return best.end ? start.slice(0, best.end) + best.closers : start.trimStart()[0] === "[" ? "[]" : "{}";
}

function learnText(previous: TextShape | undefined, text: string): TextShape {
  const lines = text
    .slice(0, SAMPLED_TEXT_CHARS)
    .split("\n")
    .filter((line) => line.trim());
  if (text.length > SAMPLED_TEXT_CHARS && lines.length > 1) lines.pop();
  const found = lines.map((line) => /^(\w+): /.exec(line)?.[1] ?? "");
  const labelled =
    found.length > 1 &&
    found.length <= MAX_FIELDS &&
    new Set(found).size === found.length &&
    found.every(isFieldName) &&
    !namesLookLikeData(found);
  const labels = labelled ? (previous ? previous.labels?.filter((label) => found.includes(label)) : found) : undefined;
  const patterns = [...new Set([...(previous?.patterns ?? []), ...lines.map(maskLine)])];
  // Text with no steady layout, such as the contents of files, stays without patterns.
  const steady =
    previous?.patterns.length !== 0 &&
    patterns.length <= MAX_LINE_PATTERNS &&
    patterns.every(({ length }) => length <= LINE_PATTERN_MAX_CHARS);
  return {
    patterns: steady ? patterns : [],
    ...(labels && labels.length > 1 && { labels }),
    multiline: previous?.multiline === true || lines.length > 1,
  };
}

/** `[FILE] cart.js  120 B` becomes `[<text>] <text> <number> <text>`. */
function maskLine(line: string): string {
  return line
    .trim()
    .replace(/[^\s[\](),|=:]+/g, (word) => (/^-?\d+(\.\d+)?$/.test(word) ? "<number>" : "<text>"))
    .replace(/[^\S\t]+/g, " ")
    .replace(/<text>(?: <text>)+/g, "<text>");
}
