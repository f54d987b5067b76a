import {
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { Fetch } from "./network/outbound.ts";
import { isPassing } from "./failures.ts";
import { HttpMessages } from "./http-messages.ts";
import { localFailure, STREAM_ENDED } from "./local-failures.ts";
import { withLastingStream } from "./notification-stream.ts";

const GOODBYE_MS = 1000;

export interface Remote {
  url: string;
  headers: Record<string, string>;
  fetch: Fetch;
}

/** The SDK's transport, plus a size limit, a stream that lasts, an answer for a request whose stream broke, and an end to the session. */
export function streamableHttpTransport({ url, headers, fetch }: Remote): Transport {
  const messages = new HttpMessages();
  const listAgain = (): void => transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: withLastingStream(messages.read(fetch), listAgain),
  });
  const [send, close] = [transport.send.bind(transport), transport.close.bind(transport)];
  /** A server does not answer a cancelled request, so its response would hold a socket for good. */
  const unanswered = new Map<unknown, AbortController>();
  transport.onmessage = (message) => {
    messages.restore(message);
    if (!("method" in message)) unanswered.delete(Number(message.id));
  };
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
  const messages = new HttpMessages();
  const remembering: Fetch = async (target, init) => {
    const response = await messages
      .read(fetch)(target, init)
      .catch((error: unknown) => Promise.reject((failure = error)));
    const { status, statusText } = response;
    if (init?.method !== "POST" || status < 400) return response;
    throw new SdkHttpError(SdkErrorCode.SendFailed, `HTTP ${status}`, {
      status,
      statusText,
      text: await response.text(),
    });
  };
  const transport = new SSEClientTransport(new URL(url), { requestInit: { headers }, fetch: remembering });
  transport.onmessage = (message) => messages.restore(message);
  const start = transport.start.bind(transport);
  transport.start = () => start().catch((error: unknown) => Promise.reject(failure ?? error));
  // A reopened stream would be a new session that was never initialized.
  transport.onerror = (error) => error instanceof SseError && queueMicrotask(() => void transport.close());
  return transport;
}

export function hasSession(transport: Transport): boolean {
  return transport.sessionId !== undefined || transport instanceof SSEClientTransport;
}
