import { messageOf } from "../domain/errors.ts";
import { writeJson } from "../domain/json-writer.ts";
import type { Reply, ReplyBody } from "./protocol.ts";

/** From this length, copying a string into the VM beats escaping it and parsing it there. */
const LONG_TEXT_CHARS = 8_192;
const SEARCH_DEPTH = 5;
const SEARCH_WIDTH = 8;

/** The reply for a value, which arrives as its JSON would. */
export function packValue(id: number, value: unknown): Reply | Promise<Reply> {
  const texts: string[] = [];
  const lifted: NonNullable<ReplyBody["lifted"]> = [];

  function lift(item: unknown, path: string[]): unknown {
    if (typeof item === "string" && item.length >= LONG_TEXT_CHARS) {
      if (!texts.includes(item)) texts.push(item);
      lifted.push({ path, text: texts.indexOf(item) });
      return "";
    }
    if (typeof item !== "object" || item === null || "toJSON" in item || path.length > SEARCH_DEPTH) return item;
    if (Array.isArray(item)) {
      return item.length > SEARCH_WIDTH ? item : item.map((inner, index) => lift(inner, [...path, `${index}`]));
    }
    const entries = Object.entries(item);
    if (entries.length > SEARCH_WIDTH) return item;
    return Object.fromEntries(entries.map(([key, inner]) => [key, lift(inner, [...path, key])]));
  }

  const packed = (json: string): Reply => (texts.length === 0 ? { id, json } : { id, json, texts });
  const failed = (error: unknown): Reply =>
    packError(id, `The result cannot be passed to the script: ${messageOf(error)}`);
  try {
    const rest = lift(value, ["value"]);
    const json = writeJson(texts.length === 0 ? { value } : { value: rest, lifted });
    return typeof json === "string" ? packed(json) : json.then(packed, failed);
  } catch (error) {
    return failed(error);
  }
}

export function packError(id: number, error: unknown): Reply {
  return { id, json: JSON.stringify({ error: messageOf(error) }) };
}
