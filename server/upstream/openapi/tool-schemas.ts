import { shorten } from "../../domain/text.ts";
import { isJsonObject, type JsonObject, listOf, objectOf } from "../../domain/tools.ts";
import { FILE_KEYS } from "./api.ts";
import { followed, markOf, wordsOf } from "./references.ts";

/** In a large API nearly every type leads to all the others, so a tool gets the nearest that fit. */
const BUDGET_CHARS = { request: 16_000, response: 6000 };
const NOTE_MAX_CHARS = 400;
const TYPES = new Set<unknown>(["string", "number", "integer", "boolean", "array", "object", "null"]);
const ONLY_FOR_REQUESTS = [
  ...["format", "default", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
  ...["minLength", "maxLength", "minItems", "maxItems"],
];
export const FILE_SCHEMA = {
  type: "object",
  description: "A file. Give its content as text or as base64.",
  properties: Object.fromEntries(FILE_KEYS.map((name) => [name, { type: "string" }])),
};

interface Definition {
  name: string;
  node: JsonObject;
  converted?: { schema: JsonObject; uses: Set<Definition>; chars: number };
}

/** Turns a document's schemas into the JSON Schemas of tools, for one direction. Each named type is converted once. */
export class ToolSchemas {
  readonly #document: JsonObject;
  readonly #side: keyof typeof BUDGET_CHARS;
  /** In JSON, null clears a field or overrides its default. Few documents say so, and the check of arguments would drop it. */
  readonly #takesNull: boolean;
  readonly #takesFiles: boolean;
  readonly #definitions = new Map<JsonObject, Definition>();
  readonly #names = new Set<string>();

  constructor(document: JsonObject, side: keyof typeof BUDGET_CHARS, { takesNull = false, takesFiles = false } = {}) {
    this.#takesFiles = takesFiles;
    this.#takesNull = takesNull;
    this.#document = document;
    this.#side = side;
  }

  /** `build` makes a tool's schema from converted parts, and gets the `$defs` that those need added. */
  assemble(build: (convert: (node: unknown) => JsonObject) => JsonObject): JsonObject {
    const wanted = new Set<Definition>();
    const root = build((node) => this.#convert(this.flattened(node), wanted));
    const $defs: [string, JsonObject][] = [];
    let room = BUDGET_CHARS[this.#side];
    // A set visits what is added to it meanwhile, so the nearest types come first.
    for (const definition of wanted) {
      const { schema, uses, chars } = this.#converted(definition);
      const fits = chars <= room;
      $defs.push([definition.name, fits ? schema : schema.type ? { type: schema.type } : {}]);
      room -= fits ? chars : definition.name.length;
      if (fits) for (const used of uses) wanted.add(used);
    }
    return $defs.length > 0 ? { ...root, $defs: Object.fromEntries($defs) } : root;
  }

  /** A schema with its `$ref` and `allOf` worked in. One that comes round again adds nothing. */
  flattened(node: unknown, seen = new Set<unknown>()): JsonObject {
    if (isJsonObject(node) && !node.$ref && !node.allOf) return node;
    const { $ref, allOf, ...own } = objectOf(node);
    if (seen.has(node)) return {};
    seen.add(node);
    const bases = [...(typeof $ref === "string" ? [followed(this.#document, { $ref })] : []), ...listOf(allOf)];
    const parts = bases.map((base) => this.flattened(base, seen));
    // A child that extends its parent is one of the parent's choices already.
    const extended = (part: JsonObject): JsonObject =>
      part.discriminator && listOf(allOf).length > 1 ? { ...part, oneOf: undefined, anyOf: undefined } : part;
    return [...parts.map(extended), own].reduce(joined);
  }

  #converted(definition: Definition): NonNullable<Definition["converted"]> {
    if (definition.converted) return definition.converted;
    const uses = new Set<Definition>();
    const schema = this.#convert(this.flattened(definition.node), uses);
    return (definition.converted = { schema, uses, chars: JSON.stringify(schema).length });
  }

  /** What may lead back to itself becomes a reference, so that converting always ends. */
  #nested(given: unknown, uses: Set<Definition>, takesNull = false): JsonObject {
    const node = objectOf(given);
    const { allOf, $ref, properties } = node;
    const nullable = takesNull || node.nullable === true;
    const only = listOf(allOf).length === 1 && !properties ? objectOf(listOf(allOf)[0]).$ref : undefined;
    const reference = wordsOf(allOf ? only : $ref);
    if (!reference && !allOf) return this.#convert({ ...node, nullable }, uses);
    const target = reference ? followed(this.#document, { $ref: reference }) : node;
    const definition = this.#definitionOf(target, reference);
    uses.add(definition);
    const pointer = { $ref: `#/$defs/${definition.name}` };
    return { ...(nullable ? { anyOf: [pointer, { type: "null" }] } : pointer), ...this.#note(node) };
  }

  #definitionOf(node: JsonObject, reference: string): Definition {
    const known = this.#definitions.get(node);
    if (known) return known;
    const plain = reference.slice(reference.lastIndexOf("/") + 1).replace(/\W/g, "_");
    const isFree = plain !== "" && !this.#names.has(plain);
    const definition = { name: isFree ? plain : `${plain || "Part"}_${markOf(JSON.stringify(node))}`, node };
    this.#names.add(definition.name);
    this.#definitions.set(node, definition);
    return definition;
  }

  #convert(node: JsonObject, uses: Set<Definition>): JsonObject {
    if (this.#takesFiles && isFile(node)) return { ...FILE_SCHEMA };
    const schema = this.#note(node);
    const nested = (inner: unknown): JsonObject => this.#nested(inner, uses);
    const orNull = <T>(list: T[], added: T): T[] =>
      node.nullable === true && list.length > 0 && !list.includes(added) ? [...list, added] : list;
    const types = orNull([node.type].flat().filter(TYPES.has, TYPES), "null");
    if (types.length > 0) schema.type = types.length > 1 ? types : types[0];
    const values = orNull("const" in node ? [node.const] : listOf(node.enum), null);
    if (values.length > 0 && values.every((value) => isFaithful(value, types))) schema.enum = values;
    // Documents seldom keep the choices of a `oneOf` apart, and it is for the API to refuse a value that fits two.
    const choices = listOf(node.oneOf ?? node.anyOf).map(nested);
    if (choices.length > 0) schema.anyOf = orNull(choices, { type: "null" });
    if (isJsonObject(node.items) && !node.prefixItems) schema.items = nested(node.items);
    const properties = Object.entries(objectOf(node.properties));
    const absent = new Set(properties.flatMap(([name, inner]) => (this.#isOneWay(inner) ? [name] : [])));
    // It would also hold for the fields that are left out here, whose values would then be changed to fit it.
    if (isJsonObject(node.additionalProperties) && !node.patternProperties && absent.size === 0)
      schema.additionalProperties = this.#nested(node.additionalProperties, uses, this.#takesNull);
    const field = (name: string, inner: unknown): JsonObject =>
      this.#nested(inner, uses, this.#takesNull && !listOf(node.required).includes(name));
    const present = properties.flatMap(([name, inner]) => (absent.has(name) ? [] : [[name, field(name, inner)]]));
    if (present.length > 0) schema.properties = Object.fromEntries(present);
    const required = new Set(listOf(node.required).filter((name) => typeof name === "string" && !absent.has(name)));
    if (required.size > 0) schema.required = [...required];
    if (this.#side === "request") Object.assign(schema, boundsOf(node, types));
    return schema;
  }

  #isOneWay(property: unknown): boolean {
    return this.flattened(property)[this.#side === "request" ? "readOnly" : "writeOnly"] === true;
  }

  #note(node: JsonObject): JsonObject {
    const note = this.#side === "request" && wordsOf(node.description);
    return note ? { description: shorten(note, NOTE_MAX_CHARS) } : {};
  }
}

/** As OpenAPI 2.0, 3.0 and 3.1 say it. Documents mix them. */
export function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return type === "file" || format === "binary" || (contentMediaType !== undefined && contentEncoding === undefined);
}

function joined(base: JsonObject, more: JsonObject): JsonObject {
  const [ours, theirs] = [objectOf(base.properties), objectOf(more.properties)];
  const both = Object.entries(theirs).map(([name, inner]) => [
    name,
    Object.hasOwn(ours, name) ? { ...objectOf(ours[name]), ...objectOf(inner) } : inner,
  ]);
  return {
    ...base,
    ...more,
    properties: { ...ours, ...Object.fromEntries(both) },
    required: [...listOf(base.required), ...listOf(more.required)],
  };
}

/** A value that lost digits, or that YAML read as another type, is not the one that the API knows. */
function isFaithful(value: unknown, types: unknown[] = []): boolean {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return false;
  if (value && typeof value === "object" && !Object.values(value).every((inner) => isFaithful(inner))) return false;
  const isNumber = typeof value === "number" && types.includes("integer");
  const type = Array.isArray(value) ? "array" : typeof value;
  return value === null || types.length === 0 || isNumber || types.includes(type);
}

function boundsOf(node: JsonObject, types: unknown[]): JsonObject {
  const kept = ONLY_FOR_REQUESTS.filter((key) => key in node && isFaithful(node[key], key === "default" ? types : []));
  const bounds = Object.fromEntries(kept.map((key) => [key, node[key]]));
  // Before 3.1 these two were switches on the bound beside them.
  for (const [exclusive, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (bounds[exclusive] === true) [bounds[exclusive], bounds[bound]] = [bounds[bound], undefined];
    else if (bounds[exclusive] === false) bounds[exclusive] = undefined;
  }
  return bounds;
}
