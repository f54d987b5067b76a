import { afterAll, beforeAll, expect, test } from "vitest";
import { createScratch } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
const path = (name: string, scope = "me") => `/scopes/${scope}/servers/${name}`;
const entryOf = async (name: string) => (await toolyard.api.get(path(name))).entry;

beforeAll(async () => void (toolyard = await startToolyard(scratch)));
afterAll(() => toolyard.stop().then(scratch.remove));

test("each bad field gets its own message, and nothing is saved", async () => {
  const { status, body } = await toolyard.api.request("POST", "/scopes/me/servers", {
    name: "my shop",
    entry: { command: "npx -y x", toolExposure: { "read_?": "hidden" } },
  });
  expect(status).toBe(400);
  expect(Object.keys(body.error.fields)).toEqual(["name", "command", "toolExposure.read_?"]);
  expect((await toolyard.api.get("/scopes/me/servers")).servers).toEqual([]);
});

test("a name that is taken, also with - for _, and the gateway's own URL are refused", async () => {
  await toolyard.addServer("dev-tools", echoServer());
  await expect(toolyard.addServer("dev-tools", echoServer())).rejects.toThrow("exists");
  await expect(toolyard.addServer("dev_tools", echoServer())).rejects.toThrow("count as the same");
  await expect(toolyard.addServer("loop", { url: `http://localhost:${toolyard.port}/mcp` })).rejects.toThrow(
    "own gateway",
  );
});

test("of two edits from the same revision, the second is a conflict", async () => {
  await toolyard.addServer("raced", echoServer());
  const { revision } = await toolyard.api.get(path("raced"));
  const edits = await Promise.all(
    ["one", "two"].map((description) =>
      toolyard.api.request("PATCH", path("raced"), { entry: { description }, revision }),
    ),
  );
  expect(edits.map(({ status }) => status).sort()).toEqual([200, 409]);
});

test("rules keep their order, and unknown keys survive an edit", async () => {
  await toolyard.addServer("ordered", {
    ...echoServer(),
    custom: { a: 1 },
    toolExposure: { "z*": "hidden", "*": "direct" },
  });
  await toolyard.api.patch(path("ordered"), { entry: { toolExposure: { "*": "direct", "z*": "hidden" } } });
  const entry = await entryOf("ordered");
  expect([Object.keys(entry.toolExposure), entry.custom]).toEqual([["*", "z*"], { a: 1 }]);
});

test("a revert undoes its own change and keeps later ones, and brings a removed server back", async () => {
  await toolyard.addServer("undone", echoServer());
  const { changeId } = await toolyard.api.patch(path("undone"), { entry: { exposure: "direct" } });
  await toolyard.api.patch(path("undone"), { entry: { description: "Later" } });
  await toolyard.api.post(`/scopes/me/history/${changeId}/revert`);
  expect(await entryOf("undone")).toEqual({ ...echoServer(), description: "Later" });
  expect((await toolyard.api.patch(path("undone"), { entry: { description: "Later" } })).changeId).toBeUndefined();
  const removal = await toolyard.api.delete(path("undone"));
  await toolyard.api.post(`/scopes/me/history/${removal.changeId}/revert`);
  expect(await entryOf("undone")).toEqual({ ...echoServer(), description: "Later" });
});

test("a literal secret reaches its server through any edit, and no answer of the API", async () => {
  await toolyard.addServer("secretive", { ...echoServer(), env: { API_KEY: "swordfish-42" } });
  const shown = await entryOf("secretive");
  await toolyard.api.patch(path("secretive"), { entry: { env: { ...shown.env, EXTRA: "1" } } });
  const { result, traceId } = await toolyard.api.post("/scopes/me/calls", { name: "secretive__about" });
  expect(JSON.parse(result.content[0].text).env).toMatchObject({ API_KEY: "swordfish-42", EXTRA: "1" });
  for (const route of [
    "/scopes/me/servers",
    path("secretive"),
    "/scopes/me/history",
    "/scopes/me/export",
    `/traces/${traceId}`,
  ]) {
    const answer = JSON.stringify(await toolyard.api.get(route));
    expect(answer, route).toContain("API_KEY");
    expect(answer, route).not.toContain("swordfish");
  }
});

test("a project replaces or overrides personal servers, and its key reaches only its own", async () => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("both", { ...echoServer(1), toolExposure: { sleep: "hidden" } });
  await toolyard.addServer("both", echoServer(2), {}, "shop");
  await toolyard.addServer("raced", { enabled: false }, {}, "shop");
  const { servers } = await toolyard.api.post("/scopes/shop/check");
  const named = (name: string) => servers.find((server: any) => server.name === name);
  expect(named("both")).toMatchObject({
    definedIn: "shop",
    tools: [{ exposure: "codemode" }, { exposure: "hidden", layer: "personal" }],
  });
  expect(named("raced")).toMatchObject({ definedIn: "me", state: "disabled", override: { entry: { enabled: false } } });
  const env = { TOOLYARD_KEY: await toolyard.createKey({}, "shop") };
  expect(
    (await toolyard.cli(["run", "-"], { env, input: "return ALL_TOOLS.map(({ name }) => name)" })).stdout,
  ).toContain('["mcp__both__echo"]');
});

test("a trial reports a server's tools or its failure, and saves nothing", async () => {
  const trial = async (entry: object) =>
    (await toolyard.api.post("/scopes/me/trials", { name: "tried", entry })).toString();
  const lines = async (entry: object) =>
    (await trial(entry))
      .trim()
      .split("\n")
      .map((line: string) => JSON.parse(line));
  expect((await lines(echoServer(2))).at(-1)).toEqual({ done: { state: "connected", tools: ["echo", "sleep"] } });
  const failed = await lines({
    command: process.execPath,
    args: ["-e", "console.error('no config'); process.exit(3)"],
  });
  expect(failed[0].log.text).toBe("no config");
  expect(failed.at(-1).done).toMatchObject({
    state: "failed",
    problem: { message: expect.stringContaining("code 3") },
  });
  expect((await toolyard.api.request("GET", path("tried"))).status).toBe(404);
});
