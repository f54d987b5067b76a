import { afterAll, expect, test } from "vitest";
import { listingServer } from "../cost/real-pi.ts";
import { freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { createScratch } from "../support/scratch.ts";

const scratch = createScratch();
afterAll(scratch.remove);

test("tool_search finds a tool whose parameter name providers refuse, and does not declare it", async () => {
  const taking = (name: string) => ({ type: "object", properties: { filter: { properties: { [name]: {} } } } });
  const tools = [
    { name: "find_stock", inputSchema: taking("$where") },
    { name: "count_stock", inputSchema: taking("where") },
  ];
  const toolyard = await freshToolyard();
  await toolyard.addServer("shop", { ...listingServer(scratch, { tools }), exposure: "deferred" });
  const gateway = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(), { modern: false });
  expect((await gateway.call("tool_search", { query: "stock" })).text).toContain("shop__find_stock");
  expect(await gateway.toolNames()).toEqual(["tool_search", "tool_call", "shop__count_stock"]);
  await gateway.close();
});
