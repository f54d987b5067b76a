import { expect, test } from "vitest";
import { exportConfig } from "../../../server/agents/formats/export-config.ts";
import { importConfig } from "../../../server/agents/formats/import-config.ts";

const exported = (servers: object) => exportConfig(Object.entries(servers).map(([name, entry]) => ({ name, entry })));

test.each([
  { command: "x", args: ["~/a"], env: { TOKEN: "${TOKEN}" } },
  { command: "x", env: { A: "$$5", B: "$!x", C: "!pass show c", D: "$d", KEY: "!toolyard secret get KEY" } },
  { command: "x", args: ["${userHome}/a"], timeout: 1800, enabled: true, note: "mine" },
  { url: "https://a.example/mcp", exposure: "hidden", toolExposure: { "read_*": "direct" }, oauth: { clientId: "i" } },
])("%j imports back unchanged", (entry) => {
  const { text, warnings } = exported({ a: entry });
  expect(warnings).toEqual([]);
  expect(importConfig(text).servers[0]?.entry).toEqual(entry);
});

test("an ordinary export holds only mcpServers", () => {
  expect(JSON.parse(exported({ a: { command: "x" } }).text)).toEqual({ mcpServers: { a: { command: "x" } } });
});

test("secrets become references or placeholders, each with a warning", () => {
  const { text, warnings } = exported({
    a: {
      command: "x",
      args: ["--token", "hunter1", "postgres://u:hunter2@db/x"],
      env: { API_KEY: "hunter3" },
      apiKey: "hunter4",
    },
    b: { command: "x", env: { API_KEY: "hunter5" } },
    c: {
      url: "https://c.example/mcp?key=hunter6",
      headers: { Authorization: "Bearer hunter7" },
      oauth: { clientSecret: "hunter8" },
    },
  });
  expect(JSON.parse(text).mcpServers).toEqual({
    a: {
      command: "x",
      args: ["--token", "YOUR_SECRET_HERE", "postgres://u:YOUR_SECRET_HERE@db/x"],
      env: { API_KEY: "${API_KEY}" },
    },
    b: { command: "x", env: { API_KEY: "${API_KEY_2}" } },
    c: {
      url: "https://c.example/mcp?key=YOUR_SECRET_HERE",
      headers: { Authorization: "Bearer ${C_TOKEN}" },
      oauth: { clientSecret: "${C_CLIENT_SECRET}" },
    },
  });
  expect(warnings).toHaveLength(7);
  expect(warnings.join()).not.toContain("hunter");
  expect(importConfig(text).servers[2]?.warnings).toEqual([expect.stringContaining("placeholder")]);
});
