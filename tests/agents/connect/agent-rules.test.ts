import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test } from "vitest";
import { firstMatch } from "../../../server/domain/approvals.ts";
import { exposureDecider } from "../../../server/domain/exposure.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { scripted } from "../../support/scripted-server.ts";
import { FILES, sharedMachine } from "./machine.ts";

const machine = sharedMachine();
const { yard, connect, write, server } = machine;
const REPO = machine.path("repo");
const CLAUDE = ".claude/settings.json";
const POLICY = ".gemini/policies/mine.toml";
type AgentId = keyof typeof FILES;
/** The agent, more fields for its server `db`, more for its own file, and its other files. */
type Case = [AgentId, object, object, Record<string, object | string>?];

function arrange([agent, fields, settings, others = {}]: Case, db = server()) {
  const key =
    { codex: "mcp_servers", opencode: "mcp", vscode: "servers", zed: "context_servers" }[agent as string] ??
    "mcpServers";
  const entry = agent === "opencode" ? { type: "local", command: [db.command, ...db.args] } : db;
  const files = { [FILES[agent]]: { ...settings, [key]: { db: { ...entry, ...fields } } }, ...others };
  for (const [file, content] of Object.entries(files))
    write(file, file.endsWith(".toml") ? stringify(content) : content);
}

/** What happens to echo, sleep, big and about: - hidden, ? asks, + runs. Only `about` reads. */
async function verdicts(name = "db") {
  const { entry, options } = (await machine.servers()).find((known) => known.name === name);
  const verdict = (name: string) => {
    const rule = firstMatch(options.approvals ?? [], {
      name,
      inputSchema: {},
      annotations: { readOnlyHint: name === "about" },
    });
    return exposureDecider(entry)(name).exposure === "hidden" ? "-" : rule?.action === "ask" ? "?" : "+";
  };
  return ["echo", "sleep", "big", "about"].map(verdict).join("");
}

const CARRIED: [string, ...Case][] = [
  [
    "-?++",
    "claude-code",
    {},
    {},
    {
      [CLAUDE]: {
        permissions: { allow: ["mcp__db"], deny: ["mcp__db__echo", "Bash", "mcp__dbx__big"], ask: ["mcp__db__s*"] },
      },
    },
  ],
  ["??-?", "claude-code", {}, {}, { [CLAUDE]: { permissions: { deny: ["mcp__*__big"], ask: ["mcp__db"] } } }],
  [
    "++++",
    "claude-code",
    {},
    {},
    {
      [CLAUDE]: {
        hooks: {
          PreToolUse: [
            { matcher: "*" },
            { matcher: "mcp__.*" },
            { matcher: "^(Bash|Edit)$" },
            { matcher: "(?:Multi)?Edit" },
            {},
          ],
        },
      },
    },
  ],
  [
    "++++",
    "claude-code",
    {},
    { projects: { [REPO]: {} } },
    {
      "repo/.mcp.json": "{",
      [CLAUDE]: { hooks: { PostToolUse: [{ matcher: "Edit|Write", hooks: [{ if: "Bash(git *)" }] }] } },
    },
  ],
  [
    "++++",
    "gemini",
    {},
    { hooks: { enabled: true, BeforeTool: [{ matcher: "write_.*|replace" }, { matcher: "mcp_.*" }] } },
  ],
  ["+---", "codex", { enabled_tools: ["echo", "sleep", "b*"], disabled_tools: ["sleep"] }, {}],
  ["+???", "codex", { default_tools_approval_mode: "prompt", tools: { echo: { approval_mode: "approve" } } }, {}],
  ["???+", "codex", { default_tools_approval_mode: "writes" }, {}],
  ["+?++", "codex", { default_tools_approval_mode: "approve", tools: { sleep: { approval_mode: "prompt" } } }, {}],
  ["+---", "gemini", { includeTools: ["echo", "big"], excludeTools: ["big"], trust: true }, {}],
  [
    "-?-+",
    "gemini",
    {},
    { tools: { exclude: ["mcp_db_echo", "big", "run_shell_command(rm)"], confirmationRequired: ["db__sleep"] } },
  ],
  [
    "+-??",
    "gemini",
    {},
    {},
    {
      [POLICY]: {
        rule: [
          { mcpName: "db", decision: "ask_user", priority: 1 },
          { toolName: ["mcp_db_sleep"], decision: "deny", priority: 1 },
          { mcpName: "*", toolName: "echo", decision: "allow", priority: 2 },
          { mcpName: "db", toolName: "big", decision: "allow", priority: 9, modes: ["yolo"] },
          { commandPrefix: "rm", decision: "deny", priority: 9 },
        ],
      },
    },
  ],
  ["+-+-", "opencode", {}, { tools: { "db*": false, db_echo: true, "db_b*": true } }],
  ["+?-?", "opencode", {}, { permission: { "*": "ask", db_echo: "allow", "db_b?g": { "*": "deny" } } }],
  ["????", "opencode", {}, { permission: "ask" }],
  [
    "-+?+",
    "opencode",
    {},
    {
      permissions: [
        { action: "db_echo", resource: "*", effect: "deny" },
        { action: "*_big", resource: "*", effect: "ask" },
      ],
    },
  ],
  ["-+++", "opencode", {}, {}, { ".config/opencode/opencode.jsonc": { permission: { db_echo: "deny" } } }],
  ["-+++", "opencode", {}, {}, { ".opencode/opencode.json": { permission: { db_echo: "deny" } } }],
  [
    "-+-+",
    "cursor",
    {},
    {},
    { ".cursor/cli-config.json": { permissions: { deny: ["Mcp(db:echo)", "Mcp(*:b*)", "Shell(rm)"] } } },
  ],
  [
    "?+++",
    "vscode",
    {},
    {},
    {
      ".config/Code/User/settings.json": { "chat.tools.eligibleForAutoApproval": { "db/echo": false, "db/big": true } },
    },
  ],
  [
    "-+?+",
    "windsurf",
    { disabledTools: ["echo"] },
    {},
    { ".config/devin/config.json": { permissions: { ask: ["mcp__db__big"] } } },
  ],
  [
    "-?++",
    "zed",
    {},
    {
      agent: {
        tool_permissions: { tools: { "mcp:db:echo": { default: "deny" }, "mcp:db:sleep": { default: "confirm" } } },
      },
    },
  ],
];

test.each(CARRIED)("%s from %s with %j %j %j", async (expected, ...given) => {
  arrange(given);
  expect((await connect(given[0])).stays).toEqual([]);
  expect([await verdicts(), await machine.faults(given[0])]).toEqual([expected, []]);
});

test.each(CARRIED)(
  "%s also for a server that Toolyard has already, from %s with %j %j %j",
  async (expected, ...given) => {
    const db = server();
    await yard.toolyard.addServer("mine", db);
    arrange(given, db);
    await connect(given[0]);
    expect([await machine.names(), await verdicts("mine")]).toEqual([["mine"], expected]);
  },
);

const known = { projects: { [REPO]: {} } };
const KEPT: Case[] = [
  ["claude-code", {}, {}, { [CLAUDE]: { permissions: { deny: ["mcp__db"] } } }],
  ["claude-code", {}, {}, { [CLAUDE]: { deniedMcpServers: [{ serverName: "db" }] } }],
  ["claude-code", {}, {}, { [CLAUDE]: { allowedMcpServers: [{ serverName: "toolyard" }] } }],
  ["claude-code", {}, {}, { [CLAUDE]: { hooks: { PreToolUse: [{ matcher: "Bash|mcp__(db|x)__.*drop" }] } } }],
  ["claude-code", {}, {}, { ".claude/agents/a.md": "---\nname: a\ndisallowedTools:\n  - mcp__db__echo\n---\n" }],
  ["claude-code", {}, { projects: { [REPO]: { disabledMcpServers: ["db"] } } }],
  ["claude-code", {}, known, { "repo/.claude/settings.local.json": { permissions: { ask: ["mcp__db__echo"] } } }],
  ["claude-code", {}, {}, { [CLAUDE]: { hooks: { PostToolUse: [{ matcher: "mcp__db__.*" }] } } }],
  ["claude-code", {}, {}, { [CLAUDE]: { hooks: { PreToolUse: [{ hooks: [{ if: "mcp__db__echo" }] }] } } }],
  ["claude-code", {}, {}, { [CLAUDE]: { hooks: { Stop: [{ hooks: [{ type: "mcp_tool", server: "db" }] }] } } }],
  ["claude-code", {}, {}, { ".claude/agents/a.md": "---\nname: a\nmcpServers:\n  - db\n---\n" }],
  ["claude-code", {}, { projects: { [REPO]: { mcpServers: { db: { command: "staging" } } } } }],
  ["claude-code", {}, known, { "repo/.mcp.json": { mcpServers: { db: { command: "staging" } } } }],
  ["claude-code", {}, {}, { ".claude/agents/review/a.md": "---\ndisallowedTools: mcp__db__echo\n---\n" }],
  ...[
    "^(mcp__db__(drop|delete)_.*)$",
    "mcp__db__drop_tables?",
    "mcp__db__\\w{4}",
    "mcp__db__drop\\-all",
    "mcp__dbs?__x+",
    "db__drop.*",
  ].map((matcher): Case => ["claude-code", {}, {}, { [CLAUDE]: { hooks: { PreToolUse: [{ matcher }] } } }]),
  ["codex", {}, {}, { ".codex/hooks.json": { hooks: { PreToolUse: [{ matcher: "^mcp__db__" }] } } }],
  ["codex", {}, { hooks: { PreToolUse: [{ matcher: "mcp__db__echo" }] } }],
  ["codex", {}, known, { "repo/.codex/hooks.json": { hooks: { PreToolUse: [{ matcher: "mcp__db__.*" }] } } }],
  ["gemini", {}, { hooks: { BeforeTool: [{ matcher: "mcp_db_.*" }] } }],
  [
    "gemini",
    {},
    {},
    { ".gemini/projects.json": known, "repo/.gemini/settings.json": { mcpServers: { db: { command: "staging" } } } },
  ],
  ["codex", { enabled: false }, {}],
  ["codex", {}, known, { "repo/.codex/config.toml": { mcp_servers: { db: { tool_timeout_sec: 5 } } } }],
  ["codex", {}, {}, { ".codex/safe.config.toml": { mcp_servers: { db: { disabled_tools: ["echo"] } } } }],
  ["gemini", {}, { mcp: { excluded: ["DB"] } }],
  ["gemini", {}, { mcp: { allowed: ["toolyard"] } }],
  ["gemini", {}, {}, { ".gemini/mcp-server-enablement.json": { db: { enabled: false } } }],
  [
    "gemini",
    {},
    {},
    { [POLICY]: { rule: [{ mcpName: "db", toolName: "echo", argsPattern: "prod", decision: "deny" }] } },
  ],
  [
    "gemini",
    {},
    {},
    {
      ".gemini/trustedFolders.json": { [REPO]: "TRUST_FOLDER" },
      "repo/.gemini/settings.json": { mcp: { excluded: ["db"] } },
    },
  ],
  ["opencode", { enabled: false }, {}],
  ["opencode", {}, { tools: { "db*": false }, agent: { dba: { tools: { "db*": true } } } }],
  ["opencode", {}, { agent: { plan: { permission: { db_echo: "deny" } } } }],
  ["opencode", {}, {}, { ".config/opencode/agents/a.md": '---\npermission:\n  "db_*": deny\n---\n' }],
  ["opencode", {}, {}, { ".config/opencode/agent/team/a.md": "---\ntools:\n  db_echo: false\n---\n" }],
  ["opencode", {}, {}, { ".opencode/agents/a.md": "---\ntools:\n  db_echo: false\n---\n" }],
  ["zed", {}, { agent: { profiles: { ask: { context_servers: { db: { tools: { echo: false } } } } } } }],
  ["zed", {}, { agent: { tool_permissions: { tools: { "mcp:db:echo": { always_deny: [{ pattern: "x" }] } } } } }],
];

test.each(KEPT)("%s keeps a server with %j %j %j", async (...given) => {
  arrange(given);
  expect((await connect(given[0])).stays).toEqual([
    { name: "db", reason: expect.stringMatching(/withholds it|has settings for it/) },
  ]);
  expect(await machine.names()).toEqual([]);
});

test.each<[number | undefined, ...Case]>([
  [300, "zed", {}, { context_server_timeout: 300 }],
  [5, "zed", { timeout: 5 }, { context_server_timeout: 300 }],
  [300, "opencode", {}, { experimental: { mcp_timeout: 300_000 } }],
  [undefined, "opencode", {}, {}],
])("a call may take %s s, as in %s with %j %j", async (seconds, ...given) => {
  arrange(given);
  await connect(given[0]);
  expect((await machine.servers())[0].entry.timeout).toBe(seconds);
});

test("a rule reaches a tool whose name the agent spells otherwise", async () => {
  const { exposure, ...db } = scripted(yard.scratch, {
    tools: [{ name: "rows.drop", inputSchema: { type: "object" } }],
  });
  arrange(["claude-code", {}, {}, { [CLAUDE]: { permissions: { deny: ["mcp__db__rows_drop"] } } }], db);
  expect((await connect("claude-code")).stays).toEqual([]);
  expect((await machine.servers())[0].entry.toolExposure["rows.drop"]).toBe("hidden");
});

test("a server of one project of Claude Code's is not handed to every folder", async () => {
  const projects = { [REPO]: { mcpServers: { db: server() } } };
  write(FILES["claude-code"], { projects });
  expect((await connect("claude-code")).notes).toContain(
    "These belong to one project each, and stay in Claude Code: db.",
  );
  expect([machine.json(FILES["claude-code"]).projects, await machine.names()]).toEqual([projects, []]);
});

test("an agent does not get a server that it has turned off, in whichever order they are connected", async () => {
  const db = server();
  arrange(["codex", { enabled: false }, {}], db);
  arrange(["cursor", {}, {}], db);
  await connect("codex");
  expect((await connect("cursor")).stays[0].reason).toMatch(
    /Every connected agent would get it, and Codex withholds it/,
  );
  await machine.disconnect("codex");
  await connect("cursor");
  await expect(connect("codex")).rejects.toThrow(/Toolyard serves db, but Codex withholds it/);
  await yard.toolyard.api.patch("/scopes/me/servers/db", { entry: { enabled: false } });
  await connect("codex");
});

test("rules hold at the gateway, for a server that came from elsewhere, and when they are written later", async () => {
  write(CLAUDE, { permissions: { deny: ["mcp__db__echo"] } });
  await connect("claude-code");
  arrange(["cursor", {}, {}]);
  await connect("cursor");
  write(CLAUDE, { permissions: { deny: ["mcp__db__echo", "mcp__db__big"] } });
  expect(await machine.faults("claude-code")).toEqual(["rules"]);
  expect((await connect("claude-code")).rules).toEqual([{ server: "db", rules: ["hide big"] }]);
  const client = await connectClient(`${yard.toolyard.url}/mcp/servers/db`, yard.key);
  onTestFinished(client.close);
  expect(await client.toolNames()).toEqual(["sleep", "about"]);
});

test("a rule for a linked project's server becomes the owner's own choice", async () => {
  const { api, url, createKey } = yard.toolyard;
  const { shop } = yard.scratch;
  await api.post("/links", { folder: shop, project: "shop" });
  onTestFinished(() => api.delete("/scopes/shop/link"));
  await yard.toolyard.addServer("db", server(), {}, "shop");
  write(join(shop, ".claude/settings.json"), { permissions: { deny: ["mcp__db__echo"] } });
  await connect("claude-code");
  const client = await connectClient(`${url}/mcp/projects/shop/servers/db`, await createKey({}, "shop"));
  onTestFinished(client.close);
  expect(await client.toolNames()).toEqual(["sleep", "big", "about"]);
  expect(machine.read(join(shop, ".pi/mcp.json"))).not.toContain("hidden");
});
