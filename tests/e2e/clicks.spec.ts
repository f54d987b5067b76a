import type { Locator, Page } from "@playwright/test";
import { startHeaderServer } from "../api/header-server.ts";
import { connectClient } from "../support/mcp-client.ts";
import { join, PASSWORD } from "../support/team.ts";
import { apiClient } from "../support/toolyard.ts";
import { notesServer } from "../tools/guardrails/notes.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";
import { button, heading, look, region } from "./jobs.ts";

/** Presses twice before the page can draw the first press. */
const pressTwice = (target: Locator) => target.evaluate((element: HTMLElement) => (element.click(), element.click()));

async function clickInPlace(page: Page, clickCount: number) {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

test("neither a double click nor a card that slides under the pointer answers an unseen call", async ({
  page,
  toolyard,
}) => {
  const notes = notesServer(toolyard.scratch);
  await toolyard.addServer("notes", notes.entry, { approvals: [{ tools: "*", action: "ask" }] });
  const agent = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());
  await page.goto("/s/me/approvals");
  const cards = region(page, "notes/add_note");
  const calls = [];
  for (const text of ["one", "two", "three", "four"]) {
    calls.push(agent.script(`await tools.mcp__notes__add_note({ text: "${text}" })`));
    await expect(cards).toHaveCount(calls.length);
  }
  const approve = button(cards.first(), "Approve once");
  // A click that has to wait is retried with the page scrolled, which leaves the pointer elsewhere.
  await expect(approve).toBeEnabled();
  await approve.click();
  await expect(cards).toHaveCount(3);
  await expect(approve).toBeEnabled();
  await clickInPlace(page, 2);

  // The page's clock stands still, so that the click comes just after the move however slow this machine is.
  await page.evaluate(() =>
    Object.assign(performance, {
      now: (
        (now) => () =>
          now
      )(performance.now()),
    }),
  );
  const { approvals } = await (await page.request.get("/api/v1/approvals")).json();
  expect(approvals).toHaveLength(3);
  await page.request.post(`/api/v1/approvals/${approvals[0].id}`, {
    data: { choice: "deny" },
    headers: { origin: toolyard.url },
  });
  await expect(cards).toHaveCount(2);
  await expect(approve).toBeDisabled();
  expect(await approve.evaluate((element) => element.matches(":hover"))).toBe(true);
  await clickInPlace(page, 1);
  await look(page, "approvals-moved");

  await button(cards.first(), "Deny").focus();
  await page.keyboard.press("Enter");
  await expect(cards).toHaveCount(1);
  await page.evaluate(() => Reflect.deleteProperty(performance, "now"));
  await approve.click();
  await Promise.all(calls);
  expect(notes.calls().map(([, { text }]) => text)).toEqual(["one", "four"]);
  await agent.close();
});

test("a second press or a held key acts once", async ({ page, toolyard }) => {
  await page.goto("/s/me/connect");
  await pressTwice(button(page, "Create key"));
  await button(page, "Done").click();
  expect((await toolyard.api.get("/keys")).keys).toHaveLength(1);

  await toolyard.addServer("notes", notesServer(toolyard.scratch).entry);
  await page.goto("/s/me/servers/notes");
  await button(page, "Disable").focus();
  await page.keyboard.down("Enter");
  await expect(page.getByText("notes is disabled")).toBeVisible();
  await expect(button(page, "Enable")).toBeFocused();
  await expect(button(page, "Enable")).toHaveAttribute("aria-busy", "false");
  await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");
  await button(page, "Edit description").dblclick();
  await expect(page.getByRole("dialog")).toBeVisible();
  expect((await toolyard.api.get("/scopes/me/servers/notes")).state).toBe("disabled");

  await page.goto((await apiClient(toolyard.url).post("/machine-logins", { machine: "laptop" })).url);
  await pressTwice(button(page, "Allow"));
  await expect(heading(page, "Machine signed in")).toBeVisible();
});

test("an editor hears before saving that a header stops the server, on a page with room for its text", async ({
  page,
  toolyard,
}) => {
  const { api } = toolyard;
  const upstream = await startHeaderServer();
  await api.post("/scopes", { slug: "shop" });
  await api.put("/scopes/shop/secrets/CRM_TOKEN", { value: "the-shared-token" });
  const entry = {
    url: upstream.url,
    headers: { "x-token": "${CRM_TOKEN}" },
    description: "Customers and their orders",
  };
  await toolyard.addServer("crm", entry, undefined, "shop");
  const { email } = await join(toolyard, "editor@example.com", { project: "shop", projectRole: "editor" });
  await page.setViewportSize({ width: 1100, height: 800 });
  await page.goto("/signin?next=/s/shop/servers/crm?tab=settings");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill(PASSWORD);
  await button(page, "Sign in").click();

  const connected = page.getByText("Connected", { exact: true });
  await expect(connected).toBeVisible();
  const [title, badge] = [
    await heading(page, "crm").boundingBox(),
    await page.getByText("Project server").boundingBox(),
  ];
  expect(badge!.y + badge!.height).toBeLessThanOrEqual(title!.y + title!.height);
  await look(page, "project-server");

  await button(page, "Add header").click();
  await page.getByLabel("Name of header 2").fill("x-region");
  await page.getByLabel("Value of header 2").fill("eu");
  await button(page, "Save").click();
  const warning = page.getByRole("dialog", { name: "This stops the server for others" });
  await expect(warning).toContainText(/shared CRM_TOKEN.*address is private/);
  await expectAccessible(page);
  await look(page, "consequences");
  await button(warning, "Cancel").click();
  expect((await api.get("/scopes/shop/servers/crm")).entry.headers).toEqual(entry.headers);
  await button(page, "Save").click();
  await button(warning, "Save anyway").click();
  await expect(page.getByText("Settings saved.")).toBeVisible();

  await page.evaluate(() => (document.body.style.fontSize = "24px"));
  const crowded = await page
    .locator("aside .nav-item, aside .sidebar-foot")
    .evaluateAll((rows) =>
      rows
        .filter(
          (row) => row.scrollWidth > row.clientWidth || row.scrollHeight > row.clientHeight || row.clientHeight < 36,
        )
        .map((row) => row.textContent),
    );
  expect(crowded).toEqual([]);
  await look(page, "large-text");
  await upstream.close();
});
