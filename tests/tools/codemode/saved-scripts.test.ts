import { expect, test } from "vitest";
import { Store } from "../../../server/store/store.ts";
import { SavedScripts } from "../../../server/tools/codemode/saved-scripts.ts";
import { withOwnRunMarked } from "../../../server/traces/saved-script-runs.ts";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { echoServer } from "../../support/servers.ts";
import { join } from "../../support/team.ts";
import { guardedYard } from "../guardrails/yard.ts";

const yard = guardedYard();
const script = (name: string, code = "return 1") => ({ name, description: "A job.", code, exposure: "direct" });
const save = (body: object, scope = "me") => yard.toolyard.api.request("POST", `/scopes/${scope}/scripts`, body);
const call = (name: string, scope = "me", api = yard.toolyard.api) =>
  api.request("POST", `/scopes/${scope}/calls`, { name, arguments: { text: "hi" } });

test("a run goes by its script's name, and only its tools count as tools", async () => {
  const { api } = yard.toolyard;
  const notes = await yard.addNotes();
  await save(script("relay", `return (await tools.${notes.name}.read_note(args)).text.repeat(50)`));
  await save(script("broken", "throw new Error('No')"));
  await call("relay");
  await call("broken");
  const { traces } = await api.get("/traces?tool=relay");
  expect(traces).toMatchObject([
    { script: "relay", calls: 1, tools: [`${notes.name}/read_note`], preview: '{"text":"hi"}' },
  ]);
  const tokens = await api.get(`/traces/${traces[0].id}/tokens`);
  expect(tokens.returned).toEqual(tokens.calls[1]);
  expect(tokens.returned.tokens).toBeLessThan(tokens.reachedModel.tokens);
  expect((await api.get("/traces?text=broken")).traces).toMatchObject([{ outcome: "error", calls: 0, failedCalls: 0 }]);
  const { usage } = await api.get("/scopes/me/usage");
  expect(usage.find(({ tool }) => tool === "relay").calls).toBe(1);
  expect(usage.find(({ tool }) => tool === "codemode").keptOutChars).toBe(0);
  expect((await yard.toolyard.cli(["traces", "--tool", "relay"])).stdout).toContain('relay {"text":"hi"}');
});

test("an older trace of a saved script reads the same way, and no other trace is taken for one", () => {
  const older = (first: object): any => ({
    item: { kind: "script", tools: ["job", "shop/read"], calls: 2, failedCalls: 0 },
    detail: { args: { value: {} }, calls: [{ kind: "tool", server: "", tool: "job", outcome: "ok", ...first }] },
  });
  expect(withOwnRunMarked(older({}))).toMatchObject({
    item: { script: "job", tools: ["shop/read"], calls: 1 },
    detail: { calls: [{ kind: "script" }] },
  });
  for (const other of [older({ line: 1 }), older({ server: "shop" })]) expect(withOwnRunMarked(other)).toBe(other);
});

test("a script that cannot start is not saved, and checking one runs none of it", async () => {
  for (const [code, words] of [
    ["const a = 1;\nreturn (a;", "line 2"],
    ["import fs from 'fs'", "no modules"],
    ['// @options: {"speed": 1}\nreturn 1', "options line"],
    [" ", "empty"],
  ]) {
    const { status, body } = await save(script("faulty", code));
    expect([status, body.error.fields.code]).toEqual([400, expect.stringContaining(words)]);
  }
  const notes = await yard.addNotes();
  const typed = `const n: number = 1;\nawait tools.${notes.name}.wipe({});\nthrow new SyntaxError("later")`;
  expect((await save(script("typed", typed))).status).toBe(200);
  expect(notes.calls()).toEqual([]);
});

test("a script that was stored with a syntax error still opens, and can be hidden and renamed", async () => {
  const scratch = freshScratch();
  const first = await freshToolyard(scratch);
  const { person } = await first.api.get("/me");
  await first.stop();
  const store = await Store.open({ home: scratch.toolyardHome });
  const unchecked = await SavedScripts.load({ store, runner: { checkSyntax: async () => {} } } as any);
  await unchecked.save(person, person.id, { ...script("old", "return ("), parameters: [] } as any);
  await store.close();

  const { api } = await freshToolyard(scratch);
  const [stored] = (await api.get("/scopes/me/scripts")).scripts;
  const hidden = await api.post("/scopes/me/scripts", { ...stored, name: "older", renames: "old", exposure: "hidden" });
  expect(hidden).toMatchObject({ name: "older", code: "return (", exposure: "hidden" });
});

test("a rename keeps the script, and overwrites nothing", async () => {
  const { slug } = await yard.addProject();
  await save(script("first"), slug);
  await save(script("taken", "return 2"), slug);
  const rename = (name: string, revision?: number) => save({ ...script(name), renames: "first", revision }, slug);
  expect((await rename("taken", 1)).body.error.fields.name).toContain("exists");
  expect((await rename("second")).status).toBe(400);
  expect((await rename("second", 7)).status).toBe(409);
  expect((await rename("second", 1)).status).toBe(200);
  expect((await save({ ...script("first"), revision: 1 }, slug)).body.error.message).toContain('renamed to "second"');
  expect((await yard.toolyard.api.get(`/scopes/${slug}/scripts`)).scripts).toMatchObject([
    { name: "second", exposure: "direct", formerNames: ["first"] },
    { name: "taken", code: "return 2" },
  ]);
  expect((await call("first", slug)).body.error.code).toBe("unknown_tool");
  expect((await call("second", slug)).status).toBe(200);
});

test("no rename escapes a project's or a member's rule, nor does a removal that is undone", async () => {
  const { api } = yard.toolyard;
  const { slug } = await yard.addProject();
  const member = await join(yard.toolyard, "member@example.com", { project: slug, projectRole: "editor" });
  const setRules = (rules: object[]) => api.put(`/scopes/${slug}/approval-rules`, { rules });
  const refusal = async (caller = api) => (await call("tidy", slug, caller)).body.error?.message;
  await member.put("/scopes/me/approval-rules", { rules: [{ tools: "clean", action: "deny" }] });
  await setRules([{ tools: "wipe*", action: "deny" }]);
  await save(script("wipe_all"), slug);
  await save({ ...script("clean"), renames: "wipe_all", revision: 1 }, slug);
  await save({ ...script("tidy"), renames: "clean", revision: 2 }, slug);
  const { body: stored } = await save({ ...script("tidy"), formerNames: [], revision: 3 }, slug);
  expect(await refusal()).toContain('"deny: wipe*"');
  await api.request("DELETE", `/scopes/${slug}/scripts/tidy`);
  await save({ ...stored, revision: undefined }, slug);
  expect(await refusal()).toContain('"deny: wipe*"');

  await setRules([
    { tools: "tidy", action: "allow" },
    { tools: "*", action: "deny" },
  ]);
  expect(await refusal()).toBeUndefined();
  expect(await refusal(member)).toContain('"deny: clean"');
});

test("an edit or a rename that names no exposure or parameters keeps them", async () => {
  const { slug } = await yard.addProject();
  const parameters = [{ name: "path", type: "string", description: "", required: true }];
  const bare = { name: "kept", description: "Kept", code: "return 1" };
  await save({ ...bare, exposure: "hidden", parameters }, slug);
  const edited = await save({ ...bare, code: "return 2", revision: 1 }, slug);
  const renamed = await save({ ...bare, name: "moved", renames: "kept", revision: 2 }, slug);
  for (const { body } of [edited, renamed]) expect(body).toMatchObject({ exposure: "hidden", parameters });
  expect((await save(bare, slug)).body).toMatchObject({ exposure: "deferred", parameters: [] });
});

test("run again from its trace, a project's script gets none of the caller's servers, and their own script does", async () => {
  const toolyard = await freshToolyard();
  const { api } = toolyard;
  await toolyard.addServer("mine", echoServer());
  await api.post("/scopes", { slug: "shop" });
  const rerun = async (scope: string, name: string) => {
    const code = `return "${name} " + (await tools.mcp__mine__echo({ text: "reached" })).text`;
    await api.post(`/scopes/${scope}/scripts`, script(name, code));
    const { traceId } = await api.post("/scopes/shop/calls", { name });
    return api.post("/scopes/shop/runs", { traceId });
  };
  expect(await rerun("me", "own")).toMatchObject({ isError: false });
  expect(await rerun("shop", "shared")).toMatchObject({ isError: true });
});
