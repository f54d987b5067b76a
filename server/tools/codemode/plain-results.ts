import { randomUUID } from "node:crypto";
import { closingQuote, parseJson } from "../../domain/json.ts";
import { TEXT_WRAPPERS } from "../../domain/result-shape.ts";
import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import { attempt } from "../../domain/errors.ts";

/** A longer value is cut anyway, and rewriting it would hold up other callers. */
const JSON_MAX_CHARS = 1_000_000;
/** Jira's documents and chat messages have `content` like a result's, beside other fields. A REST API adds the last two. */
const RESULT_FIELDS = new Set(["content", "structuredContent", "isError", "_meta", "resultType", "status", "headers"]);

/**
 * Rewrites the JSON of a printed value, so that each tool result in it shows its data once and unescaped:
 * `{"data":…}`, or the bare text when the value is a result of plain text. Only white space between JSON's tokens is lost.
 */
export function withPlainResults(json: string): string {
  if (json.length > JSON_MAX_CHARS || !json.includes('"content":[{')) return json;
  const mark = randomUUID();
  const texts: string[] = [];
  try {
    const value = parseJson(json);
    const whole = plainResult(value);
    if (whole && !whole.json && whole.text !== "" && Object.keys(whole.rest).length === 0) return whole.text;
    const marked = JSON.stringify(value, (_, inner: unknown) => {
      const result = plainResult(inner);
      if (!result) return inner;
      const field = "structuredContent" in result.rest || result.rest.isError ? "text" : "data";
      // As text, because parsing would reorder numeric keys and drop repeated ones.
      return { [field]: result.json ? `${mark}${texts.push(result.json) - 1}` : result.text, ...result.rest };
    });
    return marked.replace(new RegExp(`"${mark}(\\d+)"`, "g"), (_, index: string) => texts[+index]!);
  } catch {
    // It is nested too deeply, or it is an error's text.
    return json;
  }
}

/** The JSON object or list in a text without its white space, and with every other character as it was. */
export function compactJson(text: string): string | undefined {
  if (!/^\s*[[{]/.test(text) || !attempt(() => JSON.parse(text))) return undefined;
  let [compact, done] = ["", 0];
  for (let quote; (quote = text.indexOf('"', done)) >= 0;) {
    const end = closingQuote(text, quote) + 1;
    compact += text.slice(done, quote).replace(/\s+/g, "") + text.slice(quote, end);
    done = end;
  }
  return compact + text.slice(done).replace(/\s+/g, "");
}

/** A result that is one block of text, with whatever it holds beside that. */
function plainResult(value: unknown): { text: string; json?: string; rest: JsonObject } | undefined {
  if (!isJsonObject(value) || !Array.isArray(value.content)) return undefined;
  if (!Object.keys(value).every((field) => RESULT_FIELDS.has(field))) return undefined;
  const { content, ...rest } = value;
  const [block, other] = content as unknown[];
  if (other !== undefined || !isJsonObject(block) || Object.keys(block).length !== 2) return undefined;
  const { type, text } = block;
  if (type !== "text" || typeof text !== "string") return undefined;
  const json = compactJson(text);
  if (rest.isError === false) delete rest.isError;
  const structured = JSON.stringify(rest.structuredContent);
  const repeats = [json, ...TEXT_WRAPPERS.map((name) => JSON.stringify({ [name]: text }))];
  if (repeats.includes(structured)) delete rest.structuredContent;
  return { text, json, rest };
}
