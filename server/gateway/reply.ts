import type { ServerResponse } from "node:http";
import { withLargeIds } from "../domain/messages.ts";
import type { JsonObject } from "../domain/tools.ts";

const KEEP_ALIVE_MS = 15_000;
/** A client that is this far behind has stopped reading. */
const UNREAD_MAX_BYTES = 16 * 1024 * 1024;
const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

export function notificationJson(method: string, params?: JsonObject): string {
  return withLargeIds(JSON.stringify({ jsonrpc: "2.0", method, params }));
}

/** Where the messages that belong to one request go. */
export interface Channel {
  /** False when there is no way to reach the client ahead of the answer. */
  send(json: string): boolean;
  /** Without an answer, the request was cancelled. */
  end(json?: string, status?: number): void;
}

export function sendJson(response: ServerResponse, status: number, json: string): void {
  response
    .writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(json) })
    .end(json);
}

/** An HTTP response that is plain JSON, unless something must be sent ahead of the answer or the answer is slow. */
export class Reply implements Channel {
  readonly #response: ServerResponse;
  readonly #mayStream: boolean;
  readonly #keepAlive: NodeJS.Timeout | undefined;
  #streaming = false;

  constructor(response: ServerResponse) {
    this.#response = response;
    this.#mayStream = /text\/event-stream|\*\/\*/.test(response.req.headers.accept ?? "");
    // Proxies drop a response that stays silent.
    if (this.#mayStream) this.#keepAlive = setInterval(() => this.#write(": keep-alive\n\n"), KEEP_ALIVE_MS).unref();
  }

  /** Starts the event stream with nothing in it yet. */
  open(): void {
    this.#write(": open\n\n");
  }

  send(json: string): boolean {
    return this.#write(`event: message\ndata: ${json}\n\n`);
  }

  end(json?: string, status = 200): void {
    clearInterval(this.#keepAlive);
    const response = this.#response;
    if (response.writableEnded || response.destroyed) return;
    if (this.#streaming) response.end(json && `event: message\ndata: ${json}\n\n`);
    else if (json !== undefined) sendJson(response, status, json);
    else response.writeHead(200, STREAM_HEADERS).end();
  }

  #write(text: string): boolean {
    const response = this.#response;
    if (response.writableLength > UNREAD_MAX_BYTES) response.destroy();
    if (!this.#mayStream || response.writableEnded || response.destroyed) {
      clearInterval(this.#keepAlive);
      return false;
    }
    if (!this.#streaming) response.writeHead(200, STREAM_HEADERS);
    this.#streaming = true;
    response.write(text);
    return true;
  }
}
