import type { Agent } from "../agent.ts";
import { httpSnippets } from "../formats/snippets.ts";

export const gemini: Agent<"gemini"> = {
  id: "gemini",
  label: "Gemini CLI",
  clientName: "gemini-cli-mcp-client",
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.inHome(".gemini/settings.json")],
  snippets: (gateway) => httpSnippets("gemini", "~/.gemini/settings.json", gateway),
};
