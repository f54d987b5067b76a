import type { IncomingHttpHeaders } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { listen } from "../fixtures/oauth-servers.ts";

/** A remote MCP server on loopback that keeps each request's headers. `greet` names the holder of the `x-token` header. */
export async function startHeaderServer(holders: Record<string, string> = {}) {
  const seen: IncomingHttpHeaders[] = [];
  const answer = (request: Request) =>
    createMcpHandler(() => {
      const server = new McpServer({ name: "headers", version: "1" });
      const text = `Hello, ${holders[request.headers.get("x-token") ?? ""] ?? "stranger"}`;
      server.registerTool("greet", { description: "Greets the caller." }, () => ({
        content: [{ type: "text", text }],
      }));
      return server;
    }).fetch(request);
  const serve = getRequestListener(answer, { overrideGlobalObjects: false });
  const { url, port, close } = await listen(
    (request, response) => (seen.push(request.headers), serve(request, response)),
  );
  return { url: `${url}/mcp`, port, seen, close };
}
