import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readJson, writeFile } from "../support/scratch.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const docs = { command: "docs-server", enabled: false };

test("a conflict is shown side by side, settled, and undone", async ({ page, toolyard, scratch }) => {
  await toolyard.addServer("docs", docs);
  // While the file is broken, both sides can change the same field.
  writeFile(scratch.mcpJson, "{\n  // later\n}");
  await toolyard.api.patch("/scopes/me/servers/docs", { entry: { description: "From the panel" } });
  await page.goto("/s/me/files");
  await expect(page.getByText("has a comment on line 2")).toBeVisible();

  writeFile(scratch.mcpJson, { mcpServers: { docs: { ...docs, description: "From the editor" } } });
  const conflict = page.getByRole("article", { name: "docs" });
  await expect(conflict.getByRole("group", { name: "In Toolyard" })).toContainText("From the panel");
  await expect(conflict.getByRole("group", { name: "In the file" })).toContainText("From the editor");
  await expectAccessible(page);
  await conflict.getByRole("button", { name: "Keep Toolyard's" }).click();
  await expect(page.getByText("In step", { exact: true })).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.docs.description).toBe("From the panel");

  await expect(page.getByRole("group", { name: "Write 2" })).toContainText("From the editor");
  await page.getByRole("button", { name: "Undo this write" }).click();
  await expect(page.getByText("Undone.")).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.docs.description).toBe("From the editor");
});

test("a folder is linked, its proposal accepted, and unlinking restores native entries", async ({ page, scratch }) => {
  const file = join(scratch.shop, ".pi/mcp.json");
  writeFile(file, { mcpServers: { docs } });
  await page.goto("/s/me/files");
  await page.getByRole("button", { name: "Link a folder" }).click();
  await page.getByLabel("Folder", { exact: true }).fill(scratch.shop);
  await page.getByRole("button", { name: "Link folder" }).click();
  await expect(page.getByText("until it trusts the folder")).toBeVisible();
  writeFile(join(scratch.agentDir, "trust.json"), { [scratch.shop]: true });
  await expect(page.getByText("Pi trusts this folder")).toBeVisible();

  await expect(page.getByRole("article", { name: "docs" })).toContainText("docs-server");
  await page.getByRole("button", { name: "Accept" }).click();
  await expect(page.getByText("Pi connects itself")).toBeVisible();
  await page.getByText("One gateway entry", { exact: true }).click();
  await expect(page.getByText("permission extensions see only the script")).toBeVisible();
  await expect(page.getByText("Behind the gateway")).toBeVisible();
  expect(Object.keys(readJson(file).mcpServers)).toEqual(["toolyard-shop"]);
  expect(readFileSync(file, "utf8")).not.toContain("tyk_");

  await page.getByLabel("Codemode from the start").selectOption("On");
  await page.getByRole("button", { name: "Save settings" }).click();
  await expect(page.getByRole("button", { name: "Save settings" })).toBeDisabled();
  expect(readJson(join(scratch.shop, ".pi/settings.json"))).toEqual({ defaultTools: ["+codemode"] });

  await page.getByRole("button", { name: "Unlink" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Unlink" }).click();
  await expect(page.getByText("No file is linked")).toBeVisible();
  expect(readJson(file).mcpServers).toEqual({ docs });
});
