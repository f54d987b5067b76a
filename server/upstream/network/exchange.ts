import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { systemCode, ToolyardError } from "../../domain/errors.ts";
import { MESSAGE_MAX_BYTES } from "../../domain/settings.ts";

export interface Sent {
  method: string;
  headers: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
}

export interface Received {
  status: number;
  statusText: string;
  /** By their names in lower case. */
  headers: Record<string, string>;
  bytes: Buffer;
}

/** One request and its whole answer. No redirect is followed. */
export type Exchange = (url: URL, sent: Sent) => Promise<Received>;

/** Only gzip is asked for, but a file store sends each file as it was stored. */
const UNPACKERS = new Map([
  ...["gzip", "x-gzip", "deflate"].map((coding) => [coding, promisify(unzip)] as const),
  ["br", promisify(brotliDecompress)],
]);

const TOO_LARGE = `The answer is over the limit of ${MESSAGE_MAX_BYTES / 1024 / 1024} MiB. Ask for less at a time.`;
export const answerTooLarge = (): Error => new ToolyardError("limit_exceeded", TOO_LARGE);

/** It takes a fraction of the time that `fetch` spends on streams and on its own objects. */
export async function exchangeOver(dispatcher: Dispatcher, url: URL, { signal, ...sent }: Sent): Promise<Received> {
  const received = await new Promise<Received>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head: Omit<Received, "bytes">;
    let size = 0;
    const headers = { "accept-encoding": "gzip", ...sent.headers };
    dispatcher.dispatch(
      { ...sent, headers, origin: url.origin, path: url.pathname + url.search },
      {
        onRequestStart(request) {
          if (signal.aborted) request.abort(signal.reason);
          else signal.onabort = () => request.abort(signal.reason);
        },
        onResponseStart(_, status, headers, statusText = "") {
          const joined = Object.entries(headers).map(([name, value]) => [name, [value].flat().join(", ")]);
          head = { status, statusText, headers: Object.fromEntries(joined) };
        },
        onResponseData: (request, chunk) =>
          (size += chunk.length) > MESSAGE_MAX_BYTES ? request.abort(answerTooLarge()) : void chunks.push(chunk),
        onResponseEnd: () => resolve({ ...head, bytes: Buffer.concat(chunks) }),
        // As with `fetch`, a failure of the network is the cause of the error.
        onResponseError: (_, cause) =>
          reject(cause instanceof ToolyardError ? cause : new Error(cause.message, { cause })),
      },
    );
  });
  const coding = received.headers["content-encoding"]?.toLowerCase() ?? "";
  const unpack = UNPACKERS.get(coding);
  if (!unpack || received.bytes.length === 0) return received;
  try {
    return { ...received, bytes: await unpack(received.bytes, { maxOutputLength: MESSAGE_MAX_BYTES }) };
  } catch (error) {
    if (systemCode(error) === "ERR_BUFFER_TOO_LARGE") throw answerTooLarge();
    throw new ToolyardError("server_error", `The API answered HTTP ${received.status}, but its ${coding} is damaged.`);
  }
}
