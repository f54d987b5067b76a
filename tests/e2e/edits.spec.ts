import type { Page } from "@playwright/test";
import { readJson, writeFile } from "../support/scratch.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { join } from "../support/team.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const ECHO = "/scopes/me/servers/echo";
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const toast = (page: Page) => page.getByRole("status", { name: "Notifications" });
const rows = (page: Page) => page.getByRole("list", { name: "Changes" }).getByRole("listitem");
const question = (page: Page) => page.getByRole("dialog", { name: /^This was changed/ });
const editorOf = (page: Page) => page.locator(".cm-content").first();

/** A revert adds a row at the top, so an index means nothing until the list has all of them. */
async function revert(page: Page, index: number, of: number) {
  await expect(rows(page)).toHaveCount(of);
  await rows(page).nth(index).getByRole("button", { name: "Revert" }).click();
}

async function choose(page: Page, sides: Record<string, string>, confirm = "Save") {
  for (const [name, side] of Object.entries(sides))
    await question(page).getByRole("radiogroup", { name }).getByRole("radio", { name: side }).check();
  await question(page).getByRole("button", { name: confirm }).click();
}

async function refuseToClose(page: Page, close: () => Promise<void>) {
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await close();
  await asked;
}

test("Revert undoes only its own row, asks before it removes, and never reports what it did not do", async ({
  page,
  toolyard,
  scratch,
}) => {
  const { api } = toolyard;
  const path = "/scopes/me/servers/files";
  await toolyard.addServer("files", filesystemServer(scratch.shop));
  await api.patch(path, { entry: { toolExposure: { "read_*": "direct" } } });
  await api.patch(path, { entry: { toolExposure: { "read_*": "direct", "write_*": "hidden" } } });
  await page.goto("/s/me/history");
  await revert(page, 1, 3);
  await expect(toast(page)).toContainText("Reverted the change to files.");
  expect((await api.get(path)).entry.toolExposure).toEqual({ "write_*": "hidden" });
  await revert(page, 2, 4);
  await expect(toast(page)).toContainText("nothing of it is left to undo");

  await revert(page, 3, 4);
  await page.getByRole("dialog", { name: "Remove files?" }).getByRole("button", { name: "Remove" }).click();
  await expect(question(page)).toContainText('"write_*": "hidden"');
  expect((await api.request("GET", path)).status).toBe(200);
  await choose(page, { "The whole server": "As before that change" }, "Revert");
  await expect(toast(page)).toContainText("Removed files.");
  await revert(page, 2, 5);
  await expect(toast(page)).toContainText("has been removed since");
  expect((await api.request("GET", path)).status).toBe(404);
});

test("a form's save keeps a variable from the file unasked, and asks key by key where edits meet", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("echo", { ...echoServer(), env: { API_KEY: "the-first-token" } });
  const editFile = (fields: object) =>
    writeFile(scratch.mcpJson, { mcpServers: { echo: { ...readJson(scratch.mcpJson).mcpServers.echo, ...fields } } });
  await page.goto("/s/me/servers/echo?tab=settings");
  await page.getByLabel("Timeout in seconds").fill("5");
  editFile({ env: { API_KEY: "the-first-token", ADDED: "1" } });
  await expect(page.getByText("changed elsewhere")).toBeVisible();
  await button(page, "Save").click();
  await expect(toast(page)).toContainText("Settings saved.");
  expect(readJson(scratch.mcpJson).mcpServers.echo).toMatchObject({
    timeout: 5,
    env: { API_KEY: "the-first-token", ADDED: "1" },
  });

  await page.getByLabel("Timeout in seconds").fill("6");
  await page.locator('input[value="••••••"]').fill("the-typed-token");
  await page.getByLabel("Working folder").fill(scratch.shop);
  editFile({ timeout: 7, env: { API_KEY: "the-files-token", ADDED: "1" } });
  await button(page, "Save").click();
  await expect(question(page).getByRole("button", { name: "Save" })).toBeDisabled();
  await expect(question(page)).not.toContainText("-token");
  await expectAccessible(page);
  await choose(page, { Timeout: "Your edit", "Variable API_KEY": "Saved now" });
  await expect(question(page).getByRole("radiogroup", { name: "Destination" })).toContainText(scratch.shop);
  await choose(page, { Destination: "Both together" });
  await expect(page.getByRole("region", { name: "Unsaved changes" })).toBeHidden();
  expect(readJson(scratch.mcpJson).mcpServers.echo).toMatchObject({
    timeout: 6,
    cwd: scratch.shop,
    env: { API_KEY: "the-files-token" },
  });
});

test("the second of two people's descriptions and rewordings replaces nothing in silence", async ({
  page,
  toolyard,
}) => {
  const { api } = toolyard;
  await toolyard.addServer("echo", echoServer());
  await page.goto("/s/me/servers/echo?edit=description");
  await page.getByRole("textbox", { name: "Description" }).fill("Mine");
  await api.patch(ECHO, { entry: { description: "The other's" } });
  await expect(page.getByText("The other's")).toBeAttached();
  await button(page, "Save description").click();
  await choose(page, { Description: "Your edit" });
  await expect.poll(async () => (await api.get(ECHO)).entry.description).toBe("Mine");

  await page.goto("/s/me/servers/echo?tool=echo");
  await button(page, "Reword").click();
  await page.getByLabel("Tool description").fill("My wording");
  await api.patch(ECHO, {
    entry: { description: "Seen" },
    options: { descriptions: { echo: "Their wording", big: "Big" } },
  });
  await expect(page.getByText("Seen", { exact: true })).toBeAttached();
  await button(page, "Save wording").click();
  await expect(question(page)).toContainText("Their wording");
  await choose(page, { "Wording of echo": "Your edit" });
  await expect.poll(async () => (await api.get(ECHO)).options.descriptions).toEqual({ echo: "My wording", big: "Big" });
});

test("two people's project settings and rules for Toolyard's own tools are merged", async ({ page, toolyard }) => {
  const { api } = toolyard;
  await api.post("/scopes", { slug: "shop" });
  const editor = await join(toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
  await page.goto("/s/shop/settings");
  await page.getByLabel("Name", { exact: true }).fill("Mine");
  await editor.patch("/scopes/shop", { name: "Theirs", mode: "only" });
  await button(page, "Save").click();
  await choose(page, { Name: "Your edit" });
  await expect.poll(() => api.get("/scopes/shop")).toMatchObject({ name: "Mine", settings: { mode: "only" } });

  await page.goto("/s/shop/approvals");
  await button(page, "Add rules").click();
  await page.getByLabel("Tools", { exact: true }).fill("mine");
  await editor.put("/scopes/shop/approval-rules", { rules: [{ tools: "theirs", action: "deny" }] });
  await refuseToClose(page, () => page.mouse.click(5, 5));
  await button(page, "Save rules").click();
  await expect
    .poll(async () => (await api.get("/scopes/shop/approval-rules")).rules.map(({ tools }) => tools))
    .toEqual(["theirs", "mine"]);
});

test("the tool sheet asks before it drops typed arguments or a wording", async ({ page, toolyard }) => {
  await toolyard.addServer("echo", echoServer());
  await page.goto("/s/me/servers/echo?tool=echo");
  const sheet = page.getByRole("dialog", { name: "echo" });
  await sheet.getByRole("textbox").first().fill("typed");
  await refuseToClose(page, () => page.mouse.click(5, 5));
  for (let press = 0; press < 3; press++) await refuseToClose(page, () => page.keyboard.press("Escape"));
  await expect(sheet.getByRole("textbox").first()).toHaveValue("typed");
  await sheet.getByRole("textbox").first().fill("");
  await button(page, "Reword").click();
  await page.getByLabel("Tool description").fill("My wording");
  await refuseToClose(page, () => button(page, "Close").click());
  await button(page, "Cancel").click();
  await page.mouse.click(5, 5);
  await expect(sheet).toBeHidden();
});

test("a form's edit outlasts the server's removal, and a rename keeps its guardrails", async ({ page, toolyard }) => {
  const { api } = toolyard;
  const options = { approvals: [{ tools: "big", action: "deny" }] };
  await toolyard.addServer("echo", echoServer());
  await page.goto("/s/me/servers/echo?tab=settings");
  await page.getByLabel("Timeout in seconds").fill("5");
  await api.patch(ECHO, { options });
  await api.delete(ECHO);
  await expect(page.getByText("This server has been removed")).toBeVisible();
  await button(page, "Save").click();
  await choose(page, { "The whole server": "Your edit" });
  await expect(toast(page)).toContainText("Settings saved.");
  expect(await api.get(ECHO)).toMatchObject({ entry: { timeout: 5 }, options });

  await page.getByRole("textbox", { name: "Name", exact: true }).fill("parrot");
  await button(page, "Save").click();
  await expect(page).toHaveURL(/servers\/parrot\?tab=settings/);
  expect((await api.get("/scopes/me/servers/parrot")).options).toEqual(options);
  await button(page, "Undo").click();
  await expect(page).toHaveURL(/servers\/echo\?tab=settings/);
});

test("Replace keeps rules, and Edit in form keeps the other pasted servers", async ({ page, toolyard }) => {
  const kept = { description: "Echoes", toolExposure: { big: "hidden" } };
  await toolyard.addServer("echo", { ...echoServer(), ...kept });
  await page.goto("/s/me/servers/new");
  const mcpServers = { echo: echoServer(5), one: echoServer(1), two: echoServer(2) };
  await page.getByLabel("URL, command line or config").fill(JSON.stringify({ mcpServers }));
  await page.getByRole("checkbox", { name: "Add echo" }).check();
  await page.getByRole("region", { name: "one" }).getByRole("button", { name: "Edit in form" }).click();
  await page.getByRole("textbox", { name: "Name", exact: true }).fill("first");
  await button(page, "Add server").click();
  await button(page, "Add 2 servers, replacing 1").click();
  await expect(page).toHaveURL(/\/servers$/);
  const { servers } = await toolyard.api.get("/scopes/me/servers");
  expect(servers.map(({ name }) => name)).toEqual(["echo", "first", "two"]);
  expect(servers[0].entry).toEqual({ ...echoServer(5), ...kept });
});

test("an old draft of a saved script does not replace a newer version unasked", async ({ page, toolyard }) => {
  const script = { name: "answer", description: "Gives a number.", code: "return 1;" };
  await toolyard.api.post("/scopes/me/scripts", script);
  await page.goto("/s/me/playground?script=answer");
  await editorOf(page).fill("return 2;");
  await toolyard.api.post("/scopes/me/scripts", { ...script, code: "return 3;", revision: 1 });
  await page.reload();
  await expect(page.getByText("saved a newer version")).toBeVisible();
  await button(page, "Save changes").click();
  await button(page, "Save tool").click();
  await expect(page.getByRole("group", { name: "Changes" })).toContainText(/- return 3;\s+\+ return 2;/);
  await button(page, "Keep mine").click();
  await expect(page.getByText("saved a newer version")).toBeHidden();
});

test("two playground tabs each keep their own run and draft", async ({ page, context, toolyard }) => {
  await toolyard.addServer("echo", echoServer());
  const tabs = [page, await context.newPage()];
  for (const [index, tab] of tabs.entries()) {
    await tab.goto("/s/me/playground");
    await editorOf(tab).fill(`await tools.mcp__echo__sleep({ ms: 5000${index} });`);
    await button(tab, "Run").click();
    await expect(tab.getByRole("link", { name: "Open trace" })).toBeVisible();
  }
  for (const [index, tab] of tabs.entries()) {
    await button(tab, "Stop").click();
    const trace = await tab.getByRole("link", { name: "Open trace" }).getAttribute("href");
    expect((await toolyard.api.get(trace!)).detail.source.value).toContain(`5000${index}`);
    await tab.reload();
    await expect(editorOf(tab)).toContainText(`5000${index}`);
  }
});

test("Add member does not change the role of someone who is a member", async ({ page, toolyard }) => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  const { email } = await join(toolyard, "manager@example.com", { project: "shop", projectRole: "manager" });
  await page.goto("/s/shop/members");
  await button(page, "Add member").click();
  await page.getByLabel("Email").fill(email);
  await button(page, "Add").click();
  await expect(page.getByRole("dialog")).toContainText("already, as manager");
  expect((await toolyard.api.get("/scopes/shop/members")).members).toContainEqual(
    expect.objectContaining({ email, role: "manager" }),
  );
});

test("Revert on Added names the server as it is called now, and cancelling is no failure", async ({
  page,
  toolyard,
}) => {
  await toolyard.addServer("echo", echoServer());
  await toolyard.api.patch(ECHO, { name: "parrot", entry: { timeout: 5 } });
  await page.goto("/s/me/history");
  await revert(page, 1, 2);
  await page.getByRole("dialog", { name: "Remove parrot?" }).getByRole("button", { name: "Remove" }).click();
  await expect(question(page)).toContainText("goes, with all its edits");
  await expect(question(page)).not.toContainText("kept");
  await button(page, "Cancel").click();
  await expect(rows(page).nth(1).getByRole("button", { name: "Revert" })).not.toHaveAttribute("aria-busy", "true");
  await expect(toast(page)).toBeHidden();
  expect((await toolyard.api.get("/scopes/me/servers/parrot")).entry.timeout).toBe(5);
});

test("two admins' changes to the installation's settings are merged, heard of or not", async ({ page, toolyard }) => {
  const { api } = toolyard;
  const [idle, hosts] = [page.getByLabel("Minutes until an idle"), page.getByLabel("Private hosts")];
  await page.goto("/settings");
  await idle.fill("7");
  await api.patch("/preferences", { idleMinutes: 8, allowedHosts: ["wiki.internal"] });
  await expect(page.getByText("changed elsewhere")).toBeVisible();
  await button(page, "Save").click();
  await choose(page, { "Idle minutes": "Your edit" });
  await expect(hosts).toHaveValue("wiki.internal");

  await idle.fill("9");
  await page.route("**/preferences", async (route) => {
    if (route.request().method() === "PATCH") await api.patch("/preferences", { allowedHosts: [] });
    await route.continue();
  });
  await button(page, "Save").click();
  await expect.poll(() => api.get("/preferences")).toMatchObject({ idleMinutes: 9, allowedHosts: [] });
});

test("a secret, a provider and a script outlast a stray click and a repeated Escape", async ({ page }) => {
  for (const [path, opener, field] of [
    ["/s/me/scripts", "New script", "Description"],
    ["/s/me/secrets", "Add secret", "Value"],
    ["/team?tab=providers", "Add GitHub", "Client ID"],
  ] as const) {
    await page.goto(path);
    await button(page, opener).click();
    await page.getByLabel(field).fill("typed");
    await refuseToClose(page, () => page.mouse.click(5, 5));
    for (let press = 0; press < 3; press++) await refuseToClose(page, () => page.keyboard.press("Escape"));
    await expect(page.getByLabel(field)).toBeVisible();
    await expect(page.getByLabel(field)).toHaveValue("typed");
    page.once("dialog", (dialog) => dialog.accept());
    await button(page, "Close").click();
    await expect(page.getByRole("dialog")).toBeHidden();
  }
});

test("typed work outlasts the end of its sign-in, and is saved after a new one", async ({
  page,
  context,
  toolyard,
}) => {
  await page.goto("/settings");
  await page.getByLabel("Private hosts").fill("wiki.internal");
  const questions: string[] = [];
  page.on("dialog", (dialog) => (questions.push(dialog.type()), dialog.dismiss()));
  const { csrfToken } = await (await page.request.get("/api/auth/csrf")).json();
  await page.request.post("/api/auth/signout", { form: { csrfToken, json: "true" } });
  const banner = page.getByText("You are signed out");
  await expect.poll(async () => questions.length > 2 || (await banner.isVisible())).toBe(true);
  expect(questions).toEqual([]);

  const other = await context.newPage();
  await other.goto((await toolyard.api.post("/sign-in-links")).url);
  await expect(other).toHaveURL("/s/me");
  await other.close();
  await expect(banner).toBeHidden();
  await button(page, "Save").click();
  await expect(toast(page)).toContainText("Settings saved");
  expect((await toolyard.api.get("/preferences")).allowedHosts).toEqual(["wiki.internal"]);
});
