import { stringify as toToml } from "smol-toml";
import { escapeValue } from "../../domain/values.ts";
import { type Client, CLIENT_LABELS, CLIENTS } from "./clients.ts";
import { joinCommandLine } from "./command-line.ts";

export interface Snippet {
  title: string;
  language: "sh" | "json" | "toml";
  text: string;
  /** Where the text goes. Always the person's own file, because the text holds their key. */
  file?: string;
}

export interface ClientSnippets {
  client: Client;
  label: string;
  snippets: Snippet[];
}

interface Gateway {
  /** The whole endpoint, such as `http://127.0.0.1:4747/mcp/projects/shop`. */
  url: string;
  key: string;
  /** The entry's name in the client. Clients put it before each tool's name, so keep it short. */
  name?: string;
}

const ENDPOINT_PATH = /\/mcp(?:\/projects\/([^/]+))?(?:\/servers\/([^/]+))?\/?$/;
const FILE_TITLE = "Add to the file";

function command(...lines: string[][]): Snippet {
  return { title: "Run in a terminal", language: "sh", text: lines.map(joinCommandLine).join("\n") };
}

function jsonFile(file: string, content: object): Snippet {
  return { title: FILE_TITLE, language: "json", text: JSON.stringify(content, null, 2), file };
}

/** `toolyard stdio` takes the base URL, and the endpoint as flags. */
function bridgeEntry({ url, key }: Gateway): object {
  const [, project, server] = ENDPOINT_PATH.exec(url) ?? [];
  return {
    command: "toolyard",
    args: ["stdio", ...(project ? ["--project", project] : []), ...(server ? ["--server", server] : [])],
    env: { TOOLYARD_URL: url.replace(ENDPOINT_PATH, ""), TOOLYARD_KEY: key },
  };
}

/** How to connect each client to the gateway, in that client's own syntax. Pi comes first. */
export function connectSnippets({ url, key, name = "toolyard" }: Gateway): ClientSnippets[] {
  const bearer = `Bearer ${key}`;
  const headers = { Authorization: bearer };
  const piBearer = escapeValue(bearer);
  const named = (entry: object): object => ({ [name]: entry });
  const typed = named({ type: "http", url, headers });
  // --header takes several values in these two clients, so it has to come last.
  const addHttp = [
    "mcp",
    "add",
    "--transport",
    "http",
    "--scope",
    "user",
    name,
    url,
    "--header",
    `Authorization: ${bearer}`,
  ];
  const snippets: Record<Client, Snippet[]> = {
    // The gateway's own tools are already codemode and search, so Pi lists them directly.
    pi: [
      command([
        "pi",
        "mcp",
        "add",
        name,
        "--url",
        url,
        "--header",
        `Authorization=${piBearer}`,
        "--exposure",
        "direct",
      ]),
      jsonFile("~/.pi/agent/mcp.json", {
        mcpServers: named({ url, headers: { Authorization: piBearer }, exposure: "direct" }),
      }),
    ],
    "claude-code": [command(["claude", ...addHttp]), jsonFile("~/.claude.json", { mcpServers: typed })],
    "claude-desktop": [jsonFile("claude_desktop_config.json", { mcpServers: named(bridgeEntry({ url, key })) })],
    cursor: [jsonFile("~/.cursor/mcp.json", { mcpServers: named({ url, headers }) })],
    vscode: [jsonFile("mcp.json in your user profile", { servers: typed })],
    codex: [
      {
        title: FILE_TITLE,
        language: "toml",
        text: toToml({ mcp_servers: named({ url, http_headers: headers }) }).trim(),
        file: "~/.codex/config.toml",
      },
      {
        ...command(
          ["export", `TOOLYARD_KEY=${key}`],
          ["codex", "mcp", "add", name, "--url", url, "--bearer-token-env-var", "TOOLYARD_KEY"],
        ),
        title: "Run in a terminal, and keep the variable set",
      },
    ],
    opencode: [
      jsonFile("~/.config/opencode/opencode.json", { mcp: named({ type: "remote", url, headers, oauth: false }) }),
    ],
    gemini: [command(["gemini", ...addHttp]), jsonFile("~/.gemini/settings.json", { mcpServers: typed })],
    windsurf: [jsonFile("~/.codeium/windsurf/mcp_config.json", { mcpServers: named({ serverUrl: url, headers }) })],
    zed: [jsonFile("~/.config/zed/settings.json", { context_servers: named({ url, headers }) })],
  };
  return CLIENTS.map((client) => ({ client, label: CLIENT_LABELS[client], snippets: snippets[client] }));
}
