import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const editorOf = (page: Page) => page.getByRole("textbox", { name: "Script", exact: true });
const outputOf = (page: Page) => page.getByRole("group", { name: "Output", exact: true });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

test("a run that waits for approval outlives a change of page, and is answered in place", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop), {
    approvals: [{ tools: "write_*", action: "ask" }],
  });
  const path = join(scratch.shop, "note.txt");
  await page.goto("/s/me/playground");
  await editorOf(page).fill(
    `return (await tools.shop.write_file({ path: "${path}", content: "one\\ntwo\\u200b" })).text;`,
  );
  await button(page, "Run").click();
  const card = page.getByRole("region", { name: "shop/write_file" });
  await expect(card.getByRole("group", { name: "Arguments that will be sent" })).toContainText(
    /│ one\n +│ two⟨U\+200B⟩/,
  );
  await expectAccessible(page);

  const sidebar = page.getByRole("complementary", { name: "Sidebar" });
  await sidebar.getByRole("link", { name: /^Approvals/ }).click();
  await expect(page.getByRole("heading", { name: "Approvals", level: 1 })).toBeVisible();
  await expect(card).toBeVisible();
  await sidebar.getByRole("link", { name: "Playground" }).click();
  await expect(button(page, "Stop")).toBeVisible();
  expect(existsSync(path)).toBe(false);
  await button(page, "Approve once").click();
  await expect(outputOf(page)).toContainText("Successfully wrote");
  await expect(card).toBeHidden();
  expect(readFileSync(path, "utf8")).toBe("one\ntwo\u200b");
});

test("a replay repeats the time, chance, repairs and a long result, and a mask never runs live", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop));
  await toolyard.addServer("echo", echoServer());
  const path = join(scratch.shop, "long.txt");
  writeFileSync(path, "A line of text\n".repeat(10_000));
  const code = `const { text } = await tools.shop.read_text_file({ path: "${path}" });
await tools.echo.big({ chars: "3", password: "correct-horse-battery" });
return (await tools.echo.echo({ text: [text.length, Date.now(), Math.random()].join() })).text;`;
  const { traceId, content } = await toolyard.api.post("/scopes/me/runs", { code });
  await page.goto(`/s/me/playground?trace=${traceId}`);
  await expect(page.getByText("A secret is missing on line 2")).toBeVisible();
  await expect(button(page, "Run live")).toBeDisabled();
  await expect(button(page, "Save as tool")).toBeDisabled();
  await button(page, "Replay").click();
  await expect(page.getByText("Replayed, no server was called")).toBeVisible();
  await expect(outputOf(page)).toContainText(content.at(-1).text);
  await expectAccessible(page);
  await editorOf(page).fill(code);
  await expect(page.getByText("A secret is missing")).toBeHidden();
  await expect(button(page, "Run live")).toBeEnabled();
});

test("a saved script is renamed, refuses a syntax error, and its runs go by its name", async ({ page, toolyard }) => {
  await toolyard.addServer("echo", echoServer());
  const code = "return (await tools.echo.big({ chars: 2000 })).text;";
  await toolyard.api.post("/scopes/me/scripts", { name: "relay", description: "Passes a text on.", code });
  await page.goto("/s/me/scripts");
  await button(page, "Edit relay").click();
  await page.getByLabel("Name", { exact: true }).fill("pass_on");
  await editorOf(page).fill("const a = 1;\nreturn a +* 2;");
  await button(page, "Save tool").click();
  await expect(page.getByRole("dialog")).toContainText(/SyntaxError.*at line 2/s);
  await editorOf(page).fill(code);
  await button(page, "Save tool").click();
  await expect(page.getByRole("list", { name: "Saved scripts" }).getByRole("listitem")).toHaveText([
    /^pass_on.*Earlier called relay/,
  ]);

  await toolyard.api.post("/scopes/me/calls", { name: "pass_on" });
  await page.getByRole("link", { name: "Traces of pass_on" }).click();
  await page.getByRole("link", { name: "pass_on · 1 call" }).click();
  await expect(page.getByRole("heading", { name: "pass_on", level: 1 })).toBeVisible();
  await expect(page.getByRole("group", { name: "Tokens" })).toContainText("Tools returned");
  await expect(page.getByRole("group", { name: "Tokens" })).not.toContainText("The script kept");
});
