import { connectClient } from "../support/mcp-client.ts";
import { filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

test.beforeEach(({ toolyard, scratch }) =>
  toolyard.addServer("fs", {
    ...filesystemServer(scratch.shop),
    exposure: "deferred",
    toolExposure: { move_file: "hidden" },
  }),
);

test("follows typing, keeps the query in the URL, and shows the text that an agent gets", async ({
  page,
  toolyard,
}) => {
  await page.goto("/s/me/search");
  await page.getByLabel("Query").pressSequentially("crear carpeta");
  const best = page.getByRole("list", { name: "Hits" }).getByRole("listitem").first();
  await expect(best).toContainText("fs__create_directory");
  await expect(best).toContainText("“crear” translates to “create”");
  await expect(page).toHaveURL(/\?q=crear\+carpeta$/);
  expect((await toolyard.api.get("/traces")).traces).toEqual([]);

  await page.reload();
  await expect(page.getByLabel("Query")).toHaveValue("crear carpeta");
  const agent = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(), { modern: true });
  const { text } = await agent.call("tool_search", { query: "crear carpeta" });
  await agent.close();
  expect(await page.getByRole("group", { name: "The agent's text" }).textContent()).toBe(text);
});

test("shows the points that count against a tool", async ({ page }) => {
  await page.goto("/s/me/search?q=read+a+file&limit=20");
  await expect(page.getByRole("listitem", { name: "fs__write_file" })).toContainText(
    /−\d\.\d\d\s*Its name's verb makes a change/,
  );
  await expectAccessible(page);
});

test("explains a match by initials, and the share of the tool's server", async ({ page, toolyard }) => {
  await toolyard.api.post("/scopes/me/scripts", { name: "get_roi", description: "The ROI of a campaign.", code: "1" });
  await page.goto("/s/me/search?q=return+on+investment");
  const hit = page.getByRole("listitem", { name: "get_roi" });
  await expect(hit).toContainText("“investment” is part of a phrase whose initials are “roi” in the name");
  await expect(hit).toContainText("Its server's tools, taken together, match the query");
});

test("finds no hidden tool, and says what to do", async ({ page }) => {
  await page.goto("/s/me/search?q=rename");
  await expect(page.getByText("Hidden tools are never found")).toBeVisible();
});
