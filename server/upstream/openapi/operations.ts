import { UNCHECKED } from "../../domain/rest-api.ts";
import { shorten, withoutAccents } from "../../domain/text.ts";
import type { JsonObject, ToolDefinition } from "../../domain/tools.ts";
import type { Body, Operation, Parameter, Spelling, Style } from "./api.ts";
import { isJsonType } from "./media-types.ts";
import { followed, listOf, objectOf, wordsOf } from "./references.ts";
import { ToolSchemas } from "./tool-schemas.ts";

const DESCRIPTION_MAX_CHARS = 1500;
const NOTE_MAX_CHARS = 400;
const NAME_MAX_CHARS = 120;
const STYLES: Record<Parameter["in"], Style[]> = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
  header: ["simple"],
  cookie: ["form"],
};
/** No argument may set these. */
const OWN_HEADERS = ["accept", "content-type", "authorization", "cookie", "host", "content-length", "connection"];
const FILE_SCHEMA = {
  type: "object",
  description: "A file. Give its content as text or as base64.",
  properties: Object.fromEntries(["text", "base64", "filename", "mimeType"].map((name) => [name, { type: "string" }])),
};

export interface Found {
  method: string;
  path: string;
  item: JsonObject;
  operation: JsonObject;
}

/** Makes a tool of each operation of one document. */
export class Operations {
  readonly #document: JsonObject;
  readonly #requests: ToolSchemas;
  readonly #responses: ToolSchemas;
  /** The places that credentials or Toolyard fill, as "in name". */
  readonly #reserved: Set<string>;
  readonly #names = new Set<string>();

  constructor(document: JsonObject, keyPlaces: string[]) {
    this.#document = document;
    this.#requests = new ToolSchemas(document, "request");
    this.#responses = new ToolSchemas(document, "response");
    this.#reserved = new Set([...keyPlaces, ...OWN_HEADERS.map((name) => `header ${name}`)]);
  }

  /** Throws the rest of a sentence that says why there is no tool. */
  read(found: Found): { operation: Operation; tool: ToolDefinition } {
    const { method, operation } = found;
    // Some documents tell two operations of one path apart by a fragment.
    const path = found.path.replace(/#.*/s, "");
    if (!path.startsWith("/")) throw new Error("its path does not start with /");
    const request = followed(this.#document, ["GET", "HEAD"].includes(method) ? {} : operation.requestBody);
    const body = this.#body(request);
    const parameters = this.#parameters({ ...found, path }, body !== undefined);
    const inputSchema = this.#requests.assemble((convert) => {
      const fields = parameters.map(({ parameter, node }): [string, JsonObject, boolean] => {
        const note = wordsOf(node.description);
        const schema = convert(node.schema ?? objectOf(Object.values(objectOf(node.content))[0]).schema);
        if (note) schema.description = shorten(note, NOTE_MAX_CHARS);
        return [parameter.argument, schema, parameter.in === "path" || node.required === true];
      });
      if (body) fields.push(["body", bodySchema(body.body, convert(body.schema)), request.required === true]);
      const required = fields.flatMap(([name, , isRequired]) => (isRequired ? [name] : []));
      const properties = Object.fromEntries(fields.map(([name, schema]) => [name, schema]));
      return { type: "object", properties, ...(required.length > 0 && { required }) };
    });
    const { outputSchema, ...answer } = this.#answer(operation);
    const [summary, details] = [wordsOf(operation.summary), wordsOf(operation.description)];
    const words = [operation.deprecated === true && "Deprecated.", summary, details !== summary && details];
    const isRead = method === "GET" || method === "HEAD";
    const tool: ToolDefinition = {
      name: this.#name(found),
      // A pin covers the definition, so it names the request that a call makes.
      description: `${shorten(words.filter(Boolean).join("\n"), DESCRIPTION_MAX_CHARS)}\n${method} ${path}`.trim(),
      inputSchema,
      ...(outputSchema && { outputSchema }),
      annotations: { readOnlyHint: isRead, ...(method === "DELETE" && { destructiveHint: true }) },
    };
    const about = { tool: tool.name, summary: shorten(summary || details, NOTE_MAX_CHARS), method, path };
    return {
      tool,
      operation: { ...about, parameters: parameters.map(({ parameter }) => parameter), body: body?.body, ...answer },
    };
  }

  #name({ method, path, operation }: Found): string {
    const plain = (text: string): string =>
      withoutAccents(text)
        .replace(/[^A-Za-z0-9_-]+/g, "_")
        .replace(/^_+|_$/g, "")
        .slice(0, NAME_MAX_CHARS);
    const byPath = plain(`${method.toLowerCase()} ${path}`);
    const name = [plain(wordsOf(operation.operationId)), byPath].find((each) => each && !this.#names.has(each));
    const unique = name ?? `${byPath}_${this.#names.size}`;
    this.#names.add(unique);
    return unique;
  }

  #parameters({ path, item, operation }: Found, hasBody: boolean): { parameter: Parameter; node: JsonObject }[] {
    const inPath = [...path.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => ({ in: "path", name, schema: {} }));
    // Of two for one place, the later counts. Those in the path stay first, and so keep their own names.
    const byPlace = new Map<string, JsonObject>();
    for (const given of [...inPath, ...listOf(item.parameters), ...listOf(operation.parameters)]) {
      const node = followed(this.#document, given);
      if (!wordsOf(node.name) || !Object.hasOwn(STYLES, String(node.in)))
        throw new Error("one of its parameters has no name or no place");
      const place = placeOf(String(node.in), String(node.name));
      if (!this.#reserved.has(place) && (node.in !== "path" || path.includes(`{${node.name}}`)))
        byPlace.set(place, node);
    }
    const taken = new Set(hasBody ? ["body"] : []);
    return [...byPlace.values()].map((node) => {
      const [name, where] = [String(node.name), node.in as Parameter["in"]];
      let argument = name;
      while (taken.has(argument)) argument = `${where}_${argument}`;
      taken.add(argument);
      const isJson = !node.schema && Object.keys(objectOf(node.content)).some(isJsonType);
      const spelling = isJson ? { explode: false } : spellingOf(node, STYLES[where]);
      return { node, parameter: { name, in: where, argument, ...spelling } };
    });
  }

  #body(request: JsonObject): { body: Body; schema: unknown } | undefined {
    const offered = Object.entries(objectOf(request.content)).map(([mediaType, media]) => {
      const { schema, encoding } = objectOf(media);
      const flat = this.#requests.flattened(schema);
      const kind = bodyKind(mediaType, flat);
      const fields = Object.entries(objectOf(kind === "form" || kind === "multipart" ? flat.properties : {})).map(
        ([name, inner]) => {
          const field = objectOf(objectOf(encoding)[name]);
          const spelling = ("style" in field || "explode" in field) && spellingOf(field, STYLES.query);
          const mediaType = wordsOf(field.contentType).split(",")[0] || undefined;
          return { name, ...spelling, mediaType, isFile: this.#isFile(inner) };
        },
      );
      const sent = mediaType.includes("*") ? (kind === "json" ? "application/json" : "") : mediaType;
      return { schema, body: { kind, mediaType: sent, fields } };
    });
    const rank = ({ body }: (typeof offered)[number]): number =>
      // A form cannot carry a file.
      body.kind === "multipart" && body.fields.some(({ isFile }) => isFile)
        ? 0.5
        : ["json", "form", "multipart", "text", "file"].indexOf(body.kind);
    return offered.sort((a, b) => rank(a) - rank(b))[0];
  }

  #isFile(node: unknown): boolean {
    const own = this.#requests.flattened(node);
    const { format, contentMediaType, contentEncoding } = own.items ? this.#requests.flattened(own.items) : own;
    return format === "binary" || (contentMediaType !== undefined && contentEncoding === undefined);
  }

  /** A call works without any of this, so a fault here costs only the types. */
  #answer(operation: JsonObject): Pick<Operation, "accept" | "answerHeaders"> & { outputSchema?: JsonObject } {
    try {
      const successes = Object.entries(objectOf(operation.responses))
        .filter(([status]) => /^(2|default)/.test(status))
        .map(([, response]) => followed(this.#document, response));
      const offered = successes.flatMap(({ content }) => Object.entries(objectOf(content)));
      const [jsonType, media] = offered.find(([type]) => isJsonType(type) || type === "*/*") ?? [];
      const { schema } = objectOf(media);
      const typed = schema ? this.#responses.assemble((convert) => convert(schema)) : {};
      return {
        accept: jsonType && jsonType !== "*/*" ? `${jsonType}, */*;q=0.5` : "*/*",
        answerHeaders: successes.flatMap(({ headers }) => Object.keys(objectOf(headers)).map((it) => it.toLowerCase())),
        outputSchema: Object.keys(typed).length > 0 ? { ...typed, [UNCHECKED]: true } : undefined,
      };
    } catch {
      return { accept: "application/json, */*;q=0.5", answerHeaders: [] };
    }
  }
}

export function placeOf(where: string, name: string): string {
  return `${where} ${where === "header" ? name.toLowerCase() : name}`;
}

function spellingOf({ style: given, explode }: JsonObject, allowed: Style[]): Spelling {
  const style = allowed.find((each) => each === given) ?? allowed[0];
  return { style, explode: typeof explode === "boolean" ? explode : style === "form" };
}

function bodyKind(mediaType: string, { type, format }: JsonObject): Body["kind"] {
  if (/^application\/x-www-form-urlencoded/i.test(mediaType)) return "form";
  if (/^multipart\/form-data/i.test(mediaType)) return "multipart";
  if (isJsonType(mediaType) || (mediaType === "*/*" && format !== "binary")) return "json";
  return /^text\/|xml|yaml/i.test(mediaType) || (type === "string" && format !== "binary") ? "text" : "file";
}

function bodySchema({ kind, mediaType, fields }: Body, schema: JsonObject): JsonObject {
  if (kind === "file") return FILE_SCHEMA;
  if (kind === "text") return { type: "string", description: `The request's body, as ${mediaType || "text"}.` };
  const properties = objectOf(schema.properties);
  for (const { name, isFile } of kind === "multipart" ? fields : [])
    if (isFile && Object.hasOwn(properties, name))
      properties[name] = objectOf(properties[name]).items ? { type: "array", items: FILE_SCHEMA } : FILE_SCHEMA;
  return schema;
}
