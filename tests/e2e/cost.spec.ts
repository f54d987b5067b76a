import type { Locator } from "@playwright/test";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const shown = (tokens: number) => tokens.toLocaleString("en");

test("shows both clients' totals, each server under the four exposures, and each tool", async ({
  page,
  toolyard,
  scratch,
}) => {
  await page.goto("/s/me/cost");
  await expect(page.getByText("No servers, so no cost")).toBeVisible();
  await toolyard.addServer("fs", { ...filesystemServer(scratch.shop), toolExposure: { read_file: "direct" } });
  await toolyard.addServer("broken", { command: process.execPath, args: ["-e", "process.exit(3)"] });
  await page.reload();
  await expect(page.getByText("14 tools", { exact: true })).toBeVisible();
  await expect(page.getByText("The tools of 1 server are not counted")).toBeVisible();
  await expect(page.getByText("o200k_base")).toBeVisible();

  const { total, servers } = await toolyard.api.get("/scopes/me/cost?wait=true&tools=true");
  const [{ now, under, tools }] = servers;
  const cells = (table: string, row: string) =>
    page.getByRole("table", { name: table }).getByRole("row", { name: row }).getByRole("cell");
  const { agents } = await toolyard.api.get("/scopes/me/cost/agents");
  for (const [label, difference] of [
    ["Claude Code", /^\d+ more$/],
    ["Gemini CLI", /less \(\d\d%\)$/],
  ]) {
    const { byItself, throughToolyard } = agents.find((agent) => agent.label === label);
    await expect(cells("Tokens by agent", label)).toHaveText([
      /./,
      shown(byItself),
      shown(throughToolyard),
      difference,
    ]);
  }
  for (const [client, label] of [
    ["pi", "Pi reading the files"],
    ["gateway", "Gateway client"],
  ]) {
    await expect(page.getByRole("group", { name: label })).toContainText(`${shown(total.now[client])} tokens`);
    await page.getByRole("radio", { name: label }).click();
    const [codemode, ...others] = Object.values<any>(under).map((tokens) => shown(tokens[client]));
    await expect(cells("Tokens by server", "fs")).toHaveText([
      /^fs/,
      shown(now[client]),
      `${codemode} (chosen)`,
      ...others,
    ]);
    const price = shown(tools[0].direct[client]);
    await expect(cells("Tokens by tool", "read_file")).toHaveText(["read_file", "direct", price, price]);
  }
  await expectAccessible(page);
});

test("applies advice with one click, and undoes it", async ({ page, toolyard }) => {
  await toolyard.addServer("echo", { ...echoServer(), description: "Repeats things" });
  for (let call = 0; call < 12; call++) await toolyard.api.post("/scopes/me/calls", { name: "echo__echo" });
  const rules = async () => (await toolyard.api.get("/scopes/me/servers/echo")).entry.toolExposure;
  await page.goto("/s/me/cost");
  const advice = page.getByRole("listitem", { name: "Make echo of echo direct" });
  await expect(advice).toContainText(/echo had 12.*Pi \+\d+.*Gateway \+\d+/);
  await advice.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByText("Nothing to suggest")).toBeVisible();
  expect(await rules()).toEqual({ echo: "direct" });
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(advice).toBeVisible();
  expect(await rules()).toBeUndefined();
});

test("a server's chart follows the exposure before it is saved, and Home shows the total", async ({
  page,
  toolyard,
}) => {
  await toolyard.addServer("echo", echoServer(30));
  const { now, under } = (await toolyard.api.get("/scopes/me/cost?wait=true")).total;
  await page.goto("/s/me");
  await expect(page.getByRole("group", { name: "Pi reading the files" }).getByRole("strong")).toHaveText(shown(now.pi));
  await page.goto("/s/me/servers/echo");
  const row = page.getByRole("region", { name: "Context cost" }).getByRole("row", { name: "Gateway client" });
  await expect(row.getByRole("cell").nth(1)).toHaveText(shown(now.gateway));
  await expect(row).toContainText(shown(under.direct.gateway));

  await page
    .getByRole("radiogroup", { name: "Exposure of echo", exact: true })
    .getByRole("radio", { name: "direct" })
    .click();
  const { total } = await toolyard.api.post("/scopes/me/servers/echo/cost", {
    entry: { toolExposure: { echo: "direct" } },
  });
  const change = total.gateway - now.gateway;
  await expect(row.getByRole("cell").nth(1)).toHaveText(`+${change} ${shown(total.gateway)}`);
  await expect(page.getByRole("rowheader", { name: /^echo/ })).toContainText(`${change} tokens`);
  expect((await toolyard.api.get("/scopes/me/cost")).total.now).toEqual(now);
});

test("the whole scope's figure follows a server's exposure, a rewording and the scope's settings", async ({
  page,
  toolyard,
}) => {
  await toolyard.addServer("echo", { ...echoServer(30), toolExposure: { sleep: "direct" } });
  await toolyard.addServer("other", { ...echoServer(), exposure: "direct" });
  const saved = async () => (await toolyard.api.get("/scopes/me/cost?wait=true")).total.now.gateway;
  const name = "All servers at the gateway";
  const inChart = page.getByRole("row", { name }).locator(".cost-now");
  /** The figure that was shown before the save must be the one in force after it. */
  async function expectForetold(figure: Locator, edit: () => Promise<void>, save: string) {
    const before = await saved();
    await expect(figure).toHaveText(shown(before));
    await edit();
    await expect(figure).toHaveText(/^[+−]/);
    const foretold = await figure.textContent();
    expect(await saved()).toBe(before);
    await page.getByRole("button", { name: save, exact: true }).click();
    await expect(page.getByRole("button", { name: save, exact: true })).toBeHidden();
    const after = await saved();
    expect(foretold).toBe(`${after > before ? "+" : "−"}${shown(Math.abs(after - before))} ${shown(after)}`);
  }

  await saved();
  await page.goto("/s/me/servers/echo");
  const exposure = page.getByRole("radiogroup", { name: "Exposure of echo", exact: true });
  await expectForetold(inChart, () => exposure.getByRole("radio", { name: "direct" }).click(), "Save");

  await page.goto("/s/me/servers/echo?tool=sleep");
  await page.getByRole("button", { name: "Reword" }).click();
  const inDialog = page.getByRole("dialog").getByRole("group", { name }).locator(".cost-now");
  const reword = async () => {
    await page.getByLabel("Tool description").fill("Waits for a while. ".repeat(10));
    await expect(page.getByRole("group", { name: "This tool when direct" })).toContainText(/\+\d+/);
    await expectAccessible(page);
  };
  await expectForetold(inDialog, reword, "Save wording");

  await page.goto("/s/me/servers/echo?edit=description");
  await expectForetold(
    inDialog,
    () => page.getByRole("dialog").getByLabel("Description").fill("Repeats things"),
    "Save description",
  );

  await page.goto("/s/me/settings");
  const budget = page.getByLabel("Tokens of inline declarations");
  await expectForetold(inChart, () => budget.fill("500"), "Save");
  await expectForetold(inChart, () => page.getByRole("switch", { name: "Scripts only" }).click(), "Save");
  await budget.fill("many");
  await expect(page.getByText("Enter a valid number of tokens")).toBeVisible();
  await expect(inChart).toBeHidden();
});
