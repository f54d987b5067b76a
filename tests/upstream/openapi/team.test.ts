import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../fixtures/forward-proxy.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join, type Teammate } from "../../support/team.ts";
import { documentWith, startApi } from "./rest-kit.ts";

const SECRET = "sh4red/key+of=the&sh0p";
const THINGS = documentWith({ "/things": { get: { operationId: "list" }, delete: { operationId: "clear" } } });
const proxy = await startProxy();
const yard = sharedToolyard({ HTTP_PROXY: proxy.url });
let editor: Teammate;
let count = 0;
beforeAll(async () => {
  await yard.toolyard.api.post("/scopes", { slug: "shop" });
  await yard.toolyard.api.put("/scopes/shop/secrets/SHOP", { value: SECRET });
  editor = await join(yard.toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
});
afterAll(() => proxy.close());

async function addToShop(fields: (url: string) => object, options?: object) {
  const api = await startApi(THINGS);
  onTestFinished(api.close);
  const name = `api${++count}`;
  const entry = { type: "openapi", url: api.url, openapi: `${api.url}/openapi.json`, ...fields(api.url) };
  await yard.toolyard.api.patch("/preferences", { allowedHosts: [new URL(api.url).host] });
  await yard.toolyard.addServer(name, entry, options, "shop");
  const call = async (tool = "list") =>
    (await editor.request("POST", "/scopes/shop/calls", { name: `${name}__${tool}` })).body;
  return { api, call, path: `/scopes/shop/servers/${name}` };
}

const headers = { "X-Key": "${SHOP}", "?key": "${SHOP}", Cookie: "s=${SHOP}", Authorization: "Basic me:${SHOP}" };

test.each([200, 302, 500])("a member never reads the shared secret in an answer of status %i", async (status) => {
  const { api, call } = await addToShop(() => ({ headers }));
  api.answer = (response, { url, headers }) =>
    response
      .writeHead(status, `No ${SECRET}`, { "x-next": SECRET, location: `app://next${url}` })
      .end(JSON.stringify({ url, headers, [SECRET]: 1 }).replaceAll("/", "\\/"));
  const answer = await call();
  expect([answer.result.status, api.seen[0]!.headers["x-key"]]).toEqual([status, SECRET]);
  expect(JSON.stringify(answer)).not.toMatch(new RegExp(`sh4red|sh0p|${btoa(`me:${SECRET}`).slice(4, 20)}`));
});

test.each(["url", "openapi"])("an editor who changes the %s loses the shared secret", async (field) => {
  const { api, call, path } = await addToShop(() => ({ headers }));
  await call();
  api.answer = (response) => response.end(JSON.stringify(THINGS));
  await editor.patch(path, { entry: { [field]: `${api.url}/other` } });
  expect([(await call()).error.message, api.seen.length]).toEqual([expect.stringContaining("not been granted"), 1]);
});

test("client credentials earn a token that the member does not see", async () => {
  const { api, call } = await addToShop((url) => ({
    oauth: { grantType: "client_credentials", tokenUrl: `${url}/token`, clientId: "shop", clientSecret: "${SHOP}" },
  }));
  const token = { access_token: "t0ken-0f-the-client", token_type: "Bearer", expires_in: 600 };
  api.answer = (response, { url, headers }) =>
    response.setHeader("content-type", "application/json").end(JSON.stringify(url === "/token" ? token : headers));
  const answer = await call();
  expect(api.seen.map(({ url }) => url)).toEqual(["/token", "/things"]);
  expect(api.seen[1]!.headers.authorization).toBe(`Bearer ${token.access_token}`);
  expect(JSON.stringify(answer.result)).not.toContain(token.access_token);
});

test.each([{ readOnly: true }, { approvals: [{ tools: "clear", action: "deny" }] }])("%j holds", async (options) => {
  const { api, call } = await addToShop(() => ({}), options);
  await call("list");
  expect((await call("clear")).error).toBeDefined();
  expect(api.seen.map(({ method }) => method)).toEqual(["GET"]);
});

test("the document and the calls go through the proxy", async () => {
  const api = await startApi(THINGS);
  onTestFinished(api.close);
  proxy.routes.set("stock.corp.test:80", Number(new URL(api.url).port));
  const url = "http://stock.corp.test";
  const { json } = await yard.add({ type: "openapi", url, openapi: `${url}/openapi.json` });
  expect([await json("list"), api.seen[0]!.headers.host]).toEqual([{ ok: true }, "stock.corp.test"]);
});
