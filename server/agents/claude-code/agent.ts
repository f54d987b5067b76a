import type { Agent } from "../agent.ts";
import { httpSnippets } from "../formats/snippets.ts";

export const claudeCode: Agent<"claude-code"> = {
  id: "claude-code",
  label: "Claude Code",
  clientName: "claude-code",
  defersTools: true,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.under("CLAUDE_CONFIG_DIR", "", ".claude.json")],
  snippets: (gateway) => httpSnippets("claude", "~/.claude.json", gateway),
};
