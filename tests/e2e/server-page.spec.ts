import { join } from "node:path";
import { readJson } from "../support/scratch.ts";
import { echoServer, everythingServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, openHome, test } from "./fixtures.ts";

test("a server is described, disabled, removed and brought back, and HTML stays text", async ({ page, toolyard }) => {
  await openHome(page);
  const html = '<img src="/x" onerror="alert(1)"><b>Echo</b>';
  await toolyard.addServer("echo", echoServer());
  await page.getByRole("region", { name: "Needs attention" }).getByRole("link", { name: "echo" }).click();
  await page.getByRole("textbox", { name: "Description" }).fill(html);
  await page.getByRole("button", { name: "Save description" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByText(html)).toBeVisible();
  await expect(page.getByText("Runs in a folder of its own")).toBeVisible();

  await page.getByRole("button", { name: "Disable" }).click();
  await expect(page.getByText("Disabled", { exact: true })).toBeVisible();
  await page.getByRole("button", { name: "Enable" }).click();
  await expect(page.getByText("Connected", { exact: true })).toBeVisible();

  await page.getByRole("button", { name: "More actions" }).click();
  await page.getByRole("menuitem", { name: "Remove server" }).click();
  await expect(page.getByText("No servers yet")).toBeVisible();
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.getByRole("row", { name: /echo/ })).toContainText(html);
});

test("a tool is found by the palette, run, read and reworded", async ({ page, toolyard, scratch }) => {
  await openHome(page);
  await toolyard.addServer("files", filesystemServer(scratch.shop));
  await page.keyboard.press("Control+k");
  await page.keyboard.type("read_text");
  await expect(page.getByRole("option", { name: "read_text_file" })).toBeVisible();
  await page.keyboard.press("Enter");
  const sheet = page.getByRole("dialog", { name: "read_text_file" });
  const run = sheet.getByRole("button", { name: "Run" });

  await sheet.getByLabel("path").fill(join(scratch.shop, "missing.js"));
  await run.click();
  await expect(sheet.getByText("The call failed")).toBeVisible();
  await sheet.getByLabel("path").fill(join(scratch.shop, "src/envio.js"));
  await sheet.getByLabel("head").fill("one");
  await run.click();
  await expect(sheet.getByLabel("head")).toHaveAccessibleDescription("Enter a number.");
  await sheet.getByLabel("head").fill("1");
  await run.click();
  await expect(sheet.getByRole("group", { name: "Result" })).toHaveText("export function shipping() {");
  const [trace] = (await toolyard.api.get("/traces")).traces;
  await expect(sheet.getByRole("link", { name: "Open trace" })).toHaveAttribute("href", `/traces/${trace.id}`);
  await expectAccessible(page);

  await sheet.getByRole("button", { name: "Reword" }).click();
  await sheet.getByLabel("Tool description").fill("Reads a file.");
  await sheet.getByRole("button", { name: "Save wording" }).click();
  await sheet.getByRole("tab", { name: "TypeScript" }).click();
  const declaration = sheet.getByRole("group", { name: "Declaration" });
  await expect(declaration).toContainText(/Reads a file\..*tools\.mcp__files__read_text_file/s);
  await expect(sheet.getByText("holds only at the gateway")).toBeVisible();
  await sheet.getByRole("button", { name: "Restore the original" }).click();
  await expect(declaration).toContainText("Read the complete contents");
});

test("settings refuse bad values, and leave a masked secret as it was", async ({ page, toolyard, scratch }) => {
  const env = { API_TOKEN: "s3cr3t-value-of-the-token", MODE: "a" };
  await toolyard.addServer("echo", { ...echoServer(), env });
  await page.goto("/s/me/servers/echo?tab=settings");
  await expect(page.getByLabel("Value of variable 1")).toHaveValue("••••••");
  await page.getByLabel("Value of variable 2").fill("b");
  await page.getByLabel("Timeout").fill("soon");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByLabel("Timeout")).toHaveAccessibleDescription(/number of seconds/);
  await expectAccessible(page);
  await page.getByLabel("Timeout").fill("5");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Settings saved")).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.echo).toEqual({
    ...echoServer(),
    env: { ...env, MODE: "b" },
    timeout: 5,
  });

  await page.getByRole("radio", { name: "Legacy SSE" }).check();
  await expect(page.getByText("Pi can use legacy SSE")).toBeVisible();
  await page.getByRole("button", { name: "Discard" }).click();
  await expect(page.getByLabel("Command", { exact: true })).toHaveValue(process.execPath);
});

test("resources and prompts can be browsed", async ({ page, toolyard }) => {
  await toolyard.addServer("everything", everythingServer());
  await page.goto("/s/me/servers/everything");
  await page.getByRole("tab", { name: "Resources" }).click();
  await page.getByRole("button", { name: "architecture.md" }).click();
  await expect(page.getByRole("group", { name: "Result" })).toContainText("Architecture");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("button", { name: "architecture.md" })).toBeFocused();
  await expectAccessible(page);

  await page.getByRole("tab", { name: "Prompts" }).click();
  await page.getByRole("button", { name: "args-prompt" }).click();
  await page.getByLabel("city").fill("Quito");
  await page.getByRole("button", { name: "Get prompt" }).click();
  await expect(page.getByRole("group", { name: "Result" })).toContainText("Quito");
});
