import type { Agent } from "../kit/agent.ts";
import { jsonSnippet } from "../kit/snippets.ts";

const FILE = "Claude/claude_desktop_config.json";
const ENDPOINT_PATH = /\/mcp(?:\/projects\/([^/]+))?(?:\/servers\/([^/]+))?\/?$/;

export const claudeDesktop: Agent<"claude-desktop"> = {
  id: "claude-desktop",
  label: "Claude Desktop",
  dialect: { variables: "none" },
  files: (machine) => [
    // The MSIX package has its own copy of the roaming folder.
    ...(machine.platform === "win32"
      ? [machine.under("LOCALAPPDATA", "AppData/Local", `Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/${FILE}`)]
      : []),
    machine.inAppData(FILE),
  ],
  // Its file holds only local servers. `toolyard stdio` takes the base URL, and the endpoint as flags.
  snippets({ url, key, program }) {
    const [, project, server] = ENDPOINT_PATH.exec(url) ?? [];
    const entry = {
      // It starts programs without the PATH of a terminal.
      command: program?.command ?? "/full/path/to/toolyard",
      args: [
        ...(program?.args ?? ["stdio"]),
        ...(project ? ["--project", project] : []),
        ...(server ? ["--server", server] : []),
      ],
      env: { TOOLYARD_URL: url.replace(ENDPOINT_PATH, ""), TOOLYARD_KEY: key },
    };
    const snippet = jsonSnippet("claude_desktop_config.json", "mcpServers", entry);
    return [
      program
        ? snippet
        : { ...snippet, title: "Install Toolyard on that machine, put in its path, and add to the file" },
    ];
  },
  config: {
    entry: (program) => ({ ...program }),
    withoutPermission:
      "Claude Desktop asks before each script, until you allow codemode there. It keeps its tool permissions inside the app, where Toolyard does not read them: set them again in Toolyard.",
  },
};
