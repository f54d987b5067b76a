import { afterAll, expect, test } from "vitest";
import { listingServer } from "../tools/cost/real-pi.ts";
import { freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { createScratch } from "../support/scratch.ts";

const scratch = createScratch();
afterAll(scratch.remove);

const taking = (name: string) => ({ type: "object", properties: { filter: { properties: { [name]: {} } } } });
const tools = [
  { name: "find_stock", inputSchema: taking("$where") },
  { name: "count_stock", inputSchema: taking("where") },
];

test("tool_search finds a tool whose parameter name providers refuse, and does not declare it", async () => {
  const toolyard = await freshToolyard();
  await toolyard.addServer("shop", { ...listingServer(scratch, { tools }), exposure: "deferred" });
  const gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(), { modern: false });
  expect((await gateway.call("tool_search", { query: "stock" })).text).toContain("shop__find_stock");
  expect(await gateway.toolNames()).toEqual(["tool_search", "tool_call", "shop__count_stock"]);
  await gateway.close();
});

test("such a tool is not listed when it is direct either, and the search pair leads to it", async () => {
  const toolyard = await freshToolyard();
  await toolyard.addServer("shop", { ...listingServer(scratch, { tools }), exposure: "direct" });
  await toolyard.api.post("/scopes/me/servers/shop/reconnect", {});
  const gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(), { modern: false });
  expect(await gateway.toolNames()).toEqual(["tool_search", "tool_call", "shop__count_stock"]);
  expect((await gateway.client.listTools()).tools[0]?.description).toContain("Servers: shop");
  expect((await gateway.call("tool_search", { query: "stock" })).text).toContain("shop__find_stock");

  await toolyard.api.patch("/scopes/me/servers/shop", { entry: { toolExposure: { find_stock: "hidden" } } });
  expect(await gateway.toolNames()).toEqual(["shop__count_stock"]);
  await gateway.close();
});
