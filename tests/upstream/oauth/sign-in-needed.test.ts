import { describe, expect, onTestFinished, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { converseWithPi, piMcpList, runPi } from "../../support/pi.ts";
import { startNode } from "../../support/processes.ts";
import { createScratch } from "../../support/scratch.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { runToolyard, startToolyard, TOOLYARD_BIN } from "../../support/toolyard.ts";
import { CLIENT, startStrictProvider } from "../../fixtures/strict-providers.ts";
import { addStrictShop } from "./sign-in-kit.ts";

const yard = sharedToolyard();

async function listed(scratch = yard.scratch) {
  const { code, stdout } = await runToolyard(scratch, ["mcp", "list", "--json"]);
  return { code, ...JSON.parse(stdout).servers[0] };
}
const NEEDS_SIGN_IN = { code: 1, state: "needs-auth", error: expect.stringContaining("toolyard mcp login") };

describe.each([
  ["refuses every request", false],
  ["refuses only calls", true],
])("a server that %s", (_, guardsOnlyCalls) => {
  async function connectedShop() {
    const shop = await addStrictShop(
      yard.toolyard,
      "cognito",
      (provider) => void (provider.guardsOnlyCalls = guardsOnlyCalls),
    );
    await shop.connect();
    expect([await shop.call(), await shop.state()]).toEqual(["welcome", "connected"]);
    return shop;
  }

  test("needs a sign-in after pi mcp logout, and gets no cookie of the last one", async () => {
    const shop = await connectedShop();
    expect((await runPi(yard.scratch, ["mcp", "logout", shop.name])).code).toBe(0);
    await expect.poll(shop.state).toBe("needs-auth");
    expect(await listed()).toMatchObject(NEEDS_SIGN_IN);
    expect(await shop.call()).toMatchObject({ code: "sign_in_needed" });
    expect(shop.provider.cookiesSeen.filter(Boolean)).toEqual(["session=signed-in"]);
    await shop.connect();
    expect(await shop.state()).toBe("connected");
  });

  test("needs a sign-in when Pi meets the revoked token first", async () => {
    const shop = await connectedShop();
    shop.provider.revokeAll();
    const code = `await tools.mcp__${shop.name}__whoami({})`;
    await (guardsOnlyCalls
      ? converseWithPi(yard.scratch, [{ tool: "codemode", args: { code } }])
      : piMcpList(yard.scratch));
    expect(shop.entry()?.tokens).toBeUndefined();
    await expect.poll(shop.state).toBe("needs-auth");
    expect(await listed()).toMatchObject(NEEDS_SIGN_IN);
  });
});

test("mcp list notices a revoked token that nobody has met", async () => {
  const shop = await addStrictShop(yard.toolyard, "cognito");
  await shop.connect();
  shop.provider.revokeAll();
  expect(await listed()).toMatchObject(NEEDS_SIGN_IN);
});

test("a refused call is remembered through a reconnect and another tool's success, until it gets through", async () => {
  const shop = await addStrictShop(yard.toolyard, "cognito", (provider) => void (provider.guardsOnlyCalls = true));
  expect(await shop.call()).toMatchObject({ code: "sign_in_needed" });
  expect(await shop.call("browse")).toBe("shelves");
  expect((await yard.toolyard.api.post(`${shop.path}/reconnect`, {})).state).toBe("needs-auth");
  shop.provider.accessTokens.add("");
  expect([await shop.call(), await shop.state()]).toEqual(["welcome", "connected"]);
});

test("a server that works without a sign-in is connected again at its first call after a sign-out", async () => {
  const shop = await addStrictShop(yard.toolyard, "cognito", (provider) => void (provider.guardsOnlyCalls = true));
  await shop.connect();
  await yard.toolyard.api.delete(`${shop.path}/sign-in`);
  expect([await shop.state(), await shop.call("browse"), await shop.state()]).toEqual([
    "needs-auth",
    "shelves",
    "connected",
  ]);
});

test.each([
  ["after a refused call, which alone named the metadata", true],
  ["before any call", false],
])("with no Toolyard running, mcp login signs in %s", async (_, isCalled) => {
  const provider = await startStrictProvider("cognito");
  const scratch = createScratch({ mcpServers: { shop: { url: provider.url, oauth: CLIENT } } });
  onTestFinished(() => provider.close().then(scratch.remove));
  provider.guardsOnlyCalls = true;
  if (isCalled) {
    provider.resourceMetadataPath = "/elsewhere";
    const toolyard = await startToolyard(scratch);
    await toolyard.api.request("POST", "/scopes/me/calls", { name: "shop__whoami" }).finally(toolyard.stop);
    expect(await listed(scratch)).toMatchObject(NEEDS_SIGN_IN);
  }
  const login = startNode(scratch, [TOOLYARD_BIN, "mcp", "login", "shop", "--no-browser"]);
  onTestFinished(() => void login.child.kill());
  await createBrowser().visit((await login.printed(/http\S+(?=\n)/))[0]);
  expect(await login.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Signed in to "shop"') });
  expect(await listed(scratch)).toMatchObject({ code: 0, state: "connected" });
});
