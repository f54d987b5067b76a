import type { Page } from "@playwright/test";
import { createBrowser } from "../fixtures/oauth-browser.ts";
import { type OAuthServers, startOAuthServers } from "../fixtures/oauth-servers.ts";
import { CLIENT, startStrictProvider } from "../fixtures/strict-providers.ts";
import { piMcpList, runPi } from "../support/pi.ts";
import { expect, expectAccessible, test as base } from "./fixtures.ts";

const test = base.extend<{ servers: OAuthServers }>({
  servers: async ({ toolyard }, use) => {
    const servers = await startOAuthServers();
    await toolyard.addServer("shop", { url: servers.url });
    await use(servers);
    await servers.close();
  },
});

const SHOP = "/s/me/servers/shop";
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function pressConnect(page: Page) {
  const [tab] = await Promise.all([page.waitForEvent("popup"), button(page, "Connect").click()]);
  return tab;
}

test("Connect signs Pi in, more scope takes another click, and Disconnect signs Pi out", async ({
  page,
  servers,
  scratch,
  toolyard,
}) => {
  const piState = async () => (await piMcpList(scratch)).servers[0].state;
  await page.goto(SHOP);
  const tab = await pressConnect(page);
  await expect(button(tab, "Approve")).toBeVisible();
  expect(await tab.evaluate("window.opener")).toBeNull();
  await Promise.all([tab.waitForEvent("close"), button(tab, "Approve").click({ noWaitAfter: true })]);
  await expect(page.getByRole("group", { name: "Scopes" })).toContainText("read");
  await expect(page.getByText(/Token expiry: in (5\d min|1 hr)/)).toBeVisible();
  await expect(page.getByText("Connected", { exact: true })).toBeVisible();
  await expectAccessible(page);
  expect(await piState()).toBe("connected");
  expect(servers.requestsTo("/auth")).toHaveLength(1);

  await toolyard.api.request("POST", "/scopes/me/calls", { name: "shop__restock" });
  await expect(page.getByRole("group", { name: "Also wanted" })).toContainText("write");
  await button(await pressConnect(page), "Approve").click({ noWaitAfter: true });
  await expect(page.getByRole("group", { name: "Scopes" })).toContainText("write");

  await button(page, "Disconnect").click();
  await expect(button(page, "Connect")).toBeVisible();
  expect(servers.requestsTo("/token/revocation")).not.toEqual([]);
  expect(await piState()).toBe("needs-auth");
});

test("an address from a browser elsewhere can be pasted", async ({ page, servers }) => {
  await page.goto(SHOP);
  await (await pressConnect(page)).close();
  const link = await page.getByRole("link", { name: "the sign-in page" }).getAttribute("href");
  expect(link).toContain(servers.issuer);
  const field = page.getByLabel("Address after approving");
  await field.fill("something else");
  await field.press("Enter");
  await expect(page.getByText("Paste the whole address").first()).toBeVisible();
  await expectAccessible(page);
  await field.fill(await createBrowser().approve(link!));
  await field.press("Enter");
  await expect(button(page, "Disconnect")).toBeVisible();
});

test("a denied sign-in says so in both tabs", async ({ page, servers }) => {
  await page.goto(SHOP);
  const tab = await pressConnect(page);
  await button(tab, "Deny").click();
  await expect(tab.getByRole("heading", { name: "Not connected" })).toBeVisible();
  await expect(page.getByText("Access was not approved on the sign-in page")).toBeVisible();
  expect(servers.requestsTo("/token")).toEqual([]);
});

test("a server that sends a provider's credential is shown as Pi's alone", async ({ page, servers, toolyard }) => {
  await toolyard.addServer("inside", { url: servers.url, auth: { provider: "company" } });
  await page.goto("/s/me/servers/inside");
  await expect(page.getByText("Usable by Pi only")).toBeVisible();
  await expect(button(page, "Connect")).toBeHidden();
});

test("an open page offers Connect after a refused call, and again after pi mcp logout", async ({
  page,
  toolyard,
  scratch,
}) => {
  const provider = await startStrictProvider("cognito");
  provider.guardsOnlyCalls = true;
  await toolyard.addServer("till", { url: provider.url, oauth: CLIENT });
  await page.goto("/s/me/servers/till");
  const connected = page.getByText("Connected", { exact: true });
  await expect(connected).toBeVisible();
  await toolyard.api.request("POST", "/scopes/me/calls", { name: "till__whoami" });
  await toolyard.api.post("/scopes/me/check");
  await pressConnect(page);
  await expect(button(page, "Disconnect")).toBeVisible();
  await expect(connected).toBeVisible();
  await runPi(scratch, ["mcp", "logout", "till"]);
  await expect(button(page, "Connect")).toBeVisible();
  await expect(connected).toBeHidden();
  await provider.close();
});

test("the form sets up client credentials, and says what Pi goes without", async ({ page, toolyard }) => {
  const provider = await startStrictProvider("entra");
  await toolyard.addServer("till", { url: provider.url });
  await page.goto("/s/me/servers/till?tab=settings");
  await page.getByText("OAuth", { exact: true }).click();
  await page.getByLabel("Who signs in").selectOption("client_credentials");
  await page.getByLabel("Client ID").fill(CLIENT.clientId);
  await page.getByLabel("Client secret").fill(CLIENT.clientSecret);
  await expect(page.getByText("Pi can use client credentials only through Toolyard")).toBeVisible();
  await expectAccessible(page);
  await button(page, "Save").click();
  await expect(page.getByText("Connected", { exact: true })).toBeVisible();
  await expect(button(page, "Connect")).toBeHidden();
  await provider.close();
});
