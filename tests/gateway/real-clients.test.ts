import { once } from "node:events";
import { createServer } from "node:net";
import { Client as FirstGenerationClient } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { answeringServer, INITIALIZED } from "../support/answering-server.ts";
import { freshScratch } from "../support/fresh.ts";
import { converseWithPi } from "../support/pi.ts";
import { startNode } from "../support/processes.ts";
import { scripted } from "../support/scripted-server.ts";
import { everythingServer } from "../support/servers.ts";
import { LOOPBACK_ONLY, sharedToolyard } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const capabilities = { elicitation: { form: {} }, sampling: {} };
const sampled = () => ({
  model: "m",
  role: "assistant" as const,
  content: { type: "text" as const, text: "Sampled words" },
});
const filledIn = () => ({ action: "accept" as const, content: { name: "Typed name" } });
const authorized = () => ({ authorization: `Bearer ${yard.key}` });

async function firstGeneration(
  Transport: typeof SSEClientTransport | typeof StreamableHTTPClientTransport,
  path: string,
) {
  const client = new FirstGenerationClient({ name: "older", version: "1" }, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, filledIn);
  client.setRequestHandler(CreateMessageRequestSchema, sampled);
  await client.connect(new Transport(new URL(path, yard.toolyard.url), { requestInit: { headers: authorized() } }));
  onTestFinished(() => client.close());
  return { client, callTool: (params: any, options?: object) => client.callTool(params, undefined, options) };
}

async function secondGeneration(modern: boolean, path: string) {
  const { client } = await yard.connect({ capabilities, modern }, path);
  client.setRequestHandler("elicitation/create", filledIn);
  client.setRequestHandler("sampling/createMessage", sampled);
  return { client, callTool: (params: any, options?: object) => client.callTool(params, options) };
}

test.each([
  ["SDK 1 over Streamable HTTP", (path: string) => firstGeneration(StreamableHTTPClientTransport, path)],
  ["SDK 1 over legacy SSE", (path: string) => firstGeneration(SSEClientTransport, `${path}/sse`)],
  ["SDK 2 with a session", (path: string) => secondGeneration(false, path)],
  ["SDK 2 at 2026-07-28", (path: string) => secondGeneration(true, path)],
])("server-everything works from %s", async (_, connect) => {
  const { name } = await yard.add({ ...everythingServer(), exposure: "direct" }, { sampling: true });
  for (const [path, spell] of [
    ["/mcp", (tool: string) => `${name}__${tool.replaceAll("-", "_")}`],
    [`/mcp/servers/${name}`, (tool: string) => tool],
  ] as const) {
    const { client, callTool } = await connect(path);
    const call = async (tool: string, args: object = {}, options?: object) =>
      JSON.stringify(await callTool({ name: spell(tool), arguments: args }, options));
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain(spell("get-sum"));
    expect(await call("get-sum", { a: 2, b: 3 })).toContain("is 5");
    expect(await call("get-tiny-image")).toContain('"type":"image"');
    expect(await call("get-structured-content", { location: "Chicago" })).toContain(
      '"structuredContent":{"temperature"',
    );
    expect(await call("trigger-elicitation-request")).toContain("Typed name");
    expect(await call("trigger-sampling-request", { prompt: "Hi" })).toContain("Sampled words");
    const steps: number[] = [];
    await call(
      "trigger-long-running-operation",
      { duration: 0.3, steps: 3 },
      { onprogress: ({ progress }: any) => steps.push(progress) },
    );
    expect(steps[0]).toBe(1);
    const { prompts } = await client.listPrompts();
    expect((await client.getPrompt({ name: prompts[0]!.name })).messages).toHaveLength(1);
    if (path === "/mcp") continue;
    const { resources } = await client.listResources();
    expect((await client.readResource({ uri: resources[0]!.uri })).contents).toHaveLength(1);
  }
});

test("no tool's schema makes SDK 1 refuse the whole list", async () => {
  const having = (value: unknown) => ({ type: "object", properties: { value } });
  const unusable = [
    { type: "object", required: null },
    having({ type: "string", pattern: "^[\\w-\\.]+$" }),
    having({ nullable: true, allOf: [{ type: "string" }] }),
  ];
  const usable = having({ type: "string", nullable: true, pattern: "^\\p{L}+$" });
  const tools = [
    { name: "any", inputSchema: having(true), outputSchema: having(true) },
    { name: "none", inputSchema: having(false), outputSchema: usable },
    ...unusable.map((outputSchema, index) => ({ name: `odd${index}`, outputSchema })),
  ];
  const { name } = await yard.add(scripted(yard.scratch, { tools }));
  for (const path of ["/mcp", `/mcp/servers/${name}`]) {
    const { client } = await firstGeneration(StreamableHTTPClientTransport, path);
    const listed = (await client.listTools()).tools.slice(0, tools.length);
    expect(listed.map(({ inputSchema, outputSchema }) => [inputSchema, outputSchema])).toEqual([
      [having({}), having({})],
      [having({ not: {} }), usable],
      ...unusable.map(() => [{ type: "object" }, undefined]),
    ]);
  }
});

test("no null in place of an optional field makes a client refuse a result", async () => {
  const { name } = await yard.add(scripted(yard.scratch, { tools: [{ name: "give" }] }));
  const text = { type: "text", text: "3 orders" };
  const link = { type: "resource_link", uri: "note://a", name: "a" };
  const embedded = (resource: object) => ({
    type: "resource",
    resource: { uri: "note://a", blob: "AA==", ...resource },
  });
  const content = [
    { ...text, annotations: null, _meta: null },
    { ...text, annotations: { audience: null, priority: 1, lastModified: null }, _meta: { title: null } },
  ];
  const others = [{ ...link, title: null, size: null }, embedded({ text: null, mimeType: null })];
  const kept = { structuredContent: { title: null }, later: null };
  const expected = [text, { ...text, annotations: { priority: 1 }, _meta: { title: null } }];
  for (const [path, tool, sent, wanted] of [
    ["/mcp", `${name}__give`, content, expected],
    [`/mcp/servers/${name}`, "give", [...content, ...others], [...expected, link, embedded({})]],
  ] as const) {
    const call = { name: tool, arguments: { result: { content: sent, isError: null, _meta: null, ...kept } } };
    const { client } = await firstGeneration(StreamableHTTPClientTransport, path);
    expect(await client.callTool(call)).toEqual({ content: wanted, ...kept });
    expect((await (await yard.connect({ modern: true }, path)).client.callTool(call)).content).toEqual(wanted);
  }
});

test("no malformed prompt makes a client refuse the whole list", async () => {
  const prompts = [
    { name: "nulls", description: null, arguments: [{ name: "who", required: null }] },
    { name: "broken", arguments: "none" },
    { name: "plain" },
  ];
  const url = await answeringServer(({ method }) => ({
    result: method === "initialize" ? { ...INITIALIZED, capabilities: { prompts: {} } } : { prompts },
  }));
  const { name } = await yard.add({ url });
  const { client } = await firstGeneration(StreamableHTTPClientTransport, "/mcp");
  expect((await client.listPrompts()).prompts).toEqual([
    { name: `${name}__nulls`, arguments: [{ name: "who" }] },
    { name: `${name}__plain` },
  ]);
});

test.each([
  ["streamableHttp", "http", "/mcp"],
  ["sse", "sse", "/sse"],
])("server-everything over %s is reached, and again after it restarts", async (mode, type, path) => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const PORT = String((probe.address() as any).port);
  await once(probe.close(), "close");
  const server = await yard.add({ type, url: `http://127.0.0.1:${PORT}${path}` });
  for (const message of ["before", "after"]) {
    const { child, printed, ended } = startNode(
      yard.scratch,
      ["--import", LOOPBACK_ONLY, ...everythingServer(mode).args],
      { env: { PORT } },
    );
    onTestFinished(() => void child.kill("SIGKILL"));
    await printed(new RegExp(`port ${PORT}`));
    expect(await server.call("echo", { message })).toEqual({ text: `Echo: ${message}` });
    child.kill("SIGKILL");
    await ended;
  }
});

test("the real Pi uses server-everything by script, by search and directly, and has a search's match in its next turn", async () => {
  const { name } = await yard.add({ ...everythingServer(), toolExposure: { echo: "direct", "get-sum": "deferred" } });
  const scratch = freshScratch({
    mcpServers: { gw: { url: `${yard.toolyard.url}/mcp`, headers: authorized(), exposure: "direct" } },
  });
  const sum = `mcp__gw__${name}__get_sum`;
  const { declared, toolResults } = await converseWithPi(scratch, [
    { tool: "mcp__gw__tool_search", args: { query: "sum of two numbers", limit: 1 } },
    { tool: sum, args: { a: 2, b: 3 } },
    { tool: `mcp__gw__${name}__echo`, args: { message: "hola" } },
    {
      tool: "mcp__gw__codemode",
      args: {
        code: `return (await tools.mcp__${name}__get_structured_content({ location: "Chicago" })).structuredContent`,
      },
    },
  ]);
  expect(declared[0]).not.toContain(sum);
  expect(declared[1]).toContain(sum);
  expect(toolResults).toEqual(
    ["get_sum", "is 5", "Echo: hola", "temperature"].map((text) => expect.stringContaining(text)),
  );
});

test("the real Pi gets a legacy SSE server through its single-server URL", async () => {
  const { name } = await yard.add(await yard.entry({ transport: "sse", modern: false }));
  const scratch = freshScratch({
    mcpServers: { old: { url: `${yard.toolyard.url}/mcp/servers/${name}`, headers: authorized(), exposure: "direct" } },
  });
  expect((await converseWithPi(scratch, [{ tool: "mcp__old__echo", args: { text: "through" } }])).toolResults).toEqual([
    "through",
  ]);
});
