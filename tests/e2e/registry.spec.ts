import { startHeaderServer } from "../api/header-server.ts";
import { startToolyard } from "../support/toolyard.ts";
import { listed, npmPackage, startRegistry } from "../upstream/registry-kit.ts";
import { test as base, expect, expectAccessible } from "./fixtures.ts";
import { button, look, menuItem, region } from "./jobs.ts";

const test = base.extend<{ registry: Awaited<ReturnType<typeof startRegistry>> }>({
  registry: async ({}, use) => {
    const registry = await startRegistry([]);
    await use(registry);
    await registry.close();
  },
  toolyard: async ({ scratch, registry }, use) => {
    const toolyard = await startToolyard(scratch, { env: { TOOLYARD_REGISTRY_URL: registry.url } });
    await use(toolyard);
    await toolyard.stop();
  },
});

test("a search word leads to a traced script call, and later to an update", async ({ page, registry }) => {
  const remote = await startHeaderServer();
  const headers = [{ name: "Authorization", value: "Bearer {token}", isSecret: true, isRequired: true }];
  const notes = (version: string, url: string) =>
    listed("io.example/notes", {
      version,
      packages: [npmPackage()],
      remotes: [{ type: "streamable-http", url, headers }],
    });
  const others = ["a", "b"].map((each) => listed(`io.example/notes-${each}`, { description: "<img src=x>" }));
  registry.servers = [...others, notes("1.0.0", remote.url)];

  await page.goto("/s/me/servers/new?tab=find");
  await page.getByLabel("Search the MCP registry").fill("notes");
  expect(registry.asked).toEqual([]);
  await page.keyboard.press("Enter");
  await button(page, "Show more").click();
  await expect(page.getByText("<img src=x>")).toHaveCount(2);
  await expectAccessible(page);
  await look(page, "registry-results");
  await page.getByRole("button", { name: /Keeps notes/ }).click();
  await expect(region(page, "What will be added")).toContainText("npx -y @example/notes@1.0.0");
  await expect(page.getByLabel("Confine it")).toBeVisible();
  await page.getByLabel("How to get it").selectOption({ index: 1 });
  await page.getByLabel("token", { exact: true }).fill("t0ken-of-notes");
  await expect(region(page, "What will be added")).toContainText("Authorization: Bearer ${NOTES_TOKEN}");
  await look(page, "registry-offer");
  await button(page, "Add server").click();

  await button(page, "Review").click();
  await expect(page.getByText("Pinned, with 1 definition withheld")).toBeVisible();
  await look(page, "registry-review");
  await button(page, "Pin 1 definition").click();
  await expect(page.getByText("Pinned", { exact: true })).toBeVisible();
  await page.goto("/s/me/playground");
  await page.locator(".cm-content").fill("return tools[ALL_TOOLS.find(({ name }) => name.includes('notes')).name]({})");
  await button(page, "Run").click();
  await expect(page.getByRole("listbox", { name: "Calls" }).getByRole("option")).toHaveCount(1);
  expect(JSON.stringify(remote.seen)).toContain("Bearer t0ken-of-notes");

  registry.servers = [notes("2.0.0", `${remote.url}?v=2`)];
  await page.goto("/s/me/servers/notes");
  await button(page, "More actions").click();
  await menuItem(page, "Check for a newer version").click();
  await expect(page.getByRole("dialog")).toContainText(`It now comes from somewhere else: ${remote.url}?v=2`);
  await look(page, "registry-update");
  await button(page, "Update").click();
  await expect(page.getByText("Updated notes.")).toBeVisible();
  await remote.close();
});
