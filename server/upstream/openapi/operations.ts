import { UNCHECKED } from "../../domain/rest-api.ts";
import { shorten } from "../../domain/text.ts";
import { type JsonObject, listOf, objectOf, type ToolDefinition } from "../../domain/tools.ts";
import {
  type Body,
  type Field,
  type Operation,
  type Parameter,
  SENT_AS,
  SEPARATOR,
  type Spelling,
  type Style,
} from "./api.ts";
import { isJsonType, isTextType } from "./media-types.ts";
import { followed, wordsOf } from "./references.ts";
import type { ToolNames } from "./tool-names.ts";
import { FILE_SCHEMA, isFile, ToolSchemas } from "./tool-schemas.ts";

const DESCRIPTION_MAX_CHARS = 1500;
const NOTE_MAX_CHARS = 400;
const STYLES: Record<Parameter["in"], Style[]> = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
  header: ["simple"],
  cookie: ["form"],
};
/** No argument may set these. */
const OWN_HEADERS = ["accept", "content-type", "authorization", "cookie", "host", "content-length", "connection"];
/** Other kinds of JSON, such as a JSON Patch, have a shape of their own that documents seldom describe. */
const PLAIN_JSON = /^application\/(merge-patch\+)?json\s*(;|$)/i;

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
  readonly #withBody: Partial<Record<Body["kind"], ToolSchemas>>;
  readonly #responses: ToolSchemas;
  /** The places that credentials or Toolyard fill, as "in name". */
  readonly #reserved: Set<string>;
  readonly #names: ToolNames;
  /** Many documents name no security scheme, and describe this header as a parameter. */
  asksForAuthorization = false;

  constructor(document: JsonObject, names: ToolNames, keyPlaces: string[]) {
    this.#names = names;
    this.#document = document;
    this.#requests = new ToolSchemas(document, "request");
    this.#withBody = {
      json: new ToolSchemas(document, "request", { takesNull: true }),
      multipart: new ToolSchemas(document, "request", { takesFiles: true }),
    };
    this.#responses = new ToolSchemas(document, "response");
    this.#reserved = new Set([...keyPlaces, ...OWN_HEADERS.map((name) => `header ${name}`)]);
  }

  /** Throws the rest of a sentence that says why there is no tool. */
  read(found: Found, at: Pick<Operation, "basePath" | "host">): { operation: Operation; tool: ToolDefinition } {
    const { method, operation } = found;
    // Some documents tell two operations of one path apart by a fragment, or by its query parameters, as in `{?page}`.
    const path = found.path.replace(/#.*|\{[?&][^{}]*\}/gs, "");
    if (!path.startsWith("/")) throw new Error("its path does not start with /");
    const request = followed(this.#document, ["GET", "HEAD"].includes(method) ? {} : operation.requestBody);
    const body = this.#body(request);
    const parameters = this.#parameters({ ...found, path }, body !== undefined);
    const schemas = (body && this.#withBody[body.body.kind]) ?? this.#requests;
    const inputSchema = schemas.assemble((convert) => {
      const fields = parameters.map(({ parameter, node }): [string, JsonObject, boolean] => {
        const note = wordsOf(node.description);
        const schema = convert(node.schema ?? objectOf(Object.values(objectOf(node.content))[0]).schema);
        if (note) schema.description = shorten(note, NOTE_MAX_CHARS);
        const isRequired = parameter.in === "path" || node.required === true;
        if (isRequired) parameter.preset = schema.default ?? undefined;
        return [parameter.argument, schema, isRequired];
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
    const target = `${method} ${at.basePath ?? ""}${path}`;
    const sending = { parameters: parameters.map(({ parameter }) => parameter), body: body?.body };
    const ways = Object.fromEntries(sending.parameters.map(({ argument, ...way }) => [argument, way]));
    const tool: ToolDefinition = {
      name: this.#names.of(found),
      // A pin covers the definition, so it names the request that a call makes.
      description: `${shorten(words.filter(Boolean).join("\n"), DESCRIPTION_MAX_CHARS)}\n${target}`.trim(),
      inputSchema,
      ...(outputSchema && { outputSchema }),
      annotations: { readOnlyHint: isRead, ...(method === "DELETE" && { destructiveHint: true }) },
      _meta: { [SENT_AS]: { ...ways, ...(body && { body: body.body }) } },
    };
    const about = { tool: tool.name, summary: shorten(summary || details, NOTE_MAX_CHARS), method, path, ...at };
    return { tool, operation: { ...about, ...sending, ...answer } };
  }

  #parameters({ path, item, operation }: Found, hasBody: boolean): { parameter: Parameter; node: JsonObject }[] {
    const inPath = [...path.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => ({ in: "path", name, schema: {} }));
    // Of two for one place, the later counts. Those in the path stay first, and so keep their own names.
    const byPlace = new Map<string, JsonObject>();
    for (const given of [...inPath, ...listOf(item.parameters), ...listOf(operation.parameters)]) {
      const node = followed(this.#document, given);
      // Exports of request collections keep their blank rows.
      if (node.name === "") continue;
      if (!wordsOf(node.name) || !Object.hasOwn(STYLES, String(node.in)))
        throw new Error("one of its parameters has no name or no place");
      const place = placeOf(String(node.in), String(node.name));
      this.asksForAuthorization ||= place === "header authorization";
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
      return { node, parameter: { name, in: where, argument, ...spelling, ...separatorOf(node) } };
    });
  }

  #body(request: JsonObject): { body: Body; schema: unknown } | undefined {
    const offered = Object.entries(objectOf(request.content)).map(([mediaType, media]) => {
      const { schema, encoding } = objectOf(media);
      const flat = this.#requests.flattened(schema);
      const kind = bodyKind(mediaType, flat);
      const fields = Object.entries(kind === "form" || kind === "multipart" ? this.#fieldsOf(flat) : {}).map(
        ([name, inner]) => {
          const field = objectOf(objectOf(encoding)[name]);
          const spelling = ("style" in field || "explode" in field) && spellingOf(field, STYLES.query);
          const mediaType = wordsOf(field.contentType).split(",")[0] || undefined;
          return { name, ...spelling, ...separatorOf(inner), mediaType, files: this.#filesIn(inner) };
        },
      );
      const sent = mediaType.includes("*") ? (kind === "json" ? "application/json" : "") : mediaType;
      return { schema, body: { kind, mediaType: sent, fields } };
    });
    const rank = ({ body }: (typeof offered)[number]): number =>
      // A form cannot carry a file.
      body.kind === "multipart" && body.fields.some(({ files }) => files)
        ? 0.5
        : ["json", "form", "multipart", "text", "file"].indexOf(body.kind) - Number(PLAIN_JSON.test(body.mediaType));
    return offered.sort((a, b) => rank(a) - rank(b))[0];
  }

  /** A form's own, and those of its choices. */
  #fieldsOf(form: JsonObject): JsonObject {
    const choices = listOf(form.oneOf ?? form.anyOf).map((choice) => this.#requests.flattened(choice));
    return Object.fromEntries([...choices, form].flatMap(({ properties }) => Object.entries(objectOf(properties))));
  }

  #filesIn(node: unknown): Field["files"] {
    const given = this.#requests.flattened(node);
    // A file that may be left out is often written as a choice between it and null.
    const choices = listOf(given.anyOf ?? given.oneOf).filter((choice) => objectOf(choice).type !== "null");
    const own = choices.length === 1 ? this.#requests.flattened(choices[0]) : given;
    if (own.items) return isFile(this.#requests.flattened(own.items)) ? "many" : undefined;
    return isFile(own) ? "one" : undefined;
  }

  /** A call works without any of this, so a fault here costs only the types. */
  #answer(operation: JsonObject): Pick<Operation, "accept" | "answerHeaders"> & { outputSchema?: JsonObject } {
    try {
      const responses = objectOf(operation.responses);
      const statuses = Object.keys(responses).filter((status) => status.startsWith("2"));
      // Beside a success, `default` describes the failures.
      const successes = (statuses.length > 0 ? statuses : ["default"]).map((status) =>
        followed(this.#document, responses[status]),
      );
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

function separatorOf(node: unknown): Pick<Spelling, "separator"> {
  const separator = objectOf(node)[SEPARATOR];
  return typeof separator === "string" ? { separator } : {};
}

function bodyKind(mediaType: string, schema: JsonObject): Body["kind"] {
  if (/^application\/x-www-form-urlencoded/i.test(mediaType)) return "form";
  if (/^multipart\/form-data/i.test(mediaType)) return "multipart";
  if (isJsonType(mediaType) || (mediaType === "*/*" && !isFile(schema))) return "json";
  return isTextType(mediaType) || (schema.type === "string" && !isFile(schema)) ? "text" : "file";
}

function bodySchema({ kind, mediaType, fields }: Body, schema: JsonObject): JsonObject {
  if (kind === "file") return FILE_SCHEMA;
  if (kind === "text") return { type: "string", description: `The request's body, as ${mediaType || "text"}.` };
  // A form is made of fields, whatever the document calls it.
  if (kind !== "json" && ![schema.type ?? "object"].flat().includes("object")) return { type: "object" };
  const properties = objectOf(schema.properties);
  for (const { name, files } of kind === "multipart" ? fields : [])
    if (files && Object.hasOwn(properties, name))
      properties[name] = files === "many" ? { type: "array", items: FILE_SCHEMA } : FILE_SCHEMA;
  return schema;
}
