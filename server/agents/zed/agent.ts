import type { Agent } from "../agent.ts";
import { headersOf, jsonSnippet } from "../formats/snippets.ts";

export const zed: Agent<"zed"> = {
  id: "zed",
  label: "Zed",
  files(machine) {
    if (machine.platform === "darwin") return [machine.inHome(".config/zed/settings.json")];
    return [machine.inAppData(machine.platform === "win32" ? "Zed/settings.json" : "zed/settings.json")];
  },
  snippets: (gateway) => [
    jsonSnippet("~/.config/zed/settings.json", "context_servers", { url: gateway.url, headers: headersOf(gateway) }),
  ],
};
