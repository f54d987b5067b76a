import { expect, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { freePort } from "../../support/processes.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { addShop, freshServers, rewrite } from "./sign-in-kit.ts";

const yard = sharedToolyard();
const WELL_KNOWN = "/.well-known/oauth-protected-resource";

test.each([
  ["where the challenge says", "/shop/about.json", "/shop/about.json"],
  ["under the server's path", `${WELL_KNOWN}/shop/mcp`, undefined],
  ["at the root", WELL_KNOWN, undefined],
  ["at a well-known path when the challenge names a wrong one", WELL_KNOWN, "/gone"],
])("finds the metadata of a server below the root %s", async (_, metadataPath, namedMetadataPath) => {
  const shop = await addShop(
    yard.toolyard,
    {},
    Object.assign(await freshServers(), { metadataPath, namedMetadataPath }),
  );
  await shop.connect();
  expect(await shop.call()).toBe("first");
});

test("keeps what an OpenID document says of iss and revocation", async () => {
  const shop = await addShop(yard.toolyard);
  shop.servers.tamper = (context, next) =>
    context.path.includes("oauth-authorization-server") ? (context.body = "<html>Welcome</html>") : next();
  const answer = new URL(await shop.approve());
  answer.searchParams.delete("iss");
  expect((await shop.finish(answer.href)).status).toBe(502);
  await shop.connect();
  expect(await yard.toolyard.api.delete(`${shop.path}/sign-in`, {})).toEqual({ wasSignedIn: true });
});

test("oauth.authServerMetadataUrl stands in for metadata that is missing", async () => {
  const servers = Object.assign(await freshServers(), { metadataPath: undefined });
  expect(await (await addShop(yard.toolyard, {}, servers)).refusal()).toMatch(
    /no OAuth metadata.*authServerMetadataUrl/,
  );
  const oauth = { authServerMetadataUrl: `${servers.issuer}/.well-known/openid-configuration`, scope: "read" };
  const shop = await addShop(yard.toolyard, { oauth }, servers);
  await shop.connect();
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
});

test("an issuer may differ from its advertised form by the slash of an empty path, and iss may not", async () => {
  const shop = await addShop(yard.toolyard);
  shop.servers.metadata = { authorization_servers: [`${shop.servers.issuer}/`] };
  const answer = new URL(await shop.approve());
  answer.searchParams.set("iss", `${shop.servers.issuer}/`);
  expect((await shop.finish(answer.href)).body.error.message).toContain("does not name the authorization server");
  expect(shop.servers.requestsTo("/token")).toEqual([]);
  await shop.connect();
  expect(await shop.call()).toBe("first");
});

test.each([
  ["another issuer", (issuer: string) => ({ issuer: `${issuer}/other` }), "names another issuer"],
  ["only plain PKCE", () => ({ code_challenge_methods_supported: ["plain"] }), "PKCE with S256"],
  ["a script as its sign-in page", () => ({ authorization_endpoint: "javascript:void(0)" }), "not an https URL"],
  ["a file as its sign-in page", () => ({ authorization_endpoint: "file:///missing" }), "not an https URL"],
  ["no token endpoint", () => ({ token_endpoint: null }), "no valid token_endpoint"],
  ["over 1 MiB", () => ({ filler: "x".repeat(1024 * 1024) }), "over 1 MiB"],
])("refuses metadata with %s, and registers nothing", async (_, change, message) => {
  const shop = await addShop(yard.toolyard);
  rewrite(shop.servers, /well-known/, (body) => ({ ...body, ...change(shop.servers.issuer) }));
  expect(await shop.refusal()).toContain(message);
  expect(shop.servers.requestsTo("/reg")).toEqual([]);
});

test("refuses the metadata of another resource", async () => {
  const shop = await addShop(yard.toolyard);
  shop.servers.metadata = { resource: shop.servers.url.replace("shop", "bank") };
  expect(await shop.refusal()).toContain("another server");
});

test("registers once for an issuer, under oauth.clientName, and again for a new issuer", async () => {
  const shop = await addShop(yard.toolyard, { oauth: { clientName: "Till", scope: "read write" } });
  await shop.connect();
  await shop.connect();
  expect(shop.servers.requestsTo("/reg")).toMatchObject([
    { params: { client_name: "Till", application_type: "native" } },
  ]);
  expect((await shop.status()).scopes).toEqual(["read", "write"]);
  const other = await freshServers();
  shop.servers.metadata = { authorization_servers: [other.issuer] };
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
  expect(other.requests).toEqual([]);
  await shop.connect();
  expect(other.requestsTo("/reg")).toHaveLength(1);
  expect((await shop.status()).issuer).toBe(other.issuer);
});

test("says what to register where a client cannot register itself", async () => {
  const shop = await addShop(yard.toolyard, {}, await freshServers({ registration: false }));
  expect(await shop.refusal()).toContain(`${yard.toolyard.url}/api/v1/oauth/callback, and set oauth.clientId`);
  expect(await (await addShop(yard.toolyard, { oauth: { clientRegistration: "cimd" } })).refusal()).toContain(
    "takes no client metadata documents",
  );
});

test.each([
  ["callbackPort", (port: number) => [{ callbackPort: port }, `http://127.0.0.1:${port}/callback`] as const],
  [
    "callbackUrl",
    (port: number) => [{ callbackUrl: `http://localhost:${port}/back` }, `http://localhost:${port}/back`] as const,
  ],
])("a registered client with a secret comes back to its %s", async (_, settings) => {
  const [callback, redirectUri] = settings(await freePort());
  const client = {
    client_id: "till",
    client_secret: "till-secret",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
  };
  await yard.toolyard.api.put("/scopes/me/secrets/TILL", { value: "till-secret" });
  const servers = await freshServers({ clients: [client], registration: false });
  const shop = await addShop(
    yard.toolyard,
    { oauth: { clientId: "till", clientSecret: "${TILL}", ...callback } },
    servers,
  );
  await shop.start();
  const answer = await shop.approve();
  expect((await createBrowser().visit(`${redirectUri}?state=wrong&code=x`)).text).toContain("Not connected");
  expect((await createBrowser().visit(answer)).text).toContain(`Connected to ${shop.name}`);
  await expect(fetch(redirectUri)).rejects.toThrow();
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
  expect(JSON.stringify(shop.entry())).not.toContain("till-secret");

  servers.metadata = { authorization_servers: [(await freshServers()).issuer] };
  expect(await shop.refusal()).toContain("Its client is registered with");
  expect(await yard.toolyard.api.delete(`${shop.path}/sign-in`, {})).toEqual({ wasSignedIn: true });
});

test("names a callback port that is taken", async () => {
  const shop = await addShop(yard.toolyard, { oauth: { callbackPort: yard.toolyard.port } });
  expect(await shop.refusal()).toContain(`port ${yard.toolyard.port} cannot be opened: another program uses it`);
});
