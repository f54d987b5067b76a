import type { Agent } from "../kit/agent.ts";
import { valueAt } from "../kit/settings/config-file.ts";
import { ENTRY_NAME, headersOf, jsonSnippet, SCRIPT_WAIT_SECONDS } from "../kit/snippets.ts";
import { CONFIG_NAMES, openCodeRules, rulesInOpenCodeFile } from "./rules.ts";
import { requestForm } from "./request-form.ts";

export const openCode: Agent<"opencode"> = {
  id: "opencode",
  label: "OpenCode",
  dialect: { tellingFields: ["environment"], tellingKeys: ["mcp"], variables: "unsigned", timeoutUnit: "milliseconds" },
  clientName: "opencode",
  requestForm,
  logs: async (machine) => (await import("./logs.ts")).logFormat(machine),
  files: (machine) => CONFIG_NAMES.map((name) => machine.inConfig(`opencode/${name}`)),
  snippets: (gateway) => [
    jsonSnippet("~/.config/opencode/opencode.json", "mcp", {
      type: "remote",
      url: gateway.url,
      headers: headersOf(gateway),
      oauth: false,
    }),
  ],
  config: {
    // OpenCode 2 nests its servers, and also reads the first form.
    containers: [["mcp"], ["mcp", "servers"]],
    mergesFiles: true,
    entry: ({ command, args, env }) => ({
      type: "local",
      command: [command, ...args],
      ...(env && { environment: env }),
      timeout: SCRIPT_WAIT_SECONDS * 1000,
    }),
    callSeconds: (document) => Number(valueAt(document, "experimental", "mcp_timeout")) / 1000,
    rulesIn: rulesInOpenCodeFile,
    otherRules: openCodeRules,
    withoutPermission: `OpenCode runs scripts without asking, as it does any tool, unless a permission of yours covers ${ENTRY_NAME}_codemode.`,
  },
};
