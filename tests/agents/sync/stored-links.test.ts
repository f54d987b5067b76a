// Every later version must pass this with the fixtures as they are. A failure means that an upgrade would lose something.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { furnish, moveDatabase, NO_MACHINE, STORED } from "../../fixtures/stored/machine.ts";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { freePort } from "../../support/processes.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { runToolyard } from "../../support/toolyard.ts";

test("links, their writes and a laptop's files from 0.1.0 carry on", { timeout: 180_000 }, async () => {
  const { url, files } = readJson(join(STORED, "links/0.1.0.json"));
  const [scratch, port] = [freshScratch(), await freePort()];
  const here = `http://127.0.0.1:${port}`;
  const moved = (text: string) => text.replaceAll(url, here).replaceAll(NO_MACHINE, scratch.root);
  furnish(scratch);
  for (const [path, text] of Object.entries<string>(files)) writeFile(join(scratch.root, path), moved(text));
  const database = join(scratch.toolyardHome, "toolyard.db");
  mkdirSync(scratch.toolyardHome, { mode: 0o700 });
  writeFileSync(database, gunzipSync(readFileSync(join(STORED, "links/0.1.0.db.gz"))));
  moveDatabase(database, NO_MACHINE, scratch.root);
  moveDatabase(database, url, here);
  const { api } = await freshToolyard(scratch, { port });
  const laptop = join(scratch.root, "laptop");
  const env = { TOOLYARD_HOME: laptop, PI_CODING_AGENT_DIR: join(laptop, "agent") };
  const syncLaptop = () => runToolyard(scratch, ["sync"], { cwd: join(laptop, "shop"), env });
  const entries = (path: string) => readJson(join(scratch.root, path)).mcpServers;

  const waiting = async (scope: string) => (await api.get(`/scopes/${scope}/link`)).link.differences;
  expect(await waiting("me")).toMatchObject([{ server: "torn", kind: "conflict" }]);
  expect(await waiting("shop")).toMatchObject([{ server: "proposed", kind: "proposal" }]);
  expect((await api.get("/scopes/office/link")).link).toMatchObject({ mode: "gateway", condition: "in-step" });
  expect(await syncLaptop()).toMatchObject({ code: 0, stdout: expect.stringContaining('"plain" was edited here') });
  for (const [path, text] of Object.entries<string>(files))
    if (!path.endsWith("synced.json")) expect(readFileSync(join(scratch.root, path), "utf8"), path).toBe(moved(text));
  const entryOf = async (name: string) => (await api.get(`/scopes/me/servers/${name}`)).entry;
  expect((await entryOf("spelled")).env).toEqual({ A: "${TOKEN}", B: "Bearer ${TOKEN}" });
  expect(await entryOf("reader")).toMatchObject({ exposure: "direct" });
  expect(await entryOf("relayed")).toEqual({ command: "idle", timeout: 5 });
  expect(await entryOf("legacy")).toMatchObject({ type: "sse" });

  const { writes } = await api.get("/scopes/me/link/writes");
  expect(writes.map(({ number }: any) => number)).toEqual([5, 4, 3, 2, 1]);
  await api.post("/scopes/me/link/writes/5/undo");
  expect((await api.request("GET", "/scopes/me/servers/last")).status).toBe(404);

  await api.patch("/scopes/office/link", { mode: "native" });
  expect(entries("office/.pi/mcp.json")).toEqual({ behind: { command: "idle" } });
  expect(Object.keys(readJson(join(scratch.agentDir, "mcp-auth.json"))).join()).not.toContain("office");

  await api.patch("/scopes/shop/servers/plain", { entry: { exposure: "hidden" } });
  await api.delete("/scopes/shop/servers/relayed");
  expect((await syncLaptop()).code).toBe(0);
  expect(entries("laptop/shop/.pi/mcp.json")).toEqual({ plain: { command: "idle", timeout: 7, exposure: "hidden" } });
  expect(readJson(join(laptop, "agent/mcp-auth.json"))).toEqual({});
});
