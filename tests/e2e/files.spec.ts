import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repositoryIn } from "../agents/sync/repository.ts";
import { readJson, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const docs = { command: "docs-server", enabled: false };

test("a conflict is shown side by side, settled, and undone", async ({ page, toolyard, scratch }) => {
  await toolyard.addServer("docs", docs);
  // While the file is broken, both sides can change the same field.
  writeFile(scratch.mcpJson, "{\n  // later\n}");
  await toolyard.api.patch("/scopes/me/servers/docs", { entry: { description: "From the panel" } });
  await page.goto("/s/me/files");
  await expect(page.getByText("has a comment on line 2")).toBeVisible();

  writeFile(scratch.mcpJson, { mcpServers: { docs: { ...docs, description: "From the editor" } } });
  const conflict = page.getByRole("article", { name: "docs" });
  await expect(conflict.getByRole("group", { name: "In Toolyard" })).toContainText("From the panel");
  await expect(conflict.getByRole("group", { name: "In the file" })).toContainText("From the editor");
  await expectAccessible(page);
  await conflict.getByRole("button", { name: "Keep Toolyard's" }).click();
  await expect(page.getByText("In step", { exact: true })).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.docs.description).toBe("From the panel");

  await expect(page.getByRole("group", { name: "Write 2" })).toContainText("From the editor");
  await page.getByRole("button", { name: "Undo this write" }).click();
  await expect(page.getByText("Undone.")).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.docs.description).toBe("From the editor");
});

test("a folder is linked, its proposal accepted, and unlinking restores native entries", async ({ page, scratch }) => {
  const file = join(scratch.shop, ".pi/mcp.json");
  writeFile(file, { mcpServers: { docs } });
  await page.goto("/s/me/files");
  await page.getByRole("button", { name: "Link a folder" }).click();
  await page.getByLabel("Folder", { exact: true }).fill(scratch.shop);
  await page.getByRole("button", { name: "Link folder" }).click();
  await expect(page.getByText("until you trust its folder")).toBeVisible();
  writeFile(join(scratch.agentDir, "trust.json"), { [scratch.shop]: true });
  await expect(page.getByText("Pi trusts this folder")).toBeVisible();

  await expect(page.getByRole("article", { name: "docs" })).toContainText("docs-server");
  await page.getByRole("button", { name: "Accept" }).click();
  await expect(page.getByText("Pi connects directly")).toBeVisible();
  await page.getByText("One gateway entry", { exact: true }).click();
  await expect(page.getByText("permission extensions see only the script")).toBeVisible();
  await expect(page.getByText("Behind the gateway")).toBeVisible();
  expect(Object.keys(readJson(file).mcpServers)).toEqual(["toolyard-shop"]);
  expect(readFileSync(file, "utf8")).not.toContain("tyk_");

  await page.getByLabel("Codemode from the start").selectOption("On");
  await page.getByRole("button", { name: "Save settings" }).click();
  // `toBeDisabled` would also match while the save is pending.
  await expect(page.getByRole("button", { name: "Save settings" })).toHaveAttribute("disabled");
  expect(readJson(join(scratch.shop, ".pi/settings.json"))).toEqual({ defaultTools: ["+codemode"] });

  await page.getByRole("button", { name: "Unlink" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Unlink" }).click();
  await expect(page.getByText("No file is linked")).toBeVisible();
  expect(readJson(file).mcpServers).toEqual({ docs });
});

test("a conflict is settled key by key", async ({ page, toolyard, scratch }) => {
  await toolyard.addServer("docs", docs);
  writeFile(scratch.mcpJson, "{ broken");
  await toolyard.api.patch("/scopes/me/servers/docs", {
    entry: { description: "From the panel", timeout: 11, args: ["a"] },
  });
  writeFile(scratch.mcpJson, {
    mcpServers: { docs: { ...docs, description: "From the editor", timeout: 22, cwd: "/srv" } },
  });
  await page.goto("/s/me/files");
  await page.getByRole("button", { name: "Choose for each key" }).click();
  const key = (name: string) => page.getByRole("radiogroup", { name });
  await expect(key("Timeout")).toContainText(/11.*22/);
  await key("Timeout").getByRole("radio", { name: "In the file" }).check();
  await key("Description").getByRole("radio", { name: "In Toolyard" }).check();
  await key("Destination").getByRole("radio", { name: "Both together" }).check();
  await expectAccessible(page);
  await page.getByRole("button", { name: "Keep these" }).click();
  await expect(page.getByText("In step", { exact: true })).toBeVisible();
  expect(readJson(scratch.mcpJson).mcpServers.docs).toEqual({
    ...docs,
    description: "From the panel",
    timeout: 22,
    args: ["a"],
    cwd: "/srv",
  });
});

test("Undo brings a server back with its guardrails, and says why a write has none", async ({
  page,
  toolyard,
  scratch,
}) => {
  const { api } = toolyard;
  const approvals = [{ tools: "delete_*", action: "deny" }];
  const undo = async () => {
    const count = (await api.get("/scopes/me/link/writes")).writes.length;
    await expect(page.getByRole("group", { name: `Write ${count}` })).toBeVisible();
    await page.getByRole("button", { name: "Undo this write" }).first().click();
    await expect(page.getByRole("group", { name: `Write ${count + 1}` })).toBeVisible();
  };
  await toolyard.addServer("echo", echoServer(), { approvals });
  const { changes } = await api.get("/scopes/me/servers/echo/pin?connect=true");
  await api.post("/scopes/me/servers/echo/pin", { hashes: changes.map(({ hash }: any) => hash) });
  await api.delete("/scopes/me/servers/echo");
  await page.goto("/s/me/files");
  await undo();
  expect((await api.get("/scopes/me/servers/echo")).options).toEqual({ approvals, pinned: true });
  expect(await api.get("/scopes/me/servers/echo/pin?connect=true")).toMatchObject({ listed: true, changes: [] });

  const original = readFileSync(scratch.mcpJson, "utf8");
  await page.getByRole("switch", { name: "Through Toolyard" }).click();
  await expect(page.getByText("Points at Toolyard")).toBeVisible();
  await undo();
  await expect(page.getByText("Pi connects directly")).toBeVisible();
  await page.getByLabel("Servers switch codemode on").selectOption("Off");
  await page.getByRole("button", { name: "Save settings" }).click();
  await expect(page.getByRole("group", { name: "Write 6" })).toContainText('"autoEnableCodemode": false');
  await undo();
  expect(readFileSync(scratch.mcpJson, "utf8")).toBe(original);

  await page.getByText("One gateway entry", { exact: true }).click();
  await expect(page.getByText("There is no Undo for this write. Something other than")).toBeVisible();
});

test("a checkout is a proposal, and git can switch back", async ({ page, toolyard, scratch }) => {
  writeFile(join(scratch.shop, ".pi/mcp.json"), { mcpServers: {} });
  const git = repositoryIn(scratch);
  git("branch", "older");
  await toolyard.api.post("/links", { folder: scratch.shop, project: "shop" });
  await toolyard.addServer("docs", docs, { throughToolyard: true }, "shop");
  git.commit();
  await page.goto("/s/shop/files");
  await expect(page.getByText("In step", { exact: true }).first()).toBeVisible();
  git("switch", "older");
  await expect(page.getByRole("article", { name: "docs" })).toContainText(
    /Proposed removal.*Pi already runs what is in the file/,
  );
  expect(git("status", "--porcelain")).toBe("");
  git("switch", "main");
  await expect(page.getByRole("article")).toHaveCount(0);
});
