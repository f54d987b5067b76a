import { createScratch } from "../support/scratch.ts";
import { startToolyard } from "../support/toolyard.ts";
import { madeUpCatalog, serveCatalog } from "./catalogs.ts";
import { leanClient } from "./lean-client.ts";
import { seedHistory } from "./made-up-history.ts";
import { atMost, check, medianTime, memoryMb, table, timed } from "./measure.ts";

const SIZES = [
  { servers: 5, people: 5, traces: 1000 },
  { servers: 200, people: 200, traces: 1_000_000 },
];
const TOOLS_EACH = 50;

async function measureAt(size: (typeof SIZES)[number]) {
  const { catalog } = madeUpCatalog(size.servers, TOOLS_EACH);
  const served = await serveCatalog(catalog);
  const scratch = createScratch({ mcpServers: served.mcpServers });
  await seedHistory({ home: scratch.toolyardHome }, catalog, size);
  const figures = new Map<string, { value: number; target?: number }>();
  const note = (name: string, value: number, target?: number) => figures.set(name, { value, target });
  const time = async (name: string, work: (n: number) => unknown, target?: number) =>
    note(name, await medianTime(7, work), target);

  let toolyard = await startToolyard(scratch);
  note("Connect every server for the first time", await timed(() => toolyard.api.post("/scopes/me/check")));
  await toolyard.stop();
  note("Start-up", await timed(async () => (toolyard = await startToolyard(scratch))));
  const { api, cli } = toolyard;
  const gateway = await leanClient(`${toolyard.url}/mcp`, { key: await toolyard.createKey(), stateless: true });
  const [{ server, tools }] = catalog;
  note(
    "Gateway: first search after start-up",
    await timed(() => gateway.call("tool_search", { query: "approve an invoice" })),
  );
  await time("Gateway: list tools", () => gateway.rpc("tools/list"));
  await time("Gateway: call a remote tool", async () =>
    check((await gateway.call("tool_call", { name: `${server}.${tools[0].name}` })) === "done", "not done"),
  );
  await time("Gateway: unknown tool, with nearest names", () => gateway.call("tool_call", { name: "aprove_invoise" }));
  await time("Gateway: script with a lookup", () =>
    gateway.call("codemode", { code: 'return api("approve an invoice")' }),
  );
  await time("API: list servers", () => api.get("/scopes/me/servers"));
  await time("API: one server with its tools", () => api.get(`/scopes/me/servers/${server}`));
  await time("API: edit a server and write its file", (n) =>
    api.patch(`/scopes/me/servers/${server}`, { entry: { description: `Edit ${n}` } }),
  );
  await time("API: list traces", () => api.get("/traces"), 100);
  const { traces } = await api.get(`/traces?server=${server}`);
  await time("API: one trace", () => api.get(`/traces/${traces.at(-1).id}`));
  await time("API: usage of a day", () => api.get("/scopes/me/usage"));
  await time("API: settings", () => api.get("/preferences"));
  for (const words of ["--help", "traces", "search invoice", "key list", "export", "mcp list", "cost"]) {
    await time(`\`toolyard ${words}\``, async () => check((await cli(words.split(" "))).code === 0, words), 300);
  }
  note("Memory afterwards, MB", memoryMb(toolyard.child.pid!));
  gateway.close();
  await toolyard.stop();
  served.close();
  scratch.remove();
  return figures;
}

export async function benchScale() {
  const [small, large] = [await measureAt(SIZES[0]), await measureAt(SIZES[1])];
  const labels = SIZES.map(
    ({ servers, people, traces }) =>
      `${servers} servers, ${(servers * TOOLS_EACH).toLocaleString("en")} tools, ${people} people, ${traces.toLocaleString("en")} traces`,
  );
  const row = table("Small and large", ["Milliseconds", ...labels, "Target"]);
  for (const [name, { value, target }] of large)
    row(name, small.get(name)!.value, value, target ? atMost(value, target, " ms") : "");
}
