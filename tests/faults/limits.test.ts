// The limits of docs/limits.md that no other suite reaches.
import { once } from "node:events";
import { type ClientRequest, request } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { readJson } from "../support/scratch.ts";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";
import { join as joinTeam } from "../support/team.ts";
import { MIB } from "./observe.ts";

const yard = sharedToolyard();

const ownersToken = () => `Bearer ${readJson(`${yard.scratch.toolyardHome}/server.json`).token}`;
const nested = (levels: number) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`;

async function toApi(method: string, path: string, body: string | ReadableStream) {
  const headers = { authorization: ownersToken(), "content-type": "application/json" };
  const init = { method, headers, body, duplex: "half" } as RequestInit;
  const response = await fetch(`${yard.toolyard.url}/api/v1${path}`, init);
  return { status: response.status, body: (await response.json()) as any };
}

describe("nesting", () => {
  const callWith = (name: string, value: string) =>
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":{"text":"hi","deep":${value}}}}`;

  test("of 200 levels passes the gateway and the API, and is traced", async () => {
    const server = await yard.add(unruly());
    const answer: any = await (
      await yard.post(callWith("echo", nested(200)), {}, `/mcp/servers/${server.name}`)
    ).json();
    expect(answer.result.content[0].text).toBe("hi");
    expect((await server.call("echo", { text: "hi", deep: JSON.parse(nested(200)) })).text).toBe("hi");
    await expect
      .poll(async () => (await yard.toolyard.api.get(`/traces?server=${server.name}`)).traces)
      .toHaveLength(2);
  });

  test.each([300, 100_000])("of %i levels is refused by name, wherever it is sent", async (levels) => {
    const server = await yard.add(unruly());
    const deep = nested(levels);
    const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{"roots":${deep}}}}`;
    for (const message of [callWith("echo", deep), initialize]) {
      const response = await yard.post(message, {}, `/mcp/servers/${server.name}`);
      expect.soft([response.status, await response.text()]).toEqual([400, expect.stringContaining("256 levels")]);
    }
    for (const [method, path, body] of [
      ["POST", "/scopes/me/calls", `{"name":"${server.name}__echo","arguments":{"text":"hi","deep":${deep}}}`],
      ["POST", "/scopes/me/runs", `{"code":"return 1","args":${deep}}`],
      ["POST", "/scopes/me/servers", `{"name":"deep","entry":{"command":"idle","extra":${deep}}}`],
      ["PATCH", server.path, `{"entry":{"extra":${deep}}}`],
      ["PUT", `${server.path}/narrowing`, `{"extra":${deep}}`],
    ] as const) {
      const { status, body: answer } = await toApi(method, path, body);
      expect.soft([status, answer.error?.message], path).toEqual([413, expect.stringContaining("256 levels")]);
    }
    expect((await server.call("echo", { text: "hi" })).text).toBe("hi");
    expect(yard.toolyard.output.stderr).toBe("");
  });

  test("an entry that its linked file could not hold is refused, so the link goes on working", async () => {
    const entry = (levels: number) => `{"name":"deep","entry":{"command":"idle","extra":${nested(levels)}}}`;
    const { status, body } = await toApi("POST", "/scopes/me/servers", entry(62));
    expect([status, body.error?.message]).toEqual([400, expect.stringContaining("levels")]);
    await yard.add({ command: "idle", extra: JSON.parse(nested(61)) });
    expect((await yard.toolyard.cli(["sync", "--check"])).code).toBe(0);
  });
});

test("an API body of 16 MiB is read, and one byte more is refused, with or without a length", async () => {
  const server = await yard.add(unruly());
  const frame = (text: string) => JSON.stringify({ name: `${server.name}__measure`, arguments: { text } });
  const room = 16 * MIB - frame("").length;
  const fitting = await toApi("POST", "/scopes/me/calls", frame("x".repeat(room)));
  expect(fitting.body.result.content[0].text).toBe(String(room));
  const tooLarge = frame("x".repeat(room + 1));
  for (const body of [tooLarge, new Blob([tooLarge]).stream()])
    expect(await toApi("POST", "/scopes/me/calls", body)).toMatchObject({
      status: 413,
      body: { error: { code: "limit_exceeded", message: expect.stringContaining("16 MiB") } },
    });
});

test("a scope holds 1,000 servers, and refuses one more by each way in", async () => {
  const servers = (from: number, count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`s${from + index}`, { command: "idle" }]));
  const scratch = freshScratch({ mcpServers: servers(0, 999) });
  const toolyard = await freshToolyard(scratch);
  await toolyard.addServer("last", { command: "idle" });
  const refused = await toolyard.api.request("POST", "/scopes/me/servers", { name: "more", entry: { command: "a" } });
  expect(refused.body.error).toMatchObject({ code: "limit_exceeded", message: expect.stringMatching(/1,?000/) });
  const imported = await toolyard.cli(["import", "-"], { input: JSON.stringify({ mcpServers: servers(1000, 1) }) });
  expect([imported.code, imported.stderr]).toEqual([1, expect.stringMatching(/1,?000/)]);
  await toolyard.api.patch("/scopes/me/servers/last", { entry: { enabled: false } });
  expect(Object.keys(readJson(scratch.mcpJson).mcpServers)).toHaveLength(1000);
});

describe("2,000 open requests of one person", () => {
  /** Each is a batch of 100 calls that never end, which spares the test 2,000 sockets. */
  async function fill(name: string) {
    const held: ClientRequest[] = [];
    onTestFinished(() => held.forEach((sent) => sent.destroy()));
    const { secret, key } = await yard.toolyard.api.post("/scopes/me/keys", {});
    for (let batch = 0; batch < 20; batch++) {
      const calls = Array.from({ length: 100 }, (_, index) => ({
        jsonrpc: "2.0",
        id: index,
        method: "tools/call",
        params: { name: "wait", arguments: { label: `${batch}-${index}` } },
      }));
      const headers = { authorization: `Bearer ${secret}`, "content-type": "application/json" };
      const sent = request(`${yard.toolyard.url}/mcp/servers/${name}`, { method: "POST", agent: false, headers });
      held.push(sent.on("error", () => {}).end(JSON.stringify(calls)));
      await once(sent, "finish");
    }
    return () => yard.toolyard.api.delete(`/keys/${key.id}`);
  }

  test("are served; more are refused by each way in, others are served, and room returns", async () => {
    const server = await yard.add(unruly());
    const colleague = await joinTeam(yard.toolyard, "member@example.com");
    const ping = { jsonrpc: "2.0", id: 1, method: "ping" };
    const release = await fill(server.name);
    await expect.poll(async () => (await yard.post(ping)).status).toBe(429);
    expect(await (await yard.post(ping)).text()).toContain("2000 requests and streams open");
    expect.soft((await yard.post(JSON.stringify([ping]))).status, "a batch").toBe(429);
    expect((await server.call("echo", { text: "hi" })).error.code).toBe("limit_exceeded");
    for (const [path, authorization, status] of [
      ["/mcp/sse", `Bearer ${yard.key}`, 429],
      ["/api/v1/events", ownersToken(), 413],
    ] as const) {
      const stream = await fetch(yard.toolyard.url + path, { headers: { authorization, accept: "text/event-stream" } });
      await stream.body?.cancel();
      expect.soft(stream.status, path).toBe(status);
    }
    expect((await yard.post(ping, { authorization: `Bearer ${await colleague.createKey()}` })).status).toBe(200);

    await release();
    await expect.poll(async () => (await server.call("echo", { text: "hi" })).text).toBe("hi");
  });
});
