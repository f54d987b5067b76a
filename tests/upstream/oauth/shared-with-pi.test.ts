import { readFileSync, statSync, writeFileSync } from "node:fs";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { People } from "../../../server/team/accounts/people.ts";
import { openPiCredentials } from "../../../server/agents/pi/pi-credentials.ts";
import { Masker } from "../../../server/domain/masker.ts";
import { OAuth } from "../../../server/upstream/oauth/oauth.ts";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { PI_BIN, piMcpList, runPi } from "../../support/pi.ts";
import { startNode } from "../../support/processes.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { freshStore } from "../../support/store.ts";
import { addShop, holdTokenAnswer, rewrite } from "./sign-in-kit.ts";

const yard = sharedToolyard();
const piState = async () => (await piMcpList(yard.scratch)).servers[0].state;

test("Connect signs Pi in, and Toolyard takes up the token that Pi then refreshes", async () => {
  const shop = await addShop(yard.toolyard);
  expect(await piState()).toBe("needs-auth");
  await shop.connect();
  expect(await piState()).toBe("connected");
  expect(statSync(shop.authPath).mode & 0o777).toBe(0o600);
  await shop.expireUnannounced();
  expect(await piState()).toBe("connected");
  expect(await shop.call()).toBe("first");
  expect(shop.servers.refreshes()).toHaveLength(1);
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
  expect(shop.servers.requestsTo("/auth")).toHaveLength(1);
});

test("three Pi processes and 20 gateway calls at expiry cause exactly one refresh", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  const gateway = await yard.connect({}, `/mcp/servers/${shop.name}`);
  const callTwenty = () => Promise.all(Array.from({ length: 20 }, async () => (await gateway.call("whoami")).text));
  for (const first of ["Pi", "Toolyard"]) {
    shop.servers.requests.length = 0;
    await shop.expireUnannounced();
    // With no expiry on file each party first sends the dead token, which shows that it has joined the race.
    await shop.edit((entry) => ({ ...entry, tokensExpireAt: undefined }));
    const dead = shop.entry().tokens.access_token;
    const refused = () => shop.servers.tokensSeen.filter((token) => token === dead).length;
    const before = refused();
    const hold = holdTokenAnswer(shop.servers);
    const startPis = () => Promise.all([piState(), piState(), piState()]);
    let pis = first === "Pi" ? startPis() : undefined;
    let calls = first === "Pi" ? undefined : callTwenty();
    await hold.arrived;
    pis ??= startPis();
    calls ??= callTwenty();
    await expect.poll(refused).toBeGreaterThanOrEqual(before + 23);
    hold.release();
    expect(await calls).toEqual(Array(20).fill("first"));
    expect(await pis).toEqual(Array(3).fill("connected"));
    expect(shop.servers.refreshes()).toMatchObject([{ status: 200 }]);
  }
});

test("a waiting connection takes up Pi's sign-in without writing, refreshes it, and follows Pi's sign-out", async () => {
  const shop = await addShop(yard.toolyard);
  expect((await shop.call()).code).toBe("sign_in_needed");
  // With no PATH, Pi finds no browser to open.
  const login = startNode(yard.scratch, [PI_BIN, "mcp", "login", shop.name], { env: { PATH: "" } });
  const browser = createBrowser();
  await browser.visit(await browser.approve((await login.printed(/http\S+(?=\n)/))[0], { account: "pi" }));
  expect((await login.ended).code).toBe(0);
  const written = statSync(shop.authPath).ctimeMs;
  await expect.poll(shop.state).toBe("connected");
  expect(await shop.call()).toBe("pi");
  expect(statSync(shop.authPath).ctimeMs).toBe(written);

  await shop.expireUnannounced();
  expect(await shop.call()).toBe("pi");
  expect(await piState()).toBe("connected");
  expect(shop.servers.refreshes()).toHaveLength(1);

  await runPi(yard.scratch, ["mcp", "logout", shop.name]);
  expect((await shop.call()).code).toBe("sign_in_needed");
  expect(shop.entry()).toBeUndefined();
});

test("accessToken gives a fresh access token, and nothing that renews it", async () => {
  const shop = await addShop(yard.toolyard);
  const store = await freshStore();
  const { owner: person } = await People.load(store);
  const credentialFile = openPiCredentials(yard.scratch.agentDir);
  const oauth = await OAuth.load({ credentialFile, store, masker: new Masker(), log: pino() } as any);
  onTestFinished(() => oauth.close());
  const target = {
    person,
    scope: { kind: "personal" } as any,
    name: shop.name,
    entry: { url: shop.servers.url },
    fetch,
  };
  expect(await oauth.accessToken(target)).toBeUndefined();
  await shop.connect();
  await shop.expireIn(-1);
  const given = await oauth.accessToken(target);
  const { tokens, tokensExpireAt } = shop.entry();
  expect(given).toEqual({ token: tokens.access_token, expiresAt: tokensExpireAt, scope: "read" });
  expect(shop.servers.refreshes()).toHaveLength(1);
});

test("refreshes an entry that has only a client and tokens", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  await shop.edit(({ tokens, clientInformation: { client_id } }) => ({
    tokens,
    clientInformation: { client_id },
    note: "mine",
  }));
  await shop.expireUnannounced();
  expect(await shop.call()).toBe("first");
  expect(shop.entry().note).toBe("mine");
});

test.each([true, false])("refreshes as Pi's metadata document does, with iss support %s", async (iss) => {
  const shop = await addShop(yard.toolyard);
  rewrite(shop.servers, /well-known/, (body) => ({
    ...body,
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: iss,
  }));
  const clientsOf = async (refresh: () => Promise<unknown>) => {
    shop.servers.requests.length = 0;
    await shop.edit(() => ({
      tokens: { access_token: "made-up-access", refresh_token: "made-up-refresh", token_type: "Bearer" },
    }));
    await refresh();
    return new Set(shop.servers.refreshes().map(({ params }) => params.client_id));
  };
  const ours = await clientsOf(shop.call);
  expect(ours.size).toBe(1);
  await yard.toolyard.api.patch(shop.path, { entry: { description: "Changed" } });
  expect(await clientsOf(piState)).toEqual(ours);
});

test("a broken file is left alone, and gets the refreshed token once it is mended", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.connect();
  const [good, { tokens }] = [readFileSync(shop.authPath, "utf8"), shop.entry()];
  await shop.expireUnannounced();
  writeFileSync(shop.authPath, `${good},`);
  onTestFinished(() => writeFileSync(shop.authPath, "{}"));
  expect(await shop.call()).toBe("first");
  expect(readFileSync(shop.authPath, "utf8")).toBe(`${good},`);
  expect((await shop.status()).fileProblem).toContain("not a JSON object");
  writeFileSync(shop.authPath, good);
  await expect.poll(() => shop.entry().tokens.refresh_token).not.toBe(tokens.refresh_token);
  expect(await piState()).toBe("connected");
  expect(shop.servers.refreshes()).toHaveLength(1);
});

test("an entry that holds a gateway key is neither sent nor changed", async () => {
  const shop = await addShop(yard.toolyard);
  await shop.edit(() => ({ tokens: { access_token: yard.key, token_type: "Bearer" } }));
  const entry = shop.entry();
  await shop.connect();
  expect(await shop.call()).toBe("first");
  await yard.toolyard.api.delete(`${shop.path}/sign-in`, {});
  expect(shop.entry()).toEqual(entry);
  expect(shop.servers.tokensSeen).not.toContain(yard.key);
});
