import { isJsonNumber } from "./json.ts";
import { hasUsefulOutputSchema, UNKNOWN_RESULT } from "./result-shape.ts";
import { resolveLocalReference } from "./json-pointer.ts";
import { UNCHECKED } from "./rest-api.ts";
import { shorten } from "./text.ts";
import { isJsonObject, type JsonObject, type ToolDefinition } from "./tools.ts";

/** What a REST API's result has beside its data. */
const REST_MEMBERS = "; status: number; headers: Record<string, string>";
/** Past this, the rest of a type is `unknown`. Schemas that reuse `$ref`s can otherwise double at each level. */
const TYPE_MAX_CHARS = 12_000;
const TYPE_MAX_NODES = 2_000;
const TYPE_MAX_DEPTH = 16;
const LITERAL_MAX_CHARS = 200;
const NAME_MAX_CHARS = 200;
const NOTE_MAX_CHARS = 1_000;
const DESCRIPTION_MAX_CHARS = 8_000;
const BRIEF_NOTE_CHARS = 120;
const BRIEF_DESCRIPTION_CHARS = 200;
const BRIEF_RESULT_DEPTH = 3;
const OUTLINE_MAX_CHARS = 60;

/** A bound's keyword, and the words that go before and after its value. */
const BOUNDS = [
  ["minimum", "min ", ""],
  ["exclusiveMinimum", "above ", ""],
  ["maximum", "max ", ""],
  ["exclusiveMaximum", "below ", ""],
  ["minLength", "min ", " chars"],
  ["maxLength", "max ", " chars"],
  ["minItems", "min ", " items"],
  ["maxItems", "max ", " items"],
] as const;

export interface TypeOptions {
  /** How much of each property's description to keep. 0 leaves out all notes. */
  noteChars?: number;
  /** Notes each property's format, bounds and default, even where `noteChars` is 0. */
  limits?: boolean;
  /** Objects nested deeper than this are shown as `object`. */
  objectDepth?: number;
}

export interface DeclareOptions {
  /** What a call resolves to. Used only when the tool has no useful output schema. */
  resultType?: string;
  /** `brief` keeps the first sentence and short notes; `bare` is the signature with its bounds and defaults. */
  detail?: "full" | "brief" | "bare";
}

/** One line of TypeScript for a JSON Schema. Anything malformed, cyclic or too large becomes `unknown`. */
export function schemaToType(schema: unknown, options: TypeOptions = {}): string {
  return new TypeWriter(schema, options).write(schema, 0, 0).text;
}

/** A method signature under its doc comment. `name` is written as given. */
export function declareTool(name: string, definition: ToolDefinition, options: DeclareOptions = {}): string {
  const { input, result, description } = partsOf(definition, options);
  const { inputSchema } = definition;
  const optional = !input.includes(" & ") && isJsonObject(inputSchema) && !needsArguments(inputSchema);
  const parameter = input && `args${optional ? "?" : ""}: ${input}`;
  return `${description && `/** ${commentText(description)} */\n`}${name}(${parameter}): Promise<${result}>;`;
}

/** The same in the fewest tokens, for a model. It is no longer TypeScript. */
export function briefTool(name: string, definition: ToolDefinition, options: DeclareOptions = {}): string {
  const { input, result, description } = partsOf(definition, options);
  const comment = description.includes("\n")
    ? `/* ${commentText(description)} */\n`
    : description && `// ${description}\n`;
  return `${comment}${name}(${input})${result === UNKNOWN_RESULT ? "" : ` → ${result}`}`;
}

/** `name(a, b?)`: enough to tell what a tool needs. */
export function outlineTool(name: string, { inputSchema: { properties, required } }: ToolDefinition): string {
  const needed = Array.isArray(required) ? required : [];
  const names = Object.keys(isJsonObject(properties) ? properties : {});
  return `${name}(${oneLine(shorten(names.map((key) => (needed.includes(key) ? key : `${key}?`)).join(", "), OUTLINE_MAX_CHARS))})`;
}

function partsOf(
  definition: ToolDefinition,
  { detail = "full", resultType = UNKNOWN_RESULT }: DeclareOptions,
): { input: string; result: string; description: string } {
  const noteChars = { full: NOTE_MAX_CHARS, brief: BRIEF_NOTE_CHARS, bare: 0 }[detail];
  const input = schemaToType(definition.inputSchema, { noteChars, limits: true });
  const outputOptions = detail === "full" ? {} : { noteChars: 0, objectDepth: BRIEF_RESULT_DEPTH };
  const description =
    detail === "full" ? shorten(descriptionOf(definition), DESCRIPTION_MAX_CHARS) : summaryOf(definition);
  return {
    input: input === "{}" ? "" : input,
    result: hasUsefulOutputSchema(definition)
      ? `{ data: ${schemaToType(definition.outputSchema, outputOptions)}${detail === "full" && definition.outputSchema?.[UNCHECKED] ? REST_MEMBERS : ""} }`
      : resultType,
    description: detail === "bare" ? "" : description,
  };
}

/** The first sentence of a tool's description, on one line, with `…` when there is more. */
export function summaryOf(definition: ToolDefinition): string {
  const whole = oneLine(descriptionOf(definition).slice(0, DESCRIPTION_MAX_CHARS));
  const sentence = /^.*?(?<!\b(?:e\.g|i\.e))[.!?。](?= )/.exec(whole)?.[0];
  return shorten(sentence ? `${sentence} …` : whole, BRIEF_DESCRIPTION_CHARS);
}

/** Text that is safe inside a `//` comment. */
export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function commentText(text: string): string {
  return text.replaceAll("*/", "*\\/");
}

function descriptionOf({ description, title }: ToolDefinition): string {
  return [description, title].find((text) => typeof text === "string")?.trim() ?? "";
}

function needsArguments(schema: JsonObject): boolean {
  const required = Array.isArray(schema.required) && schema.required.length > 0;
  return required || ["$ref", "anyOf", "oneOf", "allOf"].some((key) => key in schema);
}

/** `compound` types need brackets inside an array or an intersection. */
interface Written {
  text: string;
  compound?: boolean;
}

const UNKNOWN: Written = { text: "unknown" };

function combine(parts: Written[], operator: "|" | "&"): Written {
  const known = parts.filter(({ text }) => text !== "unknown");
  if (operator === "|" && known.length < parts.length) return UNKNOWN;
  const distinct = [...new Map(known.map((part) => [part.text, part])).values()];
  if (distinct.length <= 1) return distinct[0] ?? UNKNOWN;
  const texts = distinct.map((part) => (operator === "&" ? bracketed(part) : part.text));
  return { text: texts.join(` ${operator} `), compound: true };
}

function bracketed({ text, compound }: Written): string {
  return compound ? `(${text})` : text;
}

class TypeWriter {
  readonly #root: unknown;
  readonly #noteChars: number;
  readonly #limits: boolean;
  readonly #objectDepth: number;
  readonly #open = new Set<JsonObject>();
  #chars = 0;
  #nodes = 0;

  constructor(
    root: unknown,
    { noteChars = NOTE_MAX_CHARS, limits = noteChars > 0, objectDepth = TYPE_MAX_DEPTH }: TypeOptions,
  ) {
    this.#root = root;
    this.#noteChars = noteChars;
    this.#limits = limits;
    this.#objectDepth = objectDepth;
  }

  write(schema: unknown, depth: number, objects: number): Written {
    this.#nodes++;
    if (schema === false) return { text: "never" };
    if (!isJsonObject(schema) || this.#open.has(schema) || depth > TYPE_MAX_DEPTH || this.#isFull()) return UNKNOWN;
    this.#open.add(schema);
    const child = (inner: unknown): Written => this.write(inner, depth + 1, objects);
    const parts: Written[] = [];
    if (typeof schema.$ref === "string") parts.push(child(resolveLocalReference(this.#root, schema.$ref)));
    for (const choices of [schema.anyOf, schema.oneOf]) {
      if (Array.isArray(choices)) parts.push(combine(this.#each(choices, child), "|"));
    }
    if (Array.isArray(schema.allOf)) parts.push(...this.#each(schema.allOf, child));
    const own = this.#own(schema, depth, objects);
    // A bare `type` beside a choice only repeats what the choices say.
    if (schema.properties || schema.items || parts.every((part) => part === UNKNOWN)) parts.unshift(own);
    this.#open.delete(schema);
    const whole = combine(parts, "&");
    return schema.nullable === true ? combine([whole, { text: "null" }], "|") : whole;
  }

  #own(schema: JsonObject, depth: number, objects: number): Written {
    if ("const" in schema) return this.#literal(schema.const);
    if (Array.isArray(schema.enum)) {
      const values = combine(
        this.#each(schema.enum, (value) => this.#literal(value)),
        "|",
      );
      if (values !== UNKNOWN) return values;
    }
    const implied = schema.properties ? "object" : schema.items || schema.prefixItems ? "array" : undefined;
    const types: unknown[] = Array.isArray(schema.type) ? schema.type : [schema.type ?? implied];
    const written = this.#each(types, (type): Written => {
      this.#nodes++;
      if (type === "object") return { text: this.#object(schema, depth + 1, objects + 1) };
      if (type === "array") return { text: this.#array(schema, depth + 1, objects) };
      if (type === "integer" || type === "number") return { text: "number" };
      return type === "string" || type === "boolean" || type === "null" ? { text: type } : UNKNOWN;
    });
    return combine(written, "|");
  }

  #array(schema: JsonObject, depth: number, objects: number): string {
    const tuple = schema.prefixItems ?? schema.items;
    if (!Array.isArray(tuple)) return `${bracketed(this.write(schema.items, depth, objects))}[]`;
    return `[${this.#each(tuple, (item) => this.write(item, depth, objects))
      .map(({ text }) => text)
      .join(", ")}]`;
  }

  #object(schema: JsonObject, depth: number, objects: number): string {
    if (objects > this.#objectDepth) return "object";
    const { properties, additionalProperties: rest } = schema;
    const required = new Set(Array.isArray(schema.required) ? schema.required.slice(0, TYPE_MAX_NODES) : []);
    const members: string[] = [];
    let cut = false;
    for (const [key, property] of Object.entries(isJsonObject(properties) ? properties : {})) {
      if ((cut = this.#isFull())) break;
      const name = /^[A-Za-z_$][\w$]*$/.test(key) ? key : JSON.stringify(key);
      if (name.length > NAME_MAX_CHARS) continue;
      const note = this.#note(property);
      this.#chars += name.length + note.length + "?: string; ".length;
      members.push(`${name}${required.has(key) ? "" : "?"}: ${this.write(property, depth, objects).text}${note}`);
    }
    if (cut || rest === true || isJsonObject(rest) || (!isJsonObject(properties) && rest !== false)) {
      const values = cut ? "unknown" : this.write(rest, depth, objects).text;
      if (members.length === 0) return `Record<string, ${values}>`;
      members.push(`[key: string]: ${values}`);
    }
    return members.length === 0 ? "{}" : `{ ${members.join("; ")} }`;
  }

  #note(property: unknown): string {
    if (!this.#limits || !isJsonObject(property)) return "";
    // Pydantic puts the bounds of an optional value into the first of its choices.
    const [choice, other] = Array.isArray(property.anyOf) ? property.anyOf : [];
    const optional = isJsonObject(other) && other.type === "null" ? choice : undefined;
    const sources = [property, resolveLocalReference(this.#root, property.$ref), optional].filter(isJsonObject);
    const read = (key: string): unknown => sources.find((source) => source[key] !== undefined)?.[key];
    const [description, format, fallback] = ["description", "format", "default"].map(read);
    const facts = typeof format === "string" ? [oneLine(shorten(format, NAME_MAX_CHARS))] : [];
    for (const [key, before, after] of BOUNDS) {
      const value = read(key);
      // Schema generators give every integer the bounds of a safe integer.
      if (isJsonNumber(value) && Math.abs(+value) < Number.MAX_SAFE_INTEGER) facts.push(before + String(value) + after);
    }
    const written = fallback === undefined || fallback === null ? "" : JSON.stringify(fallback);
    if (written && written.length <= LITERAL_MAX_CHARS) facts.push(`default ${written}`);
    const about =
      typeof description === "string" && this.#noteChars > 0 && oneLine(shorten(description, this.#noteChars));
    const note = [about, facts.join(", ")].filter(Boolean).join("; ");
    return note && ` /* ${commentText(note)} */`;
  }

  #literal(value: unknown): Written {
    if (value === undefined || Array.isArray(value) || isJsonObject(value)) return UNKNOWN;
    const text = typeof value === "string" ? JSON.stringify(value.slice(0, LITERAL_MAX_CHARS)) : String(value);
    if (text.length > LITERAL_MAX_CHARS) return UNKNOWN;
    this.#chars += text.length + " | ".length;
    return { text };
  }

  /** Ends with `unknown` where the size bound cuts the list short. */
  #each(items: unknown[], write: (item: unknown) => Written): Written[] {
    const written: Written[] = [];
    for (const item of items) {
      if (this.#isFull()) return [...written, UNKNOWN];
      written.push(write(item));
    }
    return written;
  }

  #isFull(): boolean {
    return this.#chars > TYPE_MAX_CHARS || this.#nodes > TYPE_MAX_NODES;
  }
}
