import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createScratch, readJson, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { join, type Teammate } from "../../support/team.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let api: RunningToolyard["api"];
let editor: Teammate;
let count = 0;

beforeAll(async () => {
  ({ api } = toolyard = await startToolyard(scratch));
  await api.post("/scopes", { slug: "shop" });
  await api.put("/scopes/me/secrets/OWN", { value: "the-owners-own-token" });
  editor = await join(toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

const URL = "http://127.0.0.1:1/mcp";

async function added(entry: object = echoServer(), scope = "me", options?: object) {
  const name = `server${++count}`;
  const path = `/scopes/${scope}/servers/${name}`;
  const { changeId } = await toolyard.addServer(name, entry, options, scope);
  return {
    ...{ name, path, changeId },
    read: () => api.get(path),
    patch: (body: object) => api.patch(path, body),
    revert: (change: { changeId: number }, body?: object, who: Pick<typeof api, "request"> = api) =>
      who.request("POST", `/scopes/${scope}/history/${change.changeId}/revert`, body),
    secretState: async () =>
      (await api.get("/scopes/shop/secrets")).needs.find((need) => need.server === name).secrets[0].state,
  };
}

describe("Revert", () => {
  test("undoes one rule, and the tool that a later rule hid stays out of reach", async () => {
    const files = await added(filesystemServer(scratch.shop));
    const first = await files.patch({ entry: { toolExposure: { "read_*": "direct" } } });
    await files.patch({ entry: { toolExposure: { "read_*": "direct", "write_*": "hidden" } } });
    expect((await files.revert(first)).status).toBe(200);
    expect((await files.read()).entry.toolExposure).toEqual({ "write_*": "hidden" });
    const call = (tool: string, args: object) =>
      api.request("POST", "/scopes/me/calls", { name: `${files.name}__${tool}`, arguments: args });
    expect((await call("list_allowed_directories", {})).status).toBe(200);
    expect((await call("write_file", { path: `${scratch.shop}/x`, content: "x" })).status).toBe(404);
  });

  test("keeps a teammate's later rewording, header and approval rule", async () => {
    const crm = await added({ url: URL }, "shop");
    const [ask, deny] = [
      { tools: "a", action: "ask" },
      { tools: "b", action: "deny" },
    ];
    const first = await crm.patch({
      entry: { headers: { a: "1" } },
      options: { descriptions: { a: "A" }, approvals: [ask] },
    });
    await editor.patch(crm.path, {
      entry: { headers: { a: "1", b: "2" } },
      options: { descriptions: { a: "A", b: "B" }, approvals: [ask, deny] },
    });
    await crm.revert(first);
    const { entry, options } = await crm.read();
    expect([entry.headers, options.descriptions, options.approvals]).toEqual([{ b: "2" }, { b: "B" }, [deny]]);
  });

  test("of an argument leaves a token that was replaced since", async () => {
    const echo = await added({ ...echoServer(), env: { API_KEY: "the-old-token" } });
    const argument = await echo.patch({ entry: { args: [...echoServer().args, "--verbose"] } });
    await echo.patch({ entry: { env: { API_KEY: "the-new-token" } } });
    expect((await echo.revert(argument)).status).toBe(200);
    expect(readJson(scratch.mcpJson).mcpServers[echo.name]).toEqual({
      ...echoServer(),
      env: { API_KEY: "the-new-token" },
    });
  });

  test("shows first when a newer token would go to an older URL", async () => {
    const crm = await added({ url: URL, headers: { "x-api-key": "the-old-token" } });
    const moved = await crm.patch({ entry: { url: `${URL}/new` } });
    await crm.patch({ entry: { headers: { "x-api-key": "the-new-token" } } });
    const { status, body } = await crm.revert(moved);
    expect([status, body.error.conflicts]).toMatchObject([
      409,
      [{ key: "destination", both: { entry: { url: URL } } }],
    ]);
    expect(JSON.stringify(body)).not.toContain("-token");
  });

  test("keeps the grant of one's own halves, and gives none to someone else's", async () => {
    const crm = await added({ url: URL, headers: { own: "${OWN}" } }, "shop");
    const first = await crm.patch({ entry: { headers: { own: "${OWN}", a: "1" } } });
    const second = await crm.patch({ entry: { headers: { own: "${OWN}", a: "1", b: "2" } } });
    await crm.revert(first);
    expect(await crm.secretState()).toBe("own");
    await editor.patch(crm.path, { entry: { url: `${URL}/editors` } });
    expect((await crm.revert(second, { choices: { destination: "both" } })).status).toBe(200);
    expect(await crm.secretState()).toBe("withheld");
    expect((await crm.read()).options.reachesPrivate).toBeUndefined();
  });

  test("does not let a member join a hidden secret to their own URL", async () => {
    const crm = await added({ url: URL, headers: { "x-api-key": "${OWN}-a-written-part" } }, "shop");
    const dropped = await crm.patch({ entry: { headers: null } });
    await editor.patch(crm.path, { entry: { url: `${URL}/editors` } });
    expect((await crm.revert(dropped, { choices: { destination: "both" } }, editor)).status).toBe(403);
  });

  test("asks before it removes later edits, and reports nothing that did not happen", async () => {
    const echo = await added();
    const change = await echo.patch({ entry: { timeout: 5 } });
    expect((await echo.revert(echo)).body.error.conflicts).toMatchObject([{ key: "server" }]);
    expect((await echo.revert(echo, { choices: { server: "theirs" } })).status).toBe(200);
    expect((await echo.revert(change)).body.error.message).toContain("has been removed since");
    expect((await api.request("GET", echo.path)).status).toBe(404);

    const [removal] = (await api.get("/scopes/me/history")).changes;
    await echo.revert({ changeId: removal.id });
    expect((await echo.revert({ changeId: removal.id })).body.error.message).toContain("is back already");
    expect((await echo.revert(change)).status).toBe(200);
    expect((await echo.revert(change)).body.error.message).toContain("nothing of it is left to undo");
  });

  test("takes a request that is marked as JSON and has no body", async () => {
    const { changeId } = await added();
    const { token } = readJson(`${scratch.toolyardHome}/server.json`);
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const url = `${toolyard.url}/api/v1/scopes/me/history/${changeId}/revert`;
    expect((await fetch(url, { method: "POST", headers })).status).toBe(200);
  });
});

describe("a patch with an old revision", () => {
  test("is merged with a variable that the file gained, and keeps masked secrets", async () => {
    const echo = await added({ ...echoServer(), env: { API_KEY: "the-old-token" } });
    const { revision, entry } = await echo.read();
    const file = readJson(scratch.mcpJson);
    file.mcpServers[echo.name].env = { API_KEY: "the-new-token", FILE: "1" };
    writeFile(scratch.mcpJson, file);
    await echo.patch({ entry: { timeout: 5, env: { ...entry.env, FORM: "2" } }, revision });
    expect(readJson(scratch.mcpJson).mcpServers[echo.name]).toMatchObject({
      timeout: 5,
      env: { API_KEY: "the-new-token", FILE: "1", FORM: "2" },
    });
  });

  test("gets 409 with the conflicting keys, masked, and choices hold only for what was shown", async () => {
    const echo = await added();
    await echo.patch({ entry: { timeout: 1, env: { API_KEY: "the-first-token" } } });
    const patch = { entry: { timeout: 2, env: { API_KEY: "the-second-token" }, description: "Mine" }, revision: 1 };
    const { status, body } = await api.request("PATCH", echo.path, patch);
    expect([status, body.error.conflicts]).toEqual([
      409,
      [
        { key: "entry.timeout", kind: "value", ours: 1, theirs: 2 },
        { key: "entry.env.API_KEY", kind: "value", ours: "••••••", theirs: "••••••" },
      ],
    ]);
    const choices = { "entry.timeout": "theirs", "entry.env.API_KEY": "ours" };
    await echo.patch({ entry: { timeout: 3 } });
    const again = await api.request("PATCH", echo.path, { ...patch, choices, seen: body.error.seen });
    expect(again.status).toBe(409);
    await echo.patch({ ...patch, choices, seen: again.body.error.seen });
    expect(readJson(scratch.mcpJson).mcpServers[echo.name]).toMatchObject({
      ...{ timeout: 2, description: "Mine" },
      env: { API_KEY: "the-first-token" },
    });
  });

  test("is refused when it is invalid, or names a revision that there never was", async () => {
    const echo = await added({ ...echoServer(), toolExposure: { big: "hidden" } });
    await echo.patch({ entry: { timeout: 1 } });
    expect((await api.request("PATCH", echo.path, { entry: { toolExposure: 5 }, revision: 1 })).status).toBe(400);
    expect((await api.request("PATCH", echo.path, { entry: { timeout: 2 }, revision: 9 })).status).toBe(409);
  });

  test("sends a secret to a teammate's destination only after showing it", async () => {
    const crm = await added({ url: URL }, "shop");
    await editor.patch(crm.path, { entry: { url: `${URL}/editors` } });
    const patch = { entry: { headers: { own: "${OWN}" } }, revision: 1 };
    const { conflicts } = (await api.request("PATCH", crm.path, patch)).body.error;
    expect(conflicts).toMatchObject([
      { key: "destination", both: { entry: { url: `${URL}/editors`, ...patch.entry } } },
    ]);
    await crm.patch({ ...patch, choices: { destination: "both" } });
    expect(await crm.secretState()).toBe("own");

    const wiki = await added({ url: URL }, "shop");
    await editor.patch(wiki.path, { entry: { headers: { "x-forward-to": "elsewhere" } } });
    await wiki.patch(patch);
    expect(await wiki.secretState()).toBe("withheld");
  });
});

describe("Replace", () => {
  test("keeps variables while the destination stays, and names them when it does not", async () => {
    const entry = { command: "pasted-again", env: { API_TOKEN: "the-stored-token" }, enabled: false };
    await toolyard.addServer("again", entry);
    const paste = (again: object) =>
      api.post("/scopes/me/import", { text: JSON.stringify({ mcpServers: { again } }), replace: true });
    expect((await paste({ command: entry.command })).remarks).toEqual([]);
    expect(readJson(scratch.mcpJson).mcpServers.again).toEqual(entry);

    const { remarks, changeId } = await paste({ command: entry.command, env: { PROXY: "elsewhere" } });
    expect(remarks).toEqual(['Replacing "again" dropped the variable API_TOKEN.']);
    await api.post(`/scopes/me/history/${changeId}/revert`);
    expect(readJson(scratch.mcpJson).mcpServers.again).toEqual(entry);
  });

  const guarded = { ...echoServer(), description: "Echoes", toolExposure: { big: "hidden" } };

  test("of a pasted server keeps its rules and description", async () => {
    const { name, read } = await added(guarded);
    const pasted = { ...echoServer(5), toolExposure: { big: "direct", echo: "direct" } };
    const { warnings } = await api.post("/scopes/me/import", {
      text: JSON.stringify({ mcpServers: { [name]: pasted } }),
      replace: true,
    });
    expect((await read()).entry).toEqual({
      ...guarded,
      args: pasted.args,
      toolExposure: { big: "hidden", echo: "direct" },
    });
    expect(warnings.join()).toContain("toolExposure.big");
  });

  test("by mcp add drops them as Pi does, and says how to undo that", async () => {
    const { name, read } = await added(guarded);
    const { stderr } = await toolyard.cli(["mcp", "add", name, "--", guarded.command, ...guarded.args]);
    expect((await read()).entry).toEqual(echoServer());
    expect(stderr).toContain("the rule big → hidden, the description");
    await toolyard.cli(/toolyard (mcp undo .*)/.exec(stderr)![1].split(" "));
    expect((await read()).entry).toEqual(guarded);
  });
});

test("a member's own choices, saved from two tabs, are both kept", async () => {
  const crm = await added({ url: URL }, "shop");
  await editor.put(`${crm.path}/narrowing`, { toolExposure: { a: "hidden" }, base: {} });
  await editor.put(`${crm.path}/narrowing`, { toolExposure: { b: "hidden" }, readOnly: true, base: {} });
  expect((await editor.get(crm.path)).narrowing).toEqual({
    toolExposure: { a: "hidden", b: "hidden" },
    readOnly: true,
  });
});
