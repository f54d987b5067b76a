import { expect, test } from "vitest";
import { join } from "../../support/team.ts";
import { guardedYard } from "./yard.ts";

const yard = guardedYard();
const script = (name: string, code: string) => ({ name, description: "A job.", code, exposure: "direct" });

test("a project's saved script reaches the project's servers, and none of its caller's own", async () => {
  const { api } = yard.toolyard;
  const [own, project] = [await yard.addNotes(), await yard.addProject()];
  const editor = await join(yard.toolyard, "editor@example.com", { project: project.slug, projectRole: "editor" });
  const code = `await tools.mcp__notes__wipe({}); await tools.mcp__${own.name}__wipe({})`;
  const run = async (name: string) => (await api.post(`/scopes/${project.slug}/calls`, { name })).result;

  await editor.post(`/scopes/${project.slug}/scripts`, script("theirs", code));
  expect((await run("theirs")).isError).toBe(true);
  expect([project.calls().length, own.calls().length]).toEqual([1, 0]);

  await api.post("/scopes/me/scripts", script("mine", code));
  expect((await run("mine")).isError).toBeUndefined();
  expect([project.calls().length, own.calls().length]).toEqual([2, 1]);
});

test("a yes for the session ends when the script's code changes", async () => {
  const { api } = yard.toolyard;
  const { slug, gateway } = await yard.addProject();
  await api.put(`/scopes/${slug}/approval-rules`, { rules: [{ tools: "job", action: "ask" }] });
  const { revision } = await api.post(`/scopes/${slug}/scripts`, script("job", "return 'first'"));
  const approved = gateway.call("job");
  await yard.answer((await yard.waiting())[0], "session");
  expect((await approved).text).toContain("first");

  await api.post(`/scopes/${slug}/scripts`, { ...script("job", "return 'second'"), revision });
  const asked = gateway.call("job");
  await yard.answer((await yard.waiting())[0], "deny");
  expect((await asked).errorCode).toBe("forbidden");
});
