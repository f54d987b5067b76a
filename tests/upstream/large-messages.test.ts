import { describe, expect, test } from "vitest";
import { sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const LIMIT = 64 * 2 ** 20;
const NEARLY = LIMIT - 1000;

async function rawCall(server: string, name: string, args: object) {
  const response = await yard.post(
    { id: 1, method: "tools/call", params: { name, arguments: args } },
    { accept: "application/json" },
    `/mcp/servers/${server}`,
  );
  return { status: response.status, ...((await response.json()) as any) };
}

describe.each([
  { transport: "stdio", streamed: false },
  { transport: "http", streamed: false },
  { transport: "http", streamed: true },
  { transport: "sse", streamed: false },
] as const)("over $transport (as events: $streamed)", ({ transport, streamed }) => {
  test("an answer just under 64 MiB arrives whole; one over fails alone, and the connection serves on", async () => {
    const server = await yard.add(await yard.entry({ transport, modern: false }));
    const { result } = await rawCall(server.name, "repeat", { times: NEARLY, streamed });
    expect(result.content[0].text.length).toBe(NEARLY);

    const beside = server.call("steps", { count: 5, ms: 200 });
    expect((await server.call("repeat", { times: LIMIT + 1, streamed })).error).toMatchObject({
      code: "limit_exceeded",
      message: expect.stringContaining("64 MiB"),
    });
    expect(await beside).toEqual({ text: "done" });
    expect(await server.json("received", { method: "initialize" })).toHaveLength(1);
  });
});

test.each(["stdio", "http"] as const)("a request just under 64 MiB reaches a server over %s", async (transport) => {
  const server = await yard.add(await yard.entry({ transport, modern: false }));
  const { result } = await rawCall(server.name, "measure", { text: "x".repeat(NEARLY) });
  expect(result.content[0].text).toBe(String(NEARLY));
});

test("a request over 64 MiB is refused in JSON that names the limit, with or without a length", async () => {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping", params: { text: "x".repeat(LIMIT) } });
  const headers = { authorization: `Bearer ${yard.key}`, "content-type": "application/json" };
  for (const sent of [body, new Blob([body]).stream()]) {
    const response = await fetch(`${yard.toolyard.url}/mcp`, {
      method: "POST",
      headers,
      body: sent,
      duplex: "half",
    } as RequestInit);
    expect([response.status, await response.json()]).toMatchObject([
      413,
      { error: { message: expect.stringContaining("64 MiB") } },
    ]);
  }
  expect((await yard.post({ id: 2, method: "ping" })).status).toBe(200);
});
