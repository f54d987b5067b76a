import FormData from "form-data";
import { ToolyardError } from "../../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import type { Body, Field, Style } from "./api.ts";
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
    const {
      files,
      style,
      mediaType = "",
      explode = true,
      separator,
    } = fields.find((field) => field.name === name) ?? {};
    const isWhole = !files && (isJsonType(mediaType) || isNested(given));
    const parts = [files ? given : separated(given, separator)].flat().filter((each) => each !== null);
    if (isWhole) form.append(name, JSON.stringify(given), { contentType: "application/json" });
    else if (!explode && !files) form.append(name, parts.map(leafOf).join(DELIMITERS[style ?? "form"]));
    else
      for (const part of parts) {
        const file = files ? fileOf(`body.${name}`, part, mediaType) : undefined;
        if (file) form.append(name, file.bytes, { filename: file.filename ?? name, contentType: file.mediaType });
        else form.append(name, leafOf(part));
      }
  }
  return { bytes: form.getBuffer(), mediaType: `multipart/form-data; boundary=${form.getBoundary()}` };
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
