// The records here have the shapes that the real agents write. `npm run test:agents` reads the real agents' own logs.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { stringify as toml } from "smol-toml";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { MASK } from "../../../server/domain/secrets.ts";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
const inHome = (path: string) => join(scratch.home, path);
const iso = (at: number) => new Date(at).toISOString();
const SECRET = "!only$the$$agent$knows";
const LARGE_ID = "9007199254740993";
let toolyard: RunningToolyard;
let clock = Date.now() - 3_600_000;

interface Call {
  id: string;
  at: number;
  /** Absent for one of the agent's own tools. */
  server?: string;
  tool: string;
  args: object;
  text: string;
  ending: "ok" | "error" | "refused";
}

const call = (text: string, fields: Partial<Call> = {}): Call => ({
  ...{ id: `id-${++clock}`, at: clock, server: "my-db", tool: "run_query", args: {}, text, ending: "ok" },
  ...fields,
});

function append(path: string, records: object[], first?: object) {
  mkdirSync(dirname(path), { recursive: true });
  const isNew = !existsSync(path);
  const lines = [...(isNew && first ? [first] : []), ...records].map((record) => `${JSON.stringify(record)}\n`);
  appendFileSync(path, lines.join(""));
}

const stdioEntries = {
  "my-db": { command: "db-server", env: { DB_PASSWORD: SECRET } },
  yard: { command: "node", args: ["/opt/panel/server/cli/bin.js", "stdio"] },
};

const openCodeFile = inHome(".local/share/opencode/opencode.db");
let openCodeDatabase: Sqlite.Database;

function putPart(session: string, id: string, data: object) {
  openCodeDatabase.prepare("INSERT OR IGNORE INTO session VALUES (?, ?)").run(session, scratch.shop);
  openCodeDatabase
    .prepare("INSERT INTO part VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data")
    .run(`${session} ${id}`, session, ++clock, JSON.stringify(data));
}

/** Each logs one turn of the conversation with these calls. */
const AGENTS: Record<string, { label: string; log(session: string, calls: Call[]): void }> = {
  "claude-code": {
    label: "Claude Code",
    log(sessionId, calls) {
      const entry = (type: string, at: number, block: object) => ({
        ...{ type, sessionId, cwd: scratch.shop, timestamp: iso(at) },
        message: { id: `turn-${calls[0]!.id}`, content: [block] },
      });
      const refusal = "The user doesn't want to proceed with this tool use. The user said:\nPERSON-WORDS";
      append(inHome(`.claude/projects/-shop/${sessionId}.jsonl`), [
        entry("user", clock, { type: "text", text: "PERSON-WORDS" }),
        entry("assistant", clock, { type: "text", text: "MODEL-WORDS" }),
        ...calls.map(({ id, at, server, tool, args: input }) =>
          entry("assistant", at, { type: "tool_use", id, name: server ? `mcp__${server}__${tool}` : tool, input }),
        ),
        ...calls.map(({ id, at, text, ending }) =>
          entry("user", at + 5, {
            ...{ type: "tool_result", tool_use_id: id, is_error: ending !== "ok" },
            content: ending === "refused" ? refusal : text,
          }),
        ),
      ]);
    },
  },
  codex: {
    label: "Codex",
    log(thread_id, calls) {
      const completed = calls.map(({ id, at, server, tool, args, text, ending }) => {
        const item = {
          ...{ type: server ? "McpToolCall" : "CommandExecution", id, server, tool, arguments: args },
          duration: { secs: 0, nanos: 5_000_000 },
          ...(ending === "refused"
            ? { error: { message: "user rejected MCP tool call: PERSON-WORDS" } }
            : { result: { content: [{ type: "text", text }], isError: ending === "error" } }),
        };
        return { type: "event_msg", payload: { type: "item_completed", thread_id, started_at_ms: at, item } };
      });
      append(
        inHome(`.codex/sessions/2027/01/04/rollout-${thread_id}.jsonl`),
        [{ type: "response_item", payload: { content: ["PERSON-WORDS", "MODEL-WORDS"] } }, ...completed],
        { type: "session_meta", payload: { cwd: scratch.shop } },
      );
    },
  },
  gemini: {
    label: "Gemini CLI",
    log(sessionId, calls) {
      const statuses = { ok: "success", error: "error", refused: "cancelled" };
      const messages = calls.flatMap(({ id, at, server, tool, args, text, ending }) => {
        const wrapped = `<untrusted_context>\n${text}\n</untrusted_context>`;
        const response = ending === "ok" ? { output: wrapped } : { error: ending === "error" ? text : "PERSON-WORDS" };
        const asked = { id, name: tool, displayName: server ? `${tool} (${server} MCP Server)` : tool, args };
        const ended = { status: statuses[ending], result: [{ functionResponse: { response } }] };
        return [{ status: "scheduled" }, ended, ended].map((state) => ({
          ...{ type: "gemini", timestamp: iso(at), content: "MODEL-WORDS" },
          toolCalls: [{ ...asked, ...state, timestamp: iso(at + 5) }],
        }));
      });
      writeFile(inHome(".gemini/tmp/shop/.project_root"), scratch.shop);
      append(inHome(`.gemini/tmp/shop/chats/session-${sessionId}.jsonl`), messages, { sessionId });
    },
  },
  opencode: {
    label: "OpenCode",
    log(session, calls) {
      putPart(session, `words-${clock}`, { type: "text", text: "PERSON-WORDS MODEL-WORDS" });
      for (const { id, at, server, tool, args: input, text, ending } of calls) {
        const refusal = "The user rejected permission to use this specific tool call with the following feedback:";
        const state =
          ending === "ok"
            ? { status: "completed", output: text }
            : { status: "error", error: ending === "error" ? text : `${refusal} PERSON-WORDS` };
        const named = { type: "tool", tool: server ? `${server}_${tool}` : tool, callID: id };
        putPart(session, id, { ...named, state: { ...state, input, time: { start: at, end: at + 5 } } });
      }
    },
  },
};

beforeAll(async () => {
  writeFile(inHome(".claude.json"), { projects: { [scratch.shop]: { mcpServers: stdioEntries } } });
  writeFile(inHome(".codex/config.toml"), toml({ mcp_servers: stdioEntries }));
  writeFile(join(scratch.shop, ".gemini/settings.json"), { mcpServers: stdioEntries });
  writeFile(inHome(".config/opencode/opencode.json"), {
    mcp: {
      my: { command: ["other-server"] },
      apply: { command: ["other-server"] },
      "my-db": { command: ["db-server"], environment: { DB_PASSWORD: SECRET } },
      yard: { url: "http://localhost:1/mcp", headers: { Authorization: "Bearer tyk_key" } },
    },
  });
  mkdirSync(dirname(openCodeFile), { recursive: true });
  openCodeDatabase = new Sqlite(openCodeFile).exec(`PRAGMA journal_mode = WAL;
    CREATE TABLE session (id TEXT PRIMARY KEY, directory TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT)`);
  for (const { log } of Object.values(AGENTS)) log("early", [call("before it was turned on")]);
  toolyard = await startToolyard(scratch);
});

afterAll(async () => {
  await toolyard.stop();
  openCodeDatabase.close();
  scratch.remove();
});

/** Waits for this many traces of one agent's session, and gives them oldest first with their details. */
async function tracesOf(agent: string, session: string, count: number) {
  const query = new URLSearchParams({ client: `${AGENTS[agent]!.label} by itself`, session, limit: "500" });
  const traces = await vi.waitFor(async () => {
    const { traces } = await toolyard.api.get(`/traces?${query}`);
    expect(traces).toHaveLength(count);
    return traces;
  }, 20_000);
  return Promise.all(traces.reverse().map(({ id }: any) => toolyard.api.get(`/traces/${id}`)));
}

const textsOf = (traces: any[]) => traces.map(({ detail }) => detail.calls[0].result?.value.content[0].text);

describe.each(Object.entries(AGENTS))("%s", (agent, { log }) => {
  test("is read only once it is turned on, whichever other agents are", async () => {
    expect((await toolyard.api.get(`/traces?client=${AGENTS[agent]!.label} by itself`)).traces).toEqual([]);
    await toolyard.api.patch(`/agent-logs/${agent}`, { enabled: true });
    expect(textsOf(await tracesOf(agent, "early", 1))).toEqual(["before it was turned on"]);
  });

  test("gives its MCP calls, masked, and nothing of the conversation, its own tools or the gateway's", async () => {
    const args = { id: JSON.rawJSON(LARGE_ID), token: "passed-as-an-argument-51c2" };
    log("mixed", [
      call("OWN-TOOL-WORDS", { server: undefined, tool: "apply_patch" }),
      call("GATEWAY-WORDS", { server: "yard", tool: "codemode" }),
      call("GATEWAY-WORDS", { server: "toolyard", tool: "codemode" }),
      call("OLD-WORDS", { at: Date.now() - 40 * 86_400_000 }),
      call("FUTURE-WORDS", { at: Date.now() + 86_400_000 }),
      call(`signed in with ${SECRET}`, { args }),
      call(`${args.token} is wrong`, { args, ending: "error" }),
      call("", { ending: "refused" }),
    ]);
    const traces = await tracesOf(agent, "mixed", 3);
    const common = { kind: "call", folder: scratch.shop, tools: ["my-db/run_query"], durationMs: 5 };
    expect(traces).toMatchObject([
      { ...common, outcome: "ok", preview: `{"id":${LARGE_ID},"token":"${MASK}"}` },
      { ...common, outcome: "error", problem: `${MASK} is wrong` },
      { ...common, outcome: "cancelled" },
    ]);
    expect(textsOf(traces)).toEqual([`signed in with ${MASK}`, `${MASK} is wrong`, undefined]);
    const files = readdirSync(scratch.toolyardHome).filter((name) => /\.db(-wal)?$/.test(name));
    const stored = files.map((name) => readFileSync(join(scratch.toolyardHome, name), "latin1")).join();
    expect(stored).toContain("signed in with");
    expect(stored.match(new RegExp(`[A-Z-]+-WORDS|agent.knows|${args.token}`))).toBeNull();
  });

  test("keeps each of many calls of one millisecond, and a fork or a resumed session adds only what is new", async () => {
    const at = ++clock;
    const burst = Array.from({ length: 80 }, (_, index) => call(`call ${index}`, { at }));
    log("first", burst);
    expect(new Set(textsOf(await tracesOf(agent, "first", 80))).size).toBe(80);
    log("fork", [...burst.toReversed(), call("forked")]);
    expect(textsOf(await tracesOf(agent, "fork", 1))).toEqual(["forked"]);
    log("first", [call("resumed")]);
    expect(textsOf(await tracesOf(agent, "first", 81)).at(-1)).toBe("resumed");
  });
});

test("OpenCode: a call that ends late, a row that takes a deleted one's number, and a server that moved", async () => {
  const { log } = AGENTS.opencode!;
  const late = call("late");
  putPart("rows", late.id, { type: "tool", tool: "my-db_run_query", callID: late.id, state: { status: "running" } });
  log("rows", [call("reverted")]);
  await tracesOf("opencode", "rows", 1);
  openCodeDatabase.exec("DELETE FROM part WHERE rowid > (SELECT max(rowid) - 2 FROM part)");
  await toolyard.addServer("moved_here", echoServer());
  log("rows", [call("plugin", { server: "unknown" }), call("moved", { server: "moved_here" })]);
  await tracesOf("opencode", "rows", 2);
  log("rows", [late]);
  expect(textsOf(await tracesOf("opencode", "rows", 3))).toEqual(["late", "reverted", "moved"]);
});

test("Claude Code: a subagent's calls are read, also when a result comes after the first reading", async () => {
  AGENTS["claude-code"]!.log("source", [call("quick"), call("slow")]);
  await toolyard.stop();
  const lines = readFileSync(inHome(".claude/projects/-shop/source.jsonl"), "utf8")
    .replaceAll('"source"', '"parent"')
    .replaceAll('"id-', '"sub-')
    .split(/(?<=\n)/);
  const file = inHome(".claude/projects/-shop/parent/subagents/agent-1.jsonl");
  writeFile(file, lines.slice(0, -1).join(""));
  toolyard = await startToolyard(scratch);
  await tracesOf("claude-code", "parent", 1);
  appendFileSync(file, lines.at(-1)!);
  expect(textsOf(await tracesOf("claude-code", "parent", 2))).toEqual(["quick", "slow"]);
});

test("Claude Code: what the person said to a subagent in refusing its call is not taken", async () => {
  const refusal = "Permission for this tool use was denied. The tool use was rejected. The user said:\nPERSON-WORDS";
  AGENTS["claude-code"]!.log("refused", [call(refusal, { ending: "error" })]);
  expect(JSON.stringify(await tracesOf("claude-code", "refused", 1))).not.toContain("PERSON-WORDS");
});

test("a restart reads nothing twice, an agent that is off is left alone, and a broken log is reported", async () => {
  const [{ id }] = await tracesOf("gemini", "early", 1);
  await toolyard.api.delete(`/traces/${id}`);
  expect((await toolyard.cli(["logs", "off", "codex"])).stdout).toMatch(/claude-code +on .*\ncodex +off /);
  await toolyard.stop();
  writeFile(
    join(dirname(openCodeFile), "opencode-dev.db"),
    "This is no database, but long enough to be taken for one.",
  );
  for (const agent of ["codex", "gemini"]) AGENTS[agent]!.log("early", [call("while stopped")]);
  toolyard = await startToolyard(scratch);
  expect(textsOf(await tracesOf("gemini", "early", 1))).toEqual(["while stopped"]);
  await expect
    .poll(async () => (await toolyard.api.get("/agent-logs")).agents.find(({ problem }: any) => problem)?.agent)
    .toBe("opencode");
  await tracesOf("codex", "early", 1);
  expect(await toolyard.cli(["logs", "on", "zed"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("It reads those of pi, claude-code"),
  });
});
