import type { Agent } from "../kit/agent.ts";
import { headersOf, jsonSnippet } from "../kit/snippets.ts";
import { permissionsIn } from "../claude-code/rules.ts";
import { readConfigFile } from "../kit/settings/config-file.ts";
import type { Machine } from "../kit/machine.ts";

/** Windsurf is now Devin Desktop, whose folder is not the system's usual one on macOS. */
const inDevin = (machine: Machine, name: string): string =>
  machine.platform === "win32" ? machine.inAppData(`devin/${name}`) : machine.inConfig(`devin/${name}`);

export const windsurf: Agent<"windsurf"> = {
  id: "windsurf",
  label: "Windsurf",
  dialect: { tellingFields: ["serverUrl"] },
  files: (machine) => [inDevin(machine, "mcp_config.json"), machine.inHome(".codeium/windsurf/mcp_config.json")],
  otherFiles: (machine) => [machine.inHome(".codeium/mcp_config.json")],
  snippets: (gateway) => [
    jsonSnippet("~/.config/devin/mcp_config.json", "mcpServers", {
      serverUrl: gateway.url,
      headers: headersOf(gateway),
    }),
  ],
  config: {
    entry: (program) => ({ ...program }),
    otherRules(machine) {
      const settings = readConfigFile(inDevin(machine, "config.json"));
      return [(name) => permissionsIn(settings, name)];
    },
    withoutPermission: "Whether Windsurf asks before a script is set inside the app.",
  },
};
