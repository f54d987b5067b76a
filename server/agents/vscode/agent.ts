import type { Agent } from "../kit/agent.ts";
import { urlSnippet } from "../kit/snippets.ts";
import { objectAt, readConfigFile } from "../kit/settings/config-file.ts";
import { type Restrictions, rulesAfter } from "../kit/settings/restrictions.ts";
import type { Machine } from "../kit/machine.ts";

const settingsFile = (machine: Machine): string => machine.inAppData("Code/User/settings.json");

/** A tool that may never be approved for good is named `server/tool`, or by itself. */
function alwaysAsked(machine: Machine): Restrictions[] {
  const { path, document } = readConfigFile(settingsFile(machine));
  const asked = Object.entries(objectAt(document, "chat.tools.eligibleForAutoApproval")).filter(
    ([, isEligible]) => isEligible === false,
  );
  return [
    (name) => [
      { file: path, rules: asked.flatMap(([tool]) => rulesAfter(tool.includes("/") ? `${name}/` : "", tool, "ask")) },
    ],
  ];
}

export const vsCode: Agent<"vscode"> = {
  id: "vscode",
  label: "VS Code",
  dialect: { tellingKeys: ["servers", "mcp.servers"] },
  files: (machine) => [machine.inAppData("Code/User/mcp.json")],
  otherFiles: (machine) => [machine.under("COPILOT_HOME", ".copilot", "mcp-config.json"), settingsFile(machine)],
  snippets: (gateway) => [urlSnippet("mcp.json in your user profile", "servers", gateway, { type: "http" })],
  config: {
    containers: [["servers"]],
    entry: (program) => ({ type: "stdio", ...program }),
    otherRules: alwaysAsked,
    withoutPermission:
      "VS Code asks before each script, until you allow codemode there. It keeps its switches for servers and tools inside the app, where Toolyard does not read them: set them again in Toolyard.",
  },
};
