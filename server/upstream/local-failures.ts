import type { JSONRPCErrorResponse } from "@modelcontextprotocol/client";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";

/** Our transports fail a single request by answering it with one of these. They never leave this folder. */
export const TOO_LARGE = -39_001;
export const STREAM_ENDED = -39_002;

export const TOO_LARGE_MESSAGE = `sent a message over the limit of ${MESSAGE_MAX_BYTES / 1024 / 1024} MiB. Ask it for less at a time.`;

export function localFailure(id: string | number, code: typeof TOO_LARGE | typeof STREAM_ENDED): JSONRPCErrorResponse {
  return { jsonrpc: "2.0", id, error: { code, message: code === TOO_LARGE ? "Message too large" : "Stream ended" } };
}

const VERSION = String.raw`"jsonrpc"\s*:\s*"2\.0"`;
const ID = String.raw`"id"\s*:\s*(0|-?[1-9]\d*|"[ !#-\[\]-~]*")`;
const SHORT_FIELD = String.raw`(?:${VERSION}|"method"\s*:\s*"[^"]*")`;
const ID_LAST = new RegExp(String.raw`,\s*${ID}\s*(?:,\s*${SHORT_FIELD}\s*)*\}\s*$`);
const LONG_FIELD = { answer: '"(?:result|error)"', request: '"params"' };

/** The id of an oversized message of the given kind, read from its ends. It is told once: as early as it is known. */
export function oversizedId(
  { head, tail }: { head: string; tail?: string },
  kind: "answer" | "request",
): string | number | undefined {
  const start = new RegExp(
    String.raw`^\s*\{\s*(?:${SHORT_FIELD}\s*,\s*)*(?:${ID}\s*,\s*)?(?:${SHORT_FIELD}\s*,\s*)*${LONG_FIELD[kind]}`,
  ).exec(head);
  const id = tail === undefined ? start?.[1] : start && !start[1] ? ID_LAST.exec(tail)?.[1] : undefined;
  return id === undefined ? undefined : (JSON.parse(id) as string | number);
}
