import { expect, test } from "vitest";
import { importConfig } from "../../../server/agents/formats/import-config.ts";

const entries = (given: string | object) =>
  Object.fromEntries(
    importConfig(typeof given === "string" ? given : JSON.stringify(given)).servers.map(({ name, entry }) => [
      name,
      entry,
    ]),
  );

test("OpenCode's nested servers keep their variables and denials, and win over the older form", () => {
  const mcp = {
    db: { type: "local", command: ["old"] },
    other: { type: "local", command: ["other"] },
    timeout: { catalog: 5000 },
    servers: {
      db: { type: "local", command: ["new", "-x"], environment: { A: "{env:B}" }, timeout: { execution: 90_000 } },
      web: {
        type: "remote",
        url: "https://a.example/mcp",
        disabled: true,
        oauth: { client_id: "c", callback_port: 99 },
      },
    },
  };
  const permissions = [
    { action: "db_drop*", resource: "*", effect: "deny" },
    { action: "other_*", resource: "*", effect: "ask" },
  ];
  expect(entries({ mcp, permissions })).toEqual({
    db: { command: "new", args: ["-x"], env: { A: "${B}" }, timeout: 90, toolExposure: { "drop*": "hidden" } },
    other: { command: "other" },
    web: { url: "https://a.example/mcp", enabled: false, oauth: { clientId: "c", callbackPort: 99 } },
  });
  const { format, servers } = importConfig(JSON.stringify({ mcp, permissions }));
  expect([format, servers[1]?.warnings]).toEqual(["OpenCode", [expect.stringContaining("asks before")]]);
  expect(importConfig('{"mcp": {"servers": {"a": {"type": "stdio", "command": "x"}}}}').format).toBe("VS Code");
});

test.each([
  `code --add-mcp '{"name":"db","command":"npx","args":["x"]}'`,
  String.raw`$ code-insiders --add-mcp "{\"name\":\"db\",\"command\":\"npx\",\"args\":[\"x\"]}"`,
  `code --add-mcp='{"name":"db","command":"npx","args":["x"]}'`,
])("%s", (line) => expect(entries(line)).toEqual({ db: { command: "npx", args: ["x"] } }));

test("Claude Code's callback port means localhost, and Pi's does not", () => {
  const a = { url: "https://a.example/mcp", oauth: { clientId: "c", callbackPort: 8080 } };
  const expected = { a: { ...a, oauth: { ...a.oauth, callbackUrl: "http://localhost:8080/callback" } } };
  expect(entries({ mcpServers: { a: { type: "http", ...a } } })).toEqual(expected);
  expect(entries(`claude mcp add --transport http --client-id c --callback-port 8080 a ${a.url}`)).toEqual(expected);
  expect(entries({ mcpServers: { a } })).toEqual({ a });
});

test.each([
  [["toolyard", "stdio"]],
  [["/usr/bin/node", "/opt/yard/server/cli/bin.js", "stdio"]],
  [["npx", "-y", "toolyard@1", "stdio", "--project", "shop"]],
  [["C:\\bin\\toolyard.cmd", "stdio"]],
])("Toolyard's own entry %j is skipped", ([command, ...args]) => {
  const { servers, skipped } = importConfig(
    JSON.stringify({ mcpServers: { yard: { command, args }, a: { command: "gh-mcp", args: ["stdio"] } } }),
  );
  expect([servers.map(({ name }) => name), skipped]).toEqual([
    ["a"],
    [{ name: "yard", reason: expect.stringContaining("own entry") }],
  ]);
});
