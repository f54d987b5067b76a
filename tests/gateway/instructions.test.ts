import * as fc from "fast-check";
import { join } from "node:path";
import { expect, test } from "vitest";
import { INSTRUCTIONS_MAX_BYTES, scopeInstructions } from "../../server/gateway/scope-instructions.ts";
import { connectClient } from "../support/mcp-client.ts";
import { converseWithPi } from "../support/pi.ts";
import { writeFile } from "../support/scratch.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { gatewayEntry, listingServer } from "../tools/cost/real-pi.ts";

const yard = sharedToolyard();
const tools = (...names: string[]) => names.map((name) => ({ name, inputSchema: { type: "object" } }));

test.each([false, true])("a client is told of its servers, and of nothing hidden (2026-07-28: %s)", async (modern) => {
  const add = async (listing: Parameters<typeof listingServer>[1], entry: object) =>
    (await yard.add({ ...listingServer(yard.scratch, listing), exposure: "codemode", ...entry })).name;
  const shop = await add(
    { tools: tools("sell"), instructions: "# Shop\n\nCheck the stock\nbefore you sell." },
    { description: "The till", exposure: "direct" },
  );
  const browser = await add({ tools: tools("take_screenshot", "wipe") }, { toolExposure: { wipe: "hidden" } });
  await add({ tools: tools("vault"), instructions: "Opens the vault" }, { exposure: "hidden" });
  await add({ tools: [], instructions: "Reads the vault" }, { exposure: "hidden" });
  await yard.toolyard.api.get("/scopes/me/cost?wait=true");

  const { client, close } = await connectClient(`${yard.toolyard.url}/mcp`, yard.key, { modern });
  const [first, ...rest] = client.getInstructions()!.split("\n");
  expect(first).toBe(
    `Toolyard gives you these MCP servers: ${shop}, ${browser}. To find and call their tools, use codemode.`,
  );
  expect(rest.slice(-2)).toEqual([
    `- ${shop}: The till - Check the stock before you sell.`,
    `- ${browser}: tools take_screenshot`,
  ]);
  expect(rest.join()).not.toMatch(/vault|wipe/);
  const marks = (await client.listTools()).tools.map(({ name, _meta }) => [name, _meta?.["anthropic/alwaysLoad"]]);
  expect(marks).toEqual([
    ["codemode", true],
    [`${shop}__sell`, true],
  ]);
  await close();
});

test("neither the instructions nor the marks reach Pi's model", async () => {
  const { name } = await yard.add({ ...listingServer(yard.scratch, { tools: tools("sell") }), exposure: "codemode" });
  const agentDir = join(yard.scratch.root, "other-agent");
  writeFile(join(agentDir, "mcp.json"), { mcpServers: { toolyard: gatewayEntry(yard.toolyard, yard.key) } });
  const { requests } = await converseWithPi(yard.scratch, ["hello"], { env: { PI_CODING_AGENT_DIR: agentDir } });
  expect(JSON.stringify(requests)).toMatch(new RegExp(`mcp__toolyard__codemode.*\\b${name}\\b`));
  expect(JSON.stringify(requests)).not.toMatch(/Toolyard gives you|alwaysLoad/);
});

test("the text keeps to the limit, and each server is named or counted", () => {
  const text = fc.string({ unit: "binary", maxLength: 300, size: "max" });
  const server = fc.record({ name: fc.stringMatching(/^[\w-]{1,60}$/), description: text, instructions: text });
  const servers = fc.uniqueArray(server, { selector: ({ name }) => name, minLength: 1, maxLength: 100, size: "max" });
  fc.assert(
    fc.property(servers, fc.nat(299), (all, skipped) => {
      const some = all.slice(skipped % all.length).map((it) => ({ ...it, namespace: "", listed: true, tools: [] }));
      const said = scopeInstructions(some, new Set(["codemode"]))!;
      expect(Buffer.byteLength(said)).toBeLessThanOrEqual(INSTRUCTIONS_MAX_BYTES);
      const [, names, more = 0] = /servers: (.*?)(?:, and (\d+) more)?\. To/.exec(said)!;
      expect(names!.split(", ").length + Number(more)).toBe(some.length);
    }),
    { seed: 1, numRuns: 25 },
  );
});
