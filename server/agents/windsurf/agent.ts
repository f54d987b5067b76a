import type { Agent } from "../agent.ts";
import { headersOf, jsonSnippet } from "../formats/snippets.ts";

export const windsurf: Agent<"windsurf"> = {
  id: "windsurf",
  label: "Windsurf",
  files: (machine) => [machine.inHome(".codeium/windsurf/mcp_config.json"), machine.inHome(".codeium/mcp_config.json")],
  snippets: (gateway) => [
    jsonSnippet("~/.codeium/windsurf/mcp_config.json", "mcpServers", {
      serverUrl: gateway.url,
      headers: headersOf(gateway),
    }),
  ],
};
