import { posix, win32 } from "node:path";
import { type Client, CLIENTS } from "./clients.ts";

interface Machine {
  home: string;
  /** As in `process.platform`. */
  platform: string;
  environment: Record<string, string | undefined>;
  /** A project's folder, whose files are listed too. */
  folder?: string;
}

const PROJECT_FILES: Partial<Record<Client, string[]>> = {
  pi: [".pi/mcp.json"],
  "claude-code": [".mcp.json"],
  cursor: [".cursor/mcp.json"],
  vscode: [".vscode/mcp.json"],
  codex: [".codex/config.toml"],
  opencode: ["opencode.json", "opencode.jsonc"],
  gemini: [".gemini/settings.json"],
  zed: [".zed/settings.json"],
};

/** Where each client may keep its servers. `client` suits the `from` option of `importConfig`. */
export function clientFiles({ home, platform, environment, folder }: Machine): { client: Client; path: string }[] {
  const { join } = platform === "win32" ? win32 : posix;
  const setting = (variable: string, fallback: string): string =>
    environment[variable]?.replace(/^~(?=[/\\]|$)/, () => home) || join(home, fallback);
  const xdg = setting("XDG_CONFIG_HOME", ".config");
  const roaming = setting("APPDATA", "AppData/Roaming");
  const apps = { win32: roaming, darwin: join(home, "Library/Application Support") }[platform] ?? xdg;
  const zed = { win32: join(roaming, "Zed"), darwin: join(home, ".config/zed") }[platform] ?? join(xdg, "zed");
  const ownFiles: Record<Client, string[]> = {
    pi: [join(setting("PI_CODING_AGENT_DIR", ".pi/agent"), "mcp.json")],
    "claude-code": [join(setting("CLAUDE_CONFIG_DIR", ""), ".claude.json")],
    "claude-desktop": [join(apps, "Claude/claude_desktop_config.json")],
    cursor: [join(home, ".cursor/mcp.json")],
    vscode: [join(apps, "Code/User/mcp.json"), join(apps, "Code/User/settings.json")],
    codex: [join(setting("CODEX_HOME", ".codex"), "config.toml")],
    opencode: [join(xdg, "opencode/opencode.json"), join(xdg, "opencode/opencode.jsonc")],
    gemini: [join(home, ".gemini/settings.json")],
    windsurf: [join(home, ".codeium/windsurf/mcp_config.json"), join(home, ".codeium/mcp_config.json")],
    zed: [join(zed, "settings.json")],
  };
  return CLIENTS.flatMap((client) => {
    const inFolder = folder === undefined ? [] : (PROJECT_FILES[client] ?? []).map((file) => join(folder, file));
    return [...new Set([...ownFiles[client], ...inFolder])].map((path) => ({ client, path }));
  });
}
