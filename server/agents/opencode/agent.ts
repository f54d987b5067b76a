import type { Agent } from "../agent.ts";
import { headersOf, jsonSnippet } from "../formats/snippets.ts";

export const openCode: Agent<"opencode"> = {
  id: "opencode",
  label: "OpenCode",
  clientName: "opencode",
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.inConfig("opencode/opencode.json"), machine.inConfig("opencode/opencode.jsonc")],
  snippets: (gateway) => [
    jsonSnippet("~/.config/opencode/opencode.json", "mcp", {
      type: "remote",
      url: gateway.url,
      headers: headersOf(gateway),
      oauth: false,
    }),
  ],
};
