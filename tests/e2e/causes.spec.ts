import { listen } from "../fixtures/oauth-servers.ts";
import { join, ownersBrowser, PASSWORD } from "../support/team.ts";
import { CLIENT, startGithub } from "../team/accounts/identity-providers.ts";
import { expect, expectAccessible, openHome, test } from "./fixtures.ts";
import { button, link, look, menuItem, region } from "./jobs.ts";

test.use({ expectedErrors: /status of 50\d .*\/sign-in/ });

test("a server that cannot start, and a sign-in that waits or is denied, say why", async ({
  page,
  toolyard,
  origins,
}) => {
  await toolyard.addServer("lost", { command: process.execPath, args: ["/wrong/path.js"] });
  const hanging = await listen((request, response) => request.url === "/mcp" && response.writeHead(401).end());
  await toolyard.addServer("shop", { url: `${hanging.url}/mcp` });
  await openHome(page);
  const attention = region(page, "Needs attention");
  await expect(attention).toContainText("Cannot find module '/wrong/path.js'");
  await expect(attention).not.toContainText("Node.js v");
  const [tab] = await Promise.all([page.waitForEvent("popup"), button(attention, "Connect").click()]);
  await expect(tab.getByText("Waiting for the sign-in page of shop")).toBeVisible();
  await expect(button(attention, "Waiting for the provider…")).toBeVisible();
  await look(page, "home-causes");
  await Promise.all([tab.waitForEvent("close"), hanging.close()]);
  await expect(page.getByText('Cannot sign in to "shop"')).toBeVisible();

  const github = await startGithub(`${toolyard.url}/api/auth/callback/github`);
  const silent = await listen();
  origins.push(github.url);
  github.denies = true;
  await toolyard.api.put("/sign-in-providers/github", { kind: "github", name: "GitHub", url: github.url, ...CLIENT });
  await toolyard.api.put("/sign-in-providers/oidc", { kind: "oidc", name: "Company", url: silent.url, ...CLIENT });
  await page.goto("/signin");
  await button(page, "Continue with GitHub").click();
  await expect(page.getByText("Access was not approved on the provider's page")).toBeVisible();
  await button(page, "Continue with Company").click();
  await expect(button(page, "Waiting for the provider…")).toBeVisible();
  await look(page, "provider-waiting");
  await expect(page.getByText("did not answer in time")).toBeVisible();
  await Promise.all([github.close(), silent.close()]);
});

test("a forgotten password, a long name, a known email and a deleted secret each lead on", async ({
  page,
  toolyard,
}) => {
  await openHome(page);
  const { api } = toolyard;
  const earlier = await ownersBrowser(toolyard);
  await earlier.patch("/me", { email: "owner@example.com" });
  await earlier.put("/me/password", { password: "one that gets forgotten" });
  await expect(page.getByText("lost your password?")).toBeVisible();
  await page.goto("about:blank");
  await page.goto((await api.post("/sign-in-links")).url);
  await link(page, "Account").click();
  await page.getByLabel("New password").fill(PASSWORD);
  await look(page, "account");
  await button(page, "Change password").click();
  await expect(page.getByText("Password saved")).toBeVisible();

  await button(page, "Switch scope: My servers").click();
  await menuItem(page, "Create project").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name").fill("The shop and all that belongs to it, from the first order to the last parcel");
  await button(page, "Create project").click();
  await expect(page).toHaveURL(/\/s\/the-shop-and-all/);
  const slug = page.url().split("/").at(-1)!;

  await join(toolyard, "mate@example.com");
  await api.post("/people", { email: "late@example.com", project: slug });
  await link(page, "Members").click();
  await button(page, "Invite").click();
  await page.getByLabel("Email").fill("Mate@example.com");
  await expect(dialog).toContainText("mate has an account already");
  await expectAccessible(page);
  await look(page, "invite-existing");
  await button(page, "Add to the project").click();
  const row = (name: RegExp) => page.getByRole("table", { name: "Members" }).getByRole("row", { name });
  await expect(row(/mate@/)).not.toContainText("not joined yet");
  await expect(row(/late@/)).toContainText("not joined yet");
  await look(page, "members");

  const entry = { url: "http://127.0.0.1:1/mcp", headers: { "x-token": "${CRM_TOKEN}" }, enabled: false };
  for (const scope of [slug, "me"]) await api.put(`/scopes/${scope}/secrets/CRM_TOKEN`, { value: `token-of-${scope}` });
  await toolyard.addServer("crm", entry, undefined, slug);
  await toolyard.addServer("mine", entry);
  await page.goto("/s/me/secrets");
  await button(page, "Delete CRM_TOKEN").click();
  await expect(dialog).toContainText(
    /mine stops working for you.*crm in .* uses the project's shared CRM_TOKEN instead/,
  );
  await look(page, "delete-secret");
  await button(page, "Delete secret").click();
  await expect(dialog).toBeHidden();
  const { needs } = await api.get(`/scopes/${slug}/secrets`);
  expect(needs.find(({ server }: any) => server === "crm").secrets).toMatchObject([{ state: "shared" }]);
});
