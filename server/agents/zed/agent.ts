import type { Agent } from "../kit/agent.ts";
import { ENTRY_NAME, SCRIPT_WAIT_SECONDS, urlSnippet } from "../kit/snippets.ts";
import { isFolder, readConfigFile } from "../kit/settings/config-file.ts";
import { rulesInZedFile } from "./rules.ts";

export const zed: Agent<"zed"> = {
  id: "zed",
  label: "Zed",
  dialect: { tellingKeys: ["context_servers"], variables: "none", timeoutUnit: "seconds" },
  files(machine) {
    if (machine.platform === "darwin") return [machine.inHome(".config/zed/settings.json")];
    return [machine.inAppData(machine.platform === "win32" ? "Zed/settings.json" : "zed/settings.json")];
  },
  snippets: (gateway) => [urlSnippet("~/.config/zed/settings.json", "context_servers", gateway)],
  config: {
    containers: [["context_servers"]],
    entry: (program) => ({ ...program, timeout: SCRIPT_WAIT_SECONDS }),
    callSeconds: (document) => Number(document.context_server_timeout),
    rulesIn: rulesInZedFile,
    otherRules: (machine, _own, linked) =>
      linked
        .filter((folder) => isFolder(machine.join(folder, ".zed")))
        .map((folder) => rulesInZedFile(readConfigFile(machine.join(folder, ".zed/settings.json")), folder)),
    scriptPermission: () => ({
      path: ["agent", "tool_permissions", "tools", `mcp:${ENTRY_NAME}:codemode`, "default"],
      value: "allow",
    }),
    withoutPermission: "Zed asks before each script, unless its tool permissions allow everything.",
  },
};
