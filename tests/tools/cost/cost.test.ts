import { expect, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { runToolyard } from "../../support/toolyard.ts";

const NOTHING = { pi: 0, gateway: 0 };

test("a draft costs what the scope costs once it is saved, and saves nothing", async () => {
  const { api, addServer, scratch } = await freshToolyard();
  await addServer("fs", filesystemServer(scratch.shop));
  await addServer("echo", { ...echoServer(), exposure: "deferred" });
  let before = (await api.get("/scopes/me/cost?wait=true")).total.now;
  for (const draft of [
    { entry: { description: "The files of the shop" } },
    { entry: { toolExposure: { "read_*": "direct", "*": "hidden" } } },
    { options: { descriptions: { read_file: "Reads." } } },
    { entry: { exposure: "direct", toolExposure: null } },
    { entry: { enabled: false } },
    { entry: { enabled: null } },
  ]) {
    const { total, adds, saved } = await api.post("/scopes/me/servers/fs/cost", draft);
    expect(total).not.toEqual(before);
    expect(adds.now.gateway - saved.gateway).toBe(total.gateway - before.gateway);
    expect((await api.get("/scopes/me/cost")).total.now).toEqual(before);
    await api.patch("/scopes/me/servers/fs", draft);
    expect((before = (await api.get("/scopes/me/cost")).total.now), JSON.stringify(draft)).toEqual(total);
  }
});

test("a scope's settings cost what they will once saved, and a bad one is named", async () => {
  const { api, addServer } = await freshToolyard();
  await addServer("echo", { ...echoServer(30), toolExposure: { echo: "direct" } });
  let before = (await api.get("/scopes/me/cost?wait=true")).total;
  for (const settings of [{ inlineBudget: 300 }, { mode: "only" }, { mode: "on", inlineBudget: 0 }]) {
    const { total } = await api.get(`/scopes/me/cost?${new URLSearchParams(settings as any)}`);
    expect(total.now.gateway).not.toBe(before.now.gateway);
    expect((await api.get("/scopes/me/cost")).total).toEqual(before);
    await api.patch("/scopes/me", settings);
    expect((before = (await api.get("/scopes/me/cost")).total), JSON.stringify(settings)).toEqual(total);
  }
  for (const budget of ["", "many", "-1", "1.5", "100001"]) {
    const { body } = await api.request("GET", `/scopes/me/cost?inlineBudget=${budget}`);
    expect(body.error.fields).toEqual({ inlineBudget: expect.stringContaining("whole number") });
  }
});

test("a server's draft gives the whole scope under each of that server's exposures", async () => {
  const { api, addServer } = await freshToolyard();
  await addServer("echo", echoServer());
  await addServer("other", { ...echoServer(), exposure: "direct" });
  await api.get("/scopes/me/cost?wait=true");
  const toolExposure = { about: "direct" };
  const { totalUnder } = await api.post("/scopes/me/servers/echo/cost", { entry: { toolExposure } });
  for (const exposure of ["codemode", "deferred", "direct", "hidden"]) {
    await api.patch("/scopes/me/servers/echo", { entry: { exposure, toolExposure } });
    expect((await api.get("/scopes/me/cost")).total.now, exposure).toEqual(totalUnder[exposure]);
  }
});

test("each of the four exposures costs what it would once chosen, and the parts add up", async () => {
  const { api, addServer } = await freshToolyard();
  await addServer("echo", { ...echoServer(), toolExposure: { about: "hidden" } });
  const { total } = await api.get("/scopes/me/cost?wait=true");
  expect((await api.post("/scopes/me/servers/echo/cost", {})).adds).toEqual(total);
  expect(total.under.hidden).toEqual(NOTHING);
  for (const exposure of ["codemode", "deferred", "direct"]) {
    await api.patch("/scopes/me/servers/echo", { entry: { exposure } });
    expect((await api.get("/scopes/me/cost")).total.now).toEqual(total.under[exposure]);
  }
  const [{ now, tools }] = (await api.get("/scopes/me/cost?tools=true")).servers;
  expect(tools.reduce((tokens: number, tool: any) => tokens + tool.now.pi, 0)).toBe(now.pi);
  expect(tools.at(-1)).toMatchObject({ name: "about", now: NOTHING });
});

test("a member's own choices count at the gateway and not in Pi's files", async () => {
  const { api, addServer } = await freshToolyard();
  await api.post("/scopes", { slug: "shop" });
  await addServer("echo", { ...echoServer(), exposure: "direct" }, {}, "shop");
  const before = (await api.get("/scopes/shop/cost?wait=true")).total.now;
  const narrowing = { exposure: "hidden" };
  const { total } = await api.post("/scopes/shop/servers/echo/cost", { narrowing });
  expect(total).toEqual({ pi: before.pi, gateway: 0 });
  await api.put("/scopes/shop/servers/echo/narrowing", narrowing);
  expect((await api.get("/scopes/shop/cost")).total.now).toEqual(total);
});

test("says that a server has not listed its tools, and names the fault of a bad draft", async () => {
  const { api, addServer } = await freshToolyard();
  await addServer("echo", echoServer());
  expect((await api.get("/scopes/me/cost")).unmeasured).toEqual([
    { server: "echo", reason: 'Server "echo" has not listed its tools yet.' },
  ]);
  expect((await api.post("/scopes/me/servers/echo/cost", {})).listed).toBe(false);
  const bad = await api.request("POST", "/scopes/me/servers/echo/cost", { entry: { exposure: "loud" } });
  expect(bad.body.error.fields).toEqual({ "entry.exposure": expect.stringContaining("Choose one of") });
  expect((await api.request("POST", "/scopes/me/servers/nope/cost", {})).status).toBe(404);
});

test("toolyard cost needs no running server, and fails over budget or on a server that it cannot measure", async () => {
  const scratch = freshScratch();
  const toolyard = (...words: string[]) => runToolyard(scratch, words);
  const { command, args } = filesystemServer(scratch.shop);
  await toolyard("mcp", "add", "fs", "--", command, ...args);
  const { total, servers } = JSON.parse((await toolyard("cost", "--json")).stdout);
  expect(servers[0].tools).toHaveLength(14);

  const within = await toolyard("cost", "--max", String(total.now.pi));
  expect(within).toMatchObject({ code: 0, stdout: expect.stringContaining("o200k_base") });
  expect(within.stdout).toMatch(new RegExp(`\\(total\\) +${total.now.pi} `));
  const tight = String(total.now.pi - 1);
  expect(await toolyard("cost", "--max", tight)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("over the budget"),
  });
  expect((await toolyard("cost", "--max", tight, "--client", "gateway")).code).toBe(0);

  await toolyard("mcp", "add", "broken", "--", command, "-e", "process.exit(3)");
  expect(await toolyard("cost")).toMatchObject({ code: 0, stderr: expect.stringMatching(/Not measured: .*broken/) });
  expect(await toolyard("cost", "--max", "99999")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("cannot be checked"),
  });
}, 180_000);

test("a tool that the gateway withholds costs nothing there, under any exposure", async () => {
  const { api, addServer, scratch } = await freshToolyard();
  await addServer("fs", filesystemServer(scratch.shop), { readOnly: true });
  await api.get("/scopes/me/cost?wait=true");
  const { tools } = await api.post("/scopes/me/servers/fs/cost", { entry: { exposure: "direct" } });
  const paid = tools.filter(({ now }: any) => now.gateway > 0).map(({ name }: any) => name);
  expect(paid).toContain("read_file");
  expect(paid).not.toContain("write_file");
});

test("an agent that defers tools saves little or nothing, and a hidden tool is no saving", async () => {
  const { api, addServer, cli } = await freshToolyard();
  await addServer("echo", echoServer(20));
  const { agents } = JSON.parse((await cli(["cost", "--json"])).stdout);
  const saved = Object.fromEntries(agents.map((cost: any) => [cost.agent, cost.byItself - cost.throughToolyard]));
  for (const agent of ["claude-code", "codex"]) expect(saved[agent], agent).toBeLessThan(0);
  for (const agent of ["gemini", "opencode"]) expect(saved[agent], agent).toBeGreaterThan(900);
  const { stdout } = await cli(["cost"]);
  expect(stdout).toMatch(new RegExp(`Codex \\(defers tools\\) +\\d+ +\\d+ +${-saved.codex} more`));

  const byItself = async () =>
    (await api.get("/scopes/me/cost/agents")).agents.map((cost: any) => cost.byItself).slice(1);
  await api.patch("/scopes/me/servers/echo", { entry: { toolExposure: { "filler_*": "hidden" } } });
  const withHidden = await byItself();
  await api.patch("/scopes/me/servers/echo", { entry: { ...echoServer(4), toolExposure: null } });
  await api.get("/scopes/me/cost?wait=true");
  expect(await byItself()).toEqual(withHidden);
});
