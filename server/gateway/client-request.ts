import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  type ServerCapabilities,
} from "@modelcontextprotocol/server";
import type { CallOrigin } from "../tools/catalog/call-origin.ts";
import { asToolyardError } from "../domain/errors.ts";
import { writeJson } from "../domain/json-writer.ts";
import { nestsDeeperThan } from "../domain/json-nesting.ts";
import { parseMessage, withLargeIds } from "../domain/messages.ts";
import type { Caller } from "../domain/people.ts";
import {
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  MISSING_CAPABILITY,
  PARSE_ERROR,
  type RequestId,
  RpcError,
} from "../domain/rpc-error.ts";
import { type JsonObject, objectOf, type ToolDefinition } from "../domain/tools.ts";
import { serverErrorOf, URL_ELICITATION_REQUIRED } from "../upstream/failures.ts";
import type { RequestContext } from "../upstream/pending-request.ts";
import type { ClientSession } from "./client-session.ts";

/** Far below the depth at which code that walks a value runs out of stack. */
export const REQUEST_MAX_LEVELS = 256;

/** A request from a client, whichever revision and transport brought it. */
export interface ClientRequest extends Pick<CallOrigin, "caller" | "client"> {
  method: string;
  params: JsonObject;
  /** True for 2026-07-28. */
  modern: boolean;
  context: RequestContext;
  session?: ClientSession;
  /** Sends a notification ahead of this request's answer. */
  notify(method: string, params?: JsonObject): void;
}

export type Requester = Pick<ClientRequest, "caller" | "client" | "context" | "session">;

/** For a request whose answer is never cut. */
export function originOf({ caller, client, context }: Requester): CallOrigin {
  return { caller, client, context, howToRead: String };
}

/** A result, or its JSON text when that is cached. */
export type Answer = object | string;

/** What one gateway URL serves. */
export interface Endpoint {
  /** Also starts the caller's servers in the background. */
  introduce(caller: Caller): Promise<{ capabilities: ServerCapabilities; instructions?: string }>;
  /** The JSON text of the tool list as it stands. */
  toolList(caller: Caller, session?: ClientSession): string;
  declaredTool(caller: Caller, name: string): ToolDefinition | undefined;
  /** Resolves to the function that stops watching. */
  watchResource(request: Requester, uri: string, onUpdate: () => void): Promise<() => void>;
  answer(request: ClientRequest): Promise<Answer>;
}

/** A server's own error keeps its code and its words. */
export function asRpcError(thrown: unknown): RpcError {
  if (thrown instanceof RpcError) return thrown;
  const error = asToolyardError(thrown);
  const own = serverErrorOf(error);
  if (own && isReserved(own.code)) return new RpcError(INTERNAL_ERROR, error.message, { data: own.data });
  if (own) return new RpcError(own.code, own.message, { data: own.data });
  const isCallersFault = ["unknown_tool", "invalid_arguments", "not_found"].includes(error.code);
  return new RpcError(isCallersFault ? INVALID_PARAMS : INTERNAL_ERROR, error.message, {
    data: { reason: error.code },
  });
}

/** 2026-07-28 keeps these codes for itself. From a server, they are about our exchange with it and not the client's with us. */
function isReserved(code: number): boolean {
  return code <= -32020 && code >= -32099 && code !== MISSING_CAPABILITY && code !== URL_ELICITATION_REQUIRED;
}

export function parseRequest(json: string): unknown {
  if (nestsDeeperThan(json, REQUEST_MAX_LEVELS))
    throw invalidRequest(`The message is nested more than ${REQUEST_MAX_LEVELS} levels deep.`, 400);
  try {
    return parseMessage(json);
  } catch {
    throw new RpcError(PARSE_ERROR, "The message is not valid JSON.", { status: 400 });
  }
}

export function invalidRequest(message: string, status?: number): RpcError {
  return new RpcError(INVALID_REQUEST, message, { status });
}

export function methodNotFound(method: string): RpcError {
  return new RpcError(METHOD_NOT_FOUND, `Method not found: ${method}`);
}

export function resultJson(id: RequestId, answer: Answer): string {
  const result = typeof answer === "string" ? answer : withLargeIds(JSON.stringify(answer));
  return `{"jsonrpc":"2.0","id":${withLargeIds(JSON.stringify(id))},"result":${result}}`;
}

/** For a server's answer, which may be very large. */
export async function answerJson(id: RequestId, answer: Answer): Promise<string> {
  return resultJson(id, typeof answer === "string" ? answer : await writeJson(answer));
}

export function textParam(params: JsonObject, name: string): string {
  const value = params[name];
  if (typeof value !== "string") throw new RpcError(INVALID_PARAMS, `Invalid params: "${name}" must be a string.`);
  return value;
}

export function objectAt(value: unknown, name: string): JsonObject {
  return objectOf(objectOf(value)[name]);
}

const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

export function isLogLevel(level: unknown): level is string {
  return LOG_LEVELS.includes(level as string);
}

/** We set these ourselves towards a server. */
const EXCHANGE_KEYS = new Set([
  "progressToken",
  PROTOCOL_VERSION_META_KEY,
  CLIENT_INFO_META_KEY,
  CLIENT_CAPABILITIES_META_KEY,
  LOG_LEVEL_META_KEY,
]);

/** The parts of a context that take the client's `_meta` to a server, and the progress and log that it asked for back. */
export function relaysTo(
  notify: ClientRequest["notify"],
  params: JsonObject,
  logLevel: unknown,
): Pick<RequestContext, "meta" | "onProgress" | "onLog"> {
  const meta = objectAt(params, "_meta");
  const { progressToken } = meta;
  const passedOn = Object.entries(meta).filter(([key]) => !EXCHANGE_KEYS.has(key));
  let highest = -Infinity;
  return {
    meta: passedOn.length > 0 ? Object.fromEntries(passedOn) : undefined,
    onProgress:
      progressToken === undefined
        ? undefined
        : (progress) => {
            // The specification wants progress to rise, and a retried request starts again.
            if (progress.progress > highest) notify("notifications/progress", { ...progress, progressToken });
            highest = Math.max(highest, progress.progress);
          },
    onLog: !isLogLevel(logLevel)
      ? undefined
      : (log) =>
          LOG_LEVELS.indexOf(log.level as string) >= LOG_LEVELS.indexOf(logLevel) &&
          notify("notifications/message", log),
  };
}
