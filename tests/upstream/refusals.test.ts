import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { type Answer, answeringServer, INITIALIZED } from "../support/answering-server.ts";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const UNKNOWN = { error: { code: -32601, message: "Method not found" } };

test.each<Answer>([
  { error: { code: -32000, message: "No such workspace" } },
  { status: 400, body: { error: "No such workspace" } },
  { status: 404, body: { error: "No such workspace" } },
])("a refused handshake is quoted, although the other revision was tried after it: %j", async (refusal) => {
  const url = await answeringServer(({ method }) => (refusal.status || method === "initialize" ? refusal : UNKNOWN));
  const server = await yard.add({ url });
  expect((await server.call("any")).error).toMatchObject({
    code: "server_down",
    message: expect.stringContaining("No such workspace"),
  });
});

test.each([
  { success: false, msg: "The key sk-live-4f9a8b7c6d5e4f3a2b1c has expired" },
  { jsonrpc: "2.0", id: null, error: { code: -32000, message: "The key sk-live-4f9a8b7c6d5e4f3a2b1c has expired" } },
])("JSON that answers no request is quoted, masked and cut, although its status is 200: %j", async (refusal) => {
  let refused = "initialize";
  const url = await answeringServer(({ method }) =>
    method === refused
      ? { body: { ...refusal, more: "x".repeat(5000) } }
      : { result: method === "initialize" ? INITIALIZED : { tools: [{ name: "run" }] } },
  );
  const server = await yard.add({ url, headers: { "X-Api-Key": "sk-live-4f9a8b7c6d5e4f3a2b1c" } });
  for (refused of ["initialize", "tools/call"]) {
    const { message } = (await server.call("run")).error;
    expect(message).toMatch(/did not answer as an MCP server does.*The key .* has expired/);
    expect(message).not.toContain("4f9a8b7c");
    expect(message.length).toBeLessThan(500);
  }
});

test("a mistyped tool is not blamed on a failed server whose name begins its server's", async () => {
  const failed = await yard.add({ command: "no-such-program" });
  await yard.toolyard.addServer(`${failed.name}hub`, unruly());
  onTestFinished(() => yard.toolyard.api.delete(`${failed.path}hub`));
  const { call } = await yard.connect();
  for (const name of [`${failed.name}hub__ecko`, `mcp__${failed.name}hub__ecko`])
    expect(await call("tool_call", { name })).toMatchObject({
      errorCode: "unknown_tool",
      text: expect.stringContaining(`Nearest names: ${failed.name}hub__echo`),
    });
  expect((await call("tool_call", { name: `${failed.name}__echo` })).text).toContain("no-such-program");
});

test("a command's token that has expired is fetched again, and a refusal of the new one is quoted", async () => {
  const file = join(yard.scratch.root, "token");
  let [valid, calls] = ["", 0];
  const url = await answeringServer(({ method }, { authorization }) => {
    if (authorization !== valid) return { status: 401, body: { error: `${authorization} was revoked` } };
    if (method === "initialize") return { result: INITIALIZED };
    return { result: method === "tools/list" ? { tools: [{ name: "run" }] } : (calls++, { content: [] }) };
  });
  const server = await yard.add({ url, headers: { Authorization: `!cat ${file}` } });
  for (valid of ["Bearer 1a2b3c4d5e6f", "Bearer 6f5e4d3c2b1a"]) {
    writeFileSync(file, valid);
    expect((await server.call("run")).error).toBeUndefined();
  }
  valid = "none";
  const { code, message } = (await server.call("run")).error;
  expect([code, calls]).toEqual(["sign_in_needed", 2]);
  expect(message).toMatch(/HTTP 401.*was revoked/);
  expect(message).not.toContain("6f5e4d");
});
