import { rmSync } from "node:fs";
import { join } from "node:path";
import { createBrowser } from "../fixtures/oauth-browser.ts";
import { startOAuthServers } from "../fixtures/oauth-servers.ts";
import { readJson, ROOT, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { expect, openHome, test } from "./fixtures.ts";
import { button, link, look, onEachScreen, openFromSidebar, region } from "./jobs.ts";

onEachScreen(() =>
  test("an expired sign-in, a crashed server and a file conflict are each mended from Home", async ({
    page,
    toolyard,
    scratch,
  }) => {
    await openHome(page);
    const { api } = toolyard;
    const call = (name: string, args = {}) => api.request("POST", "/scopes/me/calls", { name, arguments: args });
    const item = (text: string) =>
      region(page, "Needs attention")
        .getByRole("listitem")
        .filter({ has: page.getByRole("strong").getByText(text) });
    const provider = await startOAuthServers();
    const broken = join(scratch.root, "broken");
    const notes = { ...echoServer(), description: "Notes" };
    await toolyard.addServer("notes", notes);
    await toolyard.addServer("shop", { url: provider.url, description: "Orders" });
    await toolyard.addServer("stock", {
      ...{ command: process.execPath, args: [join(ROOT, "tests/fixtures/unruly-server.js")] },
      ...{ env: { CRASH_IF: broken }, description: "Stock" },
    });
    const { authorizationUrl } = await api.post("/scopes/me/servers/shop/sign-in");
    await api.post("/oauth/finish", { url: await createBrowser().approve(authorizationUrl) });
    await expect(page.getByText("3 of 3 servers connected")).toBeVisible();

    const [{ tokens }] = Object.values<any>(readJson(join(scratch.agentDir, "mcp-auth.json")));
    await Promise.all([provider.expire(tokens.access_token), provider.endGrant(tokens.refresh_token)]);
    await call("shop__whoami");
    writeFile(broken, "");
    await call("stock__crash");
    // While the file is half written, both sides can change the same field.
    const file = readJson(scratch.mcpJson);
    writeFile(scratch.mcpJson, "{");
    await api.patch("/scopes/me/servers/notes", { entry: { description: "From the panel" } });
    writeFile(scratch.mcpJson, {
      mcpServers: { ...file.mcpServers, notes: { ...notes, description: "From the editor" } },
    });

    await expect(item("shop needs a sign-in")).toBeVisible();
    await expect(item("stock failed")).toContainText(/The database is missing|Out of cheese/);
    await expect(item("agent file")).toContainText("notes");
    await look(page, "5a-home");

    const [tab] = await Promise.all([page.waitForEvent("popup"), button(item("shop"), "Connect").click()]);
    await button(tab, "Approve").click({ noWaitAfter: true });
    await expect(item("shop")).toBeHidden();
    expect(JSON.stringify((await call("shop__whoami")).body)).toContain('"first"');

    await link(item("stock"), "Open server").click();
    await expect(page.getByRole("group", { name: "Last stderr lines" })).toBeVisible();
    await look(page, "5b-crashed");
    await page.goBack();
    await button(item("stock"), "Reconnect").click();
    await expect(page.getByText("stock still fails")).toBeVisible();
    // Mended any earlier, the server could come back by a retry of its own.
    await page.route("**/reconnect", (route) => (rmSync(broken), route.continue()));
    await button(item("stock"), "Reconnect").click();
    await expect(page.getByText("stock is connected")).toBeVisible();
    await expect(item("stock")).toBeHidden();

    await link(item("agent file"), "Open agent files").click();
    await expect(page.getByRole("article", { name: "notes" })).toContainText(/From the panel.*From the editor/s);
    await look(page, "5c-conflict");
    await button(page, "Keep the file's").click();
    await expect(page.getByText("In step", { exact: true })).toBeVisible();
    expect((await api.get("/scopes/me/servers/notes")).entry.description).toBe("From the editor");
    await openFromSidebar(page, "Home");
    await expect(page.getByText("3 of 3 servers connected")).toBeVisible();
    await expect(region(page, "Needs attention").getByRole("listitem")).toHaveText([/^A call failed/]);
    await look(page, "5d-mended");
    await provider.close();
  }),
);
