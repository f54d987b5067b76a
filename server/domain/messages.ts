import { type ExactNumber, holdsNumber, isExactNumber, newMark, rounded, unmarkNumbers, withDigits } from "./json.ts";
import { parseLargeJson } from "./large-json.ts";
import { isJsonObject, type JsonObject } from "./tools.ts";

/** The members of a message's body that may be any value of a tool's, and not a number of the protocol's own. */
const PAYLOADS = new Set(["structuredContent", "data"]);

const ID_MARK = newMark();

let hasMarkedIds = false;

/** Reads a JSON-RPC message or batch. What it carries keeps its digits, while what the SDK checks is plain numbers. */
export function parseMessage(json: string): unknown {
  return exactMessage(json, JSON.parse(json));
}

/** Takes a message and what `JSON.parse` made of it, which it returns when no digit was lost. */
export function exactMessage(json: string, plain: unknown): unknown {
  const hasUsualId = isJsonObject(plain) && (typeof plain.id !== "number" || Number.isSafeInteger(plain.id));
  if (!holdsNumber(hasUsualId ? (plain.result ?? plain.params ?? plain.error) : plain)) return plain;
  const exact = withDigits(json, plain);
  return exact === plain ? plain : withPlainEnvelope(exact);
}

export async function parseLargeMessage(bytes: Buffer): Promise<unknown> {
  return withPlainEnvelope(await parseLargeJson(bytes));
}

/**
 * The SDK refuses an id or a progress token beyond 2^53, so one is read as a marked string.
 * This turns those back into numbers, in a message that is about to be sent.
 */
export function withLargeIds(json: string): string {
  return hasMarkedIds ? unmarkNumbers(json, ID_MARK) : json;
}

function withPlainEnvelope(parsed: unknown): unknown {
  for (const message of [parsed].flat().filter(isJsonObject)) {
    const { params, result, error } = message;
    markIds(message, "id");
    if (isJsonObject(params)) markIds(params, "requestId", "progressToken");
    for (const part of [message, params, result, error].filter(isJsonObject))
      roundMembers(part, (key, value) =>
        isExactNumber(value) ? isProtocolNumber(key, value) : key === "capabilities",
      );
    if (!isJsonObject(params) || !isJsonObject(params._meta)) continue;
    markIds(params._meta, "progressToken", "io.modelcontextprotocol/subscriptionId");
    roundMembers(params._meta, (key) => key === "progressToken" || key.startsWith("io.modelcontextprotocol/"));
  }
  return parsed;
}

function markIds(part: JsonObject, ...keys: string[]): void {
  for (const key of keys) {
    const id = part[key];
    if (!isExactNumber(id) || !id.isLargeInteger) continue;
    part[key] = ID_MARK + id.rawJSON;
    hasMarkedIds = true;
  }
}

function isProtocolNumber(key: string, { isLargeInteger }: ExactNumber): boolean {
  return isLargeInteger ? key === "ttlMs" || key === "code" : !PAYLOADS.has(key);
}

function roundMembers(part: JsonObject, isProtocols: (key: string, value: unknown) => boolean): void {
  for (const [key, value] of Object.entries(part)) if (isProtocols(key, value)) part[key] = rounded(value);
}
