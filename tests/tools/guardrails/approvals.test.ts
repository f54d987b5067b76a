import { describe, expect, onTestFinished, test } from "vitest";
import { type ApprovalRule, verdictOn } from "../../../server/domain/approvals.ts";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";
import { join } from "../../support/team.ts";
import { apiClient, runToolyard, startToolyard } from "../../support/toolyard.ts";
import { ADD, notesServer, READ, tool, WIPE } from "./notes.ts";
import { eventually, guardedYard } from "./yard.ts";

const yard = guardedYard();
const ASK = { approvals: [{ tools: "*", when: "writing", action: "ask" }] };
const ELICITS = { capabilities: { elicitation: { form: {} } } };

describe("rules", () => {
  const actions = (...rules: ApprovalRule[]) =>
    [READ, ADD, WIPE].map((definition) => verdictOn([{ owner: "person", rules }], definition as any)?.action);

  test("the first match decides, and a missing hint has the riskier reading", () => {
    expect(actions({ tools: "add_*", action: "allow" }, { tools: "*", action: "deny" })).toEqual([
      "deny",
      undefined,
      "deny",
    ]);
    expect(actions({ tools: "*", when: "destructive", action: "ask" })).toEqual([undefined, undefined, "ask"]);
    expect(actions({ tools: "*", when: "open-world", action: "ask" })).toEqual([undefined, "ask", "ask"]);
  });

  test("a misspelt rule is refused by field", async () => {
    const { path } = await yard.addNotes();
    const approvals = [{ tools: "*", when: "writes", action: "ask" }];
    const { status, body } = await yard.toolyard.api.request("PATCH", path, { options: { approvals } });
    expect([status, Object.keys(body.error.fields)]).toEqual([400, ["options.approvals.0.when"]]);
  });

  test("a denied tool does not run, directly or in a script", async () => {
    const notes = await yard.addNotes({ approvals: [{ tools: "wipe", action: "deny" }] });
    const gateway = await yard.connect();
    expect((await gateway.call(`${notes.name}__wipe`)).text).toContain('denied by the personal rule "deny: wipe"');
    expect((await gateway.script(`await tools.mcp__${notes.name}__wipe({})`)).text).toContain('"deny: wipe"');
    expect((await yard.tracedCall()).approval.decision).toBe("denied-by-rule");
    expect(notes.calls()).toEqual([]);
  });

  test("between a project and a person the stricter rule holds", async () => {
    const allowAll = { tools: "*", action: "allow" };
    const own = await yard.addNotes({ approvals: [{ tools: "add_note", action: "deny" }] });
    const project = await yard.addProject({ approvals: [{ tools: "wipe", action: "deny" }, allowAll] }, own.name);
    await yard.toolyard.api.put(`${project.path}/narrowing`, {
      approvals: [{ tools: "read_note", action: "deny" }, allowAll],
    });
    expect((await project.gateway.call(`${own.name}__wipe`)).text).toContain("the project's rule");
    expect((await project.gateway.call(`${own.name}__add_note`)).text).toContain("the personal rule");
    expect((await project.gateway.call(`${own.name}__read_note`)).text).toContain("the personal rule");
    expect(project.calls()).toEqual([]);
  });

  test("Toolyard's own tools have rules too, and a person's follow them into a project", async () => {
    const { api } = yard.toolyard;
    await api.put("/scopes/me/approval-rules", { rules: [{ tools: "read_mcp_*", action: "ask" }] });
    onTestFinished(() => api.put("/scopes/me/approval-rules", { rules: [] }));
    const { gateway } = await yard.addProject();
    await gateway.call("notes__read_note");
    const script = gateway.script(`return tools.read_mcp_resource({ server: "notes", uri: "note://first" })`);
    const [approval] = await yard.waiting();
    expect(approval).toMatchObject({ server: "", tool: "read_mcp_resource" });
    await yard.answer(approval, "once");
    expect((await script).text).toContain("The first note");
  });
});

describe.each([
  ["a stateful client", false],
  ["a 2026-07-28 client", true],
])("%s", (_, modern) => {
  test("waits, with progress, until the arguments that will be sent are approved", async () => {
    const notes = await yard.addNotes(ASK);
    const { client } = await notes.connect({ modern });
    const progress: any[] = [];
    const call = client.callTool(
      { name: "add_note", arguments: { count: "5" } },
      { onprogress: (report) => progress.push(report) },
    );
    const [approval] = await yard.waiting();
    expect(approval).toMatchObject({
      tool: "add_note",
      arguments: { count: 5 },
      hasSession: !modern,
      client: "test-client",
    });
    await eventually(() => expect(progress[1].message).toContain(`${yard.toolyard.url}/s/me/approvals`));
    expect(notes.calls()).toEqual([]);

    await yard.answer(approval, "once");
    await call;
    expect(notes.calls()).toEqual([["add_note", { count: 5 }]]);
    const record = (await yard.tracedCall(approval.traceId)).approval;
    expect(record).toMatchObject({
      decision: "approved",
      via: "command",
      by: expect.any(String),
      rule: ASK.approvals[0],
    });
    expect(record.waitedMs).toBeGreaterThan(0);
    const again = await yard.toolyard.api.request("POST", `/approvals/${approval.id}`, { choice: "deny" });
    expect(again.status).toBe(404);
  });

  test("is asked through elicitation, in a script too", async () => {
    const notes = await yard.addNotes(ASK);
    const gateway = await yard.connect({ modern, ...ELICITS });
    const asked: string[] = [];
    const answers = [{ choice: "once" }, { choice: "deny", reason: "Not that one" }] as Record<string, string>[];
    gateway.client.setRequestHandler("elicitation/create", ({ params }) => {
      asked.push(params.message);
      return { action: "accept", content: answers.shift() };
    });
    await gateway.call(`${notes.name}__add_note`, { text: "a\u200bb" });
    expect(asked[0]).toContain('"text": "a\\u200Bb"');
    expect((await gateway.script(`await tools.mcp__${notes.name}__wipe({})`)).text).toContain("Reason: Not that one");
    expect(notes.calls()).toEqual([["add_note", { text: "a\u200bb" }]]);
    expect((await yard.tracedCall()).approval).toMatchObject({ decision: "denied", via: "client" });
    await yard.waiting(0);
  });

  test("withdraws the question by cancelling", async () => {
    const notes = await yard.addNotes(ASK);
    const { client } = await notes.connect({ modern });
    const abort = new AbortController();
    const call = client.callTool({ name: "wipe", arguments: {} }, { signal: abort.signal });
    const [approval] = await yard.waiting();
    abort.abort();
    await expect(call).rejects.toThrow();
    await yard.waiting(0);
    expect((await yard.tracedCall(approval.traceId)).approval.decision).toBe("withdrawn");
    expect(notes.calls()).toEqual([]);
  });
});

test("a script pauses at the call, and can catch a denial with its reason", async () => {
  const notes = await yard.addNotes(ASK);
  const script = (await yard.connect()).script(`const notes = "mcp__${notes.name}__";
    await tools[notes + "read_note"]({});
    return tools[notes + "wipe"]({}).catch((error) => "caught " + error.message);`);
  const [approval] = await yard.waiting();
  expect(approval.script).toEqual({ line: 3 });
  await yard.answer(approval, "deny", "Archive them instead");
  expect((await script).text).toMatch(/caught .*Reason: Archive them instead/);
  expect(notes.calls()).toEqual([["read_note", {}]]);
});

test("a yes for the session covers that tool in that session, and nothing else", async () => {
  const notes = await yard.addNotes(ASK);
  const [first, second] = [await notes.connect(), await notes.connect()];
  const both = Promise.all([first.call("add_note"), first.call("add_note")]);
  await yard.answer((await yard.waiting(2))[0], "session");
  await both;
  await first.call("add_note");
  expect((await yard.tracedCall()).approval.decision).toBe("approved-for-session");

  const others = Promise.all([first.call("wipe"), second.call("add_note")]);
  for (const approval of await yard.waiting(2)) await yard.answer(approval, "deny");
  await others;
  expect(notes.calls()).toHaveLength(3);
});

test("an answer in the panel closes the client's dialog", async () => {
  const notes = await yard.addNotes(ASK);
  const single = await notes.connect(ELICITS);
  const [opened, closed] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  single.client.setRequestHandler("elicitation/create", async (_, context) => {
    context.mcpReq.signal.addEventListener("abort", () => closed.resolve());
    opened.resolve();
    await closed.promise;
    return { action: "accept", content: { choice: "once" } };
  });
  const call = single.call("wipe");
  await opened.promise;
  await yard.answer((await yard.waiting())[0], "deny");
  expect((await call).errorCode).toBe("forbidden");
  await closed.promise;
  expect(notes.calls()).toEqual([]);
});

test("no answer means deny: a dialog accepted without a choice is none, and panelOnly opens none", async () => {
  const rule = { action: "ask", waitSeconds: 1 };
  const notes = await yard.addNotes({
    approvals: [
      { ...rule, tools: "wipe", panelOnly: true },
      { ...rule, tools: "*" },
    ],
  });
  const single = await notes.connect(ELICITS);
  const asked: string[] = [];
  single.client.setRequestHandler(
    "elicitation/create",
    ({ params }) => (asked.push(params.message), { action: "accept" }),
  );
  for (const { text } of await Promise.all([single.call("wipe"), single.call("add_note")]))
    expect(text).toContain("nobody answered within 1 s");
  expect(asked).toEqual([expect.stringContaining("add_note")]);
  expect((await yard.tracedCall()).approval.decision).toBe("unanswered");
  expect(notes.calls()).toEqual([]);
  await yard.waiting(0);
});

test("no key can approve, not even one that manages", async () => {
  const notes = await yard.addNotes(ASK);
  const call = (await notes.connect()).call("wipe");
  const [approval] = await yard.waiting();
  for (const key of [yard.key, await yard.toolyard.createKey({ manage: true })]) {
    const { status } = await apiClient(yard.toolyard.url, key).request("POST", `/approvals/${approval.id}`, {
      choice: "once",
    });
    expect(status).toBe(403);
  }
  await yard.answer(approval, "deny");
  await call;
  expect(notes.calls()).toEqual([]);
});

test("nobody sees or answers another person's call, not even the owner", async () => {
  const { toolyard } = yard;
  const project = await yard.addProject(ASK);
  const member = await join(toolyard, "member@example.com");
  await toolyard.cli(["project", "add-member", project.slug, "member@example.com", "--role", "viewer"]);
  const call = member.post(`/scopes/${project.slug}/calls`, { name: "notes__wipe" });
  const id = await eventually(async () => (await member.get("/approvals")).approvals[0].id);
  await yard.waiting(0);
  expect((await toolyard.api.request("POST", `/approvals/${id}`, { choice: "once" })).status).toBe(404);
  await member.post(`/approvals/${id}`, { choice: "once" });
  await call;
  expect(project.calls()).toEqual([["wipe", {}]]);
});

test.each([
  ["hidden", { entry: { toolExposure: { wipe: "hidden" } } }, "hidden or removed"],
  ["made read-only", { options: { readOnly: true } }, "read-only"],
  ["denied", { options: { approvals: [{ tools: "*", action: "deny" }] } }, "is denied by"],
  ["pointed elsewhere", { entry: { env: { NOTES: "other" } } }, "changed while the call waited"],
  ["redefined", undefined, "changed while the call waited"],
])("a tool that was %s during the wait does not run", async (_, change, message) => {
  const notes = await yard.addNotes(ASK);
  const call = (await notes.connect()).call("wipe");
  const [approval] = await yard.waiting();
  if (change) await yard.toolyard.api.patch(notes.path, change);
  else {
    notes.offer([tool("wipe", undefined, "Wipes the disk.")]);
    await eventually(async () => expect((await notes.report()).tools).toHaveLength(1));
  }
  await yard.answer(approval, "once");
  expect((await call).text).toContain(message);
  expect(notes.calls()).toEqual([]);
});

test("the waiting calls are bounded in number and size, and a script's end withdraws its own", async () => {
  const notes = await yard.addNotes(ASK);
  const gateway = await yard.connect();
  const flood = await gateway.script(
    `await Promise.all(Array.from({ length: 51 }, () => tools.mcp__${notes.name}__wipe({})))`,
  );
  expect(flood.text).toContain("50 calls wait already");
  await yard.waiting(0);
  expect((await gateway.call(`${notes.name}__wipe`, { text: "x".repeat(1_100_000) })).errorCode).toBe("limit_exceeded");
  expect(notes.calls()).toEqual([]);
});

test("a command that runs with no server is refused at once, since nobody could answer", async () => {
  const scratch = freshScratch();
  const notes = notesServer(scratch);
  const toolyard = await startToolyard(scratch);
  await toolyard.addServer("notes", notes.entry, ASK);
  await toolyard.stop();
  writeFile(`${scratch.root}/script.js`, "await tools.mcp__notes__wipe({})");
  const { stdout, stderr } = await runToolyard(scratch, ["run", `${scratch.root}/script.js`]);
  expect(stdout + stderr).toContain("there is nobody to ask");
});
