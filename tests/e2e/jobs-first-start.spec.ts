import { piMcpList } from "../support/pi.ts";
import { filesystemServer } from "../support/servers.ts";
import { expect, openHome, test } from "./fixtures.ts";
import { button, commandLine, link, look, onEachScreen, openFromSidebar, region, runCopiedCommand } from "./jobs.ts";

onEachScreen(() =>
  test("the pages lead from first start to a connected server and a connected client", async ({ page, scratch }) => {
    await openHome(page);
    await expect(region(page, "Get started")).toBeVisible();
    await look(page, "1a-home");
    await link(page, "Add server").click();
    await expect(page.getByLabel("URL, command line or config")).toBeFocused();
    await look(page, "1b-add");
    await page.keyboard.insertText(commandLine(filesystemServer(scratch.shop)));
    await page.getByRole("button", { name: /^Test/ }).click();
    await expect(page.getByText("It works, with 14 tools")).toBeVisible();
    await look(page, "1c-tested");
    await button(page, "Add server").click();
    await expect(page.getByText("Connected", { exact: true })).toBeVisible();
    await look(page, "1d-server");

    await link(page, "Connect a client").click();
    await expect(button(page, "Create key")).toBeVisible();
    await look(page, "1e-connect");
    await button(page, "Create key").click();
    const env = await runCopiedCommand(page, scratch);
    expect((await piMcpList(scratch, { env })).servers).toMatchObject([{ name: "toolyard", state: "connected" }]);
    await expect(page.getByText("your client is connected")).toBeVisible();
    await look(page, "1f-connected");

    await openFromSidebar(page, "Home");
    await expect(page.getByText("1 of 1 server connected")).toBeVisible();
    await expect(region(page, "Get started")).toBeHidden();
    await look(page, "1g-home");
  }),
);
