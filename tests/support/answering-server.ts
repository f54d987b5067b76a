import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** The whole body, in place of a JSON-RPC answer. */
  body?: unknown;
  result?: object;
  error?: object;
}

export const INITIALIZED = {
  protocolVersion: "2025-11-25",
  capabilities: { tools: {} },
  serverInfo: { name: "answering", version: "1" },
};

/** The URL of a remote server with no stream of notifications, whose every answer the test decides. */
export async function answeringServer(answer: (request: any, headers: IncomingHttpHeaders) => Answer) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const message: any = await json(request);
    // Some servers answer a notification with a body, which no client reads.
    const given: Answer = message.id === undefined ? { body: {} } : answer(message, request.headers);
    const { status = 200, headers, body, ...rest } = given;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify(body ?? { jsonrpc: "2.0", id: message.id, ...rest }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}
