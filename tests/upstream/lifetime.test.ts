import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { freePort, isRunning } from "../support/processes.ts";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";
import type { RunningToolyard } from "../support/toolyard.ts";

const yard = sharedToolyard();

/** Starts a server that ignores every polite request to stop, with a child that does the same. */
async function startStubborn({ api }: RunningToolyard, name: string): Promise<number[]> {
  const call = async (tool: string) =>
    JSON.parse((await api.post("/scopes/me/calls", { name: `${name}__${tool}` })).result.content[0].text);
  const pids = [(await call("about")).pid, await call("spawn_child")];
  onTestFinished(() => pids.filter(isRunning).forEach((pid) => process.kill(pid, "SIGKILL")));
  expect(pids.filter(isRunning)).toHaveLength(2);
  return pids;
}

test("removing, turning off, editing and reconnecting each end the whole process group", async () => {
  const { api } = yard.toolyard;
  const actions = [
    (path: string) => api.delete(path),
    (path: string) => api.patch(path, { entry: { enabled: false } }),
    (path: string) => api.patch(path, { entry: { env: { NEW: "1" } } }),
    (path: string) => api.post(`${path}/reconnect`),
  ];
  await Promise.all(
    actions.map(async (act) => {
      const server = await yard.add(unruly("--stubborn"));
      const pids = await startStubborn(yard.toolyard, server.name);
      await act(server.path);
      await expect.poll(() => pids.filter(isRunning), { message: String(act) }).toEqual([]);
    }),
  );
});

test("a crashed server's children are ended too", async () => {
  const server = await yard.add(unruly());
  const pids = await startStubborn(yard.toolyard, server.name);
  expect((await server.call("crash")).error.code).toBe("server_down");
  await expect.poll(() => pids.filter(isRunning)).toEqual([]);
});

test("a stray that holds the pipes from outside the group does not hold up a restart", async () => {
  const server = await yard.add(unruly());
  const stray = await server.json("spawn_child", { detached: true });
  onTestFinished(() => void (isRunning(stray) && process.kill(stray, "SIGKILL")));
  expect((await yard.toolyard.api.post(`${server.path}/reconnect`)).state).toBe("connected");
});

test("a server that is removed while it starts is ended, and its caller is told", async () => {
  const STARTS = join(yard.scratch.root, "gated-starts");
  const server = await yard.add({ ...unruly(), env: { STARTS, GATE: join(yard.scratch.root, "never") } });
  const called = server.call("about");
  await expect.poll(() => readFileSync(STARTS, "utf8")).toMatch(/\d\n/);
  await yard.toolyard.api.delete(server.path);
  expect((await called).error.code).toMatch(/server_down|unknown_tool/);
  await expect.poll(() => isRunning(Number(readFileSync(STARTS, "utf8")))).toBe(false);
});

test("with perPerson many clients share one process, and an edit of exposure or timeout keeps it", async () => {
  const server = await yard.add(unruly(), { perPerson: true });
  const clients = await Promise.all([false, true, false, true].map((modern) => server.connect({ modern })));
  const pids = await Promise.all(clients.map(async ({ call }) => JSON.parse((await call("about")).text).pid));
  await yard.toolyard.api.patch(server.path, { entry: { exposure: "direct", timeout: 30 } });
  expect(new Set([...pids, (await server.json("about")).pid]).size).toBe(1);
});

test("an idle server stops, a busy one does not, and the next call starts it again", async () => {
  const { api } = yard.toolyard;
  const [idle, busy] = [await yard.add(unruly()), await yard.add(unruly())];
  const [{ pid }] = await Promise.all([idle.json("about"), busy.json("about")]);
  const working = busy.call("steps", { count: 10, ms: 200 });
  await expect
    .poll(async () => JSON.stringify(await busy.json("received", { method: "tools/call" })))
    .toContain("steps");
  onTestFinished(() => api.patch("/preferences", { idleMinutes: 30 }));
  await api.patch("/preferences", { idleMinutes: 0.01 });
  await expect.poll(() => isRunning(pid)).toBe(false);
  expect((await idle.report()).state).toBe("stopped");
  expect(await working).toEqual({ text: "done" });
  expect((await idle.json("about")).pid).not.toBe(pid);
});

test("no child outlives Toolyard, and after kill -9 the next start clears what was left", async () => {
  const scratch = freshScratch();
  const killed = await freshToolyard(scratch);
  await killed.addServer("mule", unruly("--stubborn"));
  const left = await startStubborn(killed, "mule");
  const ofAnotherToolyard = (await (await yard.add(unruly())).json("about")).pid;
  await killed.stop("SIGKILL");
  expect(left.filter(isRunning)).toEqual(left);

  const next = await freshToolyard(scratch);
  await expect.poll(() => left.filter(isRunning)).toEqual([]);
  expect(isRunning(ofAnotherToolyard)).toBe(true);
  const pids = await startStubborn(next, "mule");
  expect((await next.stop()).code).toBe(0);
  expect(pids.filter(isRunning)).toEqual([]);
});

test("after a restart a known server is listed from its stored catalog, and a session carries on", async () => {
  const scratch = freshScratch();
  const GATE = join(scratch.root, "gate");
  writeFileSync(GATE, "");
  const first = await freshToolyard(scratch, { port: await freePort() });
  await first.addServer("known", {
    ...unruly(),
    env: { GATE },
    exposure: "deferred",
    toolExposure: { echo: "direct" },
  });
  const { call, toolNames, close } = await connectClient(`${first.url}/mcp`, await first.createKey());
  onTestFinished(close);
  await call("tool_search", { query: "measure", limit: 1 });
  const names = await toolNames();
  expect(names).toEqual(expect.arrayContaining(["known__echo", "known__measure"]));
  await first.stop();

  rmSync(GATE);
  const second = await freshToolyard(scratch, { port: first.port });
  expect(await toolNames()).toEqual(names);
  const called = call("known__echo", { text: "waited" });
  await expect.poll(async () => (await second.api.get("/scopes/me/servers/known")).state).toBe("connecting");
  writeFileSync(GATE, "");
  expect((await called).text).toBe("waited");
});

test.runIf(process.platform === "linux")(
  "200 rounds of add, call, edit and remove leave no process or file descriptor",
  { timeout: 300_000 },
  async () => {
    const { api, addServer, child } = yard.toolyard;
    const STARTS = join(yard.scratch.root, "round-starts");
    const { url } = await yard.remote([]);
    const { call } = await yard.connect();
    const round = async (name: string, number: number) => {
      const echo = async () => expect((await call(`${name}__echo`, { text: name })).text).toBe(name);
      const isRemote = number % 4 === 0;
      await addServer(name, isRemote ? { url } : { ...unruly(), env: { STARTS } });
      await echo();
      await api.patch(`/scopes/me/servers/${name}`, {
        entry: isRemote ? { headers: { "X-Edit": "1" } } : { env: { STARTS, EDIT: "1" } },
      });
      if (number % 5 === 0) await echo();
      await api.delete(`/scopes/me/servers/${name}`);
    };
    const inTwoLanes = (rounds: number) =>
      Promise.all(
        ["left", "right"].map(async (lane) => {
          for (let number = 0; number < rounds / 2; number++) await round(lane, number);
        }),
      );
    const descriptors = () => readdirSync(`/proc/${child.pid}/fd`).length;
    const pids = () => readFileSync(STARTS, "utf8").trim().split("\n").map(Number);
    await inTwoLanes(4);
    await expect.poll(() => pids().filter(isRunning)).toEqual([]);
    const before = descriptors();
    await inTwoLanes(200);
    expect(pids().length).toBeGreaterThan(150);
    await expect.poll(() => pids().filter(isRunning)).toEqual([]);
    await expect.poll(descriptors).toBeLessThanOrEqual(before);
  },
);
