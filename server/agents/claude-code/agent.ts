import type { Agent } from "../kit/agent.ts";
import { ENTRY_NAME, httpSnippets } from "../kit/snippets.ts";
import { claudeRules, serversOfProjects, settingsFile } from "./rules.ts";
import { requestForm } from "./request-form.ts";

export const claudeCode: Agent<"claude-code"> = {
  id: "claude-code",
  label: "Claude Code",
  dialect: {
    programs: ["claude"],
    tellingFields: ["headersHelper"],
    timeoutUnit: "milliseconds",
    callbackHost: "localhost",
  },
  clientName: "claude-code",
  defersTools: true,
  requestForm,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.under("CLAUDE_CONFIG_DIR", "", ".claude.json")],
  snippets: (gateway) => httpSnippets("claude", "~/.claude.json", gateway),
  config: {
    // Only with `alwaysLoad` does its first request wait for a server that is still starting.
    entry: (program) => ({ type: "stdio", ...program, alwaysLoad: true }),
    ownFields: ["alwaysLoad"],
    callSeconds: () => 600,
    serversOfProjects,
    otherRules: claudeRules,
    scriptPermission: (machine) => ({
      file: settingsFile(machine),
      path: ["permissions", "allow"],
      item: `mcp__${ENTRY_NAME}`,
    }),
    withoutPermission: `Claude Code asks before each script, and claude -p needs --allowedTools mcp__${ENTRY_NAME}.`,
  },
};
