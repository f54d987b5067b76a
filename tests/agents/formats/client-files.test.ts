import { expect, test } from "vitest";
import { clientFiles } from "../../../server/agents/formats/client-files.ts";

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
  expect(clientFiles({ home, platform, environment })).toContainEqual({ client, path });
});

test("a folder adds its project files, and no file is listed twice", () => {
  const paths = clientFiles({ home: "/h", platform: "linux", environment: {}, folder: "/h" }).map(({ path }) => path);
  expect(paths).toContain("/h/.mcp.json");
  expect(new Set(paths).size).toBe(paths.length);
});
