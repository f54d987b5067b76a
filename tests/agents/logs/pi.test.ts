import {
  appendFileSync,
  copyFileSync,
  existsSync,
  globSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { converseWithPi } from "../../support/pi.ts";
import { readJson, type Scratch, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import type { RunningToolyard } from "../../support/toolyard.ts";

const script = (code: string) => ({ tool: "codemode", args: { code } });
const spoolOf = (scratch: Scratch) => join(scratch.agentDir, "toolyard-spool");

function shopScratch() {
  const scratch = freshScratch();
  const toolExposure = { list_directory: "direct", get_file_info: "deferred" };
  writeFile(scratch.mcpJson, { mcpServers: { "shop-fs": { ...filesystemServer(scratch.shop), toolExposure } } });
  return scratch;
}

/** Waits for exactly this many traces, and gives them oldest first with their details. */
async function tracesOf({ api }: RunningToolyard, count: number) {
  const traces = await vi.waitFor(async () => {
    const { traces } = await api.get("/traces?limit=500");
    expect(traces).toHaveLength(count);
    return traces;
  }, 20_000);
  return Promise.all(traces.reverse().map(({ id }: any) => api.get(`/traces/${id}`)));
}

describe("with the real Pi", () => {
  test("takes scripts, searches and MCP calls from the session file, and nothing else", async () => {
    const scratch = shopScratch();
    writeFile(join(scratch.shop, "diary.txt"), "DIARY-TEXT");
    writeFile(scratch.mcpJson, { mcpServers: { ...readJson(scratch.mcpJson).mcpServers, slow: echoServer() } });
    const turns = [
      script(`await tools.mcp__shop_fs__read_text_file({ path: "nope" });
        await tools.read({ path: "diary" + ".txt" });
        await tools.read({ path: "ABSENT" + "-FILE" }).catch(() => {});
        tools.mcp__slow__sleep({ ms: 60000 });
        return 1;`),
      script("\nnull.x"),
      { tool: "read", args: { path: "diary.txt" } },
      { tool: "mcp__shop_fs__list_directory", args: { path: "src" } },
      { tool: "tool_search", args: { query: "file info" } },
      "MODEL-WORDS",
    ];
    await converseWithPi(scratch, turns, { prompt: "PERSON-WORDS" });
    const toolyard = await freshToolyard(scratch);
    const { agents } = await toolyard.api.get("/agent-logs");
    expect(agents[0]).toMatchObject({ agent: "pi", enabled: false, extension: { state: "absent" } });
    expect(existsSync(spoolOf(scratch))).toBe(false);
    await toolyard.api.patch("/agent-logs/pi", { enabled: true });

    const traces = await tracesOf(toolyard, 4);
    const [mixed, broken, call, search] = traces;
    expect(JSON.stringify(traces)).not.toMatch(/DIARY-TEXT|diary\.txt|ABSENT-FILE|MODEL-WORDS|PERSON-WORDS/);
    expect(mixed).toMatchObject({
      session: expect.stringMatching(/^[\da-f-]{36}$/),
      kind: "script",
      outcome: "ok",
      calls: 4,
      failedCalls: 2,
      problem: expect.stringContaining("ENOENT"),
    });
    expect(mixed.detail.calls.map(({ outcome }: any) => outcome)).toEqual(["error", "ok", "error", "cancelled"]);
    expect(mixed.detail.calls[0]).toMatchObject({ server: "shop-fs", args: { value: { path: "nope" } } });
    expect(mixed.detail.calls.filter(({ startMs }: any) => startMs !== undefined)).toEqual([]);
    expect(mixed.detail.notes.join()).toMatch(/no start time.*2 calls went to Pi's own tools/);
    expect(broken.detail.failure).toEqual({
      code: "script",
      message: "TypeError: cannot read property 'x' of null",
      line: 2,
    });
    expect(call).toMatchObject({ kind: "call", tools: ["shop-fs/list_directory"] });
    expect(call.detail.calls[0].result.value.content[0].text).toContain("carrito.js");
    expect(search.detail.output.value).toContain("mcp__shop_fs__get_file_info");
  });

  test("the extension records while Toolyard is stopped; each script appears once, in full, and replays", async () => {
    const scratch = shopScratch();
    const first = await freshToolyard(scratch);
    expect(await first.api.patch("/agent-logs/pi", { enabled: true, extension: true })).toMatchObject({
      extension: { state: "installed" },
    });
    await first.stop();
    await converseWithPi(scratch, [
      script(`store("file", "README.md"); await tools.bash({ command: "echo SHELL" + "-WORDS" });`),
      script(`return (await tools.mcp__shop_fs__read_text_file({ path: load("file") })).content[0].text;`),
    ]);
    const spooled = readdirSync(spoolOf(scratch)).map((name) => join(spoolOf(scratch), name));
    expect(spooled.map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
    expect(spooled.map((path) => readFileSync(path, "utf8")).join()).not.toContain("SHELL-WORDS");

    const toolyard = await freshToolyard(scratch);
    await tracesOf(toolyard, 2);
    await converseWithPi(scratch, [script("return (await tools.mcp__shop_fs__list_allowed_directories({})).content")]);
    const [, reading, live] = await tracesOf(toolyard, 3);
    for (const { detail } of [reading, live]) expect(detail.calls[0].startMs).toBeGreaterThan(0);
    expect(new Set([reading.session, live.session, undefined]).size).toBe(3);
    await vi.waitFor(() => expect(readdirSync(spoolOf(scratch))).toEqual([]));

    writeFile(join(scratch.shop, "README.md"), "Changed since.");
    const replay = await toolyard.api.post("/scopes/me/runs", { traceId: reading.id, replay: true });
    expect(JSON.stringify(replay.content)).toContain("A small shop.");
    await tracesOf(toolyard, 4);

    const off = await toolyard.api.patch("/agent-logs/pi", { enabled: false, extension: false });
    expect([off.extension.state, existsSync(off.extension.path), existsSync(spoolOf(scratch))]).toEqual([
      "absent",
      false,
      false,
    ]);
  });

  test("Pi works on with a full spool or none, and the extension then writes nothing", async () => {
    const scratch = shopScratch();
    const toolyard = await freshToolyard(scratch);
    await toolyard.api.patch("/agent-logs/pi", { extension: true });
    await toolyard.stop();
    const run = async () => (await converseWithPi(scratch, [script("return 6 * 7")])).toolResults[0];
    expect(await run()).toContain("42");
    expect(existsSync(spoolOf(scratch))).toBe(false);
    writeFile(join(spoolOf(scratch), `1-1-0-${64 * 1024 * 1024}.json`), "");
    expect(await run()).toContain("42");
    expect(readdirSync(spoolOf(scratch))).toHaveLength(1);
  });

  test("a call through the gateway is traced once", async () => {
    const scratch = shopScratch();
    const toolyard = await freshToolyard(scratch);
    await toolyard.api.patch("/agent-logs/pi", { enabled: true });
    await toolyard.addServer("echo", echoServer());
    const headers = { Authorization: `Bearer ${await toolyard.createKey()}` };
    writeFile(join(scratch.shop, ".pi/mcp.json"), {
      mcpServers: { gw: { url: `${toolyard.url}/mcp`, headers, exposure: "direct" } },
    });
    const turns = [{ tool: "mcp__gw__codemode", args: { code: "return 'gateway'" } }, script("return 'Pi'")];
    await converseWithPi(scratch, turns, { args: ["--approve"] });
    await vi.waitFor(
      async () => expect((await toolyard.api.get("/traces?client=Pi by itself")).traces).not.toEqual([]),
      20_000,
    );
    expect((await tracesOf(toolyard, 2)).map(({ preview }) => preview)).toEqual(["return 'gateway'", "return 'Pi'"]);
  });
});

describe("session files", () => {
  const line = (entry: object) => `${JSON.stringify(entry)}\n`;
  const header = line({ type: "session", version: 3, cwd: "/shop" });
  let turn = 0;
  const ask = (codes: string[], at = Date.now() - 60_000 + ++turn) =>
    line({
      id: `entry-${turn}`,
      timestamp: new Date(at).toISOString(),
      message: {
        role: "assistant",
        content: codes.map((code) => ({ type: "toolCall", id: code, name: "codemode", arguments: { code } })),
      },
    });
  const answer = (code: string, text = "done") =>
    line({ message: { role: "toolResult", toolCallId: code, content: [{ type: "text", text }] } });
  const run = (code: string) => ask([code]) + answer(code);
  const previews = async (toolyard: RunningToolyard, count: number) =>
    (await tracesOf(toolyard, count)).map(({ preview }) => preview);

  async function following(scratch = freshScratch()) {
    const toolyard = await freshToolyard(scratch);
    await toolyard.api.patch("/agent-logs/pi", { enabled: true });
    return { scratch, toolyard, file: join(scratch.agentDir, "sessions/--shop--/a.jsonl") };
  }

  test("a half-written result is finished after a restart, and what was read is not read again", async () => {
    const { scratch, toolyard, file } = await following();
    const padding = line({ message: { role: "user", content: "x".repeat(600_000) } });
    const result = answer("second é");
    writeFile(file, header + run("first") + padding + ask(["second é"]) + result.slice(0, 30));
    await tracesOf(toolyard, 1);
    // Files are read in turn, so once a later one shows, the offset of this one is stored.
    writeFile(join(file, "../b.jsonl"), header + run("marker"));
    await tracesOf(toolyard, 2);
    await toolyard.stop();
    writeFileSync(file, readFileSync(file, "utf8").replace("entry-", "again-"));
    appendFileSync(file, result.slice(30));
    const traces = await tracesOf(await freshToolyard(scratch), 3);
    expect(traces.map(({ preview }) => preview)).toEqual(["first", "second é", "marker"]);
    expect(traces[0].durationMs).toBeNull();
  });

  test("a fork adds only what is new, and the calls of one turn all keep their own trace", async () => {
    const { toolyard, file } = await following();
    const codes = Array.from({ length: 100 }, (_, index) => `return ${index}`);
    writeFile(file, header + ask(codes) + codes.map((code) => answer(code)).join(""));
    await tracesOf(toolyard, 100);
    const fork = join(file, "../fork.jsonl");
    copyFileSync(file, fork);
    appendFileSync(fork, run("forked"));
    expect((await previews(toolyard, 101)).at(-1)).toBe("forked");
  });

  test("broken, huge, old and future entries are passed over", async () => {
    const { toolyard, file } = await following();
    const dated = (code: string, days: number) => ask([code], Date.now() + days * 86_400_000) + answer(code);
    const huge = ask(["huge"]) + answer("huge", "x".repeat(9_000_000));
    writeFile(file, `${header}{"toolCall"\nnull\n${huge}${dated("old", -40)}${dated("future", 1)}${run("good")}`);
    expect(await previews(toolyard, 1)).toEqual(["good"]);
  });

  test("a flat session folder is followed, and a replaced file is read from its start", async () => {
    const scratch = freshScratch();
    const sessionDir = join(scratch.root, "flat");
    writeFile(join(scratch.agentDir, "settings.json"), { sessionDir });
    writeFile(join(sessionDir, "a.jsonl"), header + run("a long first script"));
    const { toolyard } = await following(scratch);
    await tracesOf(toolyard, 1);
    writeFile(globSync(join(sessionDir, "*"))[0]!, header + run("short"));
    expect(await previews(toolyard, 2)).toEqual(["a long first script", "short"]);
  });
});
