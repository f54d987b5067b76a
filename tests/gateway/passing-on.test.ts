import { describe, expect, test } from "vitest";
import { scripted } from "../support/scripted-server.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const tools = [{ name: "run" }, { name: "job", execution: { taskSupport: "required" } }];

describe.each([false, true])("a server (2026-07-28: %s)", (modernServer) => {
  const add = (more?: object) => yard.add({ ...scripted(yard.scratch, { tools }, { modern: modernServer }), ...more });

  test.each([false, true])("gets a request's _meta by every route (2026-07-28 client: %s)", async (modern) => {
    const server = await add({ toolExposure: { job: "codemode" } });
    const _meta = { traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01`, "example.com/turn": { id: 7 } };
    const [{ client, call }, single] = [await yard.connect({ modern }), await server.connect({ modern })];
    const name = `${server.name}__run`;
    await client.callTool({ name, arguments: {}, _meta: { ..._meta, progressToken: "mine" } });
    await client.callTool({ name: "tool_call", arguments: { name }, _meta });
    await client.callTool({ name: "codemode", arguments: { code: `await tools.mcp__${name}({})` }, _meta });
    await client.getPrompt({ name: `${server.name}__greet`, _meta });
    await single.client.readResource({ uri: "ui://app/page.html", _meta });
    const seen = async (method: string) => JSON.parse((await call(name, { seen: method })).text);
    const calls = (await seen("tools/call")).slice(0, 3);
    expect(calls).toMatchObject([{ _meta }, { _meta }, { _meta }]);
    expect(JSON.stringify(calls)).not.toMatch(/mine|test-client/);
    expect(await seen("prompts/get")).toMatchObject([{ _meta }]);
    const ofSingle = async (args: Record<string, unknown>) =>
      JSON.parse(((await single.client.callTool({ name: "run", arguments: args, _meta })).content[0] as any).text);
    expect(await ofSingle({})).toMatchObject({ _meta });
    expect(await ofSingle({ seen: "resources/read" })).toMatchObject([{ _meta }]);
  });

  test("runs a tool that needs a task as an ordinary call, past the timeout and with its questions", async () => {
    const server = await add({ timeout: 1 });
    const { client, call } = await yard.connect({ capabilities: { elicitation: { form: {} } } });
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
    const name = `${server.name}__job`;
    const messages: unknown[] = [];
    const onprogress = ({ message }: { message?: string }) => messages.push(message);
    const result = await client.callTool({ name, arguments: { task: { polls: 25 } } }, { onprogress });
    expect(result).toEqual({ content: [{ type: "text", text: "done" }] });
    expect(messages).toContain("Thinking");
    expect((await call(name, { task: { polls: 1, asks: true } })).text).toContain("Ada");
    expect(await call(name, { task: { polls: 0, error: { code: -32000, message: "No disk" } } })).toMatchObject({
      errorCode: "server_error",
      text: expect.stringContaining("No disk"),
    });
    expect(await server.call("job", { task: { polls: 0 } })).toEqual({ text: "done" });
  });

  test("has its own error passed on unchanged at its URL", async () => {
    const { client } = await (await add()).connect();
    const error = { code: -32000, message: "No disk", data: { free: 0 } };
    await expect(client.callTool({ name: "run", arguments: { error } })).rejects.toMatchObject(error);
  });

  test("has its task cancelled with the call", async () => {
    const { name } = await add();
    const { client, call } = await yard.connect();
    const abort = new AbortController();
    const job = { name: `${name}__job`, arguments: { task: { polls: 1e6 } } };
    await client.callTool(job, { signal: abort.signal, onprogress: () => abort.abort() }).catch(() => {});
    await expect.poll(async () => (await call(`${name}__run`, { seen: "tasks/cancel" })).text).toContain("task-0");
  });
});

test("a resource link keeps its description and type", async () => {
  const server = await yard.add(scripted(yard.scratch, { tools }));
  const link = { type: "resource_link", uri: "note://q", name: "q", description: "Sales", mimeType: "text/csv" };
  const result = { content: [link] };
  const { text } = await (await yard.connect()).call(`${server.name}__run`, { result });
  expect(text).toMatch(/text\/csv.*Sales.*note:\/\/q/);
  expect((await (await server.connect()).call("run", { result })).content).toEqual([link]);
});

test("a link to the web is to be fetched from there, since its server need not serve it", async () => {
  const server = await yard.add(scripted(yard.scratch, { tools }));
  const result = { content: [{ type: "resource_link", uri: "https://example.com/q.csv", name: "q" }] };
  const { text } = await (await yard.connect()).call(`${server.name}__run`, { result });
  expect(text).toMatch(/Fetch its uri from the web.*https:\/\/example\.com\/q\.csv/);
});

test("the link of a -32042 error reaches the client, the model, a script and the panel", async () => {
  const server = await yard.add({ ...scripted(yard.scratch, { tools }), toolExposure: { job: "codemode" } });
  const url = "https://example.com/connect?id=1";
  const data = { elicitations: [{ mode: "url", elicitationId: "1", url, message: "Connect your calendar." }] };
  const args = { error: { code: -32042, message: "Sign in first", data } };
  const name = `${server.name}__run`;
  const plain = await yard.connect();
  expect(await plain.call(name, args)).toMatchObject({ errorCode: "input_needed", text: expect.stringContaining(url) });
  expect((await plain.script(`await tools.mcp__${name}(${JSON.stringify(args)})`)).text).toContain(url);
  expect((await server.call("run", args)).error.message).toContain(url);
  const opensLinks = await yard.connect({ capabilities: { elicitation: { url: {} } } });
  await expect(opensLinks.call(name, args)).rejects.toMatchObject({ code: -32042, data });
  await expect((await server.connect()).call("run", args)).rejects.toMatchObject({ code: -32042, data });
});

test("an error's data reaches the model and a script", async () => {
  const { name } = await yard.add({ ...scripted(yard.scratch, { tools }), toolExposure: { job: "codemode" } });
  const args = { error: { code: -32000, message: "Slow down", data: { retryAfter: 30 } } };
  const client = await yard.connect();
  const told = '-32000 {"retryAfter":30}: Slow down';
  expect((await client.call(`${name}__run`, args)).text).toContain(told);
  expect((await client.script(`await tools.mcp__${name}__run(${JSON.stringify(args)})`)).text).toContain(told);
});

test("a list ends at an empty cursor that its server refuses", async () => {
  const { name } = await yard.add(scripted(yard.scratch, { tools, emptyCursor: true }));
  expect(await (await yard.connect()).toolNames()).toContain(`${name}__run`);
});

test("a huge error at a server's URL is cut, and a key for that server can download it", async () => {
  const server = await yard.add(scripted(yard.scratch, { tools }));
  const key = await yard.toolyard.createKey({ server: server.name });
  const { client } = await server.connect({}, key);
  const error = { code: -32000, message: `Start ${"no disk ".repeat(200_000)}end`, data: { free: 0 } };
  const failure = await client.callTool({ name: "run", arguments: { error } }).catch((thrown) => thrown);
  expect(failure).toMatchObject({ code: -32000, data: error.data, message: expect.stringMatching(/^Start .*end$/s) });
  expect(failure.message.length).toBeLessThan(20 * 1024);
  const whole = await fetch(/GET (\S+)/.exec(failure.message)![1]!, { headers: { authorization: `Bearer ${key}` } });
  expect((await whole.text()) === error.message).toBe(true);
});

test("tool_call does not run a tool without the arguments that were put in the wrong place", async () => {
  const { name } = await yard.add(scripted(yard.scratch, { tools }));
  const { call } = await yard.connect();
  for (const misplaced of [{ dryRun: true }, { args: { dryRun: true } }, { arguments: null, dryRun: true }])
    expect(await call("tool_call", { name: `${name}__run`, ...misplaced })).toMatchObject({
      errorCode: "invalid_arguments",
      text: expect.stringContaining('"arguments"'),
    });
  for (const fields of [{}, { arguments: {}, reason: "To see" }])
    expect((await call("tool_call", { name: `${name}__run`, ...fields })).isError).toBeUndefined();
});
