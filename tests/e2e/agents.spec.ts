import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readJson, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

test("an agent is connected after its diff, mended, and disconnected", async ({ page, toolyard, scratch }, info) => {
  const file = join(scratch.home, ".claude.json");
  const notes = { ...echoServer(), env: { API_TOKEN: "a-secret-value" } };
  const off = { ...echoServer(5), headersHelper: "x" };
  writeFile(file, { mcpServers: { notes, off } });
  writeFile(join(scratch.home, ".claude/settings.json"), { permissions: { deny: ["mcp__notes__big"] } });
  writeFile(join(scratch.home, ".codex/config.toml"), "");
  await page.goto(`${toolyard.url}/agents`);
  const [card, dialog] = [page.getByRole("region", { name: "Claude Code" }), page.getByRole("dialog")];
  const press = (within: typeof card, name: string) => within.getByRole("button", { name, exact: true }).click();

  await press(card, "Connect");
  await expect(dialog).toContainText("hide big");
  await expect(dialog.getByRole("group")).toContainText('"API_TOKEN": "••••••"');
  await dialog.getByLabel("Allow scripts without asking").check();
  await expect(dialog).toContainText('"mcp__toolyard"');
  await expectAccessible(page);
  await page.screenshot({ path: info.outputPath("diff.png") });

  notes.env.API_TOKEN = "a-newer-value";
  writeFile(file, { mcpServers: { notes, off } });
  const before = readFileSync(file, "utf8");
  await press(dialog, "Connect");
  await expect(dialog.getByRole("alert")).toContainText("changed since you saw");
  expect(readFileSync(file, "utf8")).toBe(before);
  await press(dialog, "Look again");
  await expect(dialog.locator("[aria-busy=true]")).toHaveCount(0);
  await press(dialog, "Connect");
  await expect(card).toContainText("Moved to Toolyard: notes.");

  const { toolyard: entry } = readJson(file).mcpServers;
  for (const [button, mcpServers] of Object.entries({
    "Put the entry back": { off },
    "Update the entry": { off, toolyard: { ...entry, command: "/gone/node" } },
    "Move to Toolyard": { off, toolyard: entry, more: echoServer(6) },
  })) {
    writeFile(file, { mcpServers });
    await press(page.locator("main"), "Check again");
    await expect(card).toContainText("Needs attention");
    await page.screenshot({ path: info.outputPath("fault.png") });
    await press(card, button);
    await press(dialog, "Update");
    await expect(card).not.toContainText("Needs attention");
    expect(readJson(file).mcpServers).toEqual({ off, toolyard: entry });
  }

  await press(card, "Disconnect");
  await press(dialog, "Disconnect");
  await expect(card).toContainText("Not connected");
  expect(readJson(file).mcpServers).toEqual({ notes, off, more: echoServer(6) });
});
