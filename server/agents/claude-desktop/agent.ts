import type { Agent } from "../agent.ts";
import { jsonSnippet } from "../formats/snippets.ts";

const ENDPOINT_PATH = /\/mcp(?:\/projects\/([^/]+))?(?:\/servers\/([^/]+))?\/?$/;

export const claudeDesktop: Agent<"claude-desktop"> = {
  id: "claude-desktop",
  label: "Claude Desktop",
  files: (machine) => [machine.inAppData("Claude/claude_desktop_config.json")],
  // Its file holds only local servers. `toolyard stdio` takes the base URL, and the endpoint as flags.
  snippets({ url, key }) {
    const [, project, server] = ENDPOINT_PATH.exec(url) ?? [];
    const entry = {
      command: "toolyard",
      args: ["stdio", ...(project ? ["--project", project] : []), ...(server ? ["--server", server] : [])],
      env: { TOOLYARD_URL: url.replace(ENDPOINT_PATH, ""), TOOLYARD_KEY: key },
    };
    return [jsonSnippet("claude_desktop_config.json", "mcpServers", entry)];
  },
};
