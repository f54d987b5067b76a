import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freePort } from "../support/processes.ts";
import { SERVER_KINDS, sharedToolyard, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const REMOTE_KINDS = SERVER_KINDS.filter(({ transport }) => transport !== "stdio");

describe.each(REMOTE_KINDS)("over $transport, 2026-07-28: $modern", (kind) => {
  const opening = kind.modern ? "server/discover" : "initialize";

  test("connecting gets two more tries after a passing failure, and no third", async () => {
    const server = await yard.add(await yard.entry(kind));
    await server.call("fail_next", { method: opening, statuses: [503, 0] });
    expect((await yard.toolyard.api.post(`${server.path}/reconnect`)).state).toBe("connected");
    await server.call("fail_next", { method: opening, statuses: [429, 408, 502] });
    expect(await yard.toolyard.api.post(`${server.path}/reconnect`)).toMatchObject({
      state: "failed",
      problem: { code: "server_down", message: expect.stringContaining("HTTP 502") },
    });
  });

  test("reading gets two more tries after a passing failure, and none after a refusal", async () => {
    const server = await yard.add(await yard.entry(kind));
    const { client } = await server.connect();
    const read = async (statuses: number[]) => {
      await server.call("fail_next", { method: "resources/read", statuses });
      return client.readResource({ uri: "note://text" });
    };
    expect((await read([0, 500])).contents).toHaveLength(1);
    await expect(read([429, 408, 503])).rejects.toThrow("HTTP 503");
    await expect(read([400])).rejects.toThrow("HTTP 400");
    expect(await server.json("received", { method: "resources/read" })).toHaveLength(3 + 3 + 1);
  });

  test("a tool call that may have run is never sent again", async () => {
    const server = await yard.add(await yard.entry(kind));
    for (const status of [503, 429, 0]) {
      await server.call("fail_next", { method: "tools/call", statuses: [status] });
      expect((await server.call("echo", { text: "once" })).error?.code).toBe("server_down");
    }
    const calls = await server.json("received", { method: "tools/call" });
    expect(calls.filter(({ params }: any) => params.name === "echo")).toHaveLength(3);
  });

  test("a server that went away is down, and is reached again when it is back", async () => {
    const flags = ["--transport", kind.transport, ...(kind.modern ? ["--modern"] : [])];
    const { url, stop } = await yard.remote(flags);
    const server = await yard.add({ type: kind.transport, url });
    const waiting = server.call("wait", { label: "cut" });
    await expect.poll(async () => (await server.json("about")).waits.cut).toBe("waiting");
    await stop();
    expect((await waiting).error).toMatchObject({
      code: "server_down",
      message: expect.stringContaining("may have run"),
    });
    await expect
      .poll(async () => (await server.call("echo", { text: "a" })).error)
      .toMatchObject({ code: "server_down", message: expect.stringContaining("ECONNREFUSED") });
    await yard.remote([...flags, "--port", new URL(url).port]);
    await expect.poll(() => server.call("echo", { text: "b" })).toEqual({ text: "b" });
  });

  test("the server gets its own headers, and never the caller's key", async () => {
    const server = await yard.add({ ...(await yard.entry(kind)), headers: { "X-Team": "!echo blue" } });
    const headers = JSON.parse((await (await server.connect()).call("regional", { region: "añ" })).text);
    const calls = await server.json("received", { method: "tools/call" });
    expect(calls[0].headers).toMatchObject({ ...headers, "x-team": "blue" });
    expect(calls[0].headers["mcp-param-region"]).toBe(
      kind.modern ? `=?base64?${Buffer.from("añ").toString("base64")}?=` : undefined,
    );
    expect(JSON.stringify(calls)).not.toContain(yard.key);
  });
});

test.each(["http", "sse"] as const)(
  "over %s, parallel calls on a forgotten session share one new one, and each runs once",
  async (transport) => {
    const server = await yard.add(await yard.entry({ transport, modern: false }));
    await server.call("forget_sessions");
    const texts = ["a", "b", "c", "d"];
    expect(await Promise.all(texts.map((text) => server.call("echo", { text })))).toEqual(
      texts.map((text) => ({ text })),
    );
    expect(await server.json("received", { method: "initialize" })).toHaveLength(2);
    expect(
      (await server.json("received", { method: "tools/call" })).filter(({ params }: any) => params.name === "echo"),
    ).toHaveLength(4);
  },
);

test.each([false, true])("a response stream that breaks fails its call at once (2026-07-28: %s)", async (modern) => {
  const server = await yard.add(await yard.entry({ transport: "http", modern }));
  expect((await server.call("hang_up")).error).toMatchObject({
    code: "server_down",
    message: expect.stringContaining("may have run"),
  });
  expect(await server.call("echo", { text: "on" })).toEqual({ text: "on" });
});

test("a 2026-07-28 server is listened to again after it turned the stream down for a while", async () => {
  const port = String(await freePort());
  const { url, stop } = await yard.remote(["--modern", "--port", port]);
  const server = await yard.add({ url });
  await server.call("about");
  await stop();
  await yard.remote(["--modern", "--port", port, "--refuse-first-listen"]);
  await server.call("add_tool", { name: "late" });
  await expect.poll(async () => (await server.report()).tools.at(-1).definition.name).toBe("late");
});

test("a removed remote server has its session ended", async () => {
  const { url } = await yard.remote([]);
  const [kept, removed] = [await yard.add({ url }), await yard.add({ url })];
  await removed.call("about");
  expect((await kept.json("about")).sessions).toBe(2);
  await yard.toolyard.api.delete(removed.path);
  await expect.poll(async () => (await kept.json("about")).sessions).toBe(1);
});

test("a crash fails the call with the exit code and stderr, and the next call starts the server again", async () => {
  const server = await yard.add(unruly());
  const { pid } = await server.json("about");
  expect((await server.call("crash")).error).toMatchObject({
    code: "server_down",
    message: expect.stringMatching(/exited with code 7.*may have run/),
  });
  expect((await server.report()).problem.stderr).toBe("Out of cheese");
  expect((await server.json("about")).pid).not.toBe(pid);
});

test("a server that keeps crashing is not started for every call, and recovers by itself", async () => {
  const [STARTS, CRASH_IF] = [join(yard.scratch.root, "starts"), join(yard.scratch.root, "broken")];
  writeFileSync(CRASH_IF, "");
  const server = await yard.add({ ...unruly(), env: { STARTS, CRASH_IF } });
  const messages = [];
  for (let call = 0; call < 12; call++) messages.push((await server.call("about")).error.message);
  expect(messages[0]).toContain("exited with code 3 before it was ready");
  expect(messages.join()).toMatch(/It keeps failing, so the next try is in \d+ s/);
  expect(existsSync(STARTS) && readFileSync(STARTS, "utf8").trim().split("\n").length).toBeLessThan(7);
  rmSync(CRASH_IF);
  await expect.poll(() => server.call("echo", { text: "up" })).toEqual({ text: "up" });
});

test.each([
  ["cannot be reopened for a while", { statuses: [503, 0] }],
  ["ended with its session", { forget: true }],
])("a 2025-11-25 stream that %s comes back unasked, and no change of tools is missed", async (_, how) => {
  const server = await yard.add(await yard.entry({ transport: "http", modern: false }));
  const names = async () => (await server.report()).tools.map(({ definition }: any) => definition.name);
  await expect.poll(() => server.json("end_stream", { ...how, add: "meanwhile" })).toBe(true);
  await expect.poll(names, { timeout: 20_000 }).toContain("meanwhile");
  await expect.poll(() => server.call("add_tool", { name: "later" }).then(names)).toContain("later");
});
