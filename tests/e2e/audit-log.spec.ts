import { join as joinPath } from "node:path";
import type { Page } from "@playwright/test";
import Database from "better-sqlite3";
import { join, signInMachine } from "../support/team.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const sentences = (page: Page) => page.getByRole("table", { name: "Audit log" }).locator("strong");

test("the audit log says what happened in sentences, and a project's part shows who left the team", async ({
  page,
  toolyard,
  scratch,
}) => {
  const { api } = toolyard;
  await api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("crm", { url: "http://127.0.0.1:1/mcp", enabled: false }, undefined, "shop");
  const { changeId } = await api.patch("/scopes/shop/servers/crm", { entry: { exposure: "direct" } });
  await api.post(`/scopes/shop/history/${changeId}/revert`, {});
  await api.put("/scopes/shop/secrets/CRM_TOKEN", { value: "the-shared-token" });
  const mate = await join(toolyard, "mate@example.com", { project: "shop" });
  await mate.request("DELETE", "/scopes/shop/servers/crm");
  const laptop = await signInMachine(toolyard.url, mate);
  for (let round = 0; round < 5; round++) await laptop.get("/scopes/shop/sync");

  await page.goto("/team");
  await page.getByRole("button", { name: "Actions for mate" }).click();
  await page.getByRole("menuitem", { name: "Remove" }).click();
  await page.getByRole("button", { name: "Remove", exact: true }).click();
  await expect(page.getByText("mate@example.com")).toHaveCount(0);

  await page.goto("/s/shop/members");
  await expect(sentences(page)).toHaveText([
    "Removed mate <mate@example.com> from the team",
    "Fetched the entries and access tokens for the project shop",
    "Tried to remove the server crm",
    "Invited mate <mate@example.com> to the team as member, and to the project shop as viewer",
    "Stored the secret CRM_TOKEN",
    "Undid a change to the server crm",
    "Changed the server crm: exposure",
    "Added a server called crm",
    "Created a project called shop",
  ]);
  await expectAccessible(page);

  // A line as the last release stored it.
  const database = new Database(joinPath(scratch.toolyardHome, "toolyard.db"));
  database.exec(
    `UPDATE "AuditEvent" SET action = 'Store a secret', detail = 'CRM_TOKEN, value' WHERE action LIKE 'Stored %'`,
  );
  database.close();
  await page.goto("/team?tab=audit");
  await expect(page.getByRole("row").filter({ hasText: "Store a secret" })).toContainText("CRM_TOKEN, value");
});
