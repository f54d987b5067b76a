import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { startOAuthServers } from "../fixtures/oauth-servers.ts";
import { startHeaderServer } from "../api/header-server.ts";
import { converseWithPi } from "../support/pi.ts";
import { startNode } from "../support/processes.ts";
import { createScratch, type Scratch, writeFile } from "../support/scratch.ts";
import { PASSWORD } from "../support/team.ts";
import { runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";
import { expect, openHome, test as base, watchPage } from "./fixtures.ts";
import { menuItem } from "./jobs.ts";

const TOKEN = "the-teammates-own-token";
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });

const test = base.extend<{ laptop: Scratch; upstreams: { store: string; crm: string } }>({
  laptop: async ({}, use) => {
    const laptop = createScratch();
    await use(laptop);
    laptop.remove();
  },
  upstreams: async ({}, use) => {
    const [store, crm] = await Promise.all([startOAuthServers(), startHeaderServer({ [TOKEN]: "teammate" })]);
    await use({ store: store.url, crm: crm.url });
    await Promise.all([store.close(), crm.close()]);
  },
});

test("a lead invites, and the teammate's own Pi calls the project's tools as the teammate", async ({
  page: lead,
  browser,
  toolyard,
  laptop,
  upstreams,
}) => {
  test.setTimeout(180_000);
  await openHome(lead);
  await button(lead, "Switch scope: My servers").click();
  await menuItem(lead, "Create project").click();
  await lead.getByLabel("Name").fill("Shop");
  await button(lead, "Create project").click();
  await expect(lead).toHaveURL("/s/shop");
  const addServer = ["mcp", "add", "--project", "shop"];
  await toolyard.cli([...addServer, "store", "--url", upstreams.store]);
  await toolyard.cli([...addServer, "crm", "--url", upstreams.crm, "--header", "x-token=${CRM_TOKEN}"]);
  await link(lead, "Members").click();
  await button(lead, "Invite").click();
  await lead.getByLabel("Email").fill("mate@example.com");
  await button(lead, "Create link").click();
  const invitation = await lead.getByRole("group", { name: "Invitation link" }).innerText();

  const faults: string[] = [];
  const mate = await (await browser.newContext()).newPage();
  await watchPage(mate, [toolyard.url], faults);
  await mate.goto(invitation);
  await mate.getByLabel("Your name").fill("Teammate");
  await mate.getByLabel("New password").fill(PASSWORD);
  await button(mate, "Join").click();
  await link(mate, "Open secrets").click();
  await button(mate, "Set CRM_TOKEN").click();
  await mate.getByLabel("Value").fill(TOKEN);
  await button(mate, "Store secret").click();
  await button(mate, "Review and grant").click();
  await button(mate, "Grant my secrets").click();
  await expect(mate.getByRole("group", { name: "crm" })).toContainText("Your secret");

  await mate.goto(`${toolyard.url}/s/shop/servers/store`);
  const [tab] = await Promise.all([mate.waitForEvent("popup"), button(mate, "Connect").click()]);
  await tab.getByLabel("Account").fill("teammates-account");
  await button(tab, "Approve").click({ noWaitAfter: true });
  await expect(button(mate, "Disconnect")).toBeVisible();

  const login = startNode(laptop, [TOOLYARD_BIN, "login", toolyard.url, "--no-browser"]);
  try {
    const [, code, consentPage] = await login.printed(/Your code is ([A-Z-]+)\..*\n(\S+)\n/);
    await mate.goto(consentPage!);
    await expect(mate.getByText(code!)).toBeVisible();
    await button(mate, "Allow").click();
    expect(await login.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("as Teammate") });
  } finally {
    login.child.kill();
  }
  expect(faults).toEqual([]);
  await mate.context().close();

  expect(await runToolyard(laptop, ["link", "--project", "shop"])).toMatchObject({ code: 0 });
  const synced = await runToolyard(laptop, ["sync", "--yes"]);
  expect(synced).toMatchObject({ code: 0, stderr: expect.stringContaining(upstreams.store) });
  expect(readFileSync(join(laptop.shop, ".pi/mcp.json"), "utf8")).not.toContain(TOKEN);

  // The teammate does as sync says: exports the secret, and trusts the folder.
  const [exportLine] = /export CRM_TOKEN=.*/.exec(synced.stdout)!;
  const CRM_TOKEN = String(execFileSync("sh", ["-c", `${exportLine}; printf %s "$CRM_TOKEN"`], { env: laptop.env }));
  writeFile(join(laptop.agentDir, "trust.json"), { [laptop.shop]: true });
  const code = "return [await tools.mcp__store__whoami({}), await tools.mcp__crm__greet({})];";
  const { toolResults } = await converseWithPi(laptop, [{ tool: "codemode", args: { code } }], { env: { CRM_TOKEN } });
  expect(toolResults.join()).toContain("teammates-account");
  expect(toolResults.join()).toContain("Hello, teammate");
});
