import type { RequestModel } from "../../tools/cost/request-model.ts";
import type { Agent } from "../kit/agent.ts";
import { commandSnippet, ENTRY_NAME, headersOf, jsonSnippet } from "../kit/snippets.ts";
import { escapeValue } from "../../domain/values.ts";
import { piRequests } from "./request-cost.ts";

export const pi: Agent<"pi"> & { requestModel: RequestModel } = {
  id: "pi",
  label: "Pi",
  dialect: { programs: ["pi", "toolyard"], timeoutUnit: "seconds" },
  requestModel: piRequests,
  logs: async (machine) => (await import("./logs/log-format.ts")).logFormat(machine),
  files: (machine) => [machine.under("PI_CODING_AGENT_DIR", ".pi/agent", "mcp.json")],
  // The gateway's own tools are already codemode and search, so Pi lists them directly.
  snippets(gateway) {
    const { url } = gateway;
    const bearer = escapeValue(headersOf(gateway).Authorization);
    const add = ["pi", "mcp", "add", ENTRY_NAME, "--url", url];
    return [
      commandSnippet(...add, "--header", `Authorization=${bearer}`, "--exposure", "direct"),
      jsonSnippet("~/.pi/agent/mcp.json", "mcpServers", {
        url,
        headers: { Authorization: bearer },
        exposure: "direct",
      }),
    ];
  },
};
