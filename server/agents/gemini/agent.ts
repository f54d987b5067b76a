import type { Agent } from "../kit/agent.ts";
import { ENTRY_NAME, httpSnippets } from "../kit/snippets.ts";
import { geminiFolder, geminiRules, rulesInGeminiFile } from "./rules.ts";
import { requestForm } from "./request-form.ts";

export const gemini: Agent<"gemini"> = {
  id: "gemini",
  label: "Gemini CLI",
  dialect: {
    programs: ["gemini"],
    tellingFields: ["httpUrl", "includeTools", "excludeTools", "trust"],
    variables: "bare",
    timeoutUnit: "milliseconds",
  },
  clientName: "gemini-cli-mcp-client",
  requestForm,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.join(geminiFolder(machine), "settings.json")],
  snippets: (gateway) => httpSnippets("gemini", "~/.gemini/settings.json", gateway),
  config: {
    entry(program, variables) {
      const env = { ...program.env, ...Object.fromEntries(variables.map((name) => [name, `\${${name}:-}`])) };
      return { ...program, ...(Object.keys(env).length > 0 && { env }) };
    },
    callSeconds: () => 600,
    withholdsVariables: true,
    rulesIn: rulesInGeminiFile,
    otherRules: geminiRules,
    scriptPermission: () => ({ path: ["mcpServers", ENTRY_NAME, "trust"], value: true }),
    withoutPermission:
      "Gemini CLI asks before each script, and gemini -p needs --yolo. It starts servers only in a folder that you trust.",
  },
};
