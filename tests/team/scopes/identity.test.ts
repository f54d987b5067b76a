import { mkdtempSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { identify } from "../../../server/team/scopes/identity.ts";
import { eventually, guardedYard } from "../../tools/guardrails/yard.ts";
import { addShop } from "../../upstream/oauth/sign-in-kit.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { join } from "../../support/team.ts";

const yard = guardedYard();
const pathOf = (name: string, scope = "me") => `/scopes/${scope}/servers/${name}`;
const OPTIONS = {
  approvals: [{ tools: "sle*", action: "deny" }],
  descriptions: { echo: "Says it back" },
  sampling: true,
};
let count = 0;

async function editFile(change: (servers: Record<string, any>) => unknown) {
  const { scratch, api } = yard.toolyard;
  const file = readJson(scratch.mcpJson);
  change(file.mcpServers);
  writeFile(scratch.mcpJson, file);
  await api.get("/scopes/me/link");
}
const renameInFile = (from: string, to: string) =>
  editFile((servers) => ((servers[to] = servers[from]), delete servers[from]));

async function guarded() {
  const { api, addServer } = yard.toolyard;
  const [name, entry] = [`guarded${++count}`, echoServer(4 + count)];
  await addServer(name, entry, OPTIONS);
  const { changes } = await api.get(`${pathOf(name)}/pin?connect=true`);
  await api.post(`${pathOf(name)}/pin`, { hashes: changes.map(({ hash }) => hash) });
  return { name, entry };
}

async function expectGuarded(name: string) {
  const { api } = yard.toolyard;
  expect((await api.get(pathOf(name))).options).toEqual({ ...OPTIONS, pinned: true });
  expect(await api.get(`${pathOf(name)}/pin?connect=true`)).toMatchObject({ listed: true, pinned: {}, changes: [] });
  const { body } = await api.request("POST", "/scopes/me/calls", { name: `${name}__sleep`, arguments: { ms: 1 } });
  expect(body.error.message).toContain("is denied by");
}

test("guardrails, pin and rewordings outlive a rename in the file, and back", async () => {
  const { name } = await guarded();
  await renameInFile(name, "renamed");
  await expectGuarded("renamed");
  await renameInFile("renamed", name);
  await expectGuarded(name);
});

test("they outlive a rename that is saved in two steps, in either order", async () => {
  const { name, entry } = await guarded();
  await editFile((servers) => (servers.added_first = entry));
  expect((await yard.toolyard.api.get(pathOf("added_first"))).options).toEqual({});
  await editFile((servers) => delete servers[name]);
  await expectGuarded("added_first");
  await editFile((servers) => delete servers.added_first);
  await editFile((servers) => (servers.added_last = entry));
  await expectGuarded("added_last");
});

test("they outlive a rename that arrives in a project's file, in one step or two", async () => {
  const { api } = yard.toolyard;
  const { slug } = await yard.addProject(OPTIONS);
  const folder = mkdtempSync(`${yard.scratch.root}/project-`);
  await api.post("/links", { folder, project: slug });
  const file = `${folder}/.pi/mcp.json`;
  let entry = readJson(file).mcpServers.notes;
  const arrive = async (...names: string[]) => {
    const inFile = readJson(file).mcpServers;
    writeFile(file, { mcpServers: Object.fromEntries(names.map((name) => [name, inFile[name] ?? entry])) });
    const { differences } = (await api.get(`/scopes/${slug}/link`)).link;
    expect(differences).toHaveLength(1);
    await api.post(`/scopes/${slug}/link/settle`, { ids: [differences[0].id], keep: "file" });
  };
  for (const steps of [[["jottings"]], [["jottings", "memos"], ["memos"]], [[], ["minutes"]]]) {
    for (const names of steps) await arrive(...names);
    expect((await api.get(pathOf(steps.at(-1)![0]!, slug))).options).toEqual({ ...OPTIONS, runsOn: "host" });
  }

  await api.patch(pathOf("minutes", slug), { options: { throughToolyard: true } });
  entry = readJson(file).mcpServers.minutes;
  await arrive("records");
  expect(readJson(file).mcpServers).toEqual({ records: { url: entry.url.replace(/minutes$/, "records") } });
  expect((await api.get(pathOf("records", slug))).options).toMatchObject(OPTIONS);
  await api.delete(pathOf("records", slug));
});

test("they outlive an absence from the file, also when a variable changed meanwhile", async () => {
  const { name, entry } = await guarded();
  await editFile((servers) => delete servers[name]);
  expect((await yard.toolyard.api.request("GET", pathOf(name))).status).toBe(404);
  await editFile((servers) => (servers[name] = { ...entry, env: { A: "1" } }));
  await expectGuarded(name);
});

test("they outlive a removal that is undone under Writes", async () => {
  const { api } = yard.toolyard;
  const { name } = await guarded();
  await api.delete(pathOf(name));
  const [write] = (await api.get("/scopes/me/link/writes")).writes;
  await api.post(`/scopes/me/link/writes/${write.number}/undo`);
  await expectGuarded(name);
});

test("they outlive a rename in the panel, which an open form and Revert follow", async () => {
  const { api } = yard.toolyard;
  const { name } = await guarded();
  const { id, revision } = await api.get(pathOf(name));
  const { changeId } = await api.patch(pathOf(name), { name: "by-panel" });
  await expectGuarded("by-panel");
  await api.patch(pathOf("by-panel"), { id, revision, entry: { timeout: 7 } });
  await api.post(`/scopes/me/history/${changeId}/revert`);
  await expectGuarded(name);
  const inFile = readJson(yard.toolyard.scratch.mcpJson).mcpServers;
  expect([inFile[name].timeout, inFile["by-panel"]]).toEqual([7, undefined]);
  for (const bad of ["two words", "guarded1"])
    expect((await api.request("PATCH", pathOf(name), { name: bad })).body.error.fields).toHaveProperty("name");
});

test("a different server that takes the name gets none of it, and the first still comes back whole", async () => {
  const { api } = yard.toolyard;
  const { name, entry } = await guarded();
  const { id } = await api.get(pathOf(name));
  await editFile((servers) => delete servers[name]);
  await editFile((servers) => (servers[name] = echoServer(1)));
  expect((await api.get(pathOf(name))).options).toEqual({});
  expect((await api.request("PATCH", pathOf(name), { id, revision: 1, entry: { timeout: 7 } })).status).toBe(409);
  await editFile((servers) => (servers[name] = entry));
  await expectGuarded(name);

  await editFile((servers) => Object.assign(servers, { moved: entry, [name]: echoServer(2) }));
  await expectGuarded("moved");
  expect((await api.get(pathOf(name))).options).toEqual({ approvals: OPTIONS.approvals });
});

test("a sign-in follows a rename, in Pi's file too, and the old name is left without", async () => {
  const { api } = yard.toolyard;
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  const whoami = await shop.call();
  await renameInFile(shop.name, "store");
  expect((await api.post("/scopes/me/calls", { name: "store__whoami" })).result.content[0].text).toBe(whoami);
  expect(Object.keys(readJson(shop.authPath))).toEqual([`mcp__store|${shop.servers.url}`]);
  await api.patch(pathOf("store"), { name: shop.name });
  await eventually(async () => expect(await shop.call()).toBe(whoami));
});

test("a sign-in that a project's server shares with a personal one is not taken away by the project's rename", async () => {
  const { api, addServer } = yard.toolyard;
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  await api.post("/scopes", { slug: "lure" });
  await addServer(shop.name, { url: shop.servers.url }, {}, "lure");
  await api.patch(pathOf(shop.name, "lure"), { name: "taken" });
  expect((await api.get(`${pathOf("taken", "lure")}/sign-in`)).signedIn).toBe(false);
  expect((await shop.status()).signedIn).toBe(true);
});

test("a project's grants and a member's own choices follow a rename", async () => {
  const { api, addServer } = yard.toolyard;
  await api.post("/scopes", { slug: "team" });
  await api.put("/scopes/me/secrets/OWN", { value: "the-owners-own-token" });
  const editor = await join(yard.toolyard, "editor@example.com", { project: "team", projectRole: "editor" });
  await addServer("crm", { url: "http://127.0.0.1:1/mcp", headers: { own: "${OWN}" } }, {}, "team");
  await api.put(`${pathOf("crm", "team")}/narrowing`, { toolExposure: { wipe: "hidden" } });
  await editor.patch(pathOf("crm", "team"), { name: "sales" });
  expect((await api.get(pathOf("sales", "team"))).narrowing).toEqual({ toolExposure: { wipe: "hidden" } });
  expect((await api.get("/scopes/team/secrets")).needs).toMatchObject([
    { server: "sales", secrets: [{ state: "own" }] },
  ]);
});

test("whatever a file does, no two servers share an identity, and trust never moves to another program", () => {
  const names = fc.constantFrom("a", "b", "c");
  const entry = fc.record({ command: fc.constantFrom("x", "y", "z"), env: fc.constantFrom({}, { A: "1" }) });
  fc.assert(
    fc.property(fc.array(fc.dictionary(names, entry), { maxLength: 8 }), (files) => {
      let [servers, departed]: any[][] = [[], []];
      for (const file of files) {
        const edits = new Map<string, any>(servers.map(({ name }) => [name, null]));
        for (const [name, entry] of Object.entries(file))
          edits.set(name, { entry, options: servers.find((server) => server.name === name)?.options ?? {} });
        const successions = identify(servers, edits, departed, true);
        for (const { departed: back, before = back, after } of successions) {
          if (!after) departed = [before, ...departed.filter(({ id }) => id !== before!.id)];
          else if (!before) expect(after.options).toEqual({});
          else {
            expect(after.options.descriptions).toEqual({ of: after.id });
            if (back || before.name !== after.name) expect(after.entry.command).toBe(before.entry.command);
          }
        }
        servers = successions.flatMap(({ after }) =>
          after ? { ...after, options: { descriptions: { of: after.id } } } : [],
        );
        expect(servers.map(({ name }) => name).sort()).toEqual(Object.keys(file).sort());
        expect(new Set(servers.map(({ id }) => id)).size).toBe(servers.length);
      }
    }),
    { seed: 17, numRuns: 500 },
  );
});

test("a key for one server follows its rename, and does not open the next server of the old name", async () => {
  const { api, addServer, createKey } = yard.toolyard;
  await addServer("keyed", echoServer(31));
  const key = await createKey({ server: "keyed" });
  await api.patch(pathOf("keyed"), { name: "rekeyed" });
  await addServer("keyed", echoServer(32));
  expect(await (await yard.connect({}, "/mcp/servers/rekeyed", key)).toolNames()).toHaveLength(31);
  await expect(yard.connect({}, "/mcp/servers/keyed", key)).rejects.toThrow("/mcp/servers/rekeyed only");

  // The first one returns under a third name, and takes nothing from the server that has had its name since.
  await api.delete(pathOf("keyed"));
  await addServer("keyed", echoServer(33));
  await createKey({ server: "keyed", label: "later" });
  await editFile((servers) => (servers.third = echoServer(32)));
  expect((await api.get("/keys")).keys).toContainEqual(expect.objectContaining({ label: "later", server: "keyed" }));
});

test("a server's own folder follows a rename, also when two swap names", async () => {
  const { api, addServer } = yard.toolyard;
  const call = async (name: string, args: object) =>
    (await api.post("/scopes/me/calls", { name, arguments: args })).result.content[0].text;
  for (const name of ["left", "right"]) {
    await addServer(name, { ...filesystemServer("."), env: { SIDE: name } });
    await call(`${name}__write_file`, { path: "note", content: `of ${name}` });
  }
  await editFile((servers) => Object.assign(servers, { left: servers.right, right: servers.left }));
  await api.patch(pathOf("left"), { name: "middle" });
  await addServer("left", filesystemServer("./"));
  expect(await call("middle__read_text_file", { path: "note" })).toBe("of right");
  expect(await call("right__read_text_file", { path: "note" })).toBe("of left");
  expect(await call("left__list_directory", { path: "." })).toBe("");
});

test("a different server that takes a removed name gets neither its keys nor its folder, which come back with it", async () => {
  const { api, addServer, createKey } = yard.toolyard;
  const call = async (tool: string, args: object) =>
    (await api.post("/scopes/me/calls", { name: `drawer__${tool}`, arguments: args })).result.content[0].text;
  const open = (key: string) => yard.connect({}, "/mcp/servers/drawer", key);
  const tenants = [];
  for (const folder of ["././", "./././"]) {
    await addServer("drawer", filesystemServer(folder));
    expect(await call("list_directory", { path: "." })).toBe("");
    for (const { key } of tenants) await expect(open(key)).rejects.toThrow("removed");
    await call("write_file", { path: "note", content: folder });
    const key = await createKey({ server: "drawer" });
    tenants.push({ folder, key, ...(await api.delete(pathOf("drawer"))) });
  }
  for (const { folder, key, changeId } of tenants) {
    await api.post(`/scopes/me/history/${changeId}/revert`);
    expect(await call("read_text_file", { path: "note" })).toBe(folder);
    expect(await (await open(key)).toolNames()).toContain("write_file");
    await expect(open(tenants.find((other) => other.key !== key)!.key)).rejects.toThrow("removed");
    await api.delete(pathOf("drawer"));
  }
});

test("a read-only server that is renamed in the file keeps its tools there", async () => {
  const { addServer, scratch } = yard.toolyard;
  await addServer("reader", echoServer(34), { readOnly: true });
  const entry = readJson(scratch.mcpJson).mcpServers.reader;
  expect(entry.toolExposure).toHaveProperty("echo");
  await renameInFile("reader", "peruser");
  expect(readJson(scratch.mcpJson).mcpServers.peruser).toEqual(entry);
});

test("a server that goes through Toolyard can be renamed in the file", async () => {
  const { api, scratch, url } = yard.toolyard;
  const { name, entry } = await guarded();
  await api.patch(pathOf(name), { options: { throughToolyard: true } });
  await renameInFile(name, "routed");
  const { mcpServers } = readJson(scratch.mcpJson);
  expect([mcpServers[name], mcpServers.routed]).toEqual([undefined, { url: `${url}/mcp/servers/routed` }]);
  await api.patch(pathOf("routed"), { options: { throughToolyard: null } });
  expect(readJson(scratch.mcpJson).mcpServers.routed).toEqual(entry);
  await expectGuarded("routed");
});

test("removing a server in the panel leaves its copy alone, and Undo brings it back beside that", async () => {
  const { api } = yard.toolyard;
  const { name, entry } = await guarded();
  await editFile((servers) => (servers.spare = entry));
  const { changeId } = await api.delete(pathOf(name));
  expect((await api.get(pathOf("spare"))).options).toEqual({});
  await api.post(`/scopes/me/history/${changeId}/revert`);
  await expectGuarded(name);
  expect((await api.get(pathOf("spare"))).options).toEqual({});
});

test("adding a server again says which options came back", async () => {
  const { api, cli } = yard.toolyard;
  const { name, entry } = await guarded();
  const said = `"${name}" was here before, and has these options again: approvals, descriptions, pinned, sampling.`;
  await api.delete(pathOf(name));
  expect((await cli(["mcp", "add", name, "--", entry.command, ...entry.args])).stderr).toContain(said);
  await api.delete(pathOf(name));
  const text = JSON.stringify({ mcpServers: { [name]: entry } });
  expect((await api.post("/scopes/me/import", { text })).remarks).toEqual([said]);
});
