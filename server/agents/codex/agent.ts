import { stringify } from "smol-toml";
import type { Agent } from "../agent.ts";
import { ENTRY_NAME, fileSnippet, headersOf } from "../formats/snippets.ts";

export const codex: Agent<"codex"> = {
  id: "codex",
  label: "Codex",
  clientName: "codex-mcp-client",
  defersTools: true,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => [machine.under("CODEX_HOME", ".codex", "config.toml")],
  // `codex mcp add` takes a key only through a variable, which would have to stay set in every terminal.
  snippets(gateway) {
    const entry = { url: gateway.url, http_headers: headersOf(gateway) };
    return [fileSnippet("~/.codex/config.toml", "toml", stringify({ mcp_servers: { [ENTRY_NAME]: entry } }).trim())];
  },
};
