import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { addShop, freshServers } from "./sign-in-kit.ts";

const yard = sharedToolyard();

async function ownersBrowser(base = yard.toolyard.url) {
  const browser = createBrowser();
  const { url } = await yard.toolyard.api.post("/sign-in-links", {});
  return { ...browser, api: await browser.openPanel(base, new URL(url).hash.slice(1)) };
}

async function colleaguesBrowser(email: string, fields: object = {}) {
  const { url } = await yard.toolyard.api.post("/people", { email, ...fields });
  const { signInToken } = await yard.toolyard.api.post("/invitations/accept", {
    token: new URL(url).hash.slice(1),
    password: "a long enough password",
  });
  const browser = createBrowser();
  return { ...browser, api: await browser.openPanel(yard.toolyard.url, signInToken) };
}

test.each(["127.0.0.1", "localhost"])(
  "Connect in a panel on %s ends connected, with scopes and expiry",
  async (hostname) => {
    const shop = await addShop(yard.toolyard);
    const browser = await ownersBrowser(yard.toolyard.url.replace("127.0.0.1", hostname));
    const { authorizationUrl } = await browser.api("POST", `${shop.path}/sign-in`);
    expect(await shop.state()).toBe("needs-auth");
    expect((await browser.visit(await browser.approve(authorizationUrl))).text).toContain(`Connected to ${shop.name}`);
    await expect.poll(shop.state).toBe("connected");
    const { signIns } = await browser.api("GET", "/scopes/me/sign-ins");
    expect(signIns).toEqual([
      {
        server: shop.name,
        signedIn: true,
        scopes: ["read"],
        missingScopes: [],
        renews: true,
        issuer: shop.servers.issuer,
        expiresAt: shop.entry().tokensExpireAt,
      },
    ]);
    expect(signIns[0].expiresAt).toBeGreaterThan(Date.now() + 3_000_000);
    const resource = shop.servers.url;
    expect(shop.servers.requestsTo("/auth")).toMatchObject([{ params: { resource, code_challenge_method: "S256" } }]);
    expect(shop.servers.requestsTo("/token")).toMatchObject([{ params: { resource } }]);
  },
);

test("an answer works once, and only for the latest attempt", async () => {
  const shop = await addShop(yard.toolyard);
  const [earlier, latest] = [await shop.approve(), await shop.approve()];
  expect((await shop.finish(earlier)).status).toBe(404);
  const twice = await Promise.all([shop.finish(latest), shop.finish(latest)]);
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 404]);
  expect(shop.servers.requestsTo("/token")).toHaveLength(1);
  expect((await shop.finish("not an address")).body.error.message).toContain("Paste the whole address");
});

test("a refusal is reported, with its words as text", async () => {
  const shop = await addShop(yard.toolyard);
  const answer = `${await shop.approve({ deny: "1" })}&error_description=<b>No</b>`;
  expect((await (await ownersBrowser()).visit(answer)).text).toContain("It said: &lt;b&gt;No");
  expect(await shop.status()).toMatchObject({
    signedIn: false,
    problem: expect.stringContaining("Access was not approved"),
  });
});

test("a browser that is not signed in finishes nothing, and its address can be pasted", async () => {
  const shop = await addShop(yard.toolyard);
  const answer = await shop.approve();
  expect((await createBrowser().visit(answer)).text).toContain("not signed in to Toolyard");
  expect((await shop.status()).signedIn).toBe(false);
  expect((await shop.finish(` ${answer}\n`)).body).toEqual({ server: shop.name });
});

test("a link approved in someone else's browser attaches nobody's account", async () => {
  const shop = await addShop(yard.toolyard);
  const colleague = await colleaguesBrowser("colleague@example.com");
  const answer = await colleague.approve((await shop.start()).authorizationUrl, { account: "colleague" });
  expect((await colleague.visit(answer)).text).toContain("approved by another");
  expect((await shop.finish(answer)).status).toBe(404);
  expect(shop.servers.requestsTo("/token")).toEqual([]);
});

test("an answer is dropped when the server was changed meanwhile", async () => {
  const shop = await addShop(yard.toolyard);
  const answer = await shop.approve();
  await yard.toolyard.api.patch(shop.path, { entry: { url: `${shop.servers.url}?other` } });
  expect((await shop.finish(answer)).body.error.message).toContain("changed meanwhile");
});

test("a call that needs more scope asks for a sign-in, which keeps the scopes so far", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  expect(await shop.call("restock")).toMatchObject({
    code: "sign_in_needed",
    message: expect.stringContaining("more access: write"),
  });
  expect(await shop.status()).toMatchObject({ signedIn: true, missingScopes: ["write"] });
  expect(await shop.call()).toBe("first");
  await shop.connect();
  expect(await shop.status()).toMatchObject({ scopes: ["read", "write"], missingScopes: [] });
  expect(await shop.call("restock")).toBe("restocked");
  expect(shop.servers.refreshes()).toEqual([]);
});

test("Disconnect revokes, stops the connection and signs Pi out", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  const { access_token, refresh_token } = shop.entry().tokens;
  expect(await yard.toolyard.api.delete(`${shop.path}/sign-in`, {})).toEqual({ wasSignedIn: true });
  expect([await shop.servers.isLive(access_token), await shop.servers.isLive(refresh_token)]).toEqual([false, false]);
  expect(await shop.state()).toBe("needs-auth");
  expect(shop.entry()).toBeUndefined();
});

test("Disconnect forgets tokens that cannot be revoked, and says so", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  shop.servers.tamper = (context) => (context.status = 503);
  expect((await yard.toolyard.api.delete(`${shop.path}/sign-in`, {})).problem).toMatch(/could not be revoked.*503/);
  expect((await shop.call()).code).toBe("sign_in_needed");
});

test("tokens are in no file of Toolyard's and no answer about a sign-in, and are masked in traces", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  const { access_token, refresh_token } = shop.entry().tokens;
  const { traceId } = await yard.toolyard.api.post("/scopes/me/calls", { name: `${shop.name}__leak` });
  const trace = JSON.stringify(await yard.toolyard.api.get(`/traces/${traceId}`));
  expect(trace).toContain("Your token is ");
  const files = readdirSync(yard.scratch.toolyardHome, { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  const paths = ["/scopes/me/sign-ins", `/scopes/me/servers/${shop.name}/sign-in`];
  const answers = JSON.stringify(await Promise.all(paths.map((path) => yard.toolyard.api.get(path))));
  const everything =
    trace + answers + files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect([everything.includes(access_token), everything.includes(refresh_token)]).toEqual([false, false]);
});

test("each member of a project has their own token, which follows a rename, and which someone else's edit withholds", async () => {
  const { api } = yard.toolyard;
  const servers = await freshServers();
  await api.post("/scopes", { slug: "web" });
  await yard.toolyard.addServer("till", { url: servers.url }, {}, "web");
  const member = await colleaguesBrowser("member@example.com", { project: "web" });
  const path = "/scopes/web/servers/till";
  const connect = async (person: typeof member, account: string) =>
    person.visit(await person.approve((await person.api("POST", `${path}/sign-in`)).authorizationUrl, { account }));
  const whoami = async (person: typeof member) => {
    await person.api("POST", `${path}/reconnect`);
    const { result, error } = await person.api("POST", "/scopes/web/calls", { name: "till__whoami" });
    return result?.content[0].text ?? error.message;
  };
  const owner = await ownersBrowser();
  await connect(owner, "owner");
  expect(await whoami(member)).toContain("needs a sign-in");
  await connect(member, "member");
  const membersToken = (await whoami(member), servers.tokensSeen.at(-1)!);
  expect([await whoami(owner), await whoami(member)]).toEqual(["owner", "member"]);
  expect(readFileSync(join(yard.scratch.agentDir, "mcp-auth.json"), "utf8")).not.toContain(membersToken);

  await api.patch(path, { name: "checkout" });
  expect((await member.api("GET", "/scopes/web/servers/checkout/sign-in")).signedIn).toBe(true);
  await api.patch("/scopes/web/servers/checkout", { name: "till" });
  expect([await whoami(owner), await whoami(member)]).toEqual(["owner", "member"]);

  await api.patch(path, { entry: { headers: { "x-branch": "north" } } });
  expect(await whoami(member)).toContain("not the ones that you signed in with");
  expect(servers.tokensSeen.at(-1)).toBeUndefined();
  expect((await member.api("GET", `${path}/sign-in`)).signedIn).toBe(false);
  await connect(member, "member");
  expect(await whoami(member)).toBe("member");
});

test("a member's own server cannot lead discovery to a private address", async () => {
  const servers = await freshServers();
  await yard.toolyard.api.patch("/preferences", { allowedHosts: [new URL(servers.url).host] });
  const member = await colleaguesBrowser("other@example.com");
  await member.api("POST", "/scopes/me/servers", { name: "till", entry: { url: servers.url } });
  expect((await member.api("POST", "/scopes/me/servers/till/sign-in")).error.message).toContain(
    "loopback or private address",
  );
  expect(servers.tokensSeen).not.toEqual([]);
  expect(servers.requests).toEqual([]);
});
