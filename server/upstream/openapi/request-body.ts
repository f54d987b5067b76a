import FormData from "form-data";
import { ToolyardError } from "../../domain/errors.ts";
import { isJsonObject, type JsonObject, objectOf } from "../../domain/tools.ts";
import { type Body, type Field, FILE_KEYS, type Style } from "./api.ts";
import { isJsonType } from "./media-types.ts";
import { fieldSpelling, isNested, joinPairs, leafOf, separated, spell } from "./spelling.ts";

const DELIMITERS: Partial<Record<Style, string>> = { form: ",", spaceDelimited: " ", pipeDelimited: "|" };

export interface Payload {
  bytes: Buffer;
  mediaType: string;
}

export function payloadOf({ kind, mediaType, fields }: Body, value: unknown): Payload {
  if (kind === "json") return { mediaType, bytes: Buffer.from(JSON.stringify(value)) };
  if (kind === "text") return { mediaType: mediaType || "text/plain", bytes: Buffer.from(leafOf(value)) };
  if (kind === "file") return fileOf("body", value, mediaType);
  if (!isJsonObject(value))
    throw new ToolyardError("invalid_arguments", "body must be an object of the form's fields.");
  return kind === "form" ? { mediaType, bytes: Buffer.from(formOf(value, fields)) } : multipartOf(value, fields);
}

function formOf(value: JsonObject, fields: Field[]): string {
  const pairs = Object.entries(value).map(([name, inner]) => {
    const { style, explode = true, mediaType = "", separator } = fields.find((field) => field.name === name) ?? {};
    const spelling = style || isJsonType(mediaType) ? { style, explode } : fieldSpelling(inner);
    return spell(name, separated(inner ?? "", separator), spelling);
  });
  return joinPairs(pairs);
}

function multipartOf(value: JsonObject, fields: Field[]): Payload {
  const form = new FormData();
  for (const [name, given] of Object.entries(value)) {
    const field = fields.find((each) => each.name === name);
    const { style, mediaType = "", explode = true, separator } = field ?? {};
    const parts = [separated(given, separator)].flat().filter((each) => each !== null);
    const contentType = /[^ -~]|\*/.test(mediaType) ? "" : mediaType;
    if (field ? field.files : parts.every(looksLikeFile))
      for (const part of [given].flat().filter((each) => each !== null)) {
        const file = fileOf(`body.${name}`, part, mediaType);
        // As a `filename`, it would lose its folder.
        form.append(name, file.bytes, { filepath: file.filename || name, contentType: file.mediaType });
      }
    else if (isJsonType(mediaType) || isNested(given))
      form.append(name, JSON.stringify(given), {
        contentType: (isJsonType(mediaType) && contentType) || "application/json",
      });
    else if (!explode) form.append(name, parts.map(leafOf).join(DELIMITERS[style ?? "form"]), { contentType });
    else for (const part of parts) form.append(name, leafOf(part), { contentType });
  }
  return { bytes: form.getBuffer(), mediaType: `multipart/form-data; boundary=${form.getBoundary()}` };
}

/** For a field that the document does not list. */
function looksLikeFile(value: unknown): boolean {
  const keys = Object.keys(objectOf(value));
  return (keys.includes("text") || keys.includes("base64")) && keys.every((key) => FILE_KEYS.includes(key));
}

function fileOf(where: string, file: unknown, usualType: string): Payload & { filename?: string } {
  const { text, base64, filename, mimeType }: JsonObject = isJsonObject(file) ? file : {};
  const refusal = (problem: string): Error => new ToolyardError("invalid_arguments", `${where} ${problem}.`);
  if ((typeof text === "string") === (typeof base64 === "string")) throw refusal("needs either text or base64");
  // Node would skip what is no base64, stop at the first padding, and send a damaged file.
  if (typeof base64 === "string" && /[^\w+/\s=-]|=\s*[^\s=]/.test(base64))
    throw refusal("has base64 that is not valid");
  const given = mimeType ?? (usualType.includes("*") ? "" : usualType);
  if (typeof given !== "string" || /[^ -~]/.test(given)) throw refusal("has a mimeType that is not valid");
  return {
    bytes: typeof base64 === "string" ? Buffer.from(base64, "base64") : Buffer.from(String(text)),
    mediaType: given || "application/octet-stream",
    filename: typeof filename === "string" ? filename : undefined,
  };
}
