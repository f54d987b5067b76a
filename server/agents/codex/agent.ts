import { stringify } from "smol-toml";
import type { Agent } from "../kit/agent.ts";
import { ENTRY_NAME, fileSnippet, headersOf, SCRIPT_WAIT_SECONDS } from "../kit/snippets.ts";
import { codexRules, rulesInCodexFile } from "./rules.ts";
import { requestForm } from "./request-form.ts";

export const codex: Agent<"codex"> = {
  id: "codex",
  label: "Codex",
  dialect: { tellingKeys: ["mcp_servers"], programs: ["codex"], isToml: true, variables: "none" },
  clientName: "codex-mcp-client",
  defersTools: true,
  requestForm,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.under("CODEX_HOME", ".codex", "config.toml")],
  // `codex mcp add` takes a key only through a variable, which would have to stay set in every terminal.
  snippets(gateway) {
    const entry = { url: gateway.url, http_headers: headersOf(gateway) };
    return [fileSnippet("~/.codex/config.toml", "toml", stringify({ mcp_servers: { [ENTRY_NAME]: entry } }).trim())];
  },
  config: {
    containers: [["mcp_servers"]],
    entry: (program, variables) => ({
      ...program,
      ...(variables.length > 0 && { env_vars: variables }),
      startup_timeout_sec: 30,
      tool_timeout_sec: SCRIPT_WAIT_SECONDS,
    }),
    // Codex would send its first request without a server that is still starting. `required` would make it wait too,
    // but also refuse to run once Toolyard has moved.
    settings: [{ path: ["mcp_optional_startup_grace_ms"], value: 10_000 }],
    ownFields: [
      "startup_timeout_sec",
      "startup_timeout_ms",
      "required",
      "supports_parallel_tool_calls",
      "default_tools_approval_mode",
      "tools",
    ],
    withholdsVariables: true,
    rulesIn: rulesInCodexFile,
    otherRules: codexRules,
    scriptPermission: () => ({ path: ["mcp_servers", ENTRY_NAME, "default_tools_approval_mode"], value: "approve" }),
    withoutPermission: `Codex asks before each script, and codex exec cancels every one unless it is given -c 'mcp_servers.${ENTRY_NAME}.default_tools_approval_mode="approve"'.`,
  },
};
