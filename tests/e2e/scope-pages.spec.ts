import { connectClient } from "../support/mcp-client.ts";
import { echoServer } from "../support/servers.ts";
import { expect, expectAccessible, openHome, test } from "./fixtures.ts";

test.use({ permissions: ["clipboard-read", "clipboard-write"] });

test("Home leads to a connected client, whose calls it then counts; revoking cuts it off", async ({
  page,
  toolyard,
}) => {
  await openHome(page);
  await expect(page.getByRole("region", { name: "Get started" })).toBeVisible();
  await expectAccessible(page);
  await toolyard.addServer("echo", { ...echoServer(), exposure: "direct" });
  await page.getByRole("link", { name: "Connect a client" }).click();
  await page.getByLabel("Folder").fill("nowhere");
  await page.getByRole("button", { name: "Create key" }).click();
  await expect(page.getByLabel("Folder")).toHaveAccessibleDescription(/full path/);
  await page.getByLabel("Folder").clear();
  await page.getByLabel("Label").fill("laptop");
  await page.getByRole("button", { name: "Create key" }).click();
  await page.getByRole("button", { name: "Copy command" }).click();
  await expect(page.getByText("Waiting for the client")).toBeVisible();
  await expectAccessible(page);

  const [, url, key] = /--url (\S+) .*Bearer ([^']+)'/.exec(await page.evaluate(() => navigator.clipboard.readText()))!;
  const client = await connectClient(url, key);
  await client.call("echo__echo", { text: "hola" });
  await client.close();
  await expect(page.getByText("your client is connected")).toBeVisible();

  await page.getByRole("link", { name: "Home" }).click();
  await expect(page.getByRole("group", { name: "Tool calls" }).getByRole("strong")).toHaveText("1");
  await expect(page.getByRole("region", { name: "Get started" })).toBeHidden();
  await expectAccessible(page);

  await page.getByRole("link", { name: "Connect", exact: true }).click();
  await page.getByRole("button", { name: "Revoke laptop" }).click();
  await page.getByRole("button", { name: "Revoke key" }).click();
  await expect(page.getByRole("table")).toBeHidden();
  await expect(connectClient(url, key)).rejects.toThrow();
});

test("a missing secret is reported on Home, and storing it starts the server", async ({ page, toolyard }) => {
  await openHome(page);
  await toolyard.addServer("echo", { ...echoServer(), env: { TOKEN: "${SHOP_TOKEN}" } });
  await expect(page.getByText("SHOP_TOKEN is missing")).toBeVisible();
  await page.getByRole("link", { name: "Open secrets" }).click();
  await page.getByRole("button", { name: "Set SHOP_TOKEN" }).click();
  await page.getByRole("button", { name: "Store secret" }).click();
  await expect(page.getByLabel("Value")).toHaveAccessibleDescription("Enter the secret.");
  await page.getByLabel("Value").fill("open-sesame");
  await page.getByRole("button", { name: "Store secret" }).click();
  await expect(page.getByRole("group", { name: "echo" })).toContainText("Your secret");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Servers", exact: true }).click();
  await expect(page.getByRole("row", { name: /echo/ })).toContainText("Connected");
});

test("History shows a masked diff, and reverts one change", async ({ page, toolyard }) => {
  await openHome(page);
  await toolyard.addServer("echo", echoServer());
  await toolyard.api.patch("/scopes/me/servers/echo", { entry: { env: { API_TOKEN: "s3cr3t-value-of-the-token" } } });
  await page.getByRole("link", { name: "History" }).click();
  await expect(page.getByRole("group", { name: "Change to echo" })).toContainText('+ "API_TOKEN": "••••••"');
  await expectAccessible(page);
  await page.getByRole("button", { name: "Revert" }).first().click();
  await expect(page.getByRole("button", { name: "Revert" })).toHaveCount(3);
  expect((await toolyard.api.get("/scopes/me/servers/echo")).entry).toEqual(echoServer());
});

test("the installation's and a project's settings are checked and saved", async ({ page, toolyard }) => {
  await page.goto("/settings");
  await page.getByLabel("Days to keep").fill("0");
  await page.getByLabel("Private hosts").fill("wiki.internal\nhttp://wrong");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByLabel("Days to keep")).toHaveAccessibleDescription(/above 0/);
  await expect(page.getByLabel("Private hosts")).toHaveAccessibleDescription(/Enter a host/);
  await expectAccessible(page);
  await page.getByLabel("Days to keep").fill("7");
  await page.getByLabel("Private hosts").fill("wiki.internal");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Settings saved")).toBeVisible();
  expect(await toolyard.api.get("/preferences")).toMatchObject({
    retention: { days: 7 },
    allowedHosts: ["wiki.internal"],
  });

  await toolyard.api.post("/scopes", { slug: "shop" });
  await page.goto("/s/shop/settings");
  await page.getByLabel("Name").fill("Tienda");
  await page.getByRole("switch", { name: "Scripts only" }).check();
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("button", { name: "Switch scope: Tienda" })).toBeVisible();
  expect((await toolyard.api.get("/scopes/shop")).settings.mode).toBe("only");
  await page.getByRole("button", { name: "Delete project" }).click();
  await page.getByLabel("Type shop to confirm").fill("shop");
  await expectAccessible(page);
  await page.getByRole("button", { name: "Delete for good" }).click();
  await expect(page).toHaveURL("/s/me");
  await page.goto("/s/shop");
  await expect(page.getByRole("heading", { name: "Project not found" })).toBeVisible();
});

test("on a phone the drawer leads to the pages, and none scrolls sideways", async ({ page, toolyard }) => {
  await openHome(page);
  await toolyard.addServer("a-server-with-quite-a-long-name-that-has-to-fit-somehow", echoServer());
  await page.setViewportSize({ width: 390, height: 844 });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  for (const name of ["Connect", "History", "Servers"]) {
    await page.getByRole("button", { name: "Open menu" }).click();
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page.getByRole("heading", { name, level: 1 })).toBeVisible();
    await expect(page.getByText("Loading…")).toBeHidden();
    expect(await overflow()).toBe(0);
  }
  await page.getByRole("link", { name: "a-server-with" }).click();
  await expect(page.getByRole("button", { name: "sleep" })).toBeVisible();
  expect(await overflow()).toBe(0);
  await expectAccessible(page);
});
