import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { readJson, writeFile } from "../support/scratch.ts";
import { cookieClient, PASSWORD, tokenOf } from "../support/team.ts";
import { examplesOf, firstMissing, type Reader, readerOf } from "./reader.ts";

const GUIDE_MS = 180_000;
const NOTE = "Ship the blue mugs on Friday.";
const textOf = (...path: string[]) => readFileSync(join(...path), "utf8");

/** Starts the entry that `connect` wrote, as that agent would, and gives the output of each script. */
async function scriptsAs(name: string, reader: Reader, { home, cwd }: { home: string; cwd: string }, codes: string[]) {
  const entry =
    name === "codex"
      ? (parseToml(textOf(home, ".codex/config.toml")) as any).mcp_servers.toolyard
      : readJson(join(home, ".claude.json")).mcpServers.toolyard;
  const client = new Client({ name, version: "1" });
  const env = { ...reader.env, HOME: home, ...entry.env };
  await client.connect(new StdioClientTransport({ command: entry.command, args: entry.args, env, cwd }));
  try {
    const outputs: string[] = [];
    for (const code of codes)
      outputs.push(JSON.stringify((await client.callTool({ name: "codemode", arguments: { code } })).content));
    return outputs;
  } finally {
    await client.close();
  }
}

/** The example's machine: Claude Code has a server and a rule, and Codex has neither. */
function installAgents(home: string) {
  const memory = {
    command: "npx",
    args: ["-y", "@modelcontextprotocol/server-memory"],
    env: { MEMORY_FILE_PATH: join(home, "memory.jsonl") },
  };
  writeFile(join(home, ".claude.json"), { mcpServers: { memory } });
  writeFile(join(home, ".claude/settings.json"), { permissions: { deny: ["mcp__memory__delete_entities"] } });
  writeFile(join(home, ".codex/config.toml"), 'model = "any"\n');
  return () => [textOf(home, ".claude.json"), textOf(home, ".codex/config.toml")];
}

test("one person with several agents", { timeout: GUIDE_MS }, async () => {
  const reader = readerOf("docs/guides/several-agents.md");
  const { home } = reader.scratch;
  const agentFiles = installAgents(home);
  const before = agentFiles();
  const place = { home, cwd: join(home, "shop") };

  await reader.run("mcp add");
  await reader.run("--dry-run");
  expect(agentFiles()).toEqual(before);
  await reader.run("connect");
  expect(Object.keys(readJson(reader.scratch.mcpJson).mcpServers)).toEqual(["shop", "memory"]);
  await reader.run("read_text_file");
  await reader.run("write_file");
  const read = 'return await tools.shop.read_text_file({ path: "todo.txt" })';
  expect(await scriptsAs("claude-code", reader, place, [read])).toEqual([expect.stringContaining(NOTE)]);
  await reader.run("traces");
  await reader.serve();

  expect(
    await scriptsAs("codex", reader, place, [
      "return await tools.memory.read_graph()",
      'await tools.memory.delete_entities({ entityNames: ["a"] })',
      'await tools.shop.write_file({ path: "todo.txt", content: "" })',
    ]),
  ).toEqual(["Script completed", "Unknown tool", "is withheld"].map((words) => expect.stringContaining(words)));
  expect(textOf(home, "shop/todo.txt")).toBe(`${NOTE}\n`);

  await reader.run("disconnect");
  expect(agentFiles()).toEqual(before);
  reader.expectEnd();
});

test("a team with a shared repository", { timeout: GUIDE_MS }, async () => {
  const reader = readerOf("docs/guides/team.md");
  const home = join(reader.scratch.home, "teammate");
  const clone = join(home, "shop");

  const browser = cookieClient(await reader.serve());
  await reader.run("link");
  await reader.run("mcp add");
  const [invitation] = /http\S+/.exec(await reader.run("user add"))!;
  const { signInToken } = await browser.post("/invitations/accept", { token: tokenOf(invitation), password: PASSWORD });
  await browser.postToAuth("callback/link", { token: signInToken });

  const login = reader.start("login");
  await browser.put(`/machine-logins/${await login.printed(/(?<=code=)\S+(?=\n)/)}`, { approve: true });
  await login.finished();
  await reader.run("sync --yes");
  expect(textOf(clone, ".pi/mcp.json")).toBe(textOf(reader.scratch.home, "shop/.pi/mcp.json"));
  writeFile(join(home, ".claude.json"), {});
  await reader.run("connect");

  writeFile(join(clone, "todo.txt"), "Only in the clone.");
  expect(
    await scriptsAs("claude-code", reader, { home, cwd: clone }, [
      'await tools.files.write_file({ path: "todo.txt", content: "" })',
      'return await tools.files.read_text_file({ path: "todo.txt" })',
    ]),
  ).toEqual([expect.stringContaining("is withheld"), expect.stringContaining("Only in the clone.")]);
  expect(await reader.run("traces")).not.toContain("todo.txt");

  await reader.run("key create");
  await reader.run("sed");
  expect((await browser.get("/scopes/shop/servers/files")).entry.args).toContain(
    "@modelcontextprotocol/server-filesystem",
  );
  await reader.run("review");
  reader.expectEnd();
});

test("a server that you do not trust", { timeout: GUIDE_MS }, async () => {
  const reader = readerOf("docs/guides/untrusted-server.md");
  for (const words of ["diary", "main.mjs", "mcp add", "--confine", "pin", "sed", "--check", "npm install"])
    await reader.run(words);
  expect(readJson(reader.scratch.mcpJson).mcpServers).toEqual({
    notes: { url: expect.stringContaining("/mcp/servers/notes") },
  });
  reader.expectEnd();
});

test("the README", { timeout: GUIDE_MS }, async () => {
  // The first block installs this very checkout, so it is for CI to run.
  const [install, ...examples] = examplesOf("README.md");
  const commands = install!.commands.split("\n").map((line) => line.replace(/ *#.*/, ""));
  expect(commands).toEqual(["npm ci && npm start", "npm ci && npm test"]);

  const reader = readerOf("README.md", examples);
  installAgents(reader.scratch.home);
  await reader.run("connect");
  await reader.run("mcp add");
  reader.expectEnd();
});

test.each([
  ["a command that fails before the last", "false\ntrue", []],
  ["a failure inside a pipe", "false | true", []],
  ["a promised failure that does not come", "# This fails.\ntrue", []],
  ["a promised failure that comes too early", "# This fails.\nfalse\nfalse", []],
  ["a promised failure that is a mistyped program", "# This fails.\ntoolyrad", []],
  ["other output than the page shows", "echo one two", ["one"]],
  ["a package that does not exist", "npm install --prefix x --ignore-scripts @modelcontextprotocol/server-none", []],
])("a page is refused for %s", async (_, commands, shown) => {
  await expect(readerOf("a page", [{ commands, shown }]).run("")).rejects.toThrow();
});

test("shown lines must come in their order", () => {
  expect(firstMissing(["a … c", "d"], "a  b c\nother\nd")).toBeUndefined();
  expect(firstMissing(["d", "a … c"], "a b c\nd")).toBe("a … c");
});
