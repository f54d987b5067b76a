import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { ORDER_TOOL } from "../app/order-tool.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const editorOf = (page: Page) => page.getByRole("textbox", { name: "Script", exact: true });
const outputOf = (page: Page) => page.getByRole("group", { name: "Output", exact: true });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test("completes real tools and their arguments, runs from the keyboard, and keeps the draft", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop));
  await page.goto("/s/me/playground");
  await button(page, "Run").click();
  await expect(outputOf(page)).toContainText("read_text_file");

  const editor = editorOf(page);
  await editor.fill("");
  await editor.pressSequentially("searchT");
  await expect(page.getByRole("option", { name: /^searchTools/ })).toBeVisible();
  await editor.fill("");
  await editor.pressSequentially("return tools.read_text");
  await expect(page.locator(".script-declaration")).toContainText("path: string");
  await page.getByRole("option", { name: "mcp__shop__read_text_file" }).click();
  await expect(page.getByRole("listbox", { name: "Completions" }).getByRole("option")).toHaveText([
    /^path/,
    /^head.*optional/,
    /^tail.*optional/,
  ]);
  await page.getByRole("option", { name: /^path/ }).click();
  await page.keyboard.insertText(`"${scratch.shop}/README.md"`);
  await editor.press("ControlOrMeta+Enter");
  await expect(outputOf(page)).toContainText("A small shop.");
  await expect(page.getByRole("listbox", { name: "Calls" })).toContainText("read_text_file");
  await expectAccessible(page);

  await page.reload();
  await expect(editor).toHaveText(`return tools.mcp__shop__read_text_file({ path: "${scratch.shop}/README.md" })`);
});

test("completes a server's tools, nested arguments, allowed values and results", async ({
  page,
  toolyard,
  scratch,
}) => {
  const listing = join(scratch.shop, "tools.json");
  writeFileSync(listing, JSON.stringify({ tools: [ORDER_TOOL] }));
  const args = [join(import.meta.dirname, "../tools/cost/listing-server.js"), listing];
  await toolyard.addServer("my-shop", { command: process.execPath, args });
  await toolyard.addServer("echo", echoServer());
  await toolyard.api.get("/scopes/me/cost?wait=true");
  await page.goto("/s/me/playground");
  const editor = editorOf(page);
  const labels = page.getByRole("listbox", { name: "Completions" }).locator(".cm-completionLabel");
  const choose = async (label: string, offered: string[]) => {
    await expect(labels).toHaveText(offered);
    await labels.getByText(label, { exact: true }).click();
  };

  await editor.fill("");
  await editor.pressSequentially("const r = await tools.my_s");
  await choose("my_shop", ["my_shop", "mcp__my_shop__place_order"]);
  await page.keyboard.type(".");
  await expect(page.locator(".script-declaration")).toContainText("lines: {");
  await choose("place_order", ["place_order"]);
  await choose("lines", ["lines", "address", "speed"]);
  await page.keyboard.type("[{ s");
  await choose("size", ["size", "sku"]);
  await choose('"small"', ['"large"', '"small"']);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.type(", speed: 'ex");
  await choose("express", ["express"]);
  await expect(editor).toHaveText(
    'const r = await tools.my_shop.place_order({ lines: [{ size: "small"}], speed: "express" })',
  );

  await page.keyboard.press("End");
  await page.keyboard.type(";\nreturn r.");
  await choose("structuredContent", ["content", "data", "isError", "structuredContent", "text"]);
  await page.keyboard.type(".");
  await choose("order-id", ["lines", "order-id"]);
  await expect(editor).toContainText('return r.structuredContent["order-id"]');
  await page.keyboard.type(" + r.content[0].te");
  await choose("text", ["text"]);

  await editor.getByText("place_order").hover();
  await expect(page.locator(".cm-tooltip-hover")).toContainText("Places an order.");
});

test("shows a script's calls while it runs, and stops it", async ({ page, toolyard }) => {
  await toolyard.addServer("echo", echoServer());
  await page.goto("/s/me/playground");
  await editorOf(page).fill("await tools.echo.sleep({ ms: 600000 });");
  await button(page, "Run").click();
  await expect(page.getByRole("option", { name: /Running.*sleep/ })).toBeVisible();
  await button(page, "Stop").click();
  await expect(page.getByRole("option", { name: /Cancelled.*sleep/ })).toBeVisible();
});

test("replays an edited trace with no side effects, or runs it live", async ({ page, toolyard, scratch }) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop));
  const path = join(scratch.shop, "note.txt");
  const call = `const result = await tools.shop.write_file({ path: "${path}", content: "x" });`;
  const { traceId } = await toolyard.api.post("/scopes/me/runs", { code: `${call}\nreturn result.text.length;` });
  rmSync(path);
  await page.goto(`/traces/${traceId}`);
  await page.getByRole("link", { name: "Open in playground" }).click();
  await expect(page.getByText("As recorded")).toBeVisible();
  await editorOf(page).fill(`${call}\nreturn result.content[0].text;`);
  await button(page, "Replay").click();
  await expect(outputOf(page)).toContainText("Successfully wrote");
  expect(existsSync(path)).toBe(false);
  await button(page, "Run live").click();
  await expect.poll(() => existsSync(path)).toBe(true);
  await page.getByRole("link", { name: "Back to my draft" }).click();
  await expect(editorOf(page)).toContainText("return api();");
});

test("saving finds the parameters however the script reads them", async ({ page }) => {
  await page.goto("/s/me/playground");
  await editorOf(page).fill(
    'const { folder, depth: levels = 2, ...rest } = args;\nconst { inner } = args.options;\nreturn args["sort"];',
  );
  await button(page, "Save as tool").click();
  const names = page.getByRole("dialog").getByLabel(/^Parameter \d name/);
  await expect(names).toHaveCount(4);
  for (const [index, name] of ["folder", "depth", "options", "sort"].entries())
    await expect(names.nth(index)).toHaveValue(name);
});

test("a script takes arguments, and becomes a tool that agents can call", async ({ page, toolyard }) => {
  await page.goto("/s/me/playground");
  await editorOf(page).fill("return args.word.toUpperCase();");
  await page.getByLabel("Arguments").fill("{ word");
  await button(page, "Run").click();
  await expect(page.getByText("That is not JSON")).toBeVisible();
  await page.getByLabel("Arguments").fill('{ "word": "quiet" }');
  await button(page, "Run").click();
  await expect(outputOf(page)).toContainText("QUIET");

  await button(page, "Save as tool").click();
  const sheet = page.getByRole("dialog");
  await sheet.getByLabel("Name", { exact: true }).fill("no spaces");
  await sheet.getByLabel("Description", { exact: true }).fill("Shouts a word.");
  await sheet.getByLabel("Parameter 1 description").fill("The word to shout");
  await button(page, "Save tool").click();
  await expect(sheet.getByLabel("Name", { exact: true })).toHaveAttribute("aria-invalid", "true");
  await expectAccessible(page);
  await sheet.getByLabel("Name", { exact: true }).fill("shout");
  await button(page, "Save tool").click();
  await expect(sheet).toBeHidden();
  expect(await toolyard.api.get("/scopes/me/tools/shout")).toMatchObject({
    exposure: "deferred",
    definition: { inputSchema: { properties: { word: { description: "The word to shout" } }, required: ["word"] } },
  });
  const { result } = await toolyard.api.post("/scopes/me/calls", { name: "shout", arguments: { word: "loud" } });
  expect(JSON.stringify(result)).toContain("LOUD");
  await page.goto("/s/me/scripts");
  await page.getByRole("link", { name: "Traces of shout" }).click();
  await expect(page.getByRole("table", { name: "Traces" }).locator("tbody tr")).toHaveCount(1);
});

test("an edit that came second loses nothing, and a removal can be undone", async ({ page, toolyard }) => {
  const script = { name: "answer", description: "Gives a number.", code: "return 1;" };
  const stored = async () => (await toolyard.api.get("/scopes/me/scripts")).scripts.map(({ code }: any) => code);
  await toolyard.api.post("/scopes/me/scripts", script);
  await page.goto("/s/me/scripts");
  await expect(button(page, "Edit answer")).toBeVisible();
  await expectAccessible(page);
  await button(page, "Edit answer").click();
  await editorOf(page).fill("return 2;");
  await toolyard.api.post("/scopes/me/scripts", { ...script, code: "return 3;", revision: 1 });
  await button(page, "Save tool").click();
  await expect(page.getByRole("group", { name: "Changes" })).toContainText(/- return 3;\s+\+ return 2;/);
  expect(await stored()).toEqual(["return 3;"]);
  await button(page, "Keep mine").click();
  await expect.poll(stored).toEqual(["return 2;"]);

  await button(page, "Remove answer").click();
  await expect(page.getByText("No saved scripts")).toBeVisible();
  await button(page, "Undo").click();
  await expect(button(page, "Edit answer")).toBeVisible();
  expect(await stored()).toEqual(["return 2;"]);
});

test("shows a script's sleeps among its calls", async ({ page, toolyard }) => {
  await toolyard.addServer("echo", echoServer());
  await page.goto("/s/me/playground");
  await editorOf(page).fill('await sleep(300);\nawait tools.echo.echo({ text: "awake" });\nawait sleep(200);');
  await button(page, "Run").click();
  await expect(page.getByRole("listbox", { name: "Calls" }).getByRole("option")).toHaveText([
    /^sleep\(\)300/,
    /^echo/,
    /^sleep\(\)200/,
  ]);
  await expect(page.getByText("1 tool call · 2 sleeps")).toBeVisible();
  await expect(page.getByRole("group", { name: "Selected call" })).not.toContainText("not recorded");
});
