import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { serveInvented } from "../../bench/tasks/invented-server.ts";
import { billing } from "../../bench/tasks/tuning-servers.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { freePort } from "../../support/processes.ts";
import { createScratch } from "../../support/scratch.ts";
import { filesystemServer } from "../../support/servers.ts";
import { join } from "../../support/team.ts";
import { type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const SECRET = "correcthorsebattery";
const tool = (name, description, run = () => ({})) => ({ name, description, parameters: {}, run });
const tools = [
  tool("list_orders", "Lists orders.", () => ({ orders: [{ buyer: "Ada Private", [SECRET]: 4711 }], next: null })),
  tool("list_refunds", "Lists refunds."),
  tool("export_report", "Exports a report."),
  tool("download", "Gives a report as a file, ready for export."),
];
const scratch = createScratch();
let toolyard: RunningToolyard;
let shop: Awaited<ReturnType<typeof serveInvented>>;
let projects = 0;

beforeAll(async () => {
  [toolyard, shop] = await Promise.all([
    startToolyard(scratch, { port: await freePort() }),
    serveInvented([{ name: "shop", description: "A shop", tools }, billing().server]),
  ]);
  await toolyard.api.patch("/preferences", { allowedHosts: [new URL(shop.mcpServers.shop.url).host] });
  await toolyard.cli(["secret", "set", "TOKEN"], { input: SECRET });
});
afterAll(() => toolyard.stop().then(shop.close).then(scratch.remove));

/** A scope in which nothing has been used. */
async function freshProject() {
  const slug = `p${++projects}`;
  await toolyard.api.post("/scopes", { slug });
  await toolyard.addServer("shop", shop.mcpServers.shop, undefined, slug);
  const ownKey = await toolyard.createKey({}, slug);
  async function connect({ key = ownKey, modern = false } = {}) {
    const client = await connectClient(`${toolyard.url}/mcp/projects/${slug}`, key, { modern });
    onTestFinished(() => client.close().catch(() => {}));
    const description = async () =>
      (await client.client.listTools(undefined, { cacheMode: "refresh" })).tools[0].description;
    const best = async (query) =>
      (await client.script(`return searchTools("${query}")[0].name`)).text.split("\n").at(-1);
    return { ...client, description, best };
  }
  async function use(name, times = 2) {
    const client = await connect();
    for (let n = 0; n < times; n++) await client.script(`for (const n of [1, 2, 3]) await tools.shop.${name}()`);
  }
  const hide = (name) =>
    toolyard.api.patch(`/scopes/${slug}/servers/shop`, { entry: { toolExposure: { [name]: "hidden" } } });
  async function teammate() {
    const member = await join(toolyard, `member${slug}@example.com`);
    await toolyard.cli(["project", "add-member", slug, member.email, "--role", "editor"]);
    return connect({ key: await member.createKey(slug) });
  }
  return { slug, connect, use, hide, teammate };
}

test("a new session's description declares what was used twice, with its shape and no value or secret", async () => {
  const { connect, use } = await freshProject();
  await use("list_orders");
  await use("list_refunds", 1);
  const description = await (await connect()).description();
  expect(description).toContain("tools.mcp__shop__list_orders() → { data: { orders: { buyer: string;");
  expect(description).not.toMatch(new RegExp(`list_refunds|Private|4711|${SECRET}`));
});

test("codemode is still marked to be loaded at once when it declares tools", async () => {
  const { connect, use } = await freshProject();
  await use("list_orders");
  expect((await (await connect()).client.listTools()).tools[0]).toMatchObject({
    description: expect.stringContaining("list_orders"),
    _meta: { "anthropic/alwaysLoad": true },
  });
});

test.each([false, true])(
  "the description stays as it was, and loses a tool that is hidden (stateless: %s)",
  async (modern) => {
    const { connect, use, hide } = await freshProject();
    await use("list_orders");
    const client = await connect({ modern });
    const before = await client.description();
    expect(before).toContain("list_orders");
    await use("list_refunds", 3);
    expect(await client.description()).toBe(before);
    await hide("list_orders");
    expect(await client.description()).not.toContain("list_orders");
    const next = await (await connect()).description();
    expect(next).toContain("list_refunds");
    expect(next).not.toContain("list_orders");
  },
);

test("use counts for one person and one folder", async () => {
  const { slug, connect, use, teammate } = await freshProject();
  await use("list_orders");
  const member = await teammate();
  expect(await member.best("list orders")).toBe("mcp__shop__list_orders");
  expect(await member.description()).not.toContain("list_orders");
  const elsewhere = await connect({ key: await toolyard.createKey({ folder: scratch.shop }, slug) });
  expect(await elsewhere.description()).not.toContain("list_orders");
});

test("a tool that was called after a query ranks first for a similar one, for that person, until it is hidden", async () => {
  const { connect, hide, teammate } = await freshProject();
  const client = await connect();
  expect(await client.best("export a report as csv")).toBe("mcp__shop__export_report");
  for (let n = 0; n < 2; n++)
    await client.script('await api("shop", "export a report as csv"); await tools.shop.download()');
  expect(await (await connect()).best("exporting the csv reports")).toBe("mcp__shop__download");
  expect(await client.best("export")).toBe("mcp__shop__export_report");
  expect(await (await teammate()).best("export a report as csv")).toBe("mcp__shop__export_report");
  await hide("download");
  expect((await client.script('return api("shop", "export a report as csv")')).text).not.toContain("download");
});

test.each([
  ["files", 500, ["read a file", "list a directory", "find files by name", "edit a file", "file size"]],
  ["billing", 250, ["invoices", "open invoices of a customer", "refund", "stock prices"]],
])("a look-up in %s costs under %i tokens", async (name, max, queries) => {
  await toolyard.addServer(name, shop.mcpServers[name] ?? filesystemServer(scratch.shop));
  const client = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
  for (const query of queries) {
    const { text } = await client.script(`return api("${name}", "${query}")`);
    expect(text).toContain(`mcp__${name}`);
    expect(countTokens(text)).toBeLessThan(max);
  }
  await client.close();
});

test("an argument error gives the bounds and defaults", async () => {
  const { slug, connect } = await freshProject();
  await toolyard.addServer("billing", shop.mcpServers.billing, undefined, slug);
  const { text } = await (await connect()).script('await tools.billing.list_invoices({ limit: "all" })');
  expect(text).toContain("limit?: number /* min 1, max 25, default 10 */");
});

test("use, and a session's description, survive a restart", async () => {
  const { connect, use } = await freshProject();
  await use("list_orders");
  const client = await connect();
  const before = await client.description();
  await use("list_refunds");
  await toolyard.stop();
  toolyard = await startToolyard(scratch, { port: toolyard.port });
  expect(await client.description()).toBe(before);
  expect(await (await connect()).description()).toMatch(/list_refunds/);
});
