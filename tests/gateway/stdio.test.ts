import { once } from "node:events";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { freePort, isRunning, startNode } from "../support/processes.ts";
import { ENVELOPE } from "../support/raw-routes.ts";
import { readJson, type Scratch, writeFile } from "../support/scratch.ts";
import { scripted } from "../support/scripted-server.ts";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";
import { runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";

const yard = sharedToolyard();
const execution = { taskSupport: "required" };
const line = (message: object) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;
const initialize = line({
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "pipe", version: "1" } },
});

async function overStdio(scratch: Scratch, { args = [] as string[], modern = false, cwd = scratch.shop } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [TOOLYARD_BIN, "stdio", ...args],
    env: scratch.env,
    cwd,
  });
  const client = new Client(
    { name: "stdio-client", version: "1" },
    {
      capabilities: { elicitation: { form: {} } },
      ...(modern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = async (name: string, args: Record<string, unknown> = {}) =>
    ((await client.callTool({ name, arguments: args })).content[0] as any).text as string;
  return {
    client,
    call,
    pid: transport.pid,
    serverPid: async () => JSON.parse(await call("local__about")).pid as number,
  };
}

async function machineWithServer() {
  const scratch = freshScratch();
  const { command, args } = unruly();
  const { code, stderr } = await runToolyard(scratch, ["mcp", "add", "local", "--", command, ...args]);
  expect(code, stderr).toBe(0);
  return { scratch, host: () => readJson(join(scratch.toolyardHome, "server.json")) };
}

test.each([false, true])(
  "with a running server it carries calls, progress, questions and cancels (2026-07-28: %s)",
  async (modern) => {
    const { name } = await yard.add(unruly());
    const { client, call } = await overStdio(yard.scratch, { args: ["--server", name], modern });
    const about = async () => JSON.parse(await call("about"));
    expect((await about()).cwd).toBe(yard.scratch.shop);
    await client.listTools();
    expect(await call("regional", { region: "north" })).toBe("{}");
    expect(await call("ask_name")).toContain("Ada");
    const steps: number[] = [];
    await client.callTool(
      { name: "steps", arguments: { count: 3, ms: 100 } },
      { onprogress: ({ progress }) => steps.push(progress) },
    );
    expect(steps[0]).toBe(1);
    const abort = new AbortController();
    client.callTool({ name: "wait", arguments: { label: "it" } }, { signal: abort.signal }).catch(() => {});
    await expect.poll(about).toMatchObject({ waits: { it: "waiting" } });
    abort.abort();
    await expect.poll(about).toMatchObject({ waits: { it: "cancelled" } });
  },
);

test.each([false, true])(
  "each client has a process of its own, which ends with it (2026-07-28: %s)",
  async (modern) => {
    const { name } = await yard.add(unruly());
    const open = () => overStdio(yard.scratch, { args: ["--server", name], modern });
    const [one, two] = await Promise.all([open(), open()]);
    const pidOf = async ({ call }: typeof one) => JSON.parse(await call("about")).pid as number;
    const pids = [await pidOf(one), await pidOf(two)];
    expect(pids[0]).not.toBe(pids[1]);
    await one.client.close();
    await expect.poll(() => pids.map(isRunning)).toEqual([false, true]);
    expect(await pidOf(two)).toBe(pids[1]);
  },
);

test("piped input is all answered, bad and oversized lines too, and stdout holds nothing else", async () => {
  const { name } = await yard.add(unruly());
  const echo = (id: string, text: string) =>
    line({ id, method: "tools/call", params: { name: `${name}__echo`, arguments: { text } } });
  const { code, stdout } = await runToolyard(yard.scratch, ["stdio"], {
    input: `${initialize}not json\n${echo("huge", "x".repeat(2 ** 26))}${echo("last", "fine").trim()}`,
  });
  const answers = Object.fromEntries(
    stdout
      .trim()
      .split("\n")
      .map((text) => JSON.parse(text))
      .map((answer) => [answer.id, answer]),
  );
  expect(answers).toMatchObject({
    0: { result: {} },
    null: { error: { code: -32700 } },
    huge: { error: { message: expect.stringContaining("64 MiB") } },
    last: { result: { content: [{ text: "fine" }] } },
  });
  expect(code).toBe(0);
});

test.each([false, true])("ids and progress tokens beyond 2^53 keep their digits (2026-07-28: %s)", async (modern) => {
  const { name } = await yard.add(scripted(yard.scratch, { tools: [{ name: "job", execution }] }));
  const ids = ["9007199254740992", "9007199254740993", "-9007199254740993"].map((digits) => JSON.rawJSON(digits));
  const requests = ids.map((id, index) => {
    const _meta = { progressToken: id, ...(modern && ENVELOPE) };
    const params = { name: index < 2 ? "job" : "none", arguments: { task: { polls: 1 } }, _meta };
    return line({ id, method: "tools/call", params });
  });
  const input = [modern ? "" : initialize, ...requests].join("");
  const { stdout } = await yard.toolyard.cli(["stdio", "--server", name], { input });
  const found = (pattern: RegExp) => [...new Set([...stdout.matchAll(pattern)].map(([, digits]) => digits))].sort();
  expect(found(/"id":(\d{2,}),"result".*"done"/g)).toEqual(["9007199254740992", "9007199254740993"]);
  expect(found(/"progressToken":([^,}]+)/g)).toEqual(["9007199254740992", "9007199254740993"]);
  expect(found(/"id":([^,]+),"error"/g)).toEqual(["-9007199254740993"]);
});

test.each<[string, (response: ServerResponse) => unknown, RegExp]>([
  ["answers 502", (response) => response.writeHead(502).end("Bad Gateway"), /cannot be reached.*Bad Gateway/],
  ["refuses in JSON", (response) => response.writeHead(403).end('{"message":"No VPN"}'), /cannot be reached.*No VPN/],
  ["drops the connection", (response) => response.destroy(), /cannot be reached/],
])("a proxy that once %s costs no server its state", async (_, fault, words) => {
  const { name } = await yard.add(unruly());
  let fails = false;
  const proxy = createServer((incoming, response) => {
    if (fails && incoming.method === "POST") return void fault(response);
    const headers = { ...incoming.headers, host: new URL(yard.toolyard.url).host };
    const onward = request(yard.toolyard.url + incoming.url, { method: incoming.method, headers }, (answer) =>
      answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => response.destroy()));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const { call } = await overStdio({
    ...yard.scratch,
    env: { ...yard.scratch.env, TOOLYARD_URL: url, TOOLYARD_KEY: yard.key },
  });
  const serverPid = async () => JSON.parse(await call(`${name}__about`)).pid;
  const before = await serverPid();
  fails = true;
  await expect(serverPid()).rejects.toThrow(words);
  fails = false;
  expect(await serverPid()).toBe(before);
});

test("a session with another machine's Toolyard outlasts an outage, and one that has ended is replaced", async () => {
  const [scratch, port] = [freshScratch(), await freePort()];
  const first = await freshToolyard(scratch, { port });
  const key = await first.createKey();
  const env = { ...scratch.env, TOOLYARD_URL: first.url, TOOLYARD_KEY: key };
  const { client, call } = await overStdio({ ...scratch, env });
  const load = () => call("codemode", { code: 'if (load("kept")) throw "It was kept"' });
  await client.listTools();
  await call("codemode", { code: 'store("kept", 1)' });
  await first.stop();
  await expect(load()).rejects.toThrow("Toolyard cannot be reached");
  await expect(load()).rejects.toThrow("Toolyard cannot be reached");

  const heard = Promise.withResolvers<void>();
  client.setNotificationHandler("notifications/tools/list_changed", () => heard.resolve());
  const { api, url } = await freshToolyard(scratch, { port });
  expect(await load()).toContain("Script failed");
  await heard.promise;
  const [{ session }] = (await api.get("/traces")).traces;
  await fetch(`${url}/mcp`, {
    method: "DELETE",
    headers: { authorization: `Bearer ${key}`, "mcp-session-id": session },
  });
  expect(await Promise.all([load(), load()])).toEqual(Array(2).fill(expect.stringContaining("Script completed")));
  const [one, other] = (await api.get("/traces")).traces;
  expect(one.session).toBe(other.session);
});

test("a wrong key or an unknown server is an error that says so", async () => {
  const wrongKey = await runToolyard(yard.scratch, ["stdio"], {
    input: initialize,
    env: { TOOLYARD_URL: yard.toolyard.url, TOOLYARD_KEY: "wrong" },
  });
  expect(JSON.parse(wrongKey.stdout).error.message).toMatch(/key/);
  const unknown = await runToolyard(yard.scratch, ["stdio", "--server", "nowhere"], { input: initialize });
  expect(JSON.parse(unknown.stdout).error.message).toContain("nowhere");
});

test("the relay's connection takes a credential, and is not for other machines", async () => {
  const answerTo = (token: string, localAddress: string) => {
    const socket = connect({ host: "127.0.0.1", port: yard.toolyard.port, localAddress });
    socket.end(
      `CONNECT toolyard:0 HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${token}\r\ntoolyard-stdio-id: 1\r\n\r\n`,
    );
    return text(socket);
  };
  expect(await answerTo(yard.key, "127.0.0.1")).toBe("R 0 \n");
  expect(await answerTo("wrong", "127.0.0.1")).toMatch(/^X 0 .*key is wrong/);
  expect(await answerTo(yard.key, "127.0.0.2")).toContain("405");
});

test("a key that is revoked ends its running stdio's servers, and its next request is refused", async () => {
  const { name } = await yard.add(unruly());
  const { key, secret } = await yard.toolyard.api.post("/scopes/me/keys", {});
  const { call } = await overStdio({ ...yard.scratch, env: { ...yard.scratch.env, TOOLYARD_KEY: secret } });
  const { pid } = JSON.parse(await call(`${name}__about`));
  await yard.toolyard.api.delete(`/keys/${key.id}`);
  await expect.poll(() => isRunning(pid)).toBe(false);
  await expect(call(`${name}__about`)).rejects.toThrow("revoked");
});

test("agents that start together share one host, which outlasts each but the last", async () => {
  const { scratch, host } = await machineWithServer();
  const [one, two, three] = await Promise.all([overStdio(scratch), overStdio(scratch), overStdio(scratch)]);
  const pids = [await one.serverPid(), await two.serverPid(), await three.serverPid()];
  const hostPid = host().pid;
  expect(new Set(pids).size).toBe(3);
  const parent = Number(/\) \S (\d+)/.exec(readFileSync(`/proc/${hostPid}/stat`, "utf8"))![1]);
  expect([one.pid, two.pid, three.pid], "an agent may end all its descendants").not.toContain(parent);

  await one.client.close();
  process.kill(two.pid!, "SIGKILL");
  await expect.poll(() => pids.map(isRunning)).toEqual([false, false, true]);
  expect([await three.serverPid(), host().pid]).toEqual([pids[2], hostPid]);
  await three.client.close();
  await expect.poll(() => [pids[2]!, hostPid].map(isRunning)).toEqual([false, false]);
  expect(existsSync(join(scratch.toolyardHome, "server.json"))).toBe(false);
});

test("no call is lost or made twice while toolyard serve takes over and stops", async () => {
  const { scratch } = await machineWithServer();
  const agents = await Promise.all([overStdio(scratch), overStdio(scratch, { modern: true })]);
  let [isOver, made] = [false, 0];
  const calling = agents.map(async ({ call }) => {
    while (!isOver) {
      const text = `call ${++made}`;
      expect(await call("local__echo", { text })).toBe(text);
      await sleep(20);
    }
  });
  await (await freshToolyard(scratch)).stop();
  isOver = true;
  await Promise.all(calling);
  await Promise.all(agents.map(({ client }) => client.close()));
  const database = new Sqlite(join(scratch.toolyardHome, "toolyard.db"), { readonly: true });
  onTestFinished(() => void database.close());
  const counts = "SELECT count(*) AS calls, count(DISTINCT session) AS sessions FROM Trace";
  await expect.poll(() => database.prepare(counts).get()).toEqual({ calls: made, sessions: 2 });
});

test("a call that a killed Toolyard was running fails, and is not made again", async () => {
  const { scratch, host } = await machineWithServer();
  const { call } = await overStdio(scratch);
  const waiting = call("local__wait", { label: "it" }).catch((error) => error.message);
  const waits = async () => JSON.parse(await call("local__about")).waits;
  await expect.poll(waits).toEqual({ it: "waiting" });
  process.kill(host().pid, "SIGKILL");
  expect(await waiting).toContain("may have run");
  expect(await waits()).toEqual({});
});

test("a Toolyard that cannot start is an error that says why", async () => {
  const env = { TOOLYARD_HOOKS: "/nowhere/hooks.js" };
  const { stdout } = await runToolyard(freshScratch(), ["stdio"], { input: initialize, env });
  expect(JSON.parse(stdout).error.message).toContain("/nowhere/hooks.js");
});

test("a linked repository, its subfolders and its worktrees get the project, with servers in that checkout", async () => {
  const { scratch } = await machineWithServer();
  const { shop, root } = scratch;
  const git = (...words: string[]) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...words], {
      cwd: shop,
      stdio: "pipe",
    });
  const [beside, inside, forged] = [join(root, "beside"), join(shop, ".trees/inside"), join(root, "forged")];
  for (const words of ["init", "add .", "commit -m first"]) git(...words.split(" "));
  for (const tree of [beside, inside]) git("worktree", "add", tree);
  writeFile(join(forged, ".git"), readFileSync(join(beside, ".git"), "utf8"));
  const toolyard = await freshToolyard(scratch);
  const { scope } = await toolyard.api.post("/links", { folder: shop });
  await toolyard.addServer("team", unruly(), undefined, scope);

  const foldersFrom = async (cwd: string, args: string[] = []) => {
    const { call, client } = await overStdio(scratch, { cwd, args });
    const texts = [await call("local__about"), await call("team__about")];
    await client.close();
    return texts.map((text) => (text.startsWith("{") ? JSON.parse(text).cwd : null));
  };
  expect(await foldersFrom(join(shop, "src"))).toEqual([shop, shop]);
  expect(await foldersFrom(join(beside, "src"))).toEqual([beside, beside]);
  expect(await foldersFrom(inside, ["--project", scope])).toEqual([inside, inside]);
  expect(await foldersFrom(forged)).toEqual([forged, null]);
  expect(await foldersFrom(shop, ["--project", "me"])).toEqual([shop, null]);
});

test("toolyard serve takes over, and the client carries on through that, a restart and a kill", async () => {
  const { scratch, host } = await machineWithServer();
  const { serverPid } = await overStdio(scratch);
  const pids = [await serverPid()];
  const first = await freshToolyard(scratch, { port: await freePort() });
  pids.push(await serverPid());
  expect(host().pid).toBe(first.child.pid);
  await first.stop();
  const second = await freshToolyard(scratch, { port: first.port });
  pids.push(await serverPid());
  await second.stop("SIGKILL");
  pids.push(await serverPid());
  expect(host().temporary).toBe(true);
  expect(pids.map(isRunning)).toEqual([false, false, false, true]);
});

test("what one run of an agent tells its servers does not reach another's", async () => {
  const { scratch } = await machineWithServer();
  const ofOneRun = { CLAUDE_PROJECT_DIR: "/first", CLAUDE_CODE_MESSAGING_TOKEN: "t", CLAUDE_CODE_SESSION_ID: "s" };
  await overStdio({ ...scratch, env: { ...scratch.env, ...ofOneRun, EXPORTED: "mine" } });
  const { env } = JSON.parse(await (await overStdio(scratch)).call("local__about"));
  expect([env.EXPORTED, Object.keys(ofOneRun).filter((name) => name in env)]).toEqual(["mine", []]);
});

test("a client that stops reading leaves no server behind", async () => {
  const { scratch } = await machineWithServer();
  const { child, printed, ended } = startNode(scratch, [TOOLYARD_BIN, "stdio"]);
  onTestFinished(() => void child.kill());
  child.stdin.write(initialize + line({ id: 1, method: "tools/call", params: { name: "local__spawn_child" } }));
  const pid = Number((await printed(/"text":"(\d+)"/))[1]);
  child.stdout.destroy();
  child.stdin.write(line({ id: 2, method: "ping" }));
  expect((await ended).code).toBe(0);
  expect(isRunning(pid)).toBe(false);
});
