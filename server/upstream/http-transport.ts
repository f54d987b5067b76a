import {
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { ToolyardError } from "../model/errors.ts";
import { MESSAGE_MAX_BYTES } from "../model/settings.ts";
import type { Fetch } from "../oauth/outbound.ts";
import { isPassing } from "./failures.ts";
import { LineSplitter } from "./line-splitter.ts";
import { oversizedId, localFailure, STREAM_ENDED, TOO_LARGE, TOO_LARGE_MESSAGE } from "./local-failures.ts";
import { withLastingStream } from "./notification-stream.ts";

const GOODBYE_MS = 1000;
const LINE_FEED = Buffer.from("\n");

export interface Remote {
  url: string;
  headers: Record<string, string>;
  fetch: Fetch;
}

/** The SDK's transport, plus a size limit, a stream that lasts, an answer for a request whose stream broke, and an end to the session. */
export function streamableHttpTransport({ url, headers, fetch }: Remote): Transport {
  const listAgain = (): void => transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: withLastingStream(withSizeLimit(fetch), listAgain),
  });
  const [send, close] = [transport.send.bind(transport), transport.close.bind(transport)];
  /** A server does not answer a cancelled request, so its response would hold a socket for good. */
  const unanswered = new Map<unknown, AbortController>();
  transport.onmessage = (message) => void ("method" in message || unanswered.delete(Number(message.id)));
  transport.send = async (message, options) => {
    if (!("method" in message) || options?.onRequestStreamEnd) return send(message, options);
    if (!("id" in message)) {
      const id = message.method === "notifications/cancelled" ? message.params?.requestId : undefined;
      return send(message, options).finally(() => (unanswered.get(id)?.abort(), unanswered.delete(id)));
    }
    // 2026-07-28 brings a signal of its own, since closing the response is its way to cancel.
    const requestSignal =
      options?.requestSignal ?? unanswered.set(message.id, new AbortController()).get(message.id)?.signal;
    // After a real answer this second one is ignored.
    const onRequestStreamEnd = (): void => transport.onmessage?.(localFailure(message.id, STREAM_ENDED));
    await send(message, { ...options, requestSignal, onRequestStreamEnd }).catch((error: unknown) => {
      unanswered.delete(message.id);
      // Left as it is, the SDK would take a 408 or 429 here for a server of an earlier revision.
      throw message.method === "server/discover" && isPassing(error) ? new Error("Not now", { cause: error }) : error;
    });
  };
  let closed: Promise<void> | undefined;
  transport.close = () =>
    (closed ??= new Promise((resolve) => {
      setTimeout(resolve, GOODBYE_MS).unref();
      transport.terminateSession().then(resolve, resolve);
    }).then(close));
  return transport;
}

export function legacySseTransport({ url, headers, fetch }: Remote): Transport {
  // The SDK reports a failed stream or POST only as text, which would lose the cause.
  let failure: unknown;
  const remembering: Fetch = async (target, init) => {
    const response = await withSizeLimit(fetch)(target, init).catch((error: unknown) =>
      Promise.reject((failure = error)),
    );
    const { status, statusText } = response;
    if (init?.method !== "POST" || status < 400) return response;
    throw new SdkHttpError(SdkErrorCode.SendFailed, `HTTP ${status}`, {
      status,
      statusText,
      text: await response.text(),
    });
  };
  const transport = new SSEClientTransport(new URL(url), { requestInit: { headers }, fetch: remembering });
  const start = transport.start.bind(transport);
  transport.start = () => start().catch((error: unknown) => Promise.reject(failure ?? error));
  // A reopened stream would be a new session that was never initialized.
  transport.onerror = (error) => error instanceof SseError && queueMicrotask(() => void transport.close());
  return transport;
}

export function hasSession(transport: Transport): boolean {
  return transport.sessionId !== undefined || transport instanceof SSEClientTransport;
}

function withSizeLimit(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (!response.body || (response.status >= 300 && response.status < 400)) return response;
    const isStream = response.ok && response.headers.get("content-type")?.toLowerCase().startsWith("text/event-stream");
    const { status, statusText, headers } = response;
    return new Response(response.body.pipeThrough(isStream ? limitEvents() : limitBody()), {
      status,
      statusText,
      headers: [...headers],
    });
  };
}

function tooLarge(): ToolyardError {
  return new ToolyardError("limit_exceeded", `The server ${TOO_LARGE_MESSAGE}`);
}

function limitBody(): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform: (chunk, output) =>
      (bytes += chunk.length) > MESSAGE_MAX_BYTES ? output.error(tooLarge()) : output.enqueue(chunk),
  });
}

/** Replaces an oversized event with an error for its request, so that the stream serves on. */
function limitEvents(): TransformStream<Uint8Array, Uint8Array> {
  let lines: LineSplitter;
  let eventBytes = 0;
  return new TransformStream({
    start(output) {
      lines = new LineSplitter(MESSAGE_MAX_BYTES, {
        onLine(line) {
          eventBytes = line.length <= 1 ? 0 : eventBytes + line.length;
          if (eventBytes > MESSAGE_MAX_BYTES + 1024) throw tooLarge();
          output.enqueue(Buffer.concat([line, LINE_FEED]));
        },
        onOversize({ head, tail }) {
          const id = oversizedId({ head: head.replace(/^data:/, ""), tail }, "answer");
          if (id !== undefined) output.enqueue(Buffer.from(`data: ${JSON.stringify(localFailure(id, TOO_LARGE))}\n\n`));
        },
      });
    },
    transform: (chunk) => lines.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)),
    flush: () => lines.end(),
  });
}
