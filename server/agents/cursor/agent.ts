import type { Agent } from "../agent.ts";
import { headersOf, jsonSnippet } from "../formats/snippets.ts";

export const cursor: Agent<"cursor"> = {
  id: "cursor",
  label: "Cursor",
  files: (machine) => [machine.inHome(".cursor/mcp.json")],
  snippets: (gateway) => [
    jsonSnippet("~/.cursor/mcp.json", "mcpServers", { url: gateway.url, headers: headersOf(gateway) }),
  ],
};
