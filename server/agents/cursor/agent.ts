import type { Agent } from "../kit/agent.ts";
import { urlSnippet } from "../kit/snippets.ts";
import { isFolder, readConfigFile, textsAt } from "../kit/settings/config-file.ts";
import { inFolder, type Restrictions, rulesAfter } from "../kit/settings/restrictions.ts";

/** Cursor's command line denies tools as `Mcp(server:tool)`. */
function denialsIn(path: string, folder?: string): Restrictions {
  const globs = textsAt(readConfigFile(path).document, "permissions", "deny").flatMap(
    (rule) => /^Mcp\((.*)\)$/i.exec(rule)?.[1] ?? [],
  );
  return (name) => {
    const rules = globs.flatMap((glob) => rulesAfter(`${name}:`, glob.includes(":") ? glob : `${glob}:*`, "deny"));
    return rules.length > 0 ? [{ file: path, rules, ...inFolder(folder) }] : [];
  };
}

export const cursor: Agent<"cursor"> = {
  id: "cursor",
  label: "Cursor",
  files: (machine) => [machine.inHome(".cursor/mcp.json")],
  snippets: (gateway) => [urlSnippet("~/.cursor/mcp.json", "mcpServers", gateway)],
  config: {
    entry: (program) => ({ type: "stdio", ...program }),
    otherRules: (machine, _own, linked) => [
      denialsIn(machine.under("CURSOR_CONFIG_DIR", ".cursor", "cli-config.json")),
      ...linked
        .filter((folder) => isFolder(machine.join(folder, ".cursor")))
        .map((folder) => denialsIn(machine.join(folder, ".cursor/cli.json"), folder)),
    ],
    withoutPermission:
      "Cursor asks before each script, until you add toolyard:codemode to its MCP allowlist. It keeps its switches for servers and tools inside the app, where Toolyard does not read them: set them again in Toolyard.",
  },
};
