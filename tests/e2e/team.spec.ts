import type { Page } from "@playwright/test";
import { CLIENT, startOidc } from "../team/accounts/identity-providers.ts";
import { listen } from "../fixtures/oauth-servers.ts";
import { startHeaderServer } from "../api/header-server.ts";
import { oauthClient } from "../api/oauth-client.ts";
import { echoServer } from "../support/servers.ts";
import { join, ownersBrowser, PASSWORD, signInMachine } from "../support/team.ts";
import { apiClient } from "../support/toolyard.ts";
import { expect, expectAccessible, openHome, test, watchPage } from "./fixtures.ts";
import { look, menuItem } from "./jobs.ts";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const heading = (page: Page, name: string) => page.getByRole("heading", { name, level: 1 });

test("a lead sets up a project and invites; the teammate joins, gives their secret and makes a first call", async ({
  page: lead,
  browser,
  toolyard,
}) => {
  test.slow();
  const upstream = await startHeaderServer({ "the-teammates-own-token": "teammate" });
  await openHome(lead);
  await button(lead, "Switch scope: My servers").click();
  await menuItem(lead, "Create project").click();
  await lead.getByLabel("Name").fill("Shop");
  await button(lead, "Create project").click();
  await expect(lead).toHaveURL("/s/shop");
  await toolyard.addServer("crm", { url: upstream.url, headers: { "x-token": "${CRM_TOKEN}" } }, undefined, "shop");
  await link(lead, "Members").click();
  await button(lead, "Invite").click();
  await lead.getByLabel("Email").fill("mate@example.com");
  await button(lead, "Create link").click();
  const invitation = await lead.getByRole("group", { name: "Invitation link" }).innerText();
  await button(lead, "Done").click();
  await expectAccessible(lead);

  const faults: string[] = [];
  const mate = await (await browser.newContext()).newPage();
  await watchPage(mate, [toolyard.url], faults);
  await mate.goto(invitation);
  await expect(heading(mate, "Join Shop")).toBeVisible();
  await expectAccessible(mate);
  await mate.getByLabel("Your name").fill("Teammate");
  await mate.getByLabel("New password").fill(PASSWORD);
  await button(mate, "Join").click();
  await expect(mate.getByText("CRM_TOKEN is missing")).toBeVisible();
  await expect(lead.getByRole("table", { name: "Members" })).toContainText("Teammate");

  await link(mate, "Open secrets").click();
  await button(mate, "Set CRM_TOKEN").click();
  await mate.getByLabel("Value").fill("the-teammates-own-token");
  await button(mate, "Store secret").click();
  await button(mate, "Review and grant").click();
  await expect(mate.getByRole("dialog")).toContainText(upstream.url);
  await button(mate, "Grant my secrets").click();
  await expect(mate.getByRole("group", { name: "crm" })).toContainText("Your secret");

  await link(mate, "Playground").click();
  await mate.locator(".cm-content").first().fill("return await tools.mcp__crm__greet({});");
  await button(mate, "Run").click();
  await expect(mate.getByText("Hello, teammate").first()).toBeVisible();
  expect(faults).toEqual([]);

  await button(lead, "Remove Teammate").click();
  await button(lead, "Remove").click();
  await expect(heading(mate, "Project not found")).toBeVisible();
  await expect(lead.getByRole("table", { name: "Audit log" })).toContainText(
    "Removed Teammate <mate@example.com> from the project shop",
  );
  await mate.context().close();
  await upstream.close();
});

test("an admin sets up a provider, and an invited person joins through it", async ({ page, toolyard, origins }) => {
  await openHome(page);
  const oidc = await startOidc(`${toolyard.url}/api/auth/callback/oidc`);
  origins.push(oidc.url);
  const { url } = await toolyard.api.post("/people", { email: "mate@example.com" });
  await link(page, "Team").click();
  await expect(page.getByRole("row", { name: /mate@example.com/ })).toContainText("Invited");
  await expectAccessible(page);
  await page.getByRole("tab", { name: "Sign-in providers" }).click();
  await button(page, "Add OIDC provider").click();
  const fields = {
    Name: "Company",
    "Issuer URL": oidc.url,
    "Client ID": CLIENT.clientId,
    "Client secret": CLIENT.clientSecret,
  };
  for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  await button(page, "Save").click();
  await expect(page.getByRole("table", { name: "Sign-in providers" })).toContainText("Company");
  await button(page, "Sign out").click();

  oidc.user = { id: 1, email: "mate@example.com", verified: false };
  await button(page, "Continue with Company").click();
  await expect(page.getByText("That identity does not lead to an account here")).toBeVisible();
  oidc.user.verified = true;
  await page.goto(url);
  await button(page, "Continue with Company").click();
  await link(page, "Account").click();
  await expect(page.getByRole("row", { name: /Company/ })).toContainText("Linked");
  await page.getByLabel("New password").fill(PASSWORD);
  await button(page, "Set password").click();
  await expect(button(page, "Change password")).toBeVisible();
  await expectAccessible(page);
  await oidc.close();
});

test("a machine is approved by its code", async ({ page, toolyard }) => {
  const machine = apiClient(toolyard.url);
  const { url, code, pollToken } = await machine.post("/machine-logins", { machine: "work-laptop" });
  await page.goto(url);
  for (const text of [code, "work-laptop"]) await expect(page.getByText(text)).toBeVisible();
  await expectAccessible(page);
  await button(page, "Allow").click();
  await expect(heading(page, "Machine signed in")).toBeVisible();
  expect((await machine.post("/machine-logins/poll", { pollToken })).state).toBe("approved");
});

test.describe("signed out", () => {
  test.use({ signedIn: false });

  test("a client's sign-in leads through the password form to consent, which cannot be framed", async ({
    page,
    toolyard,
    origins,
  }) => {
    const callback = await listen((_, response) => response.end("Signed in"));
    origins.push(callback.url);
    await join(toolyard, "mate@example.com");
    const client = await oauthClient(toolyard.url, "/mcp");
    const redirect_uri = `${callback.url}/callback`;
    const consentPage = await page.goto(client.authorizationUrl({ redirect_uri }));
    expect(consentPage?.headers()["content-security-policy"]).toContain("frame-ancestors 'none'");

    await page.getByLabel("Email").fill("mate@example.com");
    await page.getByLabel("Password").fill("not the password");
    await button(page, "Sign in").click();
    await expect(page.getByText("That email or password is wrong.")).toBeVisible();
    await expectAccessible(page);
    await page.getByLabel("Password").fill(PASSWORD);
    await button(page, "Sign in").click();

    for (const text of ["Test client", "A program on this computer", "mate@example.com"])
      await expect(page.getByText(text)).toBeVisible();
    await expectAccessible(page);
    await button(page, "Allow").click();
    await expect(page.getByText("Signed in", { exact: true })).toBeVisible();
    const code = new URL(page.url()).searchParams.get("code")!;
    expect(await client.redeem(code, { redirect_uri })).toHaveProperty("access_token");
    await callback.close();
  });
});

test("a reset link offers to revoke keys and machines, and does so unless told otherwise", async ({
  page,
  toolyard,
}) => {
  const member = await join(toolyard, "forgetful@example.com");
  const key = apiClient(toolyard.url, await member.createKey());
  for (const revokes of [false, true]) {
    await page.goto((await toolyard.api.post(`/people/${member.id}/link`)).url);
    const offer = page.getByLabel("Revoke my keys and machines");
    await expect(offer).toBeChecked();
    await expectAccessible(page);
    await page.getByLabel("New password").fill(PASSWORD);
    await offer.setChecked(revokes);
    await button(page, "Save password").click();
    await expect(page).toHaveURL("/s/me");
    expect((await key.request("GET", "/me")).status).toBe(revokes ? 401 : 200);
  }
});

test("saving a name leaves an email that an admin has changed meanwhile", async ({ page, toolyard }) => {
  const admin = await join(toolyard, "old@example.com", { role: "admin" });
  await page.context().addCookies([...admin.cookies].map(([name, value]) => ({ name, value, url: toolyard.url })));
  await page.goto("/account");
  await page.getByLabel("Name").fill("Ada");
  await toolyard.api.patch(`/people/${admin.id}`, { email: "new@example.com" });
  await button(page, "Save profile").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  expect(await admin.me()).toMatchObject({ name: "Ada", email: "new@example.com" });
  await expect(page.getByLabel("Email")).toHaveValue("new@example.com");
  expect((await admin.get("/audit?limit=1")).events).toMatchObject([{ action: "Changed their own account: name" }]);
});

test("Team says what a reset link, a cancelled invitation and a demotion do, and what they leave", async ({
  page,
  toolyard,
}) => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.api.post("/people", { email: "wrong@example.com" });
  const admin = await join(toolyard, "ada@example.com", { role: "admin" });
  const key = apiClient(toolyard.url, await admin.createKey("shop"));
  const choose = async (name: string, action: string) => {
    await button(page, `Actions for ${name}`).click();
    await menuItem(page, action).click();
  };
  await page.goto("/team");
  await choose("ada", "Make a reset link");
  await expect
    .soft(page.getByRole("dialog"))
    .toContainText("Until it is used, their password, browsers and keys keep working");
  await button(page, "Done").click();
  await choose("wrong", "Cancel the link");
  await expect.soft(page.getByText("a sign-in provider can still let them in")).toBeVisible();

  await choose("ada", "Make member");
  await expect(page.getByRole("dialog")).toContainText("revoked for good");
  expect((await key.request("GET", "/me")).status).toBe(200);
  await button(page, "Make member").click();
  await expect.poll(async () => (await key.request("GET", "/me")).status).toBe(401);
});

test("a machine is not listed as managing, and revoking it names the keys that go with it", async ({
  page,
  toolyard,
}) => {
  await signInMachine(toolyard.url, await ownersBrowser(toolyard));
  await page.goto("/s/me/connect");
  const row = page.getByRole("row", { name: /laptop/ });
  await expect(row).toContainText("machine");
  await expect(row).not.toContainText("manages");
  await button(page, "Revoke laptop").click();
  await expect(page.getByRole("dialog")).toContainText("The keys that it made are revoked too");
});

test.describe("for an editor who is no admin", () => {
  test.beforeEach(async ({ page, toolyard }) => {
    await toolyard.api.post("/scopes", { slug: "shop" });
    await toolyard.addServer("echo", echoServer(), undefined, "shop");
    const { cookies } = await join(toolyard, "mate@example.com", { project: "shop", projectRole: "editor" });
    await page.context().addCookies([...cookies].map(([name, value]) => ({ name, value, url: toolyard.url })));
  });

  test("removing a local server asks first, since Undo would be refused", async ({ page }) => {
    await page.goto("/s/shop/servers/echo");
    await button(page, "More actions").click();
    await menuItem(page, "Remove server").click();
    await expect(page.getByRole("dialog")).toContainText("only the owner or an admin can bring it back");
    await button(page, "Remove").click();
    await expect(page.getByText("Removed echo.")).toBeVisible();
    await expect(button(page, "Undo")).toBeHidden();
  });

  test("Connect names the servers that no key reaches, and the way to get them", async ({ page, toolyard }) => {
    await page.goto("/s/shop/connect");
    await expect(page.getByText("A key does not reach echo")).toBeVisible();
    await expect(page.getByRole("group", { name: "Commands" })).toContainText(`toolyard login ${toolyard.url}`);
    await expect(page.getByLabel("Reaches")).not.toContainText("Only echo");
    await look(page, "connect-local");
  });
});

test("an admin is told that a key which manages can run programs", async ({ page }) => {
  await page.goto("/s/me/connect");
  await expect(page.getByLabel("May manage")).toHaveAccessibleDescription(/run programs on the host/);
});
