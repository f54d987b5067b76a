import type { Agent } from "../agent.ts";
import { headersOf, jsonSnippet } from "../formats/snippets.ts";

export const vsCode: Agent<"vscode"> = {
  id: "vscode",
  label: "VS Code",
  files: (machine) => [machine.inAppData("Code/User/mcp.json"), machine.inAppData("Code/User/settings.json")],
  snippets: (gateway) => [
    jsonSnippet("mcp.json in your user profile", "servers", {
      type: "http",
      url: gateway.url,
      headers: headersOf(gateway),
    }),
  ],
};
