import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError, SseError } from "@modelcontextprotocol/client";
import { messageOf, systemCode, ToolyardError } from "../domain/errors.ts";
import { shorten } from "../domain/text.ts";
import { isJsonObject, listOf, objectOf } from "../domain/tools.ts";
import { STREAM_ENDED, TOO_LARGE, TOO_LARGE_MESSAGE } from "./local-failures.ts";

const QUOTED_MAX_CHARS = 300;
const DATA_MAX_CHARS = 2000;
const INVALID_PARAMS = -32602;
export const URL_ELICITATION_REQUIRED = -32042;
/** With these no connection was made, so the server saw nothing. */
const UNREACHED_CODES = new Set([
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "EHOSTUNREACH",
  "ENETUNREACH",
  "UND_ERR_CONNECT_TIMEOUT",
]);

const BROKEN_CODES = new Set(["UND_ERR_SOCKET", "ECONNRESET", "EPIPE"]);

export function httpStatusOf(error: unknown): number | undefined {
  if (error instanceof SdkHttpError) return error.status;
  if (error instanceof SseError) return error.code;
  return error instanceof Error && !(error instanceof ToolyardError) ? httpStatusOf(error.cause) : undefined;
}

function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error && !(error instanceof ToolyardError)
    ? rootCause(error.cause)
    : error;
}

function isNetworkFailure(error: unknown): boolean {
  const cause = rootCause(error);
  if (cause instanceof ProtocolError) return cause.code === STREAM_ENDED;
  return cause !== error && /^(E[A-Z_]+|UND_ERR_\w+)$/.test(systemCode(cause) ?? "");
}

/** Worth another try, for a request that is safe to repeat. */
export function isPassing(error: unknown): boolean {
  const status = httpStatusOf(error);
  return status === undefined ? isNetworkFailure(error) : isPassingStatus(status);
}

export function isPassingStatus(status: number): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

export function neverArrived(error: unknown): boolean {
  return UNREACHED_CODES.has(systemCode(rootCause(error)) ?? "");
}

/** A server that speaks only 2026-07-28 turns `initialize` down in one of these ways. */
export function isRefusedHandshake(error: unknown): boolean {
  if (error instanceof ProtocolError) return isRefusal(error);
  return (
    error instanceof SdkHttpError && [400, 404].includes(error.status) && String(error.data.text).includes('"error"')
  );
}

/** The server gave no sign of speaking 2026-07-28. */
export function isNotModern(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed && !error.cause;
}

/** The server got the request and turned it down. */
export function isRefusal(error: unknown): boolean {
  if (error instanceof ToolyardError) return isRefusal(error.cause);
  if (error instanceof ProtocolError) return error.code !== STREAM_ENDED && error.code !== TOO_LARGE;
  return [400, 422].includes(httpStatusOf(error) ?? 0);
}

export function isClosed(error: unknown): boolean {
  return (
    error instanceof SdkError &&
    (error.code === SdkErrorCode.ConnectionClosed || error.code === SdkErrorCode.NotConnected)
  );
}

/** The JSON-RPC error that the server itself answered with, if that is what failed. */
export function serverErrorOf(error: unknown): { code: number; message: string; data?: unknown } | undefined {
  const cause = error instanceof ToolyardError ? error.cause : undefined;
  if (!(error instanceof ToolyardError && cause instanceof ProtocolError && isRefusal(cause))) return undefined;
  // Our message is the masked one. The server's own words are what follows its opening.
  const opening = answeredWith(cause);
  const words = error.message.slice(error.message.indexOf(opening) + opening.length);
  return { code: cause.code, message: error.message.includes(opening) ? words : error.message, data: cause.data };
}

/** A model or a script gets only the message, and the data often says what to do, such as how long to wait. */
function answeredWith({ code, data }: ProtocolError): string {
  const json = data === undefined || data === null || code === URL_ELICITATION_REQUIRED ? "" : JSON.stringify(data);
  // Whole or not at all: a cut could leave the start of a secret, which masking would no longer recognise.
  return `answered with error ${code}${json && json.length <= DATA_MAX_CHARS ? ` ${json}` : ""}: `;
}

/** Scripts, the panel and most clients show only an error's message. */
function urlsIn(data: unknown): string {
  return listOf(objectOf(data).elicitations)
    .filter(isJsonObject)
    .map(({ url, message = "" }) =>
      `\nHave the user open ${String(url)} and then call again. ${String(message)}`.trimEnd(),
    )
    .join("");
}

/**
 * Says what went wrong with a server, in words that fit a person and a model alike.
 * What it quotes is masked before it is cut, since half a secret would not be recognised.
 */
export function explain(server: string, error: unknown, mask = (text: string): string => text): ToolyardError {
  const cause = rootCause(error);
  if (cause instanceof ToolyardError) return cause;
  const fail = (code: ToolyardError["code"], what: string): ToolyardError =>
    new ToolyardError(code, `Server "${server}" ${what}`, { cause: error });
  if (error instanceof ProtocolError) {
    if (error.code === TOO_LARGE) return fail("limit_exceeded", TOO_LARGE_MESSAGE);
    if (error.code === STREAM_ENDED)
      return fail("server_down", "closed the connection before it answered. The request may have run.");
    if (error.code === URL_ELICITATION_REQUIRED)
      return fail("input_needed", answeredWith(error) + error.message + urlsIn(error.data));
    return fail(
      error.code === INVALID_PARAMS ? "invalid_arguments" : "server_error",
      answeredWith(error) + error.message,
    );
  }
  const status = httpStatusOf(error);
  if (status !== undefined) {
    const body = error instanceof SdkHttpError && typeof error.data.text === "string" ? error.data.text : "";
    const detail = status < 400 ? messageOf(error) : body.startsWith("<") ? "" : body;
    const said = shorten(mask(detail.trim()), QUOTED_MAX_CHARS);
    if (status === 401)
      return fail(
        "sign_in_needed",
        `refused its credentials (HTTP 401). Check its Authorization header.${said && ` It said: “${said}”`}`,
      );
    return fail(
      isPassing(error) ? "server_down" : "server_error",
      `answered with HTTP ${status}${said ? `: ${said}` : "."}`,
    );
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.ClientHttpUnexpectedContent) {
    const said = shorten(mask(error.message), QUOTED_MAX_CHARS);
    return fail("server_error", `did not answer as an MCP server does (${said}). Check the URL.`);
  }
  if (isClosed(error) || BROKEN_CODES.has(systemCode(cause) ?? ""))
    return fail("server_down", "closed the connection. The request may have run.");
  if (cause !== error && systemCode(cause)) return fail("server_down", `cannot be reached: ${messageOf(cause)}.`);
  return fail("server_error", `failed: ${shorten(mask(messageOf(cause)), QUOTED_MAX_CHARS)}`);
}
