import type { Page } from "@playwright/test";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const choice = (page: Page, of: string, name: string) =>
  page.getByRole("radiogroup", { name: `Exposure of ${of}`, exact: true }).getByRole("radio", { name });
const row = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: page.getByRole("button", { name, exact: true }) });
const rule = (page: Page, number: number) => page.getByRole("group", { name: `Rule ${number}` });
const report = (toolyard, scope = "me") => toolyard.api.get(`/scopes/${scope}/servers/files`);

async function addRule(page: Page, glob: string) {
  await page.getByRole("button", { name: "Add rule" }).click();
  await page.keyboard.type(glob);
}

async function save(page: Page, name = "Save") {
  await page.getByRole("button", { name, exact: true }).click();
  await expect(page.getByRole("region", { name: "Unsaved changes" })).toBeHidden();
}

test.describe("with the filesystem server", () => {
  test.beforeEach(async ({ page, toolyard, scratch }) => {
    await toolyard.addServer("files", filesystemServer(scratch.shop));
    await page.goto("/s/me/servers/files");
    await expect(row(page, "write_file")).toBeVisible();
  });

  test("it shows the winning rule before saving, and saves the rules in their order", async ({ page, toolyard }) => {
    await addRule(page, "*_file");
    await expect(row(page, "read_file")).toContainText("*_file");
    await expect(choice(page, "write_file", "hidden")).toBeChecked();

    await addRule(page, "read_*_file");
    await expect(rule(page, 2)).toContainText("Shadowed");
    await page.keyboard.press("Alt+ArrowUp");
    await expect(page.getByLabel("Glob of rule 1")).toBeFocused();
    await expect(rule(page, 1)).toContainText("2 tools");
    await choice(page, "rule 1", "deferred").check();
    await expect(choice(page, "read_text_file", "deferred")).toBeChecked();

    await addRule(page, "drop_*");
    await expect(rule(page, 3)).toContainText("Matches nothing");
    await page.keyboard.type(",move_*");
    await page.getByRole("button", { name: "Save", exact: true }).click();
    await expect(page.getByLabel("Glob of rule 3")).toHaveAccessibleDescription(/one name or glob/);
    await expect(page.getByLabel("Glob of rule 3")).toBeFocused();
    await expectAccessible(page);
    expect((await report(toolyard)).entry.toolExposure).toBeUndefined();

    await page.getByRole("button", { name: "Remove rule 3" }).click();
    await choice(page, "read_file", "direct").check();
    await expect(row(page, "read_file")).toContainText("by name");
    await save(page);
    await expect(page.getByText("A running Pi needs /reload")).toBeVisible();
    expect(Object.entries((await report(toolyard)).entry.toolExposure)).toEqual([
      ["read_*_file", "deferred"],
      ["*_file", "hidden"],
      ["read_file", "direct"],
    ]);

    await page.getByRole("button", { name: "Undo" }).click();
    await expect(choice(page, "write_file", "codemode")).toBeChecked();
  });

  test("bulk actions follow the filter", async ({ page, toolyard }) => {
    await page.getByLabel("Filter tools").fill("list_allowed");
    await page.getByRole("button", { name: "Set 1 shown" }).click();
    await page.getByRole("menuitem", { name: "Make 1 tool direct" }).click();
    await page.getByLabel("Filter tools").clear();
    await page.getByLabel("Kind of tool").selectOption("Not read-only");
    await page.getByRole("button", { name: "Set 4 shown" }).click();
    await page.getByRole("menuitem", { name: "Make 4 tools hidden" }).click();
    await save(page);
    const { tools } = await report(toolyard);
    const having = (wanted) =>
      tools.filter(({ exposure }) => exposure === wanted).map(({ definition }) => definition.name);
    expect(having("hidden").sort()).toEqual(["create_directory", "edit_file", "move_file", "write_file"]);
    expect(having("direct")).toEqual(["list_allowed_directories"]);
  });

  test("an unsaved edit survives another tab, a refused exit and someone else's change", async ({ page, toolyard }) => {
    await choice(page, "write_file", "hidden").check();
    await page.getByRole("tab", { name: "Log" }).click();
    await page.getByRole("tab", { name: "Tools" }).click();
    const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
    await page.getByRole("link", { name: "Home" }).click();
    await asked;

    await toolyard.api.patch("/scopes/me/servers/files", { entry: { description: "Unrelated" } });
    await expect(page.getByText("Unrelated")).toBeVisible();
    await expect(page.getByText("changed elsewhere")).toBeHidden();
    await toolyard.api.patch("/scopes/me/servers/files", { entry: { exposure: "direct" } });
    await expect(page.getByText("changed elsewhere")).toBeVisible();
    await expect(choice(page, "write_file", "hidden")).toBeChecked();
    await save(page);
    const { exposure, toolExposure, description } = (await report(toolyard)).entry;
    expect({ exposure, toolExposure, description }).toEqual({
      exposure: "direct",
      toolExposure: { write_file: "hidden" },
      description: "Unrelated",
    });
  });

  test("a project adjusts a personal server only for itself", async ({ page, toolyard }) => {
    await toolyard.api.patch("/scopes/me/servers/files", { entry: { toolExposure: { move_file: "hidden" } } });
    await toolyard.api.post("/scopes", { slug: "shop" });
    await page.goto("/s/shop/servers/files");
    await page.getByRole("button", { name: "Disable only in this project" }).click();
    await expect(page.getByText("Disabled", { exact: true })).toBeVisible();
    expect((await report(toolyard)).state).not.toBe("disabled");
    await page.getByRole("button", { name: "Enable in this project" }).click();
    await expect(page.getByText("The project changes nothing in it")).toBeVisible();

    await page.getByRole("button", { name: "Clear the rule for move_file" }).click();
    await expect(row(page, "move_file")).toContainText("your own server");
    await expect(choice(page, "move_file", "direct")).toBeDisabled();
    await choice(page, "write_file", "hidden").check();
    await save(page);
    expect((await report(toolyard, "shop")).override.entry).toEqual({ toolExposure: { write_file: "hidden" } });
    expect((await report(toolyard)).entry.toolExposure).toEqual({ move_file: "hidden" });
  });
});

test("a member's own choices leave the project's rules alone, and unhide nothing", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer(
    "files",
    { ...filesystemServer(scratch.shop), toolExposure: { "write_*": "hidden" } },
    {},
    "shop",
  );
  await page.goto("/s/shop/servers/files");
  await expect(page.getByText("Each member's agent starts it on their own machine")).toBeVisible();
  await page.getByRole("radio", { name: "Just for me" }).check();
  await expect(choice(page, "write_file", "direct")).toBeDisabled();
  await choice(page, "edit_file", "hidden").check();
  await save(page);
  const { entry, narrowing } = await report(toolyard, "shop");
  expect([entry.toolExposure, narrowing]).toEqual([{ "write_*": "hidden" }, { toolExposure: { edit_file: "hidden" } }]);
  await page.getByRole("radio", { name: "The project" }).check();
  await expect(row(page, "edit_file")).toContainText("just for me");
  await expectAccessible(page);
});

test("of thousands of tools only those near the screen are drawn, and the last can be reached", async ({
  page,
  toolyard,
}) => {
  await toolyard.addServer("files", echoServer(5000));
  await page.goto("/s/me/servers/files");
  const table = page.getByRole("table", { name: "Tools and their exposure" });
  await expect(table).toHaveAttribute("aria-rowcount", "5001");
  await addRule(page, "*");
  await expect(rule(page, 1)).toContainText("5,000 tools");
  expect(await page.getByRole("row").count()).toBeLessThan(60);
  const last = (await report(toolyard)).tools.at(-1).definition.name;
  await page.getByRole("list", { name: "What each exposure means" }).scrollIntoViewIfNeeded();
  await expect(choice(page, last, "hidden")).toBeChecked();
});
