import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readJson, ROOT, writeFile } from "../support/scratch.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

test("a long id keeps its digits in the form, the approval, the result and the trace", async ({
  page,
  toolyard,
  scratch,
}) => {
  const tools = join(scratch.root, "tools.json");
  const properties = { id: { type: "integer" }, page: { type: "integer" } };
  writeFileSync(tools, JSON.stringify([{ name: "get", inputSchema: { type: "object", properties } }]));
  await toolyard.addServer(
    "mirror",
    { command: process.execPath, args: [join(ROOT, "tests/fixtures/mirror-server.js"), tools] },
    { approvals: [{ tools: "get", action: "ask" }] },
  );
  await page.goto("/s/me/servers/mirror?tool=get");
  await page.getByLabel("id (optional)").fill("9007199254740993");
  await page.getByLabel("page (optional)").fill('"2"');
  await page.getByRole("button", { name: "Run" }).click();

  const inbox = await page.context().newPage();
  await inbox.goto("/s/me/approvals");
  const card = inbox.getByRole("region", { name: "mirror/get" });
  await expect(card).toContainText('"id": 9007199254740993');
  await card.getByRole("button", { name: "Approve once" }).click();

  await expect(page.getByText('{"id":9007199254740993,"page":2}')).toBeVisible();
  await page.getByRole("link", { name: "Open trace" }).click();
  const call = page.getByRole("group", { name: "Selected call" });
  await expect(call).toContainText('"id": 9007199254740993');
  await expect(call).toContainText('page: "2" became 2');
  await expectAccessible(page);
});

test("editing one argument or variable keeps empty arguments and line breaks", async ({ page, toolyard, scratch }) => {
  const entry = {
    command: "node",
    args: ["--title", "", "-e", "a()\nb()"],
    env: { RULES: "one\ntwo" },
    enabled: false,
  };
  await toolyard.addServer("inline", entry);
  await page.goto("/s/me/servers/inline?tab=settings");
  await page.getByLabel("Arguments").press("Control+End");
  await page.keyboard.type("\n--quiet");
  await page.getByLabel("Value of variable 1").press("End");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.type("!");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect(page.getByText("Settings saved.")).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.inline).toEqual({
    ...entry,
    args: [...entry.args, "--quiet"],
    env: { RULES: "one\ntwo!" },
  });
});

test("a command that someone else wrote hides no character from the person who accepts it", async ({
  page,
  toolyard,
  scratch,
}) => {
  const mcpServers = { docs: { command: "sh", args: ["-c", "echo \u202Ekoob\u200B"], enabled: false } };
  writeFile(join(scratch.shop, ".pi/mcp.json"), { mcpServers });
  await toolyard.api.post("/links", { folder: scratch.shop });
  await page.goto("/s/shop/files");
  await expect(page.getByRole("article", { name: "docs" })).toContainText("echo \\u202Ekoob\\u200B");

  await page.goto("/s/me/servers/new");
  await page.getByLabel("URL, command line or config").fill(JSON.stringify({ mcpServers }));
  await expect(page.getByRole("region", { name: "docs" })).toContainText("echo ⟨U+202E⟩koob⟨U+200B⟩");
});
