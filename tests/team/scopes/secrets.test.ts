import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { MASK } from "../../../server/domain/secrets.ts";
import { openParts } from "../../agents/sync/in-process.ts";
import { freshScratch } from "../../support/fresh.ts";
import { join } from "../../support/team.ts";
import { startToolyard } from "../../support/toolyard.ts";

const ENTRY = { url: "http://127.0.0.1:2/mcp", headers: { "x-token": "${TOKEN}" } };

test("the longest secret that can be stored is masked like any other", async () => {
  const toolyard = await startToolyard(freshScratch());
  onTestFinished(async () => void (await toolyard.stop()));
  const member = await join(toolyard, "member@example.com");
  const value = randomBytes(32 * 1024).toString("hex");
  await member.put("/scopes/me/secrets/BUNDLE", { value });
  const { traceId } = await member.post("/scopes/me/runs", { code: "return 1", args: { text: `<${value}>` } });
  expect((await member.get(`/traces/${traceId}`)).detail.args.value).toEqual({ text: `<${MASK}>` });
});

test("an import's grants are one change, however many servers it adds", async () => {
  const { editor, owner, scopes, secrets, store } = await openParts();
  const project = await scopes.createProject(owner, "shop");
  let announced = 0;
  store.changes.on(["secrets"], () => announced++);
  const edits = new Map(Array.from({ length: 50 }, (_, index) => [`s${index}`, { entry: ENTRY, options: {} }]));
  const saved = await editor.apply({ person: owner }, project.id, () => edits);
  expect(saved.servers.filter((server) => secrets.isGranted(project.id, saved, server))).toHaveLength(50);
  // One for the owner's own secrets, and one for the project's.
  expect(announced).toBe(2);
});

test("a removed person and a deleted project leave nothing in memory", async () => {
  const { editor, owner, people, scopes, secrets, reach, roster, masker, savedScripts, tidy } = await openParts();
  const person = await people.add({ email: "member@example.com", name: "Member", role: "member" });
  const { id } = await scopes.createProject(owner, "shop");
  await roster.setMember(id, person, "editor");
  await editor.add({ person }, scopes.own(person).id, "own", { entry: ENTRY, options: {} });
  const project = await editor.add({ person }, id, "crm", { entry: ENTRY, options: {} });
  await secrets.set(person.id, "TOKEN", "the-members-token");
  await secrets.set(id, "TOKEN", "the-projects-token");
  await reach.narrow(person, project, "crm", () => ({ enabled: false }));
  await savedScripts.save(owner, id, { name: "a", description: "A", code: "1", parameters: [], exposure: "direct" });

  await roster.remove(person, owner);
  expect(scopes.get(person.id)).toBeUndefined();
  expect(secrets.names(person.id)).toEqual([]);
  expect(secrets.isGranted(person.id, project, project.servers[0]!)).toBe(false);
  expect(reach.serversOf({ person: { ...person, role: "admin" }, scopeId: id })[0]).toMatchObject({
    name: "crm",
    narrowing: undefined,
  });
  await tidy();
  expect(masker.mask("the-members-token the-projects-token")).toBe(`the-members-token ${MASK}`);

  await scopes.removeProject(id);
  expect([secrets.names(id), savedScripts.list(id)]).toEqual([[], []]);
});
