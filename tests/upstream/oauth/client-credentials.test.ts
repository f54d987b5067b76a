import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { MASK } from "../../../server/domain/secrets.ts";
import { CLIENT, startStrictProvider } from "../../fixtures/strict-providers.ts";
import { converseWithPi } from "../../support/pi.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join } from "../../support/team.ts";
import { addStrictShop } from "./sign-in-kit.ts";

const yard = sharedToolyard();
const grantType = "client_credentials";
const addShop = (oauth = {}, kind: "entra" | "cognito" = "cognito") =>
  addStrictShop(yard.toolyard, kind, () => ({ grantType, ...oauth }));

test("calls need no person, share one token, and get one new one when it is refused", async () => {
  const { call, provider, refusal, authPath } = await addShop();
  const welcomes = Array(5).fill("welcome");
  expect(await Promise.all(welcomes.map(() => call()))).toEqual(welcomes);
  provider.accessTokens.clear();
  expect(await Promise.all(welcomes.map(() => call()))).toEqual(welcomes);
  const request = { grant_type: grantType, scope: "api://shop/read", resource: provider.url };
  expect(provider.tokenRequests).toEqual([request, request]);
  expect(await refusal()).toContain("signs in by itself");
  expect(existsSync(authPath)).toBe(false);
});

test("a token is replaced before it expires", async () => {
  const { call, provider } = await addShop();
  provider.tokenSeconds = 0.2;
  const first = await call("leak");
  await sleep(150);
  expect(await call("leak")).not.toBe(first);
});

test("Entra ID is asked for the API's .default", async () => {
  const { call, provider } = await addShop({}, "entra");
  expect(await call()).toBe("welcome");
  expect(provider.tokenRequests).toEqual([{ grant_type: grantType, scope: "api://shop/.default" }]);
});

test("a wrong or missing secret is named, and no Connect is offered", async () => {
  const { path, state } = await addShop({ clientSecret: "a mistyped secret" });
  const { problem } = await yard.toolyard.api.post(`${path}/reconnect`, {});
  expect(problem.message).toContain(
    "got no token for its client. The provider does not accept the client ID or secret",
  );
  expect(await state()).toBe("failed");
  await expect(addShop({ clientSecret: undefined })).rejects.toThrow("Client credentials need the client's secret");
  const broken = await addShop({ clientSecret: "-----BEGIN PRIVATE KEY-----cut short" });
  expect((await yard.toolyard.api.post(`${broken.path}/reconnect`, {})).problem.message).toContain("RSA or EC key");
  expect(broken.provider.tokenRequests).toEqual([]);
});

test("the secret does not follow a server that names another authorization server", async () => {
  const { call, provider, path } = await addShop();
  await call();
  const other = await startStrictProvider("cognito");
  onTestFinished(other.close);
  provider.resourceMetadata = { authorization_servers: [other.issuer] };
  expect((await yard.toolyard.api.post(`${path}/reconnect`, {})).problem.message).toContain("but it now names");
  expect(other.tokenRequests).toEqual([]);
});

test("added by command, it is kept from Pi's file until it goes through Toolyard, where Pi can call it", async () => {
  const { cli, api, scratch } = yard.toolyard;
  const provider = await startStrictProvider("entra");
  onTestFinished(provider.close);
  provider.resourceMetadata = undefined;
  await cli(["secret", "set", "SHOP_SECRET"], { input: CLIENT.clientSecret });
  const added = await cli([
    ...["mcp", "add", "stock", "--url", provider.url, "--exposure", "direct", "--oauth-grant-type", grantType],
    ...["--oauth-client-id", CLIENT.clientId, "--oauth-client-secret", "${SHOP_SECRET}"],
    ...["--oauth-scope", "api://shop/.default", "--oauth-metadata-url", provider.metadataUrl],
  ]);
  expect(added.stderr).toContain("signs in with client credentials, which Pi cannot do. To use it in Pi");
  expect(existsSync(scratch.mcpJson) ? readFileSync(scratch.mcpJson, "utf8") : "").not.toContain("stock");
  await api.patch("/scopes/me/servers/stock", { options: { throughToolyard: true } });
  const { toolResults } = await converseWithPi(scratch, [{ tool: "mcp__stock__whoami", args: {} }]);
  expect(toolResults).toEqual(["welcome"]);
});

test("a viewer calls with a project's shared secret, and cannot read the token that it earns", async () => {
  const { api, addServer } = yard.toolyard;
  const provider = await startStrictProvider("cognito");
  onTestFinished(provider.close);
  await api.post("/scopes", { slug: "shop" });
  await api.put("/scopes/shop/secrets/TEAM_SECRET", { value: CLIENT.clientSecret });
  const oauth = { grantType, clientId: CLIENT.clientId, clientSecret: "${TEAM_SECRET}" };
  await addServer("till", { url: provider.url, oauth }, undefined, "shop");
  const viewer = await join(yard.toolyard, "viewer@example.com", { project: "shop", projectRole: "viewer" });
  const call = async (tool: string) =>
    (await viewer.post("/scopes/shop/calls", { name: `till__${tool}` })).result.content[0].text;
  expect([await call("whoami"), await call("leak")]).toEqual(["welcome", MASK]);
  provider.accessTokens.clear();
  expect(await call("leak")).toBe(MASK);
});
