import { READ_RESOURCE } from "../catalog/resource-tools.ts";
import { messageOf } from "../model/errors.ts";
import { isJsonObject, type ContentBlock, type ToolResult } from "../model/tools.ts";
import { headWithin, tailWithin } from "../model/text.ts";

export const TEXT_MAX_BYTES = 20 * 1024;
/** The two ends and the note between them stay under the limit, so a client with the same limit cuts nothing more. */
const END_BYTES = 9600;

export interface ResultFitting {
  server: string;
  /** A client checks `structuredContent` against a declared output schema, so then it must stay whole. */
  hasOutputSchema: boolean;
  /** Saves content, and returns the sentence that says how to read it. */
  keep(content: string | Buffer): Promise<string>;
}

/** True when a result can go to a model as it is, which is nearly always. */
export function fitsModel({ content, structuredContent }: ToolResult): boolean {
  let chars = 0;
  for (const block of content) {
    if (!isTextOrImage(block)) return false;
    if (block.type === "text") chars += block.text.length;
  }
  return chars * 3 <= TEXT_MAX_BYTES && (content.length > 0 || structuredContent === undefined);
}

/** Text stays text and images stay images. Other binary content is saved, and long text loses its middle. */
export async function fitForModel(
  result: ToolResult,
  { server, hasOutputSchema, keep }: ResultFitting,
): Promise<ToolResult> {
  const given: ContentBlock[] =
    result.content.length > 0 ? result.content : [{ type: "text", text: JSON.stringify(result.structuredContent) }];
  const content = await Promise.all(given.map((block) => readable(block, server, keep)));
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  if (Buffer.byteLength(text) <= TEXT_MAX_BYTES) return { ...result, content };

  const [head, tail] = [headWithin(text, END_BYTES), tailWithin(text, END_BYTES)];
  // The tool has run, so failing the call would only have the model run it again.
  const where = await keep(text).catch((error: unknown) => `The whole text could not be kept: ${messageOf(error)}`);
  const note = `[${text.length - head.length - tail.length} characters were cut here, from offset ${head.length}. ${where}]`;
  const cut: ContentBlock = { type: "text", text: `${head}\n${note}\n${tail}` };
  return {
    ...result,
    content: [cut, ...content.filter(({ type }) => type !== "text")],
    structuredContent: hasOutputSchema ? result.structuredContent : undefined,
  };
}

/** A client refuses a whole result over one malformed block. */
function isTextOrImage(block: ContentBlock): boolean {
  if (block.type === "text") return typeof block.text === "string";
  return block.type === "image" && typeof block.data === "string" && typeof block.mimeType === "string";
}

async function readable(block: ContentBlock, server: string, keep: ResultFitting["keep"]): Promise<ContentBlock> {
  const text = (value: string): ContentBlock => ({ type: "text", text: value });
  const saved = async (what: string, base64: string): Promise<ContentBlock> => {
    const bytes = Buffer.from(base64, "base64");
    const fate = await keep(bytes).then(
      (where) => `was saved. ${where}`,
      (error: unknown) => `could not be kept: ${messageOf(error)}`,
    );
    return text(`[${what}, ${bytes.length} bytes, ${fate}]`);
  };
  if (isTextOrImage(block)) return block;
  if (block.type === "audio" && typeof block.data === "string") return saved(`Audio (${block.mimeType})`, block.data);
  if (block.type === "resource_link")
    return text(
      `[Resource "${block.name}". Read it with ${READ_RESOURCE} ${JSON.stringify({ server, uri: block.uri })}]`,
    );
  if (block.type !== "resource" || !isJsonObject(block.resource)) return text(JSON.stringify(block));
  const { uri, mimeType = "application/octet-stream", blob = "" } = block.resource;
  if (block.resource.text !== undefined) return text(`[Resource ${uri}]\n${block.resource.text}`);
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", data: blob, mimeType };
  if (/^text\/|[/+](json|xml)\b/.test(mimeType))
    return text(`[Resource ${uri}]\n${Buffer.from(blob, "base64").toString()}`);
  return saved(`Resource ${uri} (${mimeType})`, blob);
}

/** A failure as a result, which the model gets to read. Programs branch on the code in `_meta`. */
export function errorResult({ code, message }: { code: string; message: string }): ToolResult {
  return { content: [{ type: "text", text: message }], isError: true, _meta: { "toolyard/error": code } };
}

/** Before 2026-07-28, `structuredContent` had to be an object. */
export function forOlderClient(result: ToolResult): ToolResult {
  const { structuredContent: value } = result;
  if (value === undefined || isJsonObject(value)) return result;
  return {
    ...result,
    structuredContent: { result: value },
    content: result.content.length > 0 ? result.content : [{ type: "text", text: JSON.stringify(value) }],
  };
}
