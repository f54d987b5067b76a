import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { echoServer } from "../support/servers.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { cookieClient, ownersBrowser, PASSWORD, tokenOf } from "../support/team.ts";
import { documentWith, startApi } from "../upstream/openapi/rest-kit.ts";
import { listed, npmPackage, startRegistry } from "../upstream/registry-kit.ts";
import { API } from "./access-table.ts";
import { oauthClient } from "./oauth-client.ts";
import { type OpenApiCheck, openApiCheck } from "./openapi-check.ts";

const registry = await startRegistry([listed("io.example/notes", { packages: [npmPackage()] })]);
const yard = sharedToolyard({ TOOLYARD_REGISTRY_URL: registry.url });
afterAll(registry.close);
let check: OpenApiCheck;
let browser: ReturnType<typeof caller>;
let local: ReturnType<typeof caller>;

/** Asks a route that must succeed, and checks its answer. The fields that the path names go there, and `query` too. */
function caller(client: ReturnType<typeof cookieClient>) {
  return async (route: string, { query = {}, ...fields }: Record<string, any> = {}) => {
    const [method = "", pattern = ""] = route.split(" ");
    const body = { ...fields };
    const path = pattern.replace(/:(\w+)/g, (_, name) => (delete body[name], fields[name] ?? "shop"));
    const response = await client.send(`/api/v1${path}?${new URLSearchParams(query)}`, {
      method,
      ...(method !== "GET" && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    });
    const answer = await check.read(route, response);
    expect(response.status, `${route}: ${JSON.stringify(answer?.error)}`).toBe(200);
    return answer;
  };
}

beforeAll(async () => {
  const { toolyard } = yard;
  check = await openApiCheck(toolyard.url);
  browser = caller(await ownersBrowser(toolyard));
  local = caller(cookieClient(toolyard.url, { authorization: `Bearer ${toolyard.token}` }));
  await browser("POST /scopes", { slug: "shop" });
  await browser("POST /scopes/:scope/servers", { name: "echo", entry: { ...echoServer(), env: { A: "${TOKEN}" } } });
  await browser("PUT /scopes/:scope/secrets/:name", { scope: "me", name: "TOKEN", value: "a long secret value" });
}, 120_000);

test("every route describes its answer. One that is not context.json needs described(…)", () => {
  const isDescribed = (route: string) => {
    const bodies = Object.values<any>(check.responsesOf(route)[200]?.content ?? {});
    return bodies.length > 0 && bodies.every(({ schema }) => schema.type ?? schema.anyOf);
  };
  expect(Object.keys(API).filter((route) => !isDescribed(route))).toEqual([]);
});

test("an answer that differs from the document fails the check", async () => {
  const read = (body: object, route = "DELETE /keys/:id", status = 200) =>
    check.read(route, Response.json(body, { status }));
  expect(await read({ revoked: "a" })).toEqual({ revoked: "a" });
  for (const body of [{}, { revoked: 1 }, { revoked: "a", more: true }]) await expect(read(body)).rejects.toThrow();
  await expect(read({ revoked: "a" }, "DELETE /keys/:id", 201)).rejects.toThrow("does not describe");
  await expect(read({}, "GET /new")).rejects.toThrow("does not describe");
});

test("servers, their secrets and their guardrails", async () => {
  const name = "echo";
  const { needs } = await browser("GET /scopes/:scope/secrets");
  await browser("POST /scopes/:scope/servers/:name/grant", { name, destinationId: needs[0].destinationId });
  await browser("POST /scopes/:scope/open");
  expect((await browser("POST /scopes/:scope/check")).servers[0].tools).not.toEqual([]);
  await browser("POST /scopes/:scope/servers/:name/reconnect", { name });
  await browser("POST /scopes/:scope/trials", { name: "tried", entry: echoServer() });
  await browser("PUT /scopes/:scope/servers/:name/narrowing", { name, toolExposure: { "x*": "hidden" } });
  const { changeId } = await browser("PATCH /scopes/:scope/servers/:name", { name, entry: { exposure: "direct" } });
  await browser("POST /scopes/:scope/servers/:name/cost", { name, entry: { exposure: "deferred" } });
  await browser("POST /scopes/:scope/history/:id/revert", { id: changeId });
  const { changes } = await browser("GET /scopes/:scope/servers/:name/pin", { name });
  await browser("POST /scopes/:scope/servers/:name/pin", { name, hashes: changes.map(({ hash }: any) => hash) });
  await browser("GET /scopes/:scope/servers/:name", { name });
  await browser("GET /scopes/:scope/servers/:name/log", { name });
  await browser("DELETE /scopes/:scope/servers/:name/pin", { name });
  const text = JSON.stringify({ mcpServers: { remote: { url: "http://127.0.0.1:1/mcp", enabled: false }, bad: {} } });
  await browser("POST /scopes/:scope/import/preview", { text });
  await browser("POST /scopes/:scope/import", { text });
  await browser("GET /scopes/:scope/sign-ins");
  await browser("GET /scopes/:scope/servers/:name/sign-in", { name: "remote" });
  await browser("DELETE /scopes/:scope/servers/:name/sign-in/attempt", { name: "remote" });
  await browser("DELETE /scopes/:scope/servers/:name/sign-in", { name: "remote" });
  await browser("DELETE /scopes/:scope/servers/:name", { name: "remote" });
  await local("GET /secrets/:name", { name: "TOKEN" });
  await browser("PUT /scopes/:scope/secrets/:name", { name: "OTHER", value: "another long value" });
  await browser("DELETE /scopes/:scope/secrets/:name", { name: "OTHER" });
});

test("calls, scripts, approvals and traces", async () => {
  const call = { name: "echo__echo", arguments: { text: "hello" } };
  await browser("PATCH /scopes/:scope/servers/:name", {
    name: "echo",
    options: { approvals: [{ tools: "*", action: "ask" }] },
  });
  const called = browser("POST /scopes/:scope/calls", call);
  await expect.poll(async () => (await browser("GET /approvals")).approvals).toHaveLength(1);
  await browser("POST /approvals/:id", { id: (await browser("GET /approvals")).approvals[0].id, choice: "once" });
  const traceIds = [(await called).traceId];
  await browser("PATCH /scopes/:scope/servers/:name", { name: "echo", options: { approvals: null } });
  await browser("PUT /scopes/:scope/approval-rules", { rules: [{ tools: "bash", action: "ask" }] });
  await browser("GET /scopes/:scope/tools/:name", { name: call.name });
  await local("GET /scopes/:scope/search", { query: { query: "echo" } });
  const code = "console.log(await tools.mcp__echo__echo({ text: 'hi' })); throw new Error('stop')";
  for (const early of [false, true])
    traceIds.push((await browser("POST /scopes/:scope/runs", { code, early })).traceId);
  for (const id of traceIds) {
    await browser("PUT /traces/:id/shared", { id, shared: true });
    await browser("GET /traces/:id", { id });
    await browser("GET /traces/:id/tokens", { id });
  }
  await browser("DELETE /traces/:id", { id: traceIds[1] });
  for (const name of ["kept", "dropped"])
    await browser("POST /scopes/:scope/scripts", { name, description: "Says one.", code: "return 1" });
  await browser("DELETE /scopes/:scope/scripts/:name", { name: "dropped" });
});

test("people, keys and sign-in", async () => {
  const { url, person } = await browser("POST /people", { email: "new@example.com", project: "shop" });
  await browser("POST /invitations/look", { token: tokenOf(url) });
  await browser("POST /invitations/accept", { token: tokenOf(url), password: PASSWORD });
  const subject = { person: person.id };
  await browser("POST /people/:person/link", subject);
  await browser("GET /people");
  await browser("DELETE /people/:person/link", subject);
  await browser("PATCH /people/:person", { ...subject, role: "admin" });
  await browser("PUT /scopes/:scope/members/:person", { ...subject, role: "editor" });
  await browser("DELETE /scopes/:scope/members/:person", subject);
  await browser("DELETE /people/:person", subject);
  await browser("PATCH /me", { email: "owner@example.com" });
  await browser("PUT /me/password", { password: PASSWORD });
  await local("POST /sign-in-links");
  const provider = {
    id: "sso",
    kind: "oidc",
    name: "SSO",
    url: "http://127.0.0.1:1",
    clientId: "a",
    clientSecret: "b",
  };
  await browser("PUT /sign-in-providers/:id", provider);
  await browser("GET /sign-in-providers");
  await browser("GET /me/sign-in");
  await browser("DELETE /me/providers/:id", { id: "sso" });
  await browser("DELETE /sign-in-providers/:id", { id: "sso" });
  await browser("DELETE /keys/:id", { id: (await browser("POST /scopes/:scope/keys")).key.id });
  const { code, pollToken } = await browser("POST /machine-logins", { machine: "laptop" });
  await browser("POST /machine-logins/poll", { pollToken });
  await browser("GET /machine-logins/:code", { code });
  await browser("PUT /machine-logins/:code", { code, approve: true });
  await browser("POST /machine-logins/poll", { pollToken });
  const asking = await fetch((await oauthClient(yard.toolyard.url, "/mcp")).authorizationUrl(), { redirect: "manual" });
  const request = new URL(asking.headers.get("location")!).searchParams.get("request");
  await browser("GET /consent", { query: { request } });
  await browser("POST /consent", { request, approve: true });
});

test("settings and linked files", async () => {
  await browser("PATCH /preferences", { retention: { days: 7, megabytes: 100 } });
  await browser("PATCH /scopes/:scope", { mode: "only" });
  await browser("PATCH /agent-logs/:agent", { agent: "pi", enabled: false });
  const folder = join(yard.scratch.root, "repository");
  mkdirSync(join(folder, ".pi"), { recursive: true });
  await browser("PUT /scopes/:scope/workspace", { folder });
  await browser("DELETE /scopes/:scope/workspace");
  writeFileSync(join(folder, ".pi/mcp.json"), JSON.stringify({ mcpServers: { proposed: { command: "none" } } }));
  const { differences } = await browser("POST /links", { folder, project: "shop" });
  await browser("POST /scopes/:scope/link/settle", { ids: [differences[0].id], keep: "toolyard" });
  await browser("PATCH /scopes/:scope/link", { mode: "native" });
  await browser("POST /scopes/:scope/link/write");
  const { writes } = await browser("GET /scopes/:scope/link/writes");
  await browser("POST /scopes/:scope/link/writes/:number/undo", { number: writes[0].number });
  await browser("PATCH /scopes/:scope/link/pi-settings", { codemodeMode: "on" });
  await browser("DELETE /scopes/:scope/link", { scope: "me" });
  await browser("POST /links/agent");
  await browser("POST /links/sync");
});

test("REST APIs and the registry", async () => {
  const api = await startApi(documentWith({ "/things": { get: {} } }));
  const { entry } = await browser("POST /scopes/:scope/openapi", { document: `${api.url}/openapi.json` });
  const fromRegistry = { name: "io.example/notes", version: "0.9.0", kind: "npm", target: "@example/notes@0.9.0" };
  await browser("POST /scopes/:scope/servers", { name: "stock", entry, options: { fromRegistry } });
  await browser("POST /scopes/:scope/servers/:name/openapi", { name: "stock" });
  await browser("GET /scopes/:scope/servers/:name/update", { name: "stock" });
  await browser("GET /scopes/:scope/registry", { query: { query: "notes" } });
  await browser("GET /scopes/:scope/registry/server", { query: { name: "io.example/notes" } });
  await api.close();
});

test("every list and report, now that they hold something", async () => {
  const needMore = [
    "GET /consent",
    "GET /me/sign-in",
    "GET /oauth/callback",
    "GET /scopes/:scope/search",
    "GET /scopes/:scope/registry",
    "GET /scopes/:scope/registry/server",
  ];
  const reads = Object.keys(API).filter((route) => /^GET ([^:]|:scope)*$/.test(route) && !needMore.includes(route));
  for (const route of reads) await local(route);
  await browser("DELETE /scopes/:scope");
});

test("each of those changes is in the audit log as a sentence with no gap in it", async () => {
  const { events } = await local("GET /audit", { query: { limit: 500 } });
  const actions = events.map(({ action }: any) => action);
  expect(actions.length).toBeGreaterThan(60);
  expect(actions.filter((action: string) => /[{}[\]]|undefined|  |[ :,]$|^\w+\/|""/.test(action))).toEqual([]);
});
