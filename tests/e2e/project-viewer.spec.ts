import { echoServer } from "../support/servers.ts";
import { join } from "../support/team.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

test.use({ signedIn: false });

test("a viewer cannot edit, but narrows for themselves and grants a secret to the destination shown", async ({
  page,
  toolyard,
}) => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  const entry = { ...echoServer(), env: { TOKEN: "${SHOP_TOKEN}" } };
  await toolyard.addServer("echo", entry, { runsOn: "host" }, "shop");
  const viewer = await join(toolyard, "viewer@example.com");
  await toolyard.api.put(`/scopes/shop/members/${viewer.id}`, { role: "viewer" });
  await viewer.put("/scopes/me/secrets/SHOP_TOKEN", { value: "open-sesame" });
  await page.context().addCookies([...viewer.cookies].map(([name, value]) => ({ name, value, url: toolyard.url })));

  await page.goto("/s/shop/servers/echo");
  await page.getByRole("link", { name: "Open secrets" }).click();
  await page.getByRole("button", { name: "Review and grant" }).click();
  await expect(page.getByRole("dialog")).toContainText([entry.command, ...entry.args].join(" "));
  await expectAccessible(page);
  await page.getByRole("button", { name: "Grant my secrets" }).click();
  await expect(page.getByRole("group", { name: "echo" })).toContainText("Your secret");

  await page.getByRole("link", { name: "echo" }).click();
  const hideSleep = page.getByRole("radiogroup", { name: "Exposure of sleep" }).getByRole("radio", { name: "hidden" });
  await expect(hideSleep).toBeDisabled();
  await expect(page.getByRole("button", { name: /^(Add rule|Disable|Edit description)$/ })).toHaveCount(0);
  await page.getByRole("radio", { name: "Just for me" }).check();
  await hideSleep.check();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Exposure saved")).toBeVisible();
  expect((await viewer.get("/scopes/shop/servers/echo")).toolCounts.hidden).toBe(1);
  await page.getByRole("tab", { name: "Settings" }).click();
  await expect(page.getByLabel("Timeout")).toBeDisabled();
});
