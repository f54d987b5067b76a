import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { createScratch, readJson, writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { runToolyard, startToolyard } from "../../support/toolyard.ts";

/** As an agent starts it: with a home, and no PATH that leads to Node or Toolyard. */
async function echoThrough(entry: any, home: string) {
  const client = new Client({ name: "an-agent", version: "1" });
  await client.connect(new StdioClientTransport({ ...entry, env: { HOME: home, PATH: "/nowhere", ...entry.env } }));
  const code = 'return (await tools.mcp__a__echo({ text: "it works" })).content[0].text';
  return JSON.stringify(await client.callTool({ name: "codemode", arguments: { code } }).finally(() => client.close()));
}

test("connect, agents, doctor and disconnect, with Toolyard stopped and its folders elsewhere", async () => {
  const scratch = createScratch();
  onTestFinished(scratch.remove);
  const places = { TOOLYARD_HOME: join(scratch.root, "yard"), PI_CODING_AGENT_DIR: join(scratch.root, "pi") };
  const run = (words: string, env = {}) => runToolyard(scratch, words.split(" "), { env: { ...places, ...env } });
  const [CODEX_HOME, cursor] = [join(scratch.root, "codex"), join(scratch.home, ".cursor/mcp.json")];
  const codex = stringify({ mcp_servers: { a: echoServer() } });
  writeFile(join(CODEX_HOME, "config.toml"), codex);
  writeFile(cursor, {});
  writeFile(join(scratch.home, ".gemini/settings.json"), "{");

  expect((await run("connect codex --dry-run", { CODEX_HOME })).stdout).toMatch(
    /Would connect Codex[^]*- \[mcp_servers\.a\][^]*\+ \[mcp_servers\.toolyard\]/,
  );
  // A key for another Toolyard does not send the command there.
  const all = await run("connect --all", { CODEX_HOME, TOOLYARD_URL: "http://127.0.0.1:1", TOOLYARD_KEY: "tyk_other" });
  expect(all).toMatchObject({ code: 1, stderr: expect.stringContaining("settings.json cannot be read") });
  expect(all.stdout).toMatch(/Connected Cursor[^]*Connected Codex[^]*a moved to Toolyard/);
  expect((await run("agents")).stdout).toMatch(/codex +connected +\S+codex\/config.toml[^]*zed +not found/);

  const { toolyard } = readJson(cursor).mcpServers;
  expect(toolyard.env).toEqual(places);
  expect(await echoThrough(toolyard, scratch.home)).toContain("it works");

  writeFile(cursor, { mcpServers: { toolyard: { ...toolyard, args: ["/gone/server/cli/bin.js", "stdio"] } } });
  const doctor = await run("doctor --port 0");
  expect(doctor.code).toBe(1);
  expect(doctor.stdout).toMatch(
    /problem +Cursor: .*toolyard connect cursor\nproblem +Cursor's entry does not work[^]*ok +Codex's entry works/,
  );

  expect((await run("disconnect --all")).code).toBe(0);
  expect([readFileSync(join(CODEX_HOME, "config.toml"), "utf8"), readJson(cursor).mcpServers ?? {}]).toEqual([
    codex,
    {},
  ]);
  expect(await run("disconnect codex")).toMatchObject({ code: 1, stderr: "Codex is not connected.\n" });
  expect((await run("connect")).stderr).toContain("Give either --all or some of: pi, claude-code");
  for (const words of ["connect claude", "import - --from claude"])
    expect((await run(words)).stderr).toContain("There is no such agent. Choose one of pi, claude-code");
}, 120_000);

test("Claude Desktop's snippet works as it is given", async () => {
  const scratch = createScratch({ mcpServers: { a: echoServer() } });
  const toolyard = await startToolyard(scratch);
  onTestFinished(() => toolyard.stop().then(scratch.remove));
  const { clients } = await toolyard.api.post("/scopes/me/keys", {});
  const [{ text }] = clients.find(({ client }: any) => client === "claude-desktop").snippets;
  expect(await echoThrough(JSON.parse(text).mcpServers.toolyard, scratch.home)).toContain("it works");
});
