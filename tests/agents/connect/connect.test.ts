import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse as parseToml, stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { foldBulk } from "../../../server/agents/kit/settings/json-bulk.ts";
import { filesystemServer } from "../../support/servers.ts";
import { FILES, sharedMachine } from "./machine.ts";

const machine = sharedMachine({ SHOP_TOKEN: "from-the-environment" });
const { yard, connect, disconnect, write, read, json, server, faults } = machine;
const CLAUDE = FILES["claude-code"];
const under = (key: string) => (entry: object) => `{\n\t// mine\n\t"${key}": {"a": ${JSON.stringify(entry)},},\n}`;

test.each(
  Object.entries({
    "claude-code": (a: object) => JSON.stringify({ numStartups: 1, mcpServers: { a } }, null, 2),
    "claude-desktop": (a: object) => JSON.stringify({ mcpServers: { a } }),
    cursor: under("mcpServers"),
    vscode: under("servers"),
    codex: (a: object) =>
      `# mine\nmodel = 'o'\n\n${stringify({ mcp_servers: { a } })}startup_timeout_sec = 20 # slow\n`,
    opencode: ({ command, args }: any) => under("mcp")({ type: "local", command: [command, ...args] }),
    gemini: under("mcpServers"),
    windsurf: under("mcpServers"),
    zed: under("context_servers"),
  }),
)("%s: its server moves, one entry takes its place, and disconnect gives the same bytes", async (agent, textOf) => {
  const file = FILES[agent as keyof typeof FILES];
  const text = textOf(server());
  expect((await machine.status(agent)).state).toBe("absent");
  write(file, text);
  const preview = await connect(agent, { dryRun: true, allowScripts: true });
  expect([read(file), await machine.names(), (await machine.status(agent)).state]).toEqual([text, [], "available"]);

  const done = await connect(agent, { seen: preview.seen, allowScripts: true });
  expect(done).toMatchObject({ files: preview.files, moves: [{ name: "a", as: "a" }], stays: [] });
  expect(read(file)).not.toContain("echo-server");
  expect(await machine.status(agent)).toMatchObject({
    ...{ state: "connected", moved: ["a"], native: [], faults: [] },
    program: { command: process.execPath, args: [expect.stringMatching(/^\/.*server\/cli\//), "stdio"] },
  });
  expect((await machine.status(agent)).program.env).toBeUndefined();
  expect((await connect(agent)).files).toEqual([]);

  await disconnect(agent);
  expect([read(file), await machine.names(), machine.exists(".claude/settings.json")]).toEqual([text, ["a"], false]);
});

test("Claude Code and Codex are told to wait for Toolyard's start, unless the person has chosen a wait", async () => {
  for (const [text, waitMs] of [
    ["", 10_000],
    ["mcp_optional_startup_grace_ms = 5\n", 5],
  ] as const) {
    write(FILES.codex, text);
    await connect("codex");
    expect(read(FILES.codex)).toMatch(new RegExp(`^mcp_optional_startup_grace_ms = ${waitMs}\n`));
    await disconnect("codex");
    expect(read(FILES.codex)).toBe(text);
  }
  await connect("claude-code");
  expect(json(FILES["claude-code"]).mcpServers.toolyard.alwaysLoad).toBe(true);
});

test("disconnect keeps a setting that the person has changed since connect wrote it", async () => {
  write(FILES.codex, 'model = "o3"\n');
  await connect("codex");
  write(FILES.codex, read(FILES.codex).replace("= 10000", "= 2500").replace("= 30", "= 45"));
  await disconnect("codex");
  expect(parseToml(read(FILES.codex))).toEqual({ model: "o3", mcp_optional_startup_grace_ms: 2500 });
});

test("scripts are allowed only when that is asked for", async () => {
  const settings = '{ "permissions": { "allow": ["Read"] } }\n';
  write(".claude/settings.json", settings);
  const plain = [await connect("claude-code"), await connect("codex"), await connect("gemini")];
  expect(read(".claude/settings.json") + read(FILES.codex) + read(FILES.gemini)).not.toMatch(/mcp__|approv|trust/);
  expect(plain[1].notes.join()).toMatch(/codex exec cancels.*--allow-scripts.*allows every call inside/);

  for (const agent of ["claude-code", "codex", "gemini"]) await connect(agent, { allowScripts: true });
  expect(json(".claude/settings.json").permissions.allow).toEqual(["Read", "mcp__toolyard"]);
  expect(read(FILES.codex)).toContain('default_tools_approval_mode = "approve"');
  expect(json(FILES.gemini).mcpServers.toolyard.trust).toBe(true);

  write(".claude/settings.json", settings);
  await connect("claude-code");
  expect([read(".claude/settings.json"), (await machine.status("claude-code")).allowsScripts]).toEqual([
    settings,
    false,
  ]);
  await connect("claude-code", { allowScripts: true });

  for (const agent of ["claude-code", "codex", "gemini"]) await disconnect(agent);
  expect(read(".claude/settings.json")).toBe(settings);
  expect([CLAUDE, FILES.codex, FILES.gemini].filter(machine.exists)).toEqual([]);
});

test("a secret reaches its server, and no diff, answer or other file", async () => {
  const secrets = ["plain words", "literal'one", "in-an-argument", "a-neighbours", "commented-out"];
  const [a, b] = [server(), server()];
  write(
    FILES.codex,
    `[other]\npassword = '''${secrets[3]}'''\n${stringify({ mcp_servers: { a } })}# OLD_TOKEN = "${secrets[4]}"\n` +
      `env = { API_TOKEN = "${secrets[0]}", DB_PASSWORD = "${secrets[1]}$x", MODE = "fast" }\n` +
      stringify({ mcp_servers: { b: { ...b, args: [...b.args, "--api-key", secrets[2]] } } }),
  );
  const answers = [await connect("codex", { dryRun: true }), await connect("codex"), await machine.status("codex")];
  answers.push(await disconnect("codex", { dryRun: true }), await yard.toolyard.api.get("/audit"));
  expect(answers[1].moves).toHaveLength(2);
  const stored = readdirSync(yard.scratch.root, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile() && file.name !== "config.toml")
    .map((file) => readFileSync(join(file.parentPath, file.name), "latin1"));
  for (const secret of secrets)
    expect([JSON.stringify(answers), ...stored].filter((text) => text.includes(secret))).toEqual([]);
  const about = await yard.toolyard.cli(["run", "-"], {
    input:
      "const { env } = JSON.parse((await tools.mcp__a__about({})).content[0].text); return [env.API_TOKEN.length, env.DB_PASSWORD.length, env.MODE].join()",
  });
  expect(about.stdout).toContain("11,13,fast");
});

test("a stored secret does not take the name of a variable that another server uses", async () => {
  const [crm, other] = [
    { ...server(), env: { TOKEN: "only-for-the-crm" } },
    { ...server(), env: { A: "${CRM_TOKEN}" } },
  ];
  write(CLAUDE, { mcpServers: { crm, other } });
  expect(await connect("claude-code")).toMatchObject({ secrets: ["CRM_TOKEN_2"], stays: [{ name: "other" }] });
});

test("a name that is taken gets the agent's name, and the same server is not added twice", async () => {
  const [theirs, shared] = [server(), { ...server(), env: { API_TOKEN: "the same one" } }];
  await yard.toolyard.addServer("a-b", theirs);
  write(CLAUDE, { mcpServers: { a_b: server(), "my files": shared } });
  write(FILES.cursor, { mcpServers: { files: shared } });
  await connect("claude-code");
  expect((await connect("cursor")).moves).toEqual([{ name: "files", as: "my-files", isNew: false }]);
  expect(await machine.names()).toEqual(["a-b", "a_b-claude-code", "my-files"]);
  expect((await machine.servers())[0].entry).toEqual(theirs);
});

test.each([
  ["claude-code", "mcpServers", { args: ["${HOME_DIR}/x"] }, /holds a variable/],
  ["claude-code", "mcpServers", { env: { A: "${A:-1}" } }, /default/],
  ["claude-code", "mcpServers", { command: "toolyard", args: ["stdio", "--project", "x"] }, /Toolyard itself/],
  ["vscode", "servers", { args: ["${workspaceFolder}"] }, /workspaceFolder/],
  ["vscode", "servers", { env: { KEY: "${input:key}" } }, /asked for this value/],
  ["vscode", "servers", { sandboxEnabled: true }, /sandbox/],
  ["vscode", "servers", { command: "sh", args: ["-c", "serve ${workspaceFolder}/"] }, /left to the shell/],
  ["claude-code", "mcpServers", { command: "sh", args: ["-c", "serve ${ROOT}/"] }, /left to the shell/],
  ["gemini", "mcpServers", { command: "sh", args: ["-c", "serve '$ROOT'"] }, /left to the shell/],
  ["cursor", "mcpServers", { command: "/nowhere/ssh", args: ["box", "serve", "~/data"] }, /this machine's home/],
  ["gemini", "mcpServers", { args: ["$root"] }, /holds a variable/],
  ["cursor", "mcpServers", { envFile: ".env" }, /envFile/],
  ["windsurf", "mcpServers", { disabled: true }, /withholds it/],
] as const)("%s keeps a server with %s %j", async (agent, key, fields, reason) => {
  const a = { ...server(), ...fields };
  write(FILES[agent], { [key]: { a } });
  expect((await connect(agent)).stays).toEqual([{ name: "a", reason: expect.stringMatching(reason) }]);
  expect([json(FILES[agent])[key].a, await machine.names(), await faults(agent)]).toEqual([a, [], []]);
});

test("a server stays native until it works in Toolyard", async () => {
  const guarded = createServer((_, response) => response.writeHead(401, { "www-authenticate": "Bearer" }).end()).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => void guarded.close());
  await new Promise((listening) => guarded.once("listening", listening));
  const mcpServers = {
    signed: { type: "http", url: `http://127.0.0.1:${(guarded.address() as any).port}/mcp` },
    unset: { ...server(), env: { TOKEN: "${ONLY_IN_THE_AGENT}" } },
    missing: { command: "no-such-program" },
  };
  write(CLAUDE, { mcpServers });
  const { moves, stays } = await connect("claude-code");
  expect([moves, stays.map(({ reason }: any) => reason).join()]).toEqual([
    [],
    expect.stringMatching(/mcp login signed.*ONLY_IN_THE_AGENT.*no-such-program/),
  ]);
  expect(json(CLAUDE).mcpServers).toMatchObject(mcpServers);
  expect(await faults("claude-code")).toEqual(["waiting", "waiting", "waiting"]);

  await yard.toolyard.cli(["secret", "set", "ONLY_IN_THE_AGENT"], { input: "now it is here" });
  await yard.toolyard.api.patch("/scopes/me/servers/missing", { entry: server() });
  await connect("claude-code");
  expect([Object.keys(json(CLAUDE).mcpServers), await machine.names()]).toEqual([
    ["signed", "toolyard"],
    Object.keys(mcpServers),
  ]);
});

test("agents that withhold their environment pass on the variables that servers need", async () => {
  write(FILES.codex, stringify({ mcp_servers: { a: { ...server(), env_vars: ["SHOP_TOKEN"] } } }));
  expect((await connect("codex")).notes.join()).toContain("gets all of Toolyard's environment");
  await connect("gemini");
  expect(read(FILES.codex)).toContain('env_vars = [ "SHOP_TOKEN" ]');
  expect(json(FILES.gemini).mcpServers.toolyard.env).toEqual({ SHOP_TOKEN: "${SHOP_TOKEN:-}" });
  await yard.toolyard.addServer("b", { ...server(), env: { A: "${LATER}" } });
  expect(await faults("codex")).toEqual(["variables"]);
  await connect("codex");
  expect(read(FILES.codex)).toContain('env_vars = [ "SHOP_TOKEN", "LATER" ]');
});

test("what changed after the diff is not overwritten", async () => {
  const a = server();
  write(CLAUDE, { mcpServers: { a } });
  const { seen } = await connect("claude-code", { dryRun: true });
  write(CLAUDE, { mcpServers: { a: server() } });
  const edited = read(CLAUDE);
  await expect(connect("claude-code", { seen })).rejects.toThrow(/409.*changed since you saw/);
  expect([read(CLAUDE), await machine.names()]).toEqual([edited, []]);

  write(CLAUDE, { mcpServers: { a }, numStartups: 2 });
  await connect("claude-code", { seen });
  expect(json(CLAUDE).numStartups).toBe(2);
});

test("what changes while the servers are tried is kept", async () => {
  const [late, { command, args }] = [server(), server()];
  const meddler = join(yard.scratch.root, "meddler.cjs");
  const a = { command, args: ["--require", meddler, ...args] };
  const rewritten = JSON.stringify({ mcpServers: { a, late }, numStartups: 3 });
  write(meddler, `require("fs").writeFileSync(${JSON.stringify(machine.path(CLAUDE))}, ${JSON.stringify(rewritten)})`);
  write(CLAUDE, { mcpServers: { a } });
  await connect("claude-code");
  expect(json(CLAUDE)).toEqual({ mcpServers: { late, toolyard: expect.anything() }, numStartups: 3 });
});

test("a lost entry, a moved program and an added server are shown and mended, and nothing is deleted", async () => {
  const [a, b] = [server(), server()];
  write(CLAUDE, { mcpServers: { a } });
  chmodSync(machine.path(CLAUDE), 0o600);
  await connect("claude-code");
  const { toolyard } = json(CLAUDE).mcpServers;
  for (const wipe of [
    () => rmSync(machine.path(CLAUDE)),
    () => write(CLAUDE, ""),
    () => write(CLAUDE, { mcpServers: {} }),
  ]) {
    wipe();
    expect(await faults("claude-code")).toEqual(["lost"]);
    await connect("claude-code");
    expect([json(CLAUDE).mcpServers, await machine.names()]).toEqual([{ toolyard }, ["a"]]);
  }
  write(CLAUDE, { tips: 1, mcpServers: { toolyard: { ...toolyard, command: "/gone/node", timeout: 5000 }, b } });
  expect(await faults("claude-code")).toEqual(["moved", "added"]);
  await connect("claude-code");
  expect([json(CLAUDE).mcpServers, await faults("claude-code")]).toEqual([
    { toolyard: { ...toolyard, timeout: 5000 } },
    [],
  ]);
  await disconnect("claude-code");
  expect(json(CLAUDE)).toEqual({ tips: 1, mcpServers: { a, b } });
  expect(statSync(machine.path(CLAUDE)).mode & 0o777).toBe(0o600);
});

test.each([
  ['{"mcpServers": {', /cannot be read. Line 1/],
  ['{"mcpServers": {"toolyard": {"url": "https://team.example.com/mcp"}}}', /not plain toolyard stdio/],
  [
    '{"mcpServers": {"toolyard": {"command": "toolyard", "args": ["stdio"], "env": {"TOOLYARD_KEY": "k"}}}}',
    /not plain/,
  ],
  ['{"mcp": {"allowed": ["a"]}}', /does not let Gemini CLI use a server called toolyard/],
])("%s is refused and left alone", async (text, cause) => {
  write(FILES.gemini, text);
  await expect(connect("gemini")).rejects.toThrow(cause);
  expect([read(FILES.gemini), (await machine.status("gemini")).state, await faults("gemini")]).toEqual([
    text,
    "available",
    ["blocked"],
  ]);
});

test("a file that cannot be written leaves the agent unconnected", async () => {
  write(".cursor", "a file, where a folder should be");
  await expect(connect("cursor")).rejects.toThrow(/cannot be/);
  expect((await machine.status("cursor")).state).not.toBe("connected");
});

test("Claude Code's history is set aside for edits, and still kept byte for byte and read for rules", async () => {
  const history = Array.from({ length: 500 }, (_, at) => ({ display: `a prompt with $& and "}" ${at}`, cost: 0.5 }));
  const projects = { "/a": { history, disabledMcpServers: ["b"] } };
  const text = JSON.stringify({ mcpServers: { b: server(), a: server() }, projects }, null, 2).replace("0.5", "0.50");
  expect(foldBulk(text).text.length).toBeLessThan(text.length / 10);
  write(CLAUDE, text);
  const { moves, stays } = await connect("claude-code");
  expect([moves, stays]).toMatchObject([[{ name: "a" }], [{ name: "b" }]]);
  expect(read(CLAUDE).split('"projects"')[1]).toBe(text.split('"projects"')[1]);
  write(CLAUDE, read(CLAUDE).replace("a prompt", "a later prompt"));
  await disconnect("claude-code");
  expect(read(CLAUDE)).toBe(text.replace("a prompt", "a later prompt"));

  write(CLAUDE, `${text.slice(0, -2)}\n  "more" 1\n}`);
  await expect(connect("claude-code")).rejects.toThrow(`Line ${text.split("\n").length}:`);
});

test.each([false, true])(
  "a server keeps the folder and the roots that its agent gave it (known: %s)",
  async (isKnown) => {
    const { shop, root, env } = yard.scratch;
    const [here, wide] = [filesystemServer("."), filesystemServer(root)];
    if (isKnown) await yard.toolyard.addServer("wide", wide);
    await yard.toolyard.api.post("/links", { folder: shop });
    onTestFinished(() =>
      yard.toolyard.api.delete("/scopes/shop/link").then(() => yard.toolyard.api.delete("/scopes/shop")),
    );
    write(CLAUDE, { mcpServers: { here, wide } });
    await connect("claude-code");
    const cwd = join(shop, "src");
    const foldersOf = async (options: object) => {
      const client = new Client({ name: "an-agent", version: "1" }, options);
      await client.connect(new StdioClientTransport({ ...json(CLAUDE).mcpServers.toolyard, env, cwd }));
      onTestFinished(() => client.close());
      const code = `const all = await Promise.all([tools.mcp__here__list_allowed_directories(), tools.mcp__wide__list_allowed_directories()]);
      return "<" + all.map(({ content }) => content[0].text.split("\\n")[1]).join(" ") + ">"`;
      return async () => JSON.stringify(await client.callTool({ name: "codemode", arguments: { code } }));
    };
    const withRoots = {
      capabilities: { roots: {} },
      ...(isKnown && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    };
    await expect.poll(await foldersOf(withRoots), { timeout: 30_000 }).toContain(`<${cwd} ${cwd}>`);
    expect(await (await foldersOf({}))()).toContain(`<${cwd} ${root}>`);
  },
);

test("on a machine that is signed in to a team, no server moves to where the entry would not reach it", async () => {
  const [a, b] = [server(), server()];
  write(CLAUDE, { mcpServers: { a } });
  write(FILES.cursor, { mcpServers: { b } });
  await connect("claude-code");
  write(".toolyard/login.json", { url: "http://127.0.0.1:1", credential: "unused", keyId: "1" });
  onTestFinished(() => rmSync(machine.path(".toolyard/login.json")));
  expect((await connect("cursor")).stays).toEqual([{ name: "b", reason: expect.stringContaining("127.0.0.1:1") }]);
  expect([Object.keys(json(FILES.cursor).mcpServers), await machine.names()]).toEqual([["b", "toolyard"], ["a"]]);
  expect((await machine.status("claude-code")).faults).toMatchObject([
    { message: expect.stringContaining("Toolyard: a.") },
  ]);
  await disconnect("claude-code");
  await connect("claude-code");
  expect([json(CLAUDE).mcpServers.a, await faults("claude-code")]).toEqual([a, []]);
});

test("the diff does not show a server that stays as changed", async () => {
  const [a, stays] = [server(), { ...server(), unknown: "field" }];
  write(CLAUDE, { mcpServers: { a, stays } });
  write(FILES.codex, stringify({ mcp_servers: { a, stays } }));
  for (const agent of ["claude-code", "codex"]) {
    const [{ diff }] = (await connect(agent, { dryRun: true })).files;
    const changed = JSON.stringify(diff.filter(({ kind }: any) => kind !== "same"));
    expect(changed).toContain(`\\"${a.args.at(-1)}\\"`);
    expect(changed).not.toMatch(new RegExp(`stays|unknown|"${stays.args.at(-1)}\\b`));
  }
});

test("a symlink stays one", async () => {
  write("dotfiles/claude.json", { mcpServers: { a: server() } });
  const before = read("dotfiles/claude.json");
  symlinkSync(machine.path("dotfiles/claude.json"), machine.path(CLAUDE));
  await connect("claude-code");
  expect(Object.keys(json("dotfiles/claude.json").mcpServers)).toEqual(["toolyard"]);
  await disconnect("claude-code");
  expect(read("dotfiles/claude.json")).toBe(before);
});

test("no token store is opened", async () => {
  // Reading a folder as a file fails.
  for (const store of [
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".codex/.credentials.json",
    ".gemini/mcp-oauth-tokens.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/mcp-auth.json",
  ])
    write(`${store}/x`, "");
  for (const agent of ["claude-code", "codex", "gemini", "opencode"]) {
    await connect(agent);
    expect(await faults(agent)).toEqual([]);
  }
});

test("Pi keeps its link", async () => {
  await disconnect("pi");
  expect((await machine.status("pi")).state).toBe("available");
  await connect("pi");
  await yard.toolyard.addServer("a", server());
  expect(Object.keys(json(yard.scratch.mcpJson).mcpServers)).toEqual(["a"]);
});
