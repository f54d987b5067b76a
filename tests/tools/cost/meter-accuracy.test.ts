import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { freshToolyard } from "../../support/fresh.ts";
import { createScratch } from "../../support/scratch.ts";
import { echoServer, everythingServer, filesystemServer } from "../../support/servers.ts";
import type { RunningToolyard } from "../../support/toolyard.ts";
import { firstRequestTokens, gatewayEntry, listingServer, numbered } from "./real-pi.ts";

const scratch = createScratch();
const [fs, everything, echo] = [filesystemServer(scratch.shop), everythingServer(), echoServer()];
const description = "The files of the shop: its source, its tests and the notes on how orders are shipped.";
const odd = listingServer(scratch, {
  instructions: "Queries the warehouse's stock, by aisle or by article, and reports what must be ordered again.\nMore.",
  tools: [
    { name: "find", description: "Finds stock.", inputSchema: { type: "object", properties: { $where: {} } } },
    { name: "count.all", inputSchema: { type: "object" } },
    { name: `a_${"very_long_".repeat(8)}name`, title: "Cuenta el año 漢字", inputSchema: { type: "object" } },
  ],
});
let toolyard: RunningToolyard;
let key: string;
let baseline: number;

beforeAll(async () => void (baseline = await firstRequestTokens(scratch, {})));
beforeEach(async () => {
  toolyard = await freshToolyard();
  key = await toolyard.createKey();
});
afterAll(scratch.remove);

async function expectMeterToMatchPi(files: object) {
  const { total, unmeasured } = await toolyard.api.get("/scopes/me/cost?wait=true");
  const sent = {
    pi: (await firstRequestTokens(scratch, files)) - baseline,
    gateway: (await firstRequestTokens(scratch, { toolyard: gatewayEntry(toolyard, key) })) - baseline,
  };
  console.info(`meter/sent: Pi ${total.now.pi}/${sent.pi}, gateway ${total.now.gateway}/${sent.gateway}`);
  expect(unmeasured).toEqual([]);
  for (const client of ["pi", "gateway"] as const)
    expect(Math.abs(total.now[client] - sent[client]), client).toBeLessThanOrEqual(0.05 * sent[client]);
}

async function add(servers: Record<string, object>, options?: object) {
  for (const [name, entry] of Object.entries(servers)) await toolyard.addServer(name, entry, options);
}

test.each<[string, Record<string, object>]>([
  ["codemode", { fs }],
  ["deferred", { fs: { ...fs, exposure: "deferred" } }],
  ["direct", { fs: { ...fs, exposure: "direct" } }],
  ["hidden and off", { fs: { ...fs, exposure: "hidden" }, echo: { ...echo, enabled: false } }],
  [
    "mixed rules",
    {
      "tienda-fs": {
        ...fs,
        description,
        toolExposure: { "read_*": "direct", "list_*": "deferred", write_file: "hidden" },
      },
    },
  ],
  ["ten described servers", numbered(10, { ...echo, description })],
  ["ten deferred servers", numbered(10, { ...echo, exposure: "deferred" })],
  ["more description than Pi has room for", numbered(16, { ...echo, description: description.repeat(4) })],
  ["the same, deferred", numbered(16, { ...echo, exposure: "deferred", description: description.repeat(4) })],
  ["server-everything in codemode", { everything }],
  ["server-everything direct, with resources", { everything: { ...everything, exposure: "direct" } }],
  [
    "a server of each exposure",
    {
      everything: { ...everything, exposure: "direct" },
      fs: { ...fs, description },
      echo: { ...echo, exposure: "deferred" },
    },
  ],
  ["a tool that providers would refuse, and odd names", { odd: { ...odd, exposure: "direct" } }],
  [
    "instructions for a description",
    { odd: { ...odd, exposure: "deferred", toolExposure: { "count.all": "direct" } } },
  ],
])("is within 5 percent of the real Pi: %s", async (_, servers) => {
  await add(servers);
  await expectMeterToMatchPi(servers);
});

test.each([false, true])("follows reworded descriptions, with throughToolyard %s", async (throughToolyard) => {
  const entry = { ...echo, exposure: "direct" };
  await add({ echo: entry }, { descriptions: { echo: description.repeat(5) }, throughToolyard });
  await expectMeterToMatchPi({ echo: throughToolyard ? gatewayEntry(toolyard, key, "/servers/echo") : entry });
});

test.each([{ mode: "only" }, { inlineBudget: 400 }])("follows the gateway's setting %j", async (settings) => {
  const servers = { fs: { ...fs, toolExposure: { "read_*": "direct" } } };
  await add(servers);
  await toolyard.api.patch("/scopes/me", settings);
  await expectMeterToMatchPi(servers);
});
