import { isFieldName, namesLookLikeData } from "./field-names.ts";
import { isExactNumber, parseJson } from "./json.ts";
import { describeLayout, learnLayout, type TextLayout } from "./text-layout.ts";
import { isJsonObject, type JsonObject, type ToolDefinition, type ToolResult } from "./tools.ts";

const MAX_DEPTH = 6;
const MAX_FIELDS = 60;
/** Bounds both the work on one result and the size of a shape. */
const MAX_NODES = 400;
const SAMPLED_ITEMS = 5;
/** Among this many items of a list, those that differ from the first are sampled too: a null is often rare. */
const SCANNED_ITEMS = 200;
/** Longer JSON is learned from its start and its end, so that a large result costs no more than a small one. */
const SAMPLED_JSON_CHARS = 32_768;
const SAMPLED_END_CHARS = 1_024;
/** This many keys whose values all look alike are taken for data, such as counts by user name. */
const MAP_MIN_KEYS = 8;
/** Server libraries repeat a result's text in `structuredContent`, under one of these names. */
export const TEXT_WRAPPERS = ["content", "result", "text", "output"];
const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];

export const UNKNOWN_RESULT = "CallToolResult";

/** Every type that one position has held. */
interface ValueShape {
  primitives?: string[];
  items?: ValueShape;
  fields?: { name: string; shape: ValueShape; optional?: true }[];
  /** Of an object that is keyed by data. */
  values?: ValueShape;
}

/** What a tool's results have looked like. Plain JSON, which holds field names and types but no values. */
export interface Shape {
  blocks: string[];
  manyBlocks?: boolean;
  structured?: ValueShape;
  json?: ValueShape;
  text?: TextLayout;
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
  return (
    others.length > 0 || !isJsonObject(first[1]) || first[1].type !== "string" || !TEXT_WRAPPERS.includes(first[0])
  );
}

/** Returns `previous` itself when the result adds nothing. Error results teach nothing. */
export function learnShape(previous: Shape | undefined, result: ToolResult): Shape {
  if (result.isError) return previous ?? { blocks: [] };
  const blocks = Array.isArray(result.content) ? result.content.slice(0, SAMPLED_ITEMS).filter(isJsonObject) : [];
  let { structured, json, text } = previous ?? {};
  if (result.structuredContent !== undefined) structured = learnValue(structured, result.structuredContent);
  for (const block of blocks) {
    if (block.type !== "text" || typeof block.text !== "string") continue;
    const parsed = parseSample(block.text);
    if (parsed !== undefined) json = learnValue(json, parsed);
    else if (block.text) text = learnLayout(text, block.text);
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

/** The TypeScript type of the result that a script gets: its `data`, and its `content` where that is more than text. */
export function describeShape({ blocks, manyBlocks, structured, json, text }: Shape): string {
  const [only, other] = structured?.fields ?? [];
  const wrapsText =
    only &&
    !other &&
    TEXT_WRAPPERS.includes(only.name) &&
    describeValue(only.shape) === "string" &&
    !json?.fields?.some(({ name }) => name === only.name);
  const list = json && manyBlocks && !text && describeValue({ items: json });
  const fromText = [
    json && describeValue(json),
    list,
    text && `string /* ${describeLayout(text).replaceAll("*/", "*\\/")} */`,
  ];
  const data = structured && !wrapsText ? describeValue(structured) : fromText.filter(Boolean).join(" | ");
  const kinds = blocks.map((type) => {
    if (type === "text") return '{ type: "text"; text: string }';
    if (type === "resource") return '{ type: "resource"; resource: { uri: string; text?: string; blob?: string } }';
    return `{ type: "${type}"; ${type === "resource_link" ? "uri: string; name: string" : "data: string; mimeType: string"} }`;
  });
  const members = [
    data && `data: ${data}`,
    blocks.some((type) => type !== "text") && `content: (${kinds.join(" | ")})[]`,
  ];
  return members.some(Boolean) ? `{ ${members.filter(Boolean).join("; ")} }` : UNKNOWN_RESULT;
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

function learnValue(previous: ValueShape | undefined, value: unknown): ValueShape {
  return prune(merge(previous ?? {}, shapeOf(value, 0, { nodes: MAX_NODES * SAMPLED_ITEMS })), { nodes: MAX_NODES });
}

function shapeOf(value: unknown, depth: number, budget: Budget): ValueShape {
  if (value === undefined) return {};
  if (value === null || typeof value !== "object") return { primitives: [value === null ? "null" : typeof value] };
  if (isExactNumber(value)) return { primitives: [value.isLargeInteger ? "bigint" : "number"] };
  if (depth >= MAX_DEPTH || budget.nodes <= 0) return {};
  const inner = (item: unknown): ValueShape => (budget.nodes--, shapeOf(item, depth + 1, budget));
  if (Array.isArray(value)) return { items: sampledItems(value).map(inner).reduce(merge, {}) };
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
  // Lists come last, so that a long one leaves some of the budget for the paging fields behind it.
  const early = names.map((name) => (Array.isArray(object[name]) ? undefined : inner(object[name])));
  const all = names.map((name, at) => ({ name, shape: early[at] ?? inner(object[name]) }));
  const fields = all.filter(({ name }) => isFieldName(name));
  const keyedByData = namesLookLikeData(names) || valuesLookAlike(all.map(({ shape }) => shape));
  return keyedByData
    ? { values: all.map(({ shape }) => shape).reduce(merge, {}) }
    : { fields: fields.slice(0, MAX_FIELDS) };
}

function sampledItems(items: unknown[]): unknown[] {
  if (items.length <= SAMPLED_ITEMS) return items;
  const kinds = new Map(items.slice(0, SCANNED_ITEMS).map((item) => [kindOf(item, 2), item]));
  return [...items.slice(0, 2), ...kinds.values().take(SAMPLED_ITEMS * 2)];
}

/** Equal for values of one shape, as far down as `depth`. */
function kindOf(value: unknown, depth: number): string {
  if (Array.isArray(value)) return value.length > 0 ? "list" : "empty";
  if (isExactNumber(value)) return value.isLargeInteger ? "bigint" : "number";
  if (!isJsonObject(value) || depth === 0) return value === null ? "null" : typeof value;
  const names = Object.keys(value).slice(0, MAX_FIELDS);
  return names.map((name) => name + kindOf(value[name], depth - 1)).join();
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

/** The JSON object or array in a text. A long one loses members from its middle. */
function parseSample(text: string): unknown {
  let sample = text.slice(0, SAMPLED_JSON_CHARS);
  if (!/^\s*[[{]/.test(sample)) return undefined;
  if (sample.length < text.length) sample = closeJson(sample, text.slice(sample.length).slice(-SAMPLED_END_CHARS));
  try {
    return parseJson(sample);
  } catch {
    return undefined;
  }
}

function closeJson(start: string, end: string): string {
  let closers = "";
  let best = { end: 0, closers: "" };
  for (const { 0: token, index } of start.matchAll(/"(?:[^"\\]|\\.?)*(?:"|$)|[[\]{},]/g)) {
    if (token === "[" || token === "{") closers = (token === "[" ? "]" : "}") + closers;
    else if (token === "]" || token === "}") closers = closers.slice(1);
    // Late in the sample, prefer the outermost cut: half an item would make its other fields look optional.
    else if (token === "," && (best.end < start.length / 2 || closers.length <= best.closers.length))
      best = { end: index, closers };
  }
  return best.end ? start.slice(0, best.end) + endingIn(end, best.closers) : start.trimStart()[0] === "[" ? "[]" : "{}";
}

/** The part of `end` that closes these brackets, with the members between them. Paging fields follow a long list. */
function endingIn(end: string, closers: string): string {
  const opening = [...closers].reduceRight((open, closer) => open + (closer === "]" ? "[" : '{"":'), "");
  for (const { index } of end.matchAll(/]/g)) {
    try {
      JSON.parse(`${opening}0${end.slice(index)}`);
      return end.slice(index);
    } catch {
      // That bracket closes an inner list.
    }
  }
  return closers;
}
