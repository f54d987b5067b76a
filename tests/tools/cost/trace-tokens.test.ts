import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { echoServer, everythingServer, filesystemServer } from "../../support/servers.ts";
import { apiClient, type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
const lines = (count: number) => Array.from({ length: count }, (_, n) => `Order ${n % 900} was "sent".\n`).join("");

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await toolyard.addServer("fs", filesystemServer(scratch.shop));
  await toolyard.addServer("echo", echoServer());
  await toolyard.addServer("all", everythingServer());
});
afterAll(() => toolyard.stop().then(scratch.remove));

async function tokensOf(path: string, body: object) {
  const { traceId, ...answer } = await toolyard.api.post(`/scopes/me/${path}`, body);
  return { traceId, answer, ...(await toolyard.api.get(`/traces/${traceId}/tokens`)) };
}

test("sets what a script's tools returned against its output, without its lookups", async () => {
  const text = lines(100);
  const { answer, calls, returned, reachedModel, tokenizer } = await tokensOf("runs", {
    code: `await api("echo"); for (const n of [1, 2]) await tools.mcp__echo__echo({ text: ${JSON.stringify(text)} }); return "done";`,
  });
  const each = { tokens: countTokens(text), estimated: false };
  expect(tokenizer).toBe("o200k_base");
  expect(calls).toEqual([{ tokens: expect.any(Number), estimated: false }, each, each]);
  expect(returned).toEqual({ tokens: 2 * each.tokens, estimated: false });
  expect(reachedModel.tokens).toBe(countTokens(answer.content.map((block: any) => block.text).join("\n")));
});

test("a plain call reaches the model whole, and an image is not counted as text", async () => {
  const { answer, returned, reachedModel } = await tokensOf("calls", { name: "all__get_tiny_image" });
  expect(returned.tokens).toBe(countTokens(answer.result.content.flatMap((block: any) => block.text ?? []).join("\n")));
  expect(reachedModel).toEqual(returned);
});

test.each([
  ["a result that was cut", "echo__echo", 40_000, true],
  ["a cut result that came twice, as text and as structure", "fs__read_text_file", 40_000, true],
  ["a result whose structured copy alone was cut", "fs__read_text_file", 8_000, false],
])("counts %s", async (_, name, count, estimated) => {
  const [text, path] = [lines(count), join(scratch.shop, "orders.txt")];
  writeFile(path, text);
  const { returned } = await tokensOf("calls", { name, arguments: name === "echo__echo" ? { text } : { path } });
  expect(returned.estimated).toBe(estimated);
  expect(Math.abs(returned.tokens / countTokens(text) - 1)).toBeLessThan(0.02);
});

test("scales for the calls that a trace did not keep", async () => {
  const { returned } = await tokensOf("runs", {
    code: `for (let n = 0; n < 25; n++) await Promise.all(Array.from({ length: 100 }, () => tools.mcp__echo__echo({ text: "hello world" })));`,
  });
  expect(returned).toEqual({ tokens: 5000, estimated: true });
});

test("is refused to a key that only calls tools, and for a trace that does not exist", async () => {
  const { traceId } = await tokensOf("calls", { name: "echo__echo", arguments: { text: "mine" } });
  const agent = apiClient(toolyard.url, await toolyard.createKey());
  expect((await agent.request("GET", `/traces/${traceId}/tokens`)).status).toBe(403);
  for (const id of ["1", "abc"]) expect((await toolyard.api.request("GET", `/traces/${id}/tokens`)).status).toBe(404);
});

test("a project's manager gets a member's figures only once the trace is shared", async () => {
  const email = "member@example.test";
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("echo", echoServer(), { runsOn: "host" }, "shop");
  await toolyard.cli(["user", "add", email]);
  await toolyard.cli(["project", "add-member", "shop", email, "--role", "viewer"]);
  const key = await toolyard.cli(["key", "create", "--project", "shop", "--manage", "--user", email]);
  const member = apiClient(toolyard.url, key.stdout.trim());
  const { traceId } = await member.post("/scopes/shop/calls", {
    name: "echo__echo",
    arguments: { text: "hello world" },
  });
  const path = `/traces/${traceId}/tokens`;
  expect((await toolyard.api.request("GET", path)).status).toBe(404);
  await member.put(`/traces/${traceId}/shared`, { shared: true });
  expect((await toolyard.api.get(path)).returned.tokens).toBe(2);
});
