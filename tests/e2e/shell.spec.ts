import { startToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, openHome, test } from "./fixtures.ts";
import { look, menuItem, showSidebar } from "./jobs.ts";

test.describe("signed out", () => {
  test.use({ signedIn: false });

  test("a link signs in once, and leads to the page that was asked for", async ({ page, toolyard }) => {
    // The heading is there before the page's scripts run, and Next drops a fragment that is added meanwhile.
    const untilRunning = (action: () => Promise<unknown>) =>
      Promise.all([page.waitForResponse("**/api/auth/providers"), action()]);
    await untilRunning(() => page.goto("/s/me?from=mail"));
    await expect(page.getByRole("heading", { name: "Sign in to Toolyard" })).toBeVisible();
    await expectAccessible(page);
    await page.goto(page.url() + new URL(toolyard.signInUrl).hash);
    await expect(page).toHaveURL("/s/me?from=mail");

    await untilRunning(() => page.getByRole("button", { name: "Sign out" }).click());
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
  await openHome(page);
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
    await openHome(page);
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
test("menus and the palette work with the keyboard alone", async ({ page }) => {
  await openHome(page);
  const opener = page.getByRole("button", { name: "Switch scope: My servers" });
  await opener.press("ArrowDown");
  await expect(menuItem(page, "My servers")).toBeFocused();
  await expectAccessible(page);
  await page.keyboard.press("End");
  await expect(menuItem(page, "Create project")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(opener).toBeFocused();

  await page.keyboard.press("Control+k");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await page.keyboard.press("Control+k");
  await page.keyboard.type("create");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog", { name: "Create project" })).toBeVisible();
});

test("a menu works inside the phone's drawer", async ({ page }) => {
  await openHome(page);
  await page.setViewportSize({ width: 390, height: 844 });
  await showSidebar(page);
  await page.getByRole("button", { name: "Switch scope: My servers" }).click();
  await look(page, "drawer-menu");
  await menuItem(page, "Create project").click();
  await expect(page.getByRole("dialog", { name: "Create project" })).toBeVisible();
});
