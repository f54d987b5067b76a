import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startHeaderServer } from "../../api/header-server.ts";
import { createScratch } from "../../support/scratch.ts";
import { join, type Teammate } from "../../support/team.ts";
import { apiClient, type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let editor: Teammate;

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.api.put("/scopes/me/secrets/OWN", { value: "the-owners-own-token" });
  await toolyard.api.put("/scopes/shop/secrets/TEAM", { value: "the-projects-token" });
  editor = await join(toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

const path = (name: string) => `/scopes/shop/servers/${name}`;
const needingBoth = (url = "http://127.0.0.1:1/mcp") => ({ url, headers: { "x-own": "${OWN}", "x-team": "${TEAM}" } });
const undo = ({ changeId }: { changeId: number }) => toolyard.api.post(`/scopes/shop/history/${changeId}/revert`);

/** Where the owner's own secret and the shared one stand, in that order. */
async function statesFor(server: string) {
  const { needs } = await toolyard.api.get("/scopes/shop/secrets");
  return needs.find((need: any) => need.server === server).secrets.map(({ state }: any) => state);
}

async function upstreamServer() {
  const upstream = await startHeaderServer();
  onTestFinished(upstream.close);
  return upstream;
}

test("a project's key grants the shared secrets by writing a server, but never its holder's own", async () => {
  const key = apiClient(toolyard.url, await toolyard.createKey({ manage: true }, "shop"));
  await key.post("/scopes/shop/servers", { name: "added", entry: needingBoth() });
  await key.post("/scopes/shop/import", { text: JSON.stringify({ mcpServers: { imported: needingBoth() } }) });
  await toolyard.addServer("moved", needingBoth(), undefined, "shop");
  expect(await statesFor("moved")).toEqual(["own", "shared"]);
  await key.patch(path("moved"), { entry: { url: "http://127.0.0.1:1/other" } });
  for (const name of ["added", "imported", "moved"]) expect(await statesFor(name)).toEqual(["withheld", "shared"]);
});

test("undoing a removal grants nothing that the server did not have", async () => {
  const upstream = await upstreamServer();
  await editor.post("/scopes/shop/servers", { name: "back", entry: needingBoth() });
  await editor.post("/scopes/shop/servers", { name: "inward", entry: { url: upstream.url } });
  for (const name of ["back", "inward"]) await undo(await toolyard.api.delete(path(name)));
  expect(await statesFor("back")).toEqual(["withheld", "withheld"]);
  expect((await toolyard.api.post(`${path("inward")}/reconnect`)).state).toBe("failed");
  expect(upstream.seen).toEqual([]);
});

test("undoing goes back to one's own destination with its grants, and to someone else's without", async () => {
  await toolyard.addServer("crm", needingBoth(), undefined, "shop");
  await undo(await toolyard.api.patch(path("crm"), { entry: { url: "http://127.0.0.1:1/typo" } }));
  expect(await statesFor("crm")).toEqual(["own", "shared"]);
  expect((await toolyard.api.get(path("crm"))).options.reachesPrivate).toBe(true);

  const undone = await undo(await editor.patch(path("crm"), { entry: { url: "http://127.0.0.1:1/editors" } }));
  expect(await statesFor("crm")).toEqual(["own", "shared"]);
  await undo(undone);
  expect(await statesFor("crm")).toEqual(["withheld", "withheld"]);
  expect((await toolyard.api.get(path("crm"))).options.reachesPrivate).toBeUndefined();
});

test("a member's URL stays a member's when an admin only adds a header", async () => {
  const upstream = await upstreamServer();
  await editor.post("/scopes/shop/servers", { name: "wiki", entry: { url: upstream.url } });
  await toolyard.api.patch(path("wiki"), { entry: { headers: { "x-team": "shop" } } });
  expect((await toolyard.api.post(`${path("wiki")}/reconnect`)).state).toBe("failed");
  expect(upstream.seen).toEqual([]);
  await toolyard.api.patch(path("wiki"), { entry: { url: `${upstream.url}?mine` } });
  expect((await toolyard.api.post(`${path("wiki")}/reconnect`)).state).toBe("connected");
});
