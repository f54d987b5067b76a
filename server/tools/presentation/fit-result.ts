import { isUtf8 } from "node:buffer";
import { READ_RESOURCE } from "../catalog/resource-tools.ts";
import { messageOf } from "../../domain/errors.ts";
import { writeJson } from "../../domain/json-writer.ts";
import { isJsonObject, type ContentBlock, type JsonObject, textOf, type ToolResult } from "../../domain/tools.ts";
import { headWithin, tailWithin } from "../../domain/text.ts";
import { jsonBytes, shortenWithin } from "./fit-structured.ts";

export const TEXT_MAX_BYTES = 20 * 1024;
/** The two ends and the notes stay under the limit, so a client with the same limit cuts nothing more. */
const END_BYTES = 9500;
/** The parts of a result whose fields MCP defines. What is inside any other is the server's own. */
const NESTING = new Set(["content", "annotations", "resource", "icons"]);
const NESTING_MAX_DEPTH = 4;
const NEVER_NULL = new Set([
  ...["isError", "_meta", "annotations", "audience", "priority", "lastModified"],
  ...["title", "description", "mimeType", "size", "icons", "sizes", "theme", "text", "blob"],
]);

export interface ResultFitting {
  server: string;
  /** The one that the client was given. It checks `structuredContent` against it. */
  outputSchema?: JsonObject;
  /** The client gives `structuredContent` to an app, which needs it whole, and not to the model. */
  isForApp?: boolean;
  /** Saves content, and returns the sentence that says how to read it. */
  keep(content: string | Buffer): Promise<string>;
}

/** True when a result can go to a model as it is, which is nearly always. */
export function fitsModel({ content, structuredContent }: ToolResult): boolean {
  let chars = content.length;
  for (const block of content) {
    if (!isTextOrImage(block)) return false;
    if (block.type === "text") chars += block.text.length;
  }
  if (chars * 3 > TEXT_MAX_BYTES) return false;
  return structuredContent === undefined || (content.length > 0 && jsonBytes(structuredContent) <= TEXT_MAX_BYTES);
}

/**
 * Text stays text and images stay images. Other binary content is saved, long text loses its middle, and long
 * structured content its end.
 */
export async function fitForModel(result: ToolResult, fitting: ResultFitting): Promise<ToolResult> {
  const { server, outputSchema, isForApp, keep } = fitting;
  const json = result.structuredContent === undefined ? "" : await writeJson(result.structuredContent);
  const given: ContentBlock[] = result.content.length > 0 ? result.content : [{ type: "text", text: json }];
  const content = await Promise.all(given.map((block) => readable(block, server, keep)));
  const text = textOf({ content });
  // The tool has run, so failing the call would only have the model run it again.
  const kept = (whole: string): Promise<string> =>
    keep(whole).catch((error: unknown) => `The whole text could not be kept: ${messageOf(error)}`);
  const isLong = (whole: string): boolean => whole.length > TEXT_MAX_BYTES || Buffer.byteLength(whole) > TEXT_MAX_BYTES;
  const whereIsText = isLong(text) ? await kept(text) : undefined;
  const fitted = { ...result, content: whereIsText ? cut(content, text, whereIsText) : content };
  if (isForApp || !isLong(json)) return fitted;

  const where = json === text ? whereIsText : await kept(json);
  const note = `[The structured content was cut, from ${json.length} characters of JSON. ${where}]`;
  const noted = (words: string): ContentBlock[] => [...fitted.content, { type: "text", text: words }];
  if (!outputSchema || result.isError) return { ...fitted, content: noted(note), structuredContent: undefined };
  const structuredContent = await shortenWithin(result.structuredContent, outputSchema, note, TEXT_MAX_BYTES);
  if (structuredContent) return { ...fitted, content: noted(note), structuredContent };
  // Only an error may go without the structured content that the schema promises.
  const words = `The tool ran and succeeded, so do not call it again, but its result is too long to send. ${note}`;
  return { ...errorResult({ code: "limit_exceeded", message: words }), content: noted(words) };
}

function cut(content: readonly ContentBlock[], text: string, where: string): ContentBlock[] {
  const [head, tail] = [headWithin(text, END_BYTES), tailWithin(text, END_BYTES)];
  const note = `[${text.length - head.length - tail.length} characters were cut here, from offset ${head.length}. ${where}]`;
  return [{ type: "text", text: `${head}\n${note}\n${tail}` }, ...content.filter(({ type }) => type !== "text")];
}

/** A client refuses a whole result over one malformed block. */
function isTextOrImage(block: ContentBlock): boolean {
  if (block.type === "text") return typeof block.text === "string";
  return block.type === "image" && typeof block.data === "string" && typeof block.mimeType === "string";
}

async function readable(block: ContentBlock, server: string, keep: ResultFitting["keep"]): Promise<ContentBlock> {
  const text = (value: string): ContentBlock => ({ type: "text", text: value });
  const saved = async (what: string, bytes: Buffer): Promise<ContentBlock> => {
    const fate = await keep(bytes).then(
      (where) => `was saved. ${where}`,
      (error: unknown) => `could not be kept: ${messageOf(error)}`,
    );
    return text(`[${what}, ${bytes.length} bytes, ${fate}]`);
  };
  if (isTextOrImage(block)) return block;
  if (block.type === "audio" && typeof block.data === "string")
    return saved(`Audio (${block.mimeType})`, Buffer.from(block.data, "base64"));
  if (block.type === "resource_link") {
    const { name, uri, title, description, mimeType, size } = block;
    const facts = [title, mimeType, size && `${size} bytes`].filter(Boolean).join(", ");
    const about = `${facts && ` (${facts})`}${description ? `: ${description}` : ""}`;
    // MCP reserves this scheme for what a client can fetch by itself, so the server need not serve it.
    const how = /^https:/i.test(uri) ? "Fetch its uri from the web, or else try" : "Read it with";
    return text(`[Resource "${name}"${about}. ${how} ${READ_RESOURCE} ${JSON.stringify({ server, uri })}]`);
  }
  if (block.type !== "resource" || !isJsonObject(block.resource)) return text(JSON.stringify(block));
  const { uri } = block.resource;
  const [mimeType, blob] = [block.resource.mimeType ?? "application/octet-stream", block.resource.blob ?? ""];
  if (typeof block.resource.text === "string") return text(`[Resource ${uri}]\n${block.resource.text}`);
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", data: blob, mimeType };
  const bytes = Buffer.from(blob, "base64");
  if (/^text\/|[/+](json|xml)\b/.test(mimeType) && isUtf8(bytes)) return text(`[Resource ${uri}]\n${bytes.toString()}`);
  return saved(`Resource ${uri} (${mimeType})`, bytes);
}

/** A failure as a result, which the model gets to read. Programs branch on the code in `_meta`. */
export function errorResult({ code, message }: { code: string; message: string }): ToolResult {
  return { content: [{ type: "text", text: message }], isError: true, _meta: { "toolyard/error": code } };
}

/** A result that a client of this revision accepts. */
export function forClient(result: ToolResult, modern: boolean): ToolResult {
  const valid = withoutNulls(result);
  return modern ? valid : forOlderClient(valid);
}

/** Servers write null for an optional field that they do not have, and clients refuse the whole result over it. */
function withoutNulls<Value>(value: Value, depth = 0): Value {
  if (depth > NESTING_MAX_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => withoutNulls(item, depth + 1)) as Value;
  if (!isJsonObject(value)) return value;
  const copy: JsonObject = { ...value };
  for (const field in copy) {
    if (copy[field] === null && NEVER_NULL.has(field)) delete copy[field];
    else if (NESTING.has(field)) copy[field] = withoutNulls(copy[field], depth + 1);
  }
  return copy as Value;
}

/** Before 2026-07-28, `structuredContent` had to be an object. */
function forOlderClient(result: ToolResult): ToolResult {
  const { structuredContent: value } = result;
  if (value === undefined || isJsonObject(value)) return result;
  // Some servers write null for none, and some clients would show the model that in place of the text.
  if (value === null && result.content.length > 0) return { ...result, structuredContent: undefined };
  return {
    ...result,
    structuredContent: { result: value },
    content: result.content.length > 0 ? result.content : [{ type: "text", text: JSON.stringify(value) }],
  };
}
