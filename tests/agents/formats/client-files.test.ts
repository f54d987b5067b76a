import { expect, test } from "vitest";
import { type AgentId, agentOf } from "../../../server/agents/agents.ts";
import { Machine } from "../../../server/agents/machine.ts";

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
  ["linux", "/home/a", { CODEX_HOME: "" }, "codex", "/home/a/.codex/config.toml"],
])("on %s in %s with %j, %s keeps %s", (platform, home, environment, client, path) => {
  expect(agentOf(client as AgentId).files(new Machine(environment, home, platform))).toContain(path);
});
