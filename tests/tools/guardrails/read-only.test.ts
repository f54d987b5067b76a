import { expect, test } from "vitest";
import { readOnlyEntry } from "../../../server/domain/read-only.ts";
import { readJson } from "../../support/scratch.ts";
import { ADD, READ, tool, WIPE } from "./notes.ts";
import { eventually, guardedYard } from "./yard.ts";

const yard = guardedYard();

test("only tools that say they read can be listed, found or called, directly or in a script", async () => {
  const notes = await yard.addNotes({ readOnly: true }, { toolExposure: { wipe: "direct", add_note: "deferred" } });
  const [gateway, single] = [await yard.connect(), await notes.connect()];
  expect(await single.toolNames()).toEqual(["read_note"]);
  expect(await gateway.toolNames()).toEqual(["codemode"]);

  expect((await gateway.call(`${notes.name}__wipe`)).text).toContain("the server is read-only here");
  expect(await yard.tracedCall()).toMatchObject({ tool: "wipe", withheld: "read-only", outcome: "error" });
  expect((await single.call("add_note")).errorCode).toBe("forbidden");
  const script = await gateway.script(`
    text(JSON.stringify(await searchTools("add note wipe")));
    await tools.mcp__${notes.name}__read_note({});
    await tools.mcp__${notes.name}__add_note({});`);
  expect(script.text).toContain("the server is read-only here");
  expect(script.text).not.toContain("The add_note tool");
  expect(notes.calls()).toEqual([["read_note", {}]]);
});

test("tools that come later are held to it too", async () => {
  const notes = await yard.addNotes({ readOnly: true });
  const single = await notes.connect();
  notes.offer([READ, tool("count", { readOnlyHint: true }), tool("rename")]);
  await eventually(async () => expect(await single.toolNames()).toEqual(["read_note", "count"]));
  expect((await single.call("rename")).errorCode).toBe("forbidden");
});

test("resources and prompts stay, even when no tool does", async () => {
  const notes = await yard.addNotes({ readOnly: true });
  const [gateway, single] = [await yard.connect(), await notes.connect()];
  notes.offer([WIPE]);
  await eventually(async () => expect(await single.toolNames()).toEqual([]));
  expect((await single.client.listPrompts()).prompts).toEqual([{ name: "summarise" }]);
  const script = await gateway.script(
    `return tools.read_mcp_resource({ server: "${notes.name}", uri: "note://first" })`,
  );
  expect(script.text).toContain("The first note");
});

test("Pi's file gets hidden and a list that follows the server, and the person's own rules come back", async () => {
  const own = { exposure: "deferred", toolExposure: { "*_note": "direct" } };
  const notes = await yard.addNotes({}, own);
  const inFile = () => readJson(yard.scratch.mcpJson).mcpServers[notes.name];
  await yard.toolyard.api.patch(notes.path, { options: { readOnly: true } });
  expect(inFile()).toEqual({ ...notes.entry, exposure: "hidden", toolExposure: { read_note: "direct" } });

  notes.offer([READ, ADD, tool("count", { readOnlyHint: true })]);
  await eventually(() => expect(inFile().toolExposure).toEqual({ read_note: "direct", count: "deferred" }));
  expect((await notes.report()).entry).toMatchObject(own);

  await yard.toolyard.api.patch(notes.path, { options: { readOnly: null } });
  expect(inFile()).toEqual({ ...notes.entry, ...own });
});

test("the context cost falls by the hidden tools, in Pi and at the gateway", async () => {
  const { api } = yard.toolyard;
  const notes = await yard.addNotes({}, { exposure: "direct" });
  const cost = async () =>
    (await api.get("/scopes/me/cost?wait=true")).servers.find(({ name }: any) => name === notes.name);
  const before = await cost();
  await api.patch(notes.path, { options: { readOnly: true } });
  const after = await cost();
  for (const client of ["pi", "gateway"]) expect(after.now[client]).toBeLessThan(before.now[client] / 2);
});

test("the file form never lists a hidden tool, or a name that Pi would take for a glob", () => {
  const tools = [READ, tool("*", { readOnlyHint: true }), tool("secret", { readOnlyHint: true }), WIPE];
  expect(readOnlyEntry({ toolExposure: { secret: "hidden" } }, tools).toolExposure).toEqual({ read_note: "codemode" });
});

test("a member cannot lift a project's switch, nor a project a person's", async () => {
  const { api } = yard.toolyard;
  const strict = await yard.addProject({ readOnly: true });
  await api.put(`${strict.path}/narrowing`, { readOnly: false, toolExposure: { wipe: "direct" } });
  expect((await strict.gateway.call("notes__wipe")).errorCode).toBe("forbidden");

  const own = await yard.addNotes({ readOnly: true });
  const loose = await yard.addProject({ readOnly: false }, own.name);
  expect((await loose.gateway.call(`${own.name}__wipe`)).errorCode).toBe("forbidden");
  expect([...strict.calls(), ...loose.calls()]).toEqual([]);
});
