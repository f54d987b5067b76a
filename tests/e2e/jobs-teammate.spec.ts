import { startHeaderServer } from "../api/header-server.ts";
import { converseWithPi } from "../support/pi.ts";
import { PASSWORD } from "../support/team.ts";
import { expect, test, watchPage } from "./fixtures.ts";
import { button, group, heading, link, look, onEachScreen, openFromSidebar, runCopiedCommand } from "./jobs.ts";

onEachScreen(() =>
  test("an invited teammate gets from the link to their agent's first call", async ({
    page: lead,
    browser,
    toolyard,
    scratch,
  }) => {
    const crm = await startHeaderServer({ "the-teammates-own-token": "teammate" });
    await toolyard.api.post("/scopes", { slug: "shop", name: "Shop" });
    await toolyard.addServer(
      "crm",
      { url: crm.url, description: "Customers", headers: { "x-token": "${CRM_TOKEN}" } },
      undefined,
      "shop",
    );
    await lead.goto("/s/shop");
    await expect(heading(lead, "Home")).toBeVisible();
    await openFromSidebar(lead, "Members");
    await button(lead, "Invite").click();
    await lead.getByLabel("Email").fill("mate@example.com");
    await look(lead, "4a-invite");
    await button(lead, "Create link").click();
    const invitation = await group(lead, "Invitation link").innerText();
    await look(lead, "4b-link");

    const faults: string[] = [];
    const mate = await (await browser.newContext()).newPage();
    await watchPage(mate, [toolyard.url], faults);
    await mate.goto(invitation);
    await mate.getByLabel("Your name").fill("Teammate");
    await mate.getByLabel("New password").fill(PASSWORD);
    await look(mate, "4c-join");
    await button(mate, "Join").click();
    await expect(mate.getByText("CRM_TOKEN is missing")).toBeVisible();
    await look(mate, "4d-home");

    await link(mate, "Open secrets").click();
    await expect(button(mate, "Set CRM_TOKEN")).toBeVisible();
    await look(mate, "4e-secrets");
    await button(mate, "Set CRM_TOKEN").click();
    await mate.getByLabel("Value").fill("the-teammates-own-token");
    await button(mate, "Store secret").click();
    await button(mate, "Review and grant").click();
    await look(mate, "4f-grant");
    await button(mate, "Grant my secrets").click();
    await expect(mate.getByRole("dialog")).toBeHidden();

    await openFromSidebar(mate, "Home");
    await expect(mate.getByText("1 of 1 server connected")).toBeVisible();
    await link(mate, "Connect a client").click();
    await button(mate, "Create key").click();
    const env = await runCopiedCommand(mate, scratch);
    await look(mate, "4g-connect");
    const greeting = (request: any) => ({
      tool: request.tools.map((tool: any) => tool.function.name).find((name: string) => name.endsWith("__codemode")),
      args: { code: "return await tools.mcp__crm__greet({})" },
    });
    expect((await converseWithPi(scratch, [greeting], { env })).toolResults[0]).toContain("Hello, teammate");
    await openFromSidebar(mate, "Traces");
    await expect(mate.getByRole("table", { name: "Traces" })).toContainText("greet");
    await look(mate, "4h-traces");
    expect(faults).toEqual([]);
    await mate.context().close();
    await crm.close();
  }),
);
