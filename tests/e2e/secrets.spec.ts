import type { Page } from "@playwright/test";
import { echoServer } from "../support/servers.ts";
import { join, type Teammate } from "../support/team.ts";
import type { RunningToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";
import { button, group, look, region } from "./jobs.ts";

const CRM = { url: "http://127.0.0.1:1/mcp", headers: { "x-token": "${CRM_TOKEN}" }, enabled: false };

async function shopWithSharedToken({ api }: RunningToolyard) {
  await api.post("/scopes", { slug: "shop" });
  await api.put("/scopes/shop/secrets/CRM_TOKEN", { value: "the-shared-token" });
}

async function openSecretsAs(page: Page, { url }: RunningToolyard, { cookies }: Teammate) {
  await page.context().addCookies([...cookies].map(([name, value]) => ({ name, value, url })));
  await page.goto("/s/shop/secrets");
}

test("a manager whose own secret works can still grant the shared one", async ({ page, toolyard }) => {
  await shopWithSharedToken(toolyard);
  await toolyard.api.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-managers-token" });
  await toolyard.addServer("crm", CRM, undefined, "shop");
  const editor = await join(toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
  await editor.patch("/scopes/shop/servers/crm", { entry: { url: "http://127.0.0.1:1/v2" } });

  await page.goto("/s/shop/secrets");
  await button(page, "Review and grant").click();
  await button(page, "Grant my secrets").click();
  await expect(group(page, "crm")).toContainText("Your secret");
  await expect(group(page, "crm")).toContainText("The shared one is withheld");
  await look(page, "shared-withheld");
  await expectAccessible(page);
  await button(page, "Review and grant").click();
  await expect(button(page, "Grant my secrets")).toBeHidden();
  await button(page, "Grant the shared secrets").click();
  await expect(button(page, "Review and grant")).toBeHidden();
  expect((await editor.get("/scopes/shop/secrets")).needs[0].secrets).toMatchObject([{ state: "shared" }]);
});

test("a member is not sent to a manager for a shared secret that is granted", async ({ page, toolyard }) => {
  await shopWithSharedToken(toolyard);
  await toolyard.addServer("crm", CRM, undefined, "shop");
  const viewer = await join(toolyard, "viewer@example.com", { project: "shop" });
  await viewer.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-viewers-token" });
  await openSecretsAs(page, toolyard, viewer);
  await button(page, "Review and grant").click();
  await expect(button(page, "Grant my secrets")).toBeVisible();
  await expect(page.getByRole("dialog")).not.toContainText("Only a manager");
});

test("a shared secret does not count for a server on the member's own machine", async ({ page, toolyard }) => {
  await shopWithSharedToken(toolyard);
  await toolyard.addServer("crm", { ...echoServer(), env: { TOKEN: "${CRM_TOKEN}" } }, undefined, "shop");
  await openSecretsAs(page, toolyard, await join(toolyard, "viewer@example.com", { project: "shop" }));
  await expect(group(page, "crm")).toContainText("Missing");
  await expect(group(page, "crm")).toContainText("gets none of the project's shared secrets");
  await look(page, "shared-not-here");
  await page.goto("/s/shop");
  await expect(page.getByText("CRM_TOKEN is missing")).toBeVisible();
});

test("Replace changes the secret that was chosen, and no other of that name", async ({ page, toolyard }) => {
  await shopWithSharedToken(toolyard);
  await toolyard.api.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-managers-token" });
  await page.goto("/s/shop/secrets");
  await button(region(page, "Shared in this project"), "Replace CRM_TOKEN").click();
  await expect(page.getByLabel("Value")).toBeVisible();
  await expect(page.getByLabel("Share with the project")).toBeHidden();
  await expect(page.getByRole("dialog", { name: "Replace the shared CRM_TOKEN" })).toBeVisible();
  await page.getByLabel("Value").fill("the-new-shared-token");
  await button(page, "Store secret").click();
  await expect(page.getByText("Stored CRM_TOKEN")).toBeVisible();
  expect((await toolyard.api.get("/secrets/CRM_TOKEN")).value).toBe("the-managers-token");
});
