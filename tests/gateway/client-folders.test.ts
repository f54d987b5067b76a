import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test } from "vitest";
import { sharedToolyard, unruly } from "../support/shared-toolyard.ts";

const yard = sharedToolyard();
const OWN_FOLDER = expect.stringContaining(".toolyard-folders");

async function clientIn(roots: string[], key = yard.key, headers = {}) {
  const client = new Client({ name: "rooted", version: "1" }, { capabilities: { roots: {} } });
  client.setRequestHandler("roots/list", () => ({ roots: roots.map((root) => ({ uri: pathToFileURL(root).href })) }));
  const requestInit = { headers: { authorization: `Bearer ${key}`, ...headers } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${yard.toolyard.url}/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  const folderOf = async (server: string) =>
    JSON.parse(((await client.callTool({ name: `${server}__about` })).content[0] as any).text).cwd;
  return { client, folderOf };
}

test("a key that only calls tools chooses no folder, and the model and the person are told", async () => {
  const [{ name }, settled] = [await yard.add(unruly()), await yard.add({ ...unruly(), cwd: yard.scratch.shop })];
  const key = await yard.toolyard.createKey({ label: "Editor" });
  const { client, folderOf } = await clientIn([yard.scratch.shop], key);
  expect(client.getInstructions()).toContain(`miss the user's files: ${name}.`);
  expect([await folderOf(name), await folderOf(settled.name)]).toEqual([OWN_FOLDER, yard.scratch.shop]);
  await yard.toolyard.printed(new RegExp(`Editor.* has no folder.*: ${name}\\. .*--folder`));

  const withFolder = await clientIn([], await yard.toolyard.createKey({ folder: yard.scratch.shop }));
  expect(withFolder.client.getInstructions()).not.toContain("no folder");
});

test("the client's root is the folder of a server with roots on, and of all for a key that manages", async () => {
  const { shop } = yard.scratch;
  const [plain, rooted] = [await yard.add(unruly()), await yard.add(unruly(), { roots: true })];
  const calling = await clientIn([shop]);
  expect(await Promise.all([plain.name, rooted.name].map(calling.folderOf))).toEqual([OWN_FOLDER, shop]);
  const managing = await clientIn([shop], await yard.toolyard.createKey({ manage: true }));
  expect(await managing.folderOf(plain.name)).toBe(shop);
});

test("no root leads to a home or agent folder, and none counts through a proxy", async () => {
  const { home, agentDir, toolyardHome, root, shop } = yard.scratch;
  const { name } = await yard.add(unruly(), { roots: true });
  symlinkSync(agentDir, join(root, "innocent"));
  const unsafe = [
    "/",
    home,
    agentDir,
    toolyardHome,
    join(root, "innocent"),
    join(root, "none"),
    join(shop, "README.md"),
  ];
  expect(await (await clientIn(unsafe)).folderOf(name)).toEqual(OWN_FOLDER);
  const proxied = await clientIn([shop], yard.key, { "x-forwarded-for": "192.0.2.1" });
  expect(await proxied.folderOf(name)).toEqual(OWN_FOLDER);
});
