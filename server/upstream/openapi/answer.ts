import { isUtf8 } from "node:buffer";
import { attempt } from "../../domain/errors.ts";
import { parseJson } from "../../domain/json.ts";
import { LARGE_JSON_BYTES, parseLargeJson } from "../../domain/large-json.ts";
import type { ContentBlock, JsonObject } from "../../domain/tools.ts";
import type { Received } from "../network/exchange.ts";
import type { Operation } from "./api.ts";
import { isJsonType, isTextType } from "./media-types.ts";

/** These say how to go on, so a model that calls the tool directly is told them too. */
const PAGING_HEADER =
  /^(link|location|retry-after|content-range)$|pag(e|in)|cursor|total|count|next|prev|offset|continu/;
const OTHER_USEFUL_HEADER = /^(etag|last-modified|content-type|content-disposition)$|limit/;

/** `withoutKeys` takes credentials out of the addresses in a header. */
export async function resultOf(
  { tool, method, answerHeaders }: Operation,
  { status, statusText, headers, bytes }: Received,
  withoutKeys: (text: string) => string,
): Promise<JsonObject> {
  const isWanted = (name: string): boolean =>
    PAGING_HEADER.test(name) || OTHER_USEFUL_HEADER.test(name) || answerHeaders.includes(name) || method === "HEAD";
  const kept = Object.entries(headers)
    .filter(([name]) => name !== "set-cookie" && isWanted(name))
    .map(([name, value]) => [name, withoutKeys(value)] as const);
  // A proxy may repeat the header.
  const [mediaType = ""] = headers["content-type"]?.split(",") ?? [];
  const { block, data } = await bodyOf(bytes, mediaType, tool, status >= 400);
  const heading = `HTTP ${status} ${statusText}`.trim();
  const paging = kept.flatMap(([name, value]) => (PAGING_HEADER.test(name) ? [`${name}: ${value}`] : []));
  const content: ContentBlock[] = block ? [block] : [];
  const isRead = method === "GET" && (status === 200 || status === 204);
  // Without JSON, a script's `data` is all the text. Words of ours would pass for a part of the body.
  const isTextAlone = status < 300 && (data ?? null) === null && (block ? block.type === "text" : isRead);
  if (status >= 300 && block?.type === "text") block.text = `${heading}\n${block.text}`;
  else if (status >= 300 || !(block || isRead)) content.unshift({ type: "text", text: heading });
  if (paging.length > 0 && !isTextAlone) content.push({ type: "text", text: paging.join("\n") });
  return {
    content,
    ...(data !== undefined && { structuredContent: data }),
    // A redirect that was not followed is a request that was not carried out, unless it asked "if modified".
    ...(status >= 300 && status !== 304 && { isError: true }),
    status,
    headers: Object.fromEntries(kept),
  };
}

async function bodyOf(
  bytes: Buffer,
  mediaType: string,
  tool: string,
  isFailure: boolean,
): Promise<{ block?: ContentBlock; data?: unknown }> {
  if (bytes.length === 0) return {};
  const mimeType = mediaType.replace(/;.*/, "").trim() || "application/octet-stream";
  const exact = /^(image|audio|video)\/(?!svg)|(pdf|zip)$/.test(mimeType) ? undefined : textOf(bytes, mediaType);
  // A stray byte must not hide why a request failed.
  const text = exact ?? (isFailure && (isTextType(mediaType) || isJsonType(mediaType)) ? String(bytes) : undefined);
  if (text !== undefined) {
    const mayBeJson = isJsonType(mediaType) || /^\s*[[{]/.test(text.slice(0, 100));
    return { block: { type: "text", text }, data: mayBeJson ? await jsonOf(text) : undefined };
  }
  const data = bytes.toString("base64");
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { block: { type: "image", data, mimeType } };
  if (mimeType.startsWith("audio/")) return { block: { type: "audio", data, mimeType } };
  return { block: { type: "resource", resource: { uri: `answer:${tool}`, mimeType, blob: data } } };
}

/** It gives nothing where the bytes are not text. They then arrive unchanged. */
function textOf(bytes: Buffer, mediaType: string): string | undefined {
  const isPlain = isUtf8(bytes) && !bytes.includes(0);
  // Servlets add a charset to every answer: to a spreadsheet, and to JSON that is in UTF-8.
  const isBelieved = isJsonType(mediaType) ? !isPlain : isTextType(mediaType);
  const named = isBelieved ? /;\s*charset="?([^\s";]+)/i.exec(mediaType)?.[1] : undefined;
  const charset = /^utf-16$/i.test(named ?? "") && bytes[0] === 0xfe ? "utf-16be" : named;
  const decoded = (label: string): string | undefined =>
    attempt(() => new TextDecoder(label, { fatal: true }).decode(bytes));
  return (charset && decoded(charset)) ?? (isPlain ? decoded("utf-8") : undefined);
}

/** An answer that is not the JSON that it claims to be still arrives as text. */
async function jsonOf(text: string): Promise<unknown> {
  try {
    return text.length > LARGE_JSON_BYTES ? await parseLargeJson(Buffer.from(text)) : parseJson(text);
  } catch {
    return undefined;
  }
}
