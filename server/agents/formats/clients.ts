/** The MCP clients whose configuration Toolyard reads and writes, with their names for people. */
export const CLIENT_LABELS = {
  pi: "Pi",
  "claude-code": "Claude Code",
  "claude-desktop": "Claude Desktop",
  cursor: "Cursor",
  vscode: "VS Code",
  codex: "Codex",
  opencode: "OpenCode",
  gemini: "Gemini CLI",
  windsurf: "Windsurf",
  zed: "Zed",
} as const;

export type Client = keyof typeof CLIENT_LABELS;

export const CLIENTS = Object.keys(CLIENT_LABELS) as Client[];
