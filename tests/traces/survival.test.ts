import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";
import { writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import type { RunningToolyard } from "../support/toolyard.ts";

const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 15_000, interval: 30 });
const ASK = { approvals: [{ tools: "*", action: "ask" }] };
const scriptEndingAfter = (ms: number) => `for (const text of ["walrus", "narwhal"]) await tools.echo.echo({ text });
  await tools.echo.sleep({ ms: ${ms} });`;
const run = ({ api }: RunningToolyard, code: string) => api.post("/scopes/me/runs", { code }).catch(() => undefined);
const onlyTrace = async ({ api }: RunningToolyard, filter = "") => {
  const { traces } = await api.get(`/traces?${filter}`);
  expect(traces).toHaveLength(1);
  return api.get(`/traces/${traces[0].id}`);
};
const INTERRUPTED = {
  outcome: "interrupted",
  calls: 3,
  detail: {
    source: { value: expect.stringContaining("narwhal") },
    calls: [
      { outcome: "ok", result: { value: { content: [{ text: "walrus" }] } } },
      { outcome: "ok", args: { value: { text: "narwhal" } } },
      { outcome: "interrupted", tool: "sleep" },
    ],
  },
};

function query(toolyard: RunningToolyard, sql: string) {
  const sqlite = new Sqlite(join(toolyard.scratch.toolyardHome, "toolyard.db"));
  try {
    return sqlite.prepare(sql).pluck().all();
  } finally {
    sqlite.close();
  }
}

test("a script that is running at kill -9 shows as interrupted, with its calls", async () => {
  const killed = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  void run(killed, scriptEndingAfter(50_000));
  await eventually(() =>
    expect(query(killed, `SELECT 1 FROM TraceDraft WHERE json LIKE '%"tool":"sleep"%'`)).toEqual([1]),
  );
  await killed.stop("SIGKILL");

  const toolyard = await freshToolyard(killed.scratch);
  expect(await onlyTrace(toolyard, "outcome=interrupted&server=echo&tool=sleep&text=walrus")).toMatchObject(
    INTERRUPTED,
  );
  expect((await toolyard.api.get("/traces?outcome=running")).traces).toEqual([]);
  expect((await toolyard.api.get("/scopes/me/usage")).usage).toContainEqual(
    expect.objectContaining({ tool: "echo", calls: 2 }),
  );

  await run(toolyard, scriptEndingAfter(900));
  expect(await onlyTrace(toolyard, "outcome=ok")).toMatchObject({ calls: 3 });
  expect(query(toolyard, "SELECT json FROM TraceDraft")).toEqual([]);
});

/** A server whose one tool kills the Toolyard that calls it. */
const KILLER = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") return process.kill(params.arguments.pid, "SIGKILL");
  const result = method === "initialize"
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "killer", version: "1" } }
    : { tools: [{ name: "pay", inputSchema: { type: "object" } }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

async function answerNext({ api }: RunningToolyard, choice: string) {
  const approval = await eventually(
    async () => (await api.get("/approvals")).approvals[0] ?? Promise.reject(new Error("none")),
  );
  await api.post(`/approvals/${approval.id}`, { choice }).catch(() => {});
  return approval;
}

test("an approved call is on disk before it is sent, and the audit log names the tool and the decision", async () => {
  const killed = await freshToolyard();
  writeFile(join(killed.scratch.shop, "killer.cjs"), KILLER);
  await killed.addServer("bank", { command: process.execPath, args: [join(killed.scratch.shop, "killer.cjs")] }, ASK);
  const pay = () =>
    killed.api.request("POST", "/scopes/me/calls", { name: "bank__pay", arguments: { pid: killed.child.pid } });
  const [, denied] = await Promise.all([pay(), answerNext(killed, "deny")]);
  // Reading stores the denied call's end. Otherwise the kill may leave its draft, as a second interrupted trace.
  await onlyTrace(killed);
  const [, approved] = await Promise.all([pay().catch(() => {}), answerNext(killed, "once")]);
  await killed.ended;

  const toolyard = await freshToolyard(killed.scratch);
  expect((await onlyTrace(toolyard, "outcome=interrupted")).detail.calls).toMatchObject([
    { tool: "pay", args: { value: { pid: killed.child.pid } }, approval: { decision: "approved", by: "Owner" } },
  ]);
  expect(
    (await toolyard.api.get("/audit")).events.slice(0, 2).map(({ action, detail }: any) => `${action}. ${detail}`),
  ).toEqual([
    `Approved a call to pay of the server bank. Trace ${approved.traceId}`,
    `Denied a call to pay of the server bank. Trace ${denied.traceId}`,
  ]);
});

test("an approved call that cannot be recorded does not run, and a client's own answer is audited too", async () => {
  const toolyard = await freshToolyard();
  await toolyard.addServer("echo", { ...echoServer(), exposure: "direct" }, ASK);
  const sqlite = new Sqlite(join(toolyard.scratch.toolyardHome, "toolyard.db"));
  sqlite.exec(`CREATE TRIGGER refuse BEFORE INSERT ON TraceDraft BEGIN SELECT raise(ABORT, 'no room'); END`).close();
  const gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(), {
    capabilities: { elicitation: { form: {} } },
  });
  onTestFinished(gateway.close);
  gateway.client.setRequestHandler("elicitation/create", async () => ({
    action: "accept",
    content: { choice: "once" },
  }));
  expect((await gateway.call("echo__echo", { text: "ran" })).text).toContain(
    "could not be recorded, so it did not run",
  );
  expect((await toolyard.api.get("/audit")).events[0]).toMatchObject({
    via: "client",
    action: "Approved a call to echo of the server echo",
  });
  const { id, session } = await onlyTrace(toolyard);
  expect(await onlyTrace(toolyard, `session=${session}`)).toMatchObject({ id, session: expect.any(String) });
});

test.runIf(process.platform === "linux")(
  "a script that reads 800 results of 2 MB grows the process by under 200 MB, and its replay refuses clearly",
  { timeout: 240_000 },
  async () => {
    const toolyard = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
    const megabytes = (field: string) =>
      Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${toolyard.child.pid}/status`, "utf8"))![1]) /
      1024;
    const reading = (count: number) => `// @options: {"timeout_ms": 200000}
      let chars = 0;
      for (let n = 0; n < ${count}; n++) chars += (await tools.echo.big({ chars: 2_000_000 })).content[0].text.length;
      return chars;`;
    await run(toolyard, 'await tools.echo.echo({ text: "warm" })');
    const before = megabytes("VmRSS");
    const { content, traceId } = await run(toolyard, reading(800));
    expect(content.at(-1).text).toBe("1600000000");
    expect(megabytes("VmHWM") - before).toBeLessThan(200);
    const { detail } = await toolyard.api.get(`/traces/${traceId}`);
    expect(detail.calls).toHaveLength(800);
    expect(detail.calls[799].result).toMatchObject({ cut: true, chars: expect.closeTo(2_000_000, -3) });
    const replayed = await toolyard.api.post("/scopes/me/runs", { traceId, replay: true });
    expect(JSON.stringify(replayed.content)).toContain("too large to record whole");

    const long = (end: string) =>
      `return (await tools.echo.big({ chars: 1, pad: "x".repeat(2_200_000) + "${end}" })).content`;
    const edited = { traceId: (await run(toolyard, long("a"))).traceId, replay: true, code: long("b") };
    expect(JSON.stringify((await toolyard.api.post("/scopes/me/runs", edited)).content)).toContain(
      "arguments were too large",
    );
  },
);

describe.skipIf(!hasPostgresql)("with replicas", () => {
  let postgresql: TestPostgresql;
  beforeAll(async () => void (postgresql = await startPostgresql()));
  afterAll(() => postgresql.remove());

  async function twoWithScript(ms: number) {
    const env = { TOOLYARD_DATABASE_URL: await postgresql.createDatabase(), TOOLYARD_SECRET: TEST_SECRET };
    const one = await freshToolyard(freshScratch(), { env });
    await one.addServer("echo", echoServer());
    const ran = run(one, scriptEndingAfter(ms));
    const two = await freshToolyard(freshScratch(), { env });
    const seenRunning = () =>
      eventually(async () => expect((await onlyTrace(two, "outcome=running")).detail.calls).toHaveLength(3));
    await seenRunning();
    return { one, two, ran, seenRunning, url: env.TOOLYARD_DATABASE_URL };
  }

  test("a script shows as running on the others, and as interrupted once its own replica is killed", async () => {
    const { one, two } = await twoWithScript(50_000);
    await one.stop("SIGKILL");
    await eventually(async () => expect(await onlyTrace(two)).toMatchObject(INTERRUPTED));
  });

  test("a replica that was only cut off takes its script back", async () => {
    const { one, two, ran, seenRunning, url } = await twoWithScript(50_000);
    one.child.kill("SIGSTOP");
    onTestFinished(() => void one.child.kill("SIGCONT"));
    await postgresql.query(
      url,
      `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND classid = 2
        AND objid IN (SELECT "process" FROM "TraceDraft")`,
    );
    await eventually(async () => expect(await onlyTrace(two)).toMatchObject(INTERRUPTED));
    one.child.kill("SIGCONT");
    await seenRunning();
    await one.api.delete("/scopes/me/servers/echo");
    await one.stop();
    await ran;
    expect((await onlyTrace(two)).outcome).toMatch(/error|cancelled/);
    expect((await two.api.get("/preferences")).traceTotals.traces).toBe(1);
  });
});
