import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freshToolyard } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { filesystemServer } from "../../support/servers.ts";
import { firstRequestTokens, gatewayEntry, numbered } from "./real-pi.ts";

test.each([
  [1, "codemode", 275],
  [10, "codemode", 400],
  [1, "deferred", 200],
])("%i filesystem servers in %s add at most %i tokens to Pi's first request", async (count, exposure, max) => {
  const toolyard = await freshToolyard();
  const { scratch } = toolyard;
  const servers = numbered(count, { ...filesystemServer(scratch.shop), exposure }, "filesystem");
  for (const [name, entry] of Object.entries(servers)) await toolyard.addServer(name, entry);
  const gateway = { toolyard: gatewayEntry(toolyard, await toolyard.createKey()) };
  const added = (await firstRequestTokens(scratch, gateway)) - (await firstRequestTokens(scratch, {}));
  console.info(`${count} in ${exposure}: ${added} tokens`);
  expect(added).toBeGreaterThan(0);
  expect(added).toBeLessThanOrEqual(max);
});

test.each(["codemode", "deferred"])("the text for %s names the server, and stays as it connects", async (exposure) => {
  const toolyard = await freshToolyard();
  const { command, args } = filesystemServer(toolyard.scratch.shop);
  // The server cannot start until the test writes to this pipe.
  const gate = join(toolyard.scratch.root, "gate");
  execFileSync("mkfifo", [gate]);
  const held = ["-c", 'read line < "$0"; exec "$@"', gate, command, ...args];
  await toolyard.addServer("shop", { command: "sh", args: held, exposure, description: "The shop's files" });
  const { client, close } = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
  const listed = async () => JSON.stringify((await client.listTools(undefined, { cacheMode: "refresh" })).tools);

  const before = await listed();
  expect(before).toContain("shop (The shop's files)");
  expect((await toolyard.api.get("/scopes/me/cost")).servers[0].toolCount).toBeNull();
  await writeFile(gate, "go\n");
  expect((await toolyard.api.get("/scopes/me/cost?wait=true")).servers[0].toolCount).toBe(14);
  expect(await listed()).toBe(before);
  await close();
});
