import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHROMIUM, NO_CHROMIUM } from "../e2e/chromium.ts";
import { echoServer, everythingServer, filesystemServer, memoryServer, playwrightServer } from "../support/servers.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { TOOLYARD_BIN } from "../support/toolyard.ts";

const yard = sharedToolyard();
const { scratch } = yard;
const SLOW = { timeout: 240_000 };

type Entry = { command: string; args: string[]; env?: Record<string, string> };
type Call = [tool: string, args?: Record<string, unknown>];
type Route = (typeof ROUTES)[number];
const ROUTES = ["single-server URL", "stdio", "script", "direct", "tool_call"] as const;

const program = ({ command, args, env }: Entry) =>
  new StdioClientTransport({ command, args, env: { ...scratch.env, ...env }, cwd: scratch.shop, stderr: "ignore" });

/** The same client by every route. It declares what Toolyard does, since a server may offer its tools by that. */
async function connect(transport: Parameters<Client["connect"]>[0]) {
  const client = new Client(
    { name: "differential", version: "1" },
    { capabilities: { elicitation: { form: {}, url: {} } } },
  );
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  // This way of calling also runs a task where the tool's definition asks for one.
  const call = async (name: string, args: object = {}): Promise<any> => {
    for await (const message of client.experimental.tasks.callToolStream(
      { name, arguments: { ...args } },
      undefined,
      SLOW,
    )) {
      if (message.type === "error") throw message.error;
      if (message.type === "result") return message.result;
    }
  };
  const close = async () => {
    if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
    await client.close();
  };
  return { tools, call, close };
}

async function through(route: Route, server: string) {
  if (route === "stdio")
    return connect(program({ command: process.execPath, args: [TOOLYARD_BIN, "stdio", "--server", server] }));
  const url = new URL(route === "single-server URL" ? `/mcp/servers/${server}` : "/mcp", yard.toolyard.url);
  const key = await yard.toolyard.createKey({ folder: scratch.shop });
  const client = await connect(
    new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${key}` } } }),
  );
  if (route === "single-server URL") return client;
  const call = async (tool: string, args: object = {}) => {
    const name = `${server}__${tool.replaceAll("-", "_")}`;
    if (route === "direct") return client.call(name, args);
    if (route === "tool_call") return client.call("tool_call", { name, arguments: args });
    const code = `return JSON.stringify(await tools[${JSON.stringify(name)}](${JSON.stringify(args)}))`;
    return JSON.parse((await client.call("codemode", { code })).content[1].text);
  };
  return { ...client, call };
}

/** Leaves out what differs between two native runs too: the clock, and the id of a task. */
function steady({ _meta, ...result }: any) {
  const json = JSON.stringify(result).replace(/\d{4}-\d\d-\d\dT[\d:.-]+Z|\d+:\d\d:\d\d\s[AP]M/g, "TIME");
  return JSON.parse(json);
}

/** On a scope's URL a link or an embedded text becomes text, which must say all that the block did. */
function asForModel(result: any) {
  const content = result.content.map((block: any) => {
    if (block.type === "text" || block.type === "image") return block;
    const { uri, description, mimeType, text } = block.resource ?? block;
    const facts = block.resource ? [uri, text] : [uri, description, mimeType];
    return { type: "text", text: expect.toSatisfy((given: string) => facts.every((fact) => given.includes(fact))) };
  });
  return { ...result, content };
}

/** Makes the calls natively and by each route, every time from the same start. Resolves to the native results. */
async function compare(entry: Entry, calls: Call[], { reset = () => {}, routes = ROUTES as readonly Route[] } = {}) {
  const { name } = await yard.add({ ...entry, exposure: "direct", timeout: 200 });
  // Another server makes the gateway declare codemode and tool_call.
  await yard.add({ ...echoServer(), toolExposure: { echo: "deferred" } });
  const run = async (open: () => ReturnType<typeof connect>) => {
    reset();
    const { tools, call, close } = await open();
    const results = [];
    for (const [tool, args] of calls) results.push(steady(await call(tool, args)));
    await close();
    return { tools: tools.map(({ execution, ...tool }) => tool), results };
  };
  const native = await run(() => connect(program(entry)));
  for (const route of routes) {
    const { tools, results } = await run(() => through(route, name));
    const isForModel = route === "direct" || route === "tool_call";
    expect(results, route).toEqual(isForModel ? native.results.map(asForModel) : native.results);
    if (route === "single-server URL" || route === "stdio") expect(tools, route).toEqual(native.tools);
    else
      expect(tools, route).toEqual(
        expect.arrayContaining(
          native.tools.map((tool) => ({
            ...tool,
            name: `${name}__${tool.name.replaceAll("-", "_")}`,
            _meta: { ...tool._meta, "anthropic/alwaysLoad": true },
          })),
        ),
      );
  }
  return native.results;
}

const failures = (results: any[]) => results.map(({ isError }) => isError === true);

test("server-everything answers the same by every route", SLOW, async () => {
  const results = await compare(everythingServer(), [
    ["echo", { message: ' añ😀 "\\\n\u0000\u2028 ' }],
    ["get-sum", { a: 1e-7, b: -0.1 }],
    ["get-tiny-image"],
    ["get-annotated-message", { messageType: "error", includeImage: true }],
    ["get-structured-content", { location: "Chicago" }],
    ["get-resource-links", { count: 2 }],
    ["get-resource-reference", { resourceType: "Text", resourceId: 3 }],
    ["trigger-long-running-operation", { duration: 0.05, steps: 2 }],
  ]);
  expect(failures(results)).not.toContain(true);
});

test("its tool that requires a task gives the same report", SLOW, async () => {
  const calls: Call[] = [["simulate-research-query", { topic: "tides" }]];
  const [report] = await compare(everythingServer(), calls, { routes: ["direct"] });
  expect(report.content[0].text).toContain("Research Report: tides");
});

test("the filesystem server answers the same by every route, failures included", SLOW, async () => {
  const folder = join(scratch.shop, "files");
  const path = join(folder, "ñ 02134.txt");
  const reset = () => (rmSync(folder, { recursive: true, force: true }), void mkdirSync(folder));
  const calls: Call[] = [
    ["write_file", { path, content: "007\r\n  null \n9007199254740993\n" }],
    ["read_text_file", { path, head: 2 }],
    ["edit_file", { path, edits: [{ oldText: "null", newText: "false" }] }],
    ["read_multiple_files", { paths: [path, join(folder, "missing")] }],
    ["list_directory_with_sizes", { path: folder }],
    ["directory_tree", { path: folder }],
    ["search_files", { path: folder, pattern: "*.txt" }],
    ["read_text_file", { path: join(scratch.shop, "README.md") }],
  ];
  const results = await compare(filesystemServer(folder), calls, { reset });
  expect(failures(results)).toEqual([...Array(7).fill(false), true]);
});

test("the memory server builds the same graph by every route", SLOW, async () => {
  const file = join(scratch.root, "memory.jsonl");
  const entities = ["02134", "true", " "].map((name) => ({ name, entityType: "", observations: ["1.0", "null"] }));
  const calls: Call[] = [
    ["create_entities", { entities }],
    ["create_relations", { relations: [{ from: "02134", to: "true", relationType: "0" }] }],
    ["delete_observations", { deletions: [{ entityName: " ", observations: ["1.0"] }] }],
    ["search_nodes", { query: "02134" }],
    ["add_observations", { observations: [{ entityName: "nobody", contents: [] }] }],
    ["read_graph"],
  ];
  const results = await compare(memoryServer(file), calls, { reset: () => rmSync(file, { force: true }) });
  expect(failures(results)).toEqual([false, false, false, false, true, false]);
  expect(results.at(-1).structuredContent.entities).toHaveLength(3);
});

if (!CHROMIUM && process.env.CI === "true") throw new Error(NO_CHROMIUM);
if (!CHROMIUM) process.stderr.write(`SKIPPED: ${NO_CHROMIUM}\n`);

describe.runIf(CHROMIUM)("@playwright/mcp", () => {
  async function servePages() {
    const pages = createServer(({ url = "" }, response) =>
      response
        .writeHead(200, { "content-type": "text/html" })
        .end(`<title>Page ${url.slice(1)}</title><link rel="icon" href="data:,"><h1>Hello</h1>`),
    ).listen(0, "127.0.0.1");
    await once(pages, "listening");
    onTestFinished(() => void pages.close().closeAllConnections());
    return `http://127.0.0.1:${(pages.address() as AddressInfo).port}`;
  }

  test("sees the same page, and takes the same screenshot with no arguments", SLOW, async () => {
    const calls: Call[] = [
      ["browser_navigate", { url: `${await servePages()}/shop` }],
      ["browser_snapshot"],
      ["browser_evaluate", { function: "() => document.title" }],
      ["browser_take_screenshot", {}],
    ];
    const results = await compare(playwrightServer(CHROMIUM!), calls, { routes: ["direct", "script"] });
    expect(failures(results)).not.toContain(true);
    expect(results.at(-1).content).toContainEqual(expect.objectContaining({ type: "image" }));
  });

  test("two sessions do not see each other's tabs", SLOW, async () => {
    const url = await servePages();
    const { name } = await yard.add({ ...playwrightServer(CHROMIUM!), timeout: 200 });
    const [one, two] = [await through("direct", name), await through("script", name)];
    await one.call("browser_navigate", { url: `${url}/first` });
    await two.call("browser_navigate", { url: `${url}/second` });
    const tabsOf = async ({ call }: typeof one) =>
      new Set(JSON.stringify(await call("browser_tabs", { action: "list" })).match(/Page (first|second)/g));
    expect([await tabsOf(one), await tabsOf(two)]).toEqual([new Set(["Page first"]), new Set(["Page second"])]);
    await Promise.all([one.close(), two.close()]);
  });
});
