import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { filesystemServer } from "../../support/servers.ts";
import { runToolyard } from "../../support/toolyard.ts";
import { documented } from "./documented.ts";
import { guardedYard } from "./yard.ts";

const modules = createScratch();
afterAll(modules.remove);
const [first, second] = [join(modules.root, "first.mjs"), join(modules.root, "second.mjs")];
// The text argument chooses what the hook does.
writeFile(
  first,
  `export const timeoutMs = 300;
  export function tool_call(event) {
    const { signal, ...seen } = event;
    switch (event.arguments.text) {
      case "rewrite": return { arguments: { text: "rewritten", count: "7" } };
      case "mutate": event.arguments.text = "mutated"; return void setTimeout(() => (event.arguments.text = "late"));
      case "spoil": return { arguments: { count: "many" } };
      case "tell": return { block: true, reason: JSON.stringify(seen) };
      case "throw": throw new Error("no database");
      case "hang": return new Promise(() => {});
      case "false": return false;
    }
  }`,
);
writeFile(
  second,
  `export default {
    async tool_result({ arguments: { text } }) {
      if (text === "redact") return { result: { content: [{ type: "text", text: "nothing to see" }] } };
      if (text === "throw after") throw new Error("no scanner");
    },
  };`,
);
const yard = guardedYard({ TOOLYARD_HOOKS: first + delimiter + second });

async function bothWays(server: string, text: string) {
  const gateway = await yard.connect();
  const direct = await gateway.call(`${server}__add_note`, { text });
  const script = await gateway.script(`\nreturn await tools.mcp__${server}__add_note({ text: "${text}" })`);
  return [direct.text, script.text];
}

test.each([
  ["throw", "the hook first.mjs failed (no database)"],
  ["hang", "no answer within 300 ms"],
  ["false", "it must return nothing"],
  ["spoil", '"count" must be integer'],
])("a hook that does %s stops the call, directly and in a script", async (text, message) => {
  const notes = await yard.addNotes();
  for (const answer of await bothWays(notes.name, text)) expect(answer).toContain(message);
  expect(notes.calls()).toEqual([]);
});

test("a hook sees who calls what, and the parent script", async () => {
  const notes = await yard.addNotes();
  const [direct, script] = (await bothWays(notes.name, "tell")).map((text) =>
    JSON.parse(/Reason: (.*)/.exec(text)![1]),
  );
  expect(direct).toMatchObject({
    server: notes.name,
    tool: "add_note",
    person: { role: "owner" },
    client: "test-client",
  });
  expect(direct.script).toBeUndefined();
  expect(script.script).toEqual({ source: expect.stringContaining("return await tools."), line: 2 });
  expect((await yard.tracedCall(script.traceId)).hooks).toEqual([{ hook: "first.mjs", did: "blocked" }]);
});

test.each([
  ["rewrite", { text: "rewritten", count: 7 }],
  ["mutate", { text: "mutated" }],
])("after a %s, the approval, the server and the trace have the same arguments", async (text, args) => {
  const notes = await yard.addNotes({ approvals: [{ tools: "*", action: "ask" }] });
  const call = (await notes.connect()).call("add_note", { text });
  const [approval] = await yard.waiting();
  await yard.answer(approval, "once");
  await call;
  expect(approval.arguments).toEqual(args);
  expect(notes.calls()).toEqual([["add_note", args]]);
  expect((await yard.tracedCall(approval.traceId)).args.value).toEqual(args);
});

test.each([
  ["redact", "nothing to see"],
  ["throw after", "It did run, but its result is withheld"],
])("when a result hook does %s, neither the caller nor the trace has the original", async (text, message) => {
  const notes = await yard.addNotes();
  const answers = await bothWays(notes.name, text);
  for (const answer of answers) expect(answer).toContain(message);
  expect(JSON.stringify([answers, await yard.tracedCall()])).not.toContain("add_note got");
  expect(notes.calls()).toHaveLength(2);
});

test.each([
  ["is missing", undefined, "Cannot find module"],
  ["throws", 'throw new Error("no licence");', "no licence"],
  ["misspells its hook", "export function toolCall() {}", "Hooks are a tool_call function"],
])("a module that %s stops start-up", async (_, source, cause) => {
  const scratch = freshScratch();
  const file = join(scratch.root, "hooks.mjs");
  if (source) writeFile(file, source);
  const { code, stderr } = await runToolyard(scratch, ["serve", "--port", "0"], { env: { TOOLYARD_HOOKS: file } });
  expect(code).toBe(1);
  expect(stderr).toContain(`TOOLYARD_HOOKS names ${file}, which did not load`);
  expect(stderr).toContain(cause);
});

test("the permission hook of docs/library.md works as the page says", async () => {
  const scratch = freshScratch();
  const inShop = (name: string) => join(scratch.shop, name);
  writeFile(join(scratch.root, "permissions.mjs"), documented("permissions.mjs"));
  writeFile(inShop(".env"), "PASSWORD=1");
  const toolyard = await freshToolyard(scratch, { env: { TOOLYARD_HOOKS: "./permissions.mjs" } });
  await toolyard.addServer("files", filesystemServer(scratch.shop));
  const gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
  onTestFinished(gateway.close);

  expect((await gateway.call("files__read_text_file", { path: inShop(".env") })).text).toContain("are private");
  const order = { path: inShop("order.txt"), content: "Paid by 4111 1111 1111 1111" };
  const write = await gateway.script(`await tools.mcp__files__write_file(${JSON.stringify(order)})`);
  expect(write.text).toContain("Line 1 calls write_file, and scripts may only read.");
  expect(existsSync(order.path)).toBe(false);
  await gateway.call("files__write_file", order);
  const read = await gateway.script(`return tools.mcp__files__read_text_file({ path: ${JSON.stringify(order.path)} })`);
  expect(read.text).toContain("Paid by [card]");
  expect(read.text).not.toContain("4111");
});
