// The promises of docs/team.md that no test of their own part holds.
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join as joinPath } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { databaseFile } from "../../../server/store/database-file.ts";
import { listen } from "../../fixtures/oauth-servers.ts";
import { API } from "../../api/access-table.ts";
import { startHeaderServer } from "../../api/header-server.ts";
import { consent, oauthClient, register } from "../../api/oauth-client.ts";
import { freshScratch } from "../../support/fresh.ts";
import { writeFile } from "../../support/scratch.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { cookieClient, join, PASSWORD, signInMachine, tokenOf } from "../../support/team.ts";
import { apiClient, startToolyard } from "../../support/toolyard.ts";

const yard = sharedToolyard();
const statusWith = async (key: string) => (await apiClient(yard.toolyard.url, key).request("GET", "/me")).status;

test("by default it listens on 127.0.0.1, and on no other address", async () => {
  const reaches = (host: string) =>
    new Promise((resolve) => {
      const socket = connect(yard.toolyard.port, host, () => (socket.destroy(), resolve(true)));
      socket.setTimeout(2000, () => (socket.destroy(), resolve(false))).on("error", () => resolve(false));
    });
  expect([await reaches("127.0.0.1"), await reaches("127.0.0.2")]).toEqual([true, false]);
});

test("a password takes 10 characters, is not stored, and its change revokes no key", async () => {
  const member = await join(yard.toolyard, "careful@example.com");
  const key = await member.createKey();
  const change = async (password: string) =>
    (await member.request("PUT", "/me/password", { current: PASSWORD, password })).status;
  expect([await change("nine char"), await change("ten chars!"), await statusWith(key)]).toEqual([400, 200, 200]);
  const files = readdirSync(yard.scratch.toolyardHome, { withFileTypes: true }).filter((file) => file.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(joinPath(parentPath, name), "latin1")).join();
  expect(["careful@example.com", PASSWORD, "ten chars!", key].filter((text) => stored.includes(text))).toEqual([
    "careful@example.com",
  ]);
});

test("wrong passwords are still counted after a restart, and over plain http no header names the address", async () => {
  const scratch = freshScratch();
  let toolyard = await startToolyard(scratch);
  try {
    const { email } = await join(toolyard, "guessed@example.com");
    const stranger = () => cookieClient(toolyard.url, { "x-forwarded-for": "192.0.2.7" });
    for (let count = 0; count < 10; count++)
      expect(await stranger().signIn(email, "a guess")).toBe("CredentialsSignin");
    expect((await toolyard.api.get("/audit?limit=1")).events).toMatchObject([{ address: "127.0.0.1", refused: true }]);
    await toolyard.stop();
    toolyard = await startToolyard(scratch);
    expect(await stranger().signIn(email)).toBe("limit_exceeded");
  } finally {
    await toolyard.stop();
  }
});

test("a reset link works once, and dies with a newer one or its maker's role", async () => {
  const { api, url } = yard.toolyard;
  const maker = await join(yard.toolyard, "resetter@example.com", { role: "admin" });
  const member = await join(yard.toolyard, "reset@example.com");
  const link = async () => tokenOf((await maker.post(`/people/${member.id}/link`)).url);
  const accept = async (token: string) =>
    (await apiClient(url).request("POST", "/invitations/accept", { token, password: PASSWORD })).status;
  const [older, newer] = [await link(), await link()];
  expect([await accept(older), await accept(newer), await accept(newer)]).toEqual([404, 200, 404]);
  const last = await link();
  await api.patch(`/people/${maker.id}`, { role: "member" });
  expect(await accept(last)).toBe(404);
});

test("a machine grants no secret, and its reads of one are in the audit log without the value", async () => {
  const { api, url } = yard.toolyard;
  await api.post("/scopes", { slug: "machines" });
  const entry = { url: "https://example.com/mcp", headers: { "x-token": "${MINE}" }, enabled: false };
  await yard.toolyard.addServer("docs", entry, undefined, "machines");
  const manager = await join(yard.toolyard, "laptop@example.com", { project: "machines", projectRole: "manager" });
  const machine = await signInMachine(url, manager);
  await machine.put("/scopes/me/secrets/MINE", { value: "my-own-value" });
  const [{ destinationId }] = (await machine.get("/scopes/machines/secrets")).needs;
  for (const shared of [false, true])
    expect(
      (await machine.request("POST", "/scopes/machines/servers/docs/grant", { destinationId, shared })).status,
    ).toBe(403);
  expect((await machine.get("/scopes/machines/secrets")).needs[0].secrets).toEqual([
    { name: "MINE", state: "withheld", isSharedToo: false },
  ]);

  await machine.get("/secrets/MINE");
  const { events } = await api.get("/audit");
  expect(events[0]).toMatchObject({
    action: "Read the value of their secret MINE",
    via: expect.stringContaining(machine.keyId),
  });
  expect(JSON.stringify(events)).not.toContain("my-own-value");
});

test("a client is public, is asked for consent every time, and reaches /mcp unless it names a resource", async () => {
  const { url } = yard.toolyard;
  const confidential = await register(url, { token_endpoint_auth_method: "client_secret_basic" });
  expect(confidential.client_secret).toBeUndefined();
  const member = await join(yard.toolyard, "consenting@example.com");
  const client = await oauthClient(url, "/mcp");
  await client.signIn(member);
  const again = new URL(client.authorizationUrl());
  again.searchParams.delete("resource");
  expect((await member.send(again.href)).headers.get("location")).toContain("/consent?request=");
  const { access_token } = await client.redeem((await consent(member, again.href)).searchParams.get("code")!);
  expect((await yard.connect({}, "/mcp", access_token)).client.getServerVersion()?.name).toBe("toolyard");
});

test("a name means the member's own secret before the project's", async () => {
  const upstream = await startHeaderServer({ "the-members-value": "member", "the-projects-value": "project" });
  onTestFinished(upstream.close);
  const { api } = yard.toolyard;
  await api.post("/scopes", { slug: "names" });
  await api.put("/scopes/names/secrets/TOKEN", { value: "the-projects-value" });
  await yard.toolyard.addServer("crm", { url: upstream.url, headers: { "x-token": "${TOKEN}" } }, undefined, "names");
  const member = await join(yard.toolyard, "named@example.com", { project: "names" });
  const greeting = async () =>
    (await member.post("/scopes/names/calls", { name: "crm__greet" })).result.content[0].text;
  expect(await greeting()).toBe("Hello, project");
  await member.put("/scopes/me/secrets/TOKEN", { value: "the-members-value" });
  const [{ destinationId }] = (await member.get("/scopes/names/secrets")).needs;
  await member.post("/scopes/names/servers/crm/grant", { destinationId });
  expect(await greeting()).toBe("Hello, member");
});

test("a member's sign-in discovers nothing at a loopback address that no admin allowed", async () => {
  let reached = 0;
  const inner = await listen((_, response) => (reached++, response.writeHead(404).end()));
  const challenge = { "www-authenticate": `Bearer resource_metadata="${inner.url}/metadata"` };
  const outer = await listen((request, response) =>
    request.url === "/mcp"
      ? response.writeHead(401, challenge).end()
      : response
          .writeHead(200, { "content-type": "application/json" })
          .end(JSON.stringify({ resource: `${outer.url}/mcp`, authorization_servers: [inner.url] })),
  );
  onTestFinished(async () => void (await Promise.all([inner.close(), outer.close()])));
  const member = await join(yard.toolyard, "discovering@example.com");
  await member.post("/scopes/me/servers", { name: "led", entry: { url: `${outer.url}/mcp` } });
  const signInAllowing = async (...ports: number[]) => {
    await yard.toolyard.api.patch("/preferences", { allowedHosts: ports.map((port) => `127.0.0.1:${port}`) });
    await member.post("/scopes/me/servers/led/reconnect", {});
    await member.request("POST", "/scopes/me/servers/led/sign-in", {});
    return reached > 0;
  };
  expect([await signInAllowing(outer.port), await signInAllowing(outer.port, inner.port)]).toEqual([false, true]);
});

test("a removed person leaves no server, secret or key, and a client's registration stores nothing", async () => {
  const database = new Sqlite(databaseFile(yard.scratch.toolyardHome), { readonly: true });
  onTestFinished(() => void database.close());
  const member = await join(yard.toolyard, "leaving@example.com");
  await member.post("/scopes/me/servers", { name: "mine", entry: { url: "https://example.com", enabled: false } });
  await member.put("/scopes/me/secrets/MINE", { value: "my-own-value" });
  await member.createKey();
  const count = (rows: string) => database.prepare(`SELECT count(*) FROM ${rows}`).pluck().get();
  const left = () =>
    ["Server WHERE scopeId", "Secret WHERE scopeId", "Key WHERE userId"].map((rows) =>
      count(`${rows} = '${member.id}'`),
    );
  expect(left()).toEqual([1, 1, 1]);
  await yard.toolyard.api.delete(`/people/${member.id}`);
  expect(left()).toEqual([0, 0, 0]);

  const before = [count("Document"), count("Key")];
  expect((await register(yard.toolyard.url)).status).toBe(201);
  expect([count("Document"), count("Key")]).toEqual(before);
});

test("every changing request that is forbidden to a viewer is in the audit log", async () => {
  const { api } = yard.toolyard;
  await api.post("/scopes", { slug: "audited" });
  const viewer = await join(yard.toolyard, "forbidden@example.com", { project: "audited", projectRole: "viewer" });
  const newest = async () => (await api.get("/audit?limit=1")).events[0];
  const unlogged: string[] = [];
  for (const [route, row] of Object.entries(API)) {
    const [method = "", path = ""] = route.split(" ");
    if (method === "GET" || !Array.isArray(row) || row.includes("viewer")) continue;
    const before = await newest();
    await viewer.request(method, path.replace(":scope", "audited").replace(/:\w+/g, "999999"), {});
    const event = await newest();
    if (
      event.id === before.id ||
      !event.refused ||
      !/^Tried to [^{[]*\w$/.test(event.action) ||
      event.action.includes("  ")
    )
      unlogged.push(route);
  }
  // A preview changes nothing, and neither does reading a document.
  expect(unlogged.filter((route) => !/(preview|:scope\/openapi)$/.test(route))).toEqual([]);
});

test("an edit in a linked file is in History", async () => {
  writeFile(yard.scratch.mcpJson, { mcpServers: { typed: { url: "https://example.com/mcp", enabled: false } } });
  await yard.toolyard.api.post("/links/sync", {});
  const [change] = (await yard.toolyard.api.get("/scopes/me/history")).changes;
  expect(change).toMatchObject({ server: "typed", author: expect.stringContaining("mcp.json"), before: null });
});
