import { mkdirSync } from "node:fs";
import { join as joinPath } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { assemble } from "../../server/host/assemble.ts";
import { readSettings } from "../../server/host/read-settings.ts";
import { ROUTE_RULES } from "../../server/api/access.ts";
import { createApiApp } from "../../server/api/api-app.ts";
import { Credentials } from "../../server/api/credentials.ts";
import { freshScratch } from "../support/fresh.ts";
import { createScratch, readJson } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { type CookieClient, cookieClient, join, ownersBrowser, signInMachine } from "../support/team.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { ACTORS, API, GATEWAY, GATEWAY_METHODS, OUTSIDE_THE_API } from "./access-table.ts";
import { oauthClient } from "./oauth-client.ts";
import { type OpenApiCheck, openApiCheck } from "./openapi-check.ts";

const ROUTES = {
  ...OUTSIDE_THE_API,
  ...Object.fromEntries(Object.entries(API).map(([route, row]) => [route.replace(" ", " /api/v1"), row])),
};

const scratch = createScratch();
let toolyard: RunningToolyard;
let check: OpenApiCheck;
const browsers: Record<string, CookieClient> = {};
const tokens: Record<string, string> = {};

const keyOf = async (person: string, scope: string, fields = {}) =>
  (await browsers[person]!.post(`/scopes/${scope}/keys`, fields)).secret;

async function createShop() {
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("echo", echoServer(), { runsOn: "host", shared: true }, "shop");
  for (const role of ["manager", "editor", "viewer"])
    await toolyard.api.put(`/scopes/shop/members/${role}@example.com`, { role });
  for (const person of ["owner", "admin", "manager", "editor", "viewer"]) tokens[person] = await keyOf(person, "shop");
  tokens.toolKey = await keyOf("manager", "shop");
  tokens.projectManageKey = await keyOf("manager", "shop", { manage: true });
  tokens.oauthToken = (
    await (await oauthClient(toolyard.url, "/mcp/projects/shop")).signIn(browsers.manager!)
  ).access_token;
}

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  check = await openApiCheck(toolyard.url);
  browsers.owner = await ownersBrowser(toolyard);
  for (const name of ["admin", "manager", "editor", "viewer", "outsider"])
    browsers[name] = await join(toolyard, `${name}@example.com`, { role: name === "admin" ? "admin" : "member" });
  tokens.local = readJson(joinPath(scratch.toolyardHome, "server.json")).token;
  tokens.outsider = await keyOf("outsider", "me");
  tokens.manageKey = await keyOf("manager", "me", { manage: true });
  tokens.machine = (await signInMachine(toolyard.url, browsers.manager!)).credential;
  await createShop();
});
afterAll(() => toolyard.stop().then(scratch.remove));

const withToken = (actor: string) =>
  cookieClient(toolyard.url, tokens[actor] ? { authorization: `Bearer ${tokens[actor]}` } : {});

/** To an outsider a project does not exist, so that 404 is a refusal too. */
async function isRefusal(response: Response) {
  if (response.status === 404) return (await response.text()).includes("You are in no project");
  await response.body?.cancel();
  expect(response.status).not.toBe(500);
  return response.status === 401 || response.status === 403;
}

test("the table holds every route, and every route starts with its check and words its line of the audit log", async () => {
  const { toolyardHome: home, agentDir } = freshScratch();
  mkdirSync(home, { recursive: true });
  const assembly = await assemble({ ...readSettings(), home, agentDir, databaseUrl: undefined });
  onTestFinished(() => assembly.close(0));
  const { routes } = createApiApp(assembly.services, new Credentials(assembly.services));
  const steps = Map.groupBy(routes, ({ method, path }) => `${method} ${path}`);
  // The body limit with the headers, and next-auth.
  for (const name of ["ALL /*", "ALL /api/auth/*"]) steps.delete(name);
  expect([...steps.keys()].sort()).toEqual(Object.keys(ROUTES).sort());
  const unchecked = [...steps].filter(
    ([name, [first]]) => name.includes("/api/v1") && !ROUTE_RULES.has(first!.handler),
  );
  expect(unchecked.map(([name]) => name)).toEqual([]);

  const unworded = [...steps].filter(([name, [first]]) => {
    const { need, audit } = ROUTE_RULES.get(first!.handler) ?? {};
    if (audit !== undefined) return audit && !/^[A-Z]\w+\/\w+/.test(audit);
    return need === "machine" || (!name.startsWith("GET") && need !== "use" && need !== "anyone");
  });
  expect(
    unworded.map(([name]) => name),
    'Give these { audit: "Did/do something to {name}" }',
  ).toEqual([]);
});

test.each(Object.entries(ROUTES))("%s", async (route, row) => {
  const { passes, name = "missing", body = [] } = Array.isArray(row) ? { passes: row } : row;
  const [method = "", pattern = ""] = route.split(" ");
  const path = pattern.replace(":scope", "shop").replace(":name", name).replace(/:\w+/g, "999999");
  const init = {
    method,
    ...(method !== "GET" && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
  };
  const passed = [];
  for (const actor of ACTORS) {
    const response = await (browsers[actor] ?? withToken(actor)).send(path, init);
    if (pattern.startsWith("/api/v1")) await check.read(route.replace("/api/v1", ""), response.clone());
    if (!(await isRefusal(response))) passed.push(actor);
    if (route === "DELETE /api/v1/scopes/:scope" && response.ok) await createShop();
  }
  expect(passed.sort()).toEqual(passes.toSorted());
});

describe.each(Object.entries(GATEWAY))("the gateway at %s", (path, passes) => {
  const requestFor = (method: string): RequestInit => {
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    if (method === "GET" || method === "DELETE") return { method, headers };
    const id = method.startsWith("notifications/") ? undefined : 1;
    return { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id, method, params: {} }) };
  };

  test.each([...GATEWAY_METHODS, "GET", "DELETE"])("%s", async (method) => {
    const passed = [];
    for (const actor of ACTORS)
      if (!(await isRefusal(await withToken(actor).send(path, requestFor(method))))) passed.push(actor);
    expect(passed.sort()).toEqual(passes.toSorted());
  });

  test("takes no cookie", async () => {
    expect((await browsers.owner!.send(path, requestFor("tools/list"))).status).toBe(401);
  });
});
