import { startToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

test.describe("signed out", () => {
  test.use({ signedIn: false });

  test("a link signs in once, and leads to the page that was asked for", async ({ page, toolyard }) => {
    await page.goto("/s/me?from=mail");
    await expect(page.getByRole("heading", { name: "Sign in to Toolyard" })).toBeVisible();
    await expectAccessible(page);
    await page.goto(page.url() + new URL(toolyard.signInUrl).hash);
    await expect(page).toHaveURL("/s/me?from=mail");

    await page.getByRole("button", { name: "Sign out" }).click();
    await expect(page.getByRole("heading", { name: "Sign in to Toolyard" })).toBeVisible();
    await page.goto(toolyard.signInUrl);
    await expect(page.getByText("already used, or it has expired")).toBeVisible();
  });

  test("?next= never leads to another site", async ({ page, toolyard }) => {
    await page.goto(toolyard.signInUrl.replace("#", `?next=//localhost:${toolyard.port}/s/me#`));
    await expect(page).toHaveURL("/s/me");
  });
});

test("the palette creates a project, and the theme survives a reload", async ({ page }) => {
  await page.keyboard.press("Control+k");
  await page.keyboard.type("create proj");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await page.getByLabel("Name").fill("Tienda Ñandú");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL("/s/tienda-nandu");

  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.reload();
  await expect(page.getByRole("button", { name: "Switch scope: Tienda Ñandú" })).toBeVisible();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(20, 21, 24)");
});

test.describe("when the backend stops", () => {
  test.use({ expectedErrors: /net::ERR_/ });

  test("a banner says so, and goes when it is back", async ({ page, toolyard, scratch }) => {
    const banner = page.getByText("Toolyard is not answering. Start it");
    await toolyard.stop();
    await expect(banner).toBeVisible();
    const again = await startToolyard(scratch, { port: toolyard.port });
    try {
      await expect(banner).toBeHidden();
    } finally {
      await page.close();
      await again.stop();
    }
  });
});
