import { describe, expect, test } from "vitest";
import { openParts } from "../../agents/sync/in-process.ts";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { addShop, holdTokenAnswer, rewrite } from "./sign-in-kit.ts";

const yard = sharedToolyard();

async function connectedShop(fields?: object) {
  const shop = await addShop(yard.toolyard, fields);
  await shop.connect();
  return shop;
}

test("refreshes 30 s early and no earlier, naming the resource", async () => {
  const shop = await connectedShop();
  await shop.expireIn(50_000);
  expect(await shop.call()).toBe("first");
  expect(shop.servers.refreshes()).toEqual([]);
  await shop.expireIn(29_000);
  const old = shop.entry().tokens;
  expect(await shop.call()).toBe("first");
  expect(shop.servers.refreshes()).toMatchObject([{ status: 200, params: { resource: shop.servers.url } }]);
  expect(shop.entry().tokens.refresh_token).not.toBe(old.refresh_token);
  expect(shop.servers.tokensSeen.at(-1)).toBe(shop.entry().tokens.access_token);
});

test("does not refresh a short-lived token for every request", async () => {
  const shop = await addShop(yard.toolyard);
  shop.servers.tokenSeconds = 29;
  await shop.connect();
  expect(await shop.call()).toBe("first");
  expect(shop.servers.refreshes()).toEqual([]);
});

test("20 calls that all meet a 401 share one refresh", async () => {
  const shop = await connectedShop();
  await shop.expireUnannounced();
  expect(await Promise.all(Array.from({ length: 20 }, () => shop.call()))).toEqual(Array(20).fill("first"));
  expect(shop.servers.refreshes()).toHaveLength(1);
  expect(shop.servers.ran).toHaveLength(20);
});

test.each([
  ["a 503", 503, { error: "invalid_grant" }],
  ["a 429", 429, "Slow down"],
  ["a proxy's page", 403, "<html>Blocked</html>"],
  ["temporarily_unavailable", 400, { error: "temporarily_unavailable" }],
])("%s from the token endpoint loses nothing", async (_, status, body) => {
  const shop = await connectedShop();
  const { tokens } = shop.entry();
  shop.servers.tamper = (context) => Object.assign(context, { status, body });
  await shop.expireIn(1000);
  expect(await shop.call()).toBe("first");
  await shop.expireUnannounced();
  expect((await shop.call()).message).toContain("is kept, but could not be renewed");
  expect(shop.entry().tokens).toEqual(tokens);
  shop.servers.tamper = undefined;
  expect(await shop.call()).toBe("first");
});

test("a refresh that fails for good asks for a sign-in, and says why", async () => {
  const shop = await connectedShop();
  await shop.expireUnannounced();
  await shop.servers.endGrant(shop.entry().tokens.refresh_token);
  expect(await shop.call()).toMatchObject({
    code: "sign_in_needed",
    message: expect.stringContaining(`toolyard mcp login ${shop.name}`),
  });
  expect(await shop.state()).toBe("needs-auth");
  expect(await shop.status()).toMatchObject({
    signedIn: false,
    problem: expect.stringContaining("no longer accepts this sign-in"),
  });
  expect(shop.entry().tokens).toBeUndefined();
  await shop.connect("second");
  expect(await shop.call()).toBe("second");
  expect((await shop.status()).problem).toBeUndefined();
});

test("a refused token that cannot be renewed asks for a sign-in, and is kept", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.edit(() => ({ tokens: { access_token: "written-by-hand", token_type: "Bearer" } }));
  expect(await shop.call()).toMatchObject({
    code: "sign_in_needed",
    message: expect.stringContaining("cannot be renewed"),
  });
  expect(shop.entry().tokens.access_token).toBe("written-by-hand");
});

test("a failed refresh does not erase a token that was stored meanwhile", async () => {
  const shop = await connectedShop();
  const loser = shop.entry();
  await shop.connect("second");
  const winner = shop.entry();
  await shop.edit(() => loser);
  await shop.expireUnannounced();
  await shop.servers.endGrant(loser.tokens.refresh_token);
  const hold = holdTokenAnswer(shop.servers);
  const call = shop.call();
  await hold.arrived;
  await shop.edit(() => winner);
  hold.release();
  expect(await call).toBe("second");
  expect(shop.entry().tokens).toEqual(winner.tokens);
});

test("empty and null fields of a token response count as absent", async () => {
  const shop = await addShop(yard.toolyard);
  rewrite(shop.servers, /^\/token/, (body) => ({ ...body, scope: "", id_token: null, expires_in: null }));
  await shop.connect();
  const status = await shop.status();
  expect(status.scopes).toContain("read");
  expect(status.expiresAt).toBeUndefined();
  const { refresh_token } = shop.entry().tokens;
  rewrite(shop.servers, /^\/token/, (body) => ({ ...body, scope: null, refresh_token: "" }));
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
  expect(shop.entry().tokens).toMatchObject({ refresh_token, scope: expect.stringContaining("read") });
});

describe.each([
  ["2025-11-25", {}],
  ["2026-07-28", { protocol: "2026-07-28" }],
])("with a server of %s", (_, fields) => {
  test("a call that is cancelled during a refresh is not sent again", async () => {
    const shop = await connectedShop(fields);
    const { client } = await yard.connect({}, `/mcp/servers/${shop.name}`);
    await shop.expireUnannounced();
    const hold = holdTokenAnswer(shop.servers);
    const abort = new AbortController();
    void client.callTool({ name: "leak" }, { signal: abort.signal }).catch(() => {});
    await hold.arrived;
    abort.abort();
    await expect
      .poll(async () => JSON.stringify(await yard.toolyard.api.get(`/traces?server=${shop.name}`)))
      .toContain("cancelled");
    hold.release();
    expect(await shop.call()).toBe("first");
    expect(await shop.call()).toBe("first");
    expect(shop.servers.ran).toEqual(["whoami", "whoami"]);
  });
});

test("shutdown waits for a refresh, and its token works after a restart", async () => {
  const scratch = freshScratch();
  const toolyard = await freshToolyard(scratch);
  const shop = await addShop(toolyard);
  await shop.connect();
  const { tokens } = shop.entry();
  await toolyard.stop();
  await shop.expireIn(-1);

  const { oauth, owner, scopes, close } = await openParts(scratch);
  const hold = holdTokenAnswer(shop.servers);
  const target = { person: owner, scope: scopes.own(owner), name: shop.name, entry: { url: shop.servers.url }, fetch };
  void oauth.accessToken(target);
  await hold.arrived;
  // The answer is let go only once shutdown has reached the sign-ins, and must be saved before it goes on.
  const closeOAuth = oauth.close.bind(oauth);
  const savedByThen = Promise.withResolvers<string>();
  oauth.close = async () => {
    setImmediate(hold.release);
    await closeOAuth();
    savedByThen.resolve(shop.entry().tokens.refresh_token);
  };
  await close();
  expect(await savedByThen.promise).not.toBe(tokens.refresh_token);
  expect((await toolyard.cli(["mcp", "list"])).stdout).toContain(`${shop.name}: connected`);
  expect(shop.servers.refreshes()).toHaveLength(1);
});
