import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { API_DOCUMENT_MAX_BYTES, mayHaveParts } from "../../domain/rest-api.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";

const VALUES_MAX = 2_000_000;
const DEPTH_MAX = 200;
const PARTS_MAX = 1000;

/** Gives the text of a file or URL that a `$ref` names, or rejects with why it may not be read. */
export type LoadPart = (address: string) => Promise<string>;

/** Reads a document and the parts that it refers to into one OpenAPI 3 document. */
export async function parseDocument(
  text: string,
  origin: string | undefined,
  loadPart: LoadPart,
  warn: (warning: string) => void,
): Promise<JsonObject> {
  const document = await parseText(text);
  if (!isJsonObject(document) || !("openapi" in document || "swagger" in document))
    throw new ToolyardError("invalid_input", 'This is no OpenAPI document: it has no "openapi" or "swagger" field.');
  // In YAML, an unquoted 2.0 is the number 2.
  if (document.swagger === 2) document.swagger = "2.0";
  const version = String(document.openapi ?? document.swagger);
  if (!/^(2\.0$|3($|\.[01]))/.test(version))
    throw new ToolyardError("invalid_input", `Toolyard reads OpenAPI 2.0, 3.0 and 3.1. This is version ${version}.`);
  if (mayHaveParts(text)) await includeParts(document, origin, loadPart, warn);
  return version === "2.0" ? (await import("./swagger.ts")).fromSwagger(document, origin) : document;
}

async function includeParts(
  document: JsonObject,
  origin: string | undefined,
  loadPart: LoadPart,
  warn: (warning: string) => void,
): Promise<void> {
  let [parts, chars] = [0, 0];
  async function read(address: string): Promise<{ ok: true; data: unknown; raw: string } | { ok: false }> {
    try {
      const raw = ++parts > PARTS_MAX || chars > API_DOCUMENT_MAX_BYTES ? undefined : await loadPart(address);
      if (raw === undefined) throw new Error(`A document may have ${PARTS_MAX} parts, of 16 MiB together.`);
      chars += raw.length;
      return { ok: true, data: await parseText(raw), raw };
    } catch (error) {
      warn(`The document refers to ${address}, which was not read. ${messageOf(error)}`);
      return { ok: false };
    }
  }
  const { bundle } = await import("@scalar/json-magic/bundle");
  await bundle(document, {
    origin,
    traversal: "document",
    treeShake: false,
    plugins: [{ type: "loader", validate: () => true, exec: read }],
    hooks: { onResolveError() {} },
  });
}

async function parseText(text: string): Promise<unknown> {
  const source = text.trimStart();
  if (source.startsWith("<"))
    throw new ToolyardError("invalid_input", "This is a web page. Look on it for a link to the JSON or YAML document.");
  const value = await parseJsonOrYaml(source);
  // YAML's aliases let a few lines stand for billions of values.
  let values = 0;
  const count = (inner: unknown, depth: number): void => {
    if (++values > VALUES_MAX || depth > DEPTH_MAX)
      throw new ToolyardError("limit_exceeded", `A document may hold 2 million values, nested ${DEPTH_MAX} deep.`);
    if (typeof inner === "object" && inner) for (const each of Object.values(inner)) count(each, depth + 1);
  };
  count(value, 0);
  return value;
}

async function parseJsonOrYaml(source: string): Promise<unknown> {
  try {
    return JSON.parse(source);
  } catch {
    // YAML takes in JSON, so its message serves for both.
  }
  const { CORE_SCHEMA, load, mergeTag } = await import("js-yaml");
  try {
    return load(source, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxDepth: DEPTH_MAX });
  } catch (error) {
    throw new ToolyardError("invalid_input", `This is neither JSON nor YAML: ${messageOf(error).split("\n")[0]}`);
  }
}
