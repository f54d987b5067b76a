import { expect, test } from "vitest";
import { type AgentId, agentOf } from "../../../server/agents/agents.ts";
import { Machine } from "../../../server/agents/kit/machine.ts";

test.each([
  [
    "darwin",
    "/Users/a",
    {},
    "claude-desktop",
    "/Users/a/Library/Application Support/Claude/claude_desktop_config.json",
  ],
  ["win32", "C:\\Users\\a", { APPDATA: "D:\\Roaming" }, "vscode", "D:\\Roaming\\Code\\User\\mcp.json"],
  ["linux", "/home/a", { XDG_CONFIG_HOME: "/cfg" }, "zed", "/cfg/zed/settings.json"],
  ["linux", "/home/a", { PI_CODING_AGENT_DIR: "~/agent" }, "pi", "/home/a/agent/mcp.json"],
  ["linux", "/home/a", {}, "windsurf", "/home/a/.config/devin/mcp_config.json"],
  ["win32", "C:\\a", {}, "windsurf", "C:\\a\\AppData\\Roaming\\devin\\mcp_config.json"],
  ["win32", "C:\\a", {}, "zed", "C:\\a\\AppData\\Roaming\\Zed\\settings.json"],
  [
    "win32",
    "C:\\a",
    { LOCALAPPDATA: "D:\\" },
    "claude-desktop",
    "D:\\Packages\\Claude_pzs8sxrjxfjjc\\LocalCache\\Roaming\\Claude\\claude_desktop_config.json",
  ],
  ["darwin", "/Users/a", {}, "vscode", "/Users/a/.copilot/mcp-config.json"],
  ["linux", "/home/a", { CLAUDE_CONFIG_DIR: "/work" }, "claude-code", "/work/.claude.json"],
  ["linux", "/home/a", { GEMINI_CLI_HOME: "/g" }, "gemini", "/g/.gemini/settings.json"],
  ["linux", "/home/a", { CODEX_HOME: "" }, "codex", "/home/a/.codex/config.toml"],
])("on %s in %s with %j, %s keeps %s", (platform, home, environment, client, path) => {
  const [agent, machine] = [agentOf(client as AgentId), new Machine(environment, home, platform)];
  expect([...agent.files(machine), ...(agent.otherFiles?.(machine) ?? [])]).toContain(path);
});
