import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { onTestFinished } from "vitest";

/** A server that speaks only legacy SSE, with the one tool `greet`. Resolves to its URL. */
export async function startLegacyServer() {
  const transports = new Map<string, SSEServerTransport>();
  const http = createServer(async (request, response) => {
    if (request.method === "GET") {
      const server = new McpServer({ name: "legacy", version: "1" });
      server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "hello over SSE" }] }));
      const transport = new SSEServerTransport("/messages", response);
      transports.set(transport.sessionId, transport);
      return server.connect(transport);
    }
    const transport = transports.get(request.url?.split("sessionId=")[1] ?? "");
    return transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => (http.close(), http.closeAllConnections()));
  return `http://127.0.0.1:${(http.address() as AddressInfo).port}/sse`;
}
