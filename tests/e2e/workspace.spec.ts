import { expect, expectAccessible, test } from "./fixtures.ts";

test("the workspace is turned on and off on the settings page", async ({ page, scratch, toolyard }) => {
  await page.goto("/s/me/settings");
  const section = page.getByRole("region", { name: "Workspace" });
  await expect(section).toContainText("bash is a real shell");
  await section.getByLabel("Folder").fill(scratch.home);
  await section.getByRole("button", { name: "Turn on" }).click();
  await expect(section).toContainText("would expose stored credentials");
  await expectAccessible(page);
  await section.getByLabel("Folder").fill(scratch.shop);
  await section.getByRole("button", { name: "Turn on" }).click();
  await expect(section).toContainText(`On in ${scratch.shop}`);
  await section.getByRole("button", { name: "Turn off" }).click();
  await expect(section.getByLabel("Folder")).toBeVisible();
  expect(await toolyard.api.get("/scopes/me/workspace")).toEqual({ folder: null });
});
