import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Page } from "@playwright/test";
import { notesServer, READ, tool } from "../tools/guardrails/notes.ts";
import { oauthClient } from "../api/oauth-client.ts";
import { connectClient } from "../support/mcp-client.ts";
import { ROOT } from "../support/scratch.ts";
import { everythingServer, filesystemServer } from "../support/servers.ts";
import { join as addTeammate } from "../support/team.ts";
import { apiClient, type RunningToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";
import { look, SCREENS } from "./jobs.ts";

const HTML = '<img data-injected src="/x" onerror="alert(1)"><b data-injected>bold</b>';

/** A team with servers that work and fail, calls, a waiting approval, and HTML wherever a server can put text. */
async function fill(toolyard: RunningToolyard) {
  const { api, scratch, addServer } = toolyard;
  const notes = notesServer(scratch);
  notes.offer([{ ...READ, description: `Reads a note. ${HTML}` }, tool("add_note")], HTML);
  await addServer("notes", { ...notes.entry, description: HTML }, { approvals: [{ tools: "add_*", action: "ask" }] });
  await addServer("files", {
    ...filesystemServer(scratch.shop),
    toolExposure: { "write_*": "hidden", "list_*": "direct" },
  });
  await addServer("everything", { ...everythingServer(), exposure: "deferred" });
  await addServer("broken", {
    command: process.execPath,
    args: ["-e", "console.error(process.env.TEXT); process.exit(3)"],
    env: { TEXT: HTML },
  });
  await api.post("/scopes", { slug: "shop", name: "Shop" });
  await addServer("crm", { url: `${toolyard.url}/nothing`, headers: { "x-token": "${CRM_TOKEN}" } }, undefined, "shop");
  await addTeammate(toolyard, "mate@example.com", { project: "shop", projectRole: "editor" });
  const code = `return await tools.notes.read_note({ text: '${HTML}' });`;
  await api.post("/scopes/me/scripts", { name: "first_note", description: "Reads the first note.", code });
  const agent = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey({ label: "laptop" }));
  const ids = {
    script: (await api.post("/scopes/me/runs", { code })).traceId,
    call: (await api.post("/scopes/me/calls", { name: "notes__read_note", arguments: { text: HTML } })).traceId,
  };
  agent.script(`await tools.notes.add_note({ text: '${HTML}' })`).catch(() => {});
  const session = async () => (await api.get("/traces?keyLabel=laptop")).traces[0]?.session;
  await expect.poll(session).toBeTruthy();
  return { ids: { ...ids, session: await session() }, close: agent.close };
}

/** Each address, with text that is there only once its content is. In braces is what a test has to make first. */
const PAGES: Record<string, [address: string, text: string][]> = {
  "Home and the servers": [
    ["/", HTML],
    ["/s/me", "with every server direct"],
    ["/s/me/servers", HTML],
    ["/s/me/servers/new", "URL, command line or config"],
    ["/s/me/servers/new?tab=form", "Test connection"],
    ["/s/me/servers/new?tab=api", "OpenAPI document"],
    ["/s/me/servers/new?tab=find", "knowledge graph"],
    ["/s/me/servers/files", "write_*"],
    ["/s/me/servers/files?tab=settings", "Timeout"],
    ["/s/me/servers/notes", HTML],
    ["/s/me/servers/notes?tool=read_note", `Reads a note. ${HTML}`],
    ["/s/me/servers/notes?tab=guardrails", "add_*"],
    ["/s/me/servers/broken?tab=log", HTML],
    ["/s/me/servers/everything?tab=resources", "architecture.md"],
    ["/s/me/servers/everything?tab=prompts", "args-prompt"],
  ],
  "tools and traces": [
    ["/agents", "Not found on this machine"],
    ["/s/me/connect", "laptop"],
    ["/s/me/approvals", "onerror"],
    ["/s/me/search?q=read+note", HTML],
    ["/s/me/cost", "All servers"],
    ["/s/me/playground?trace={script}", "read_note"],
    ["/s/me/scripts", "first_note"],
    ["/traces", "read_note"],
    ["/traces/{script}", "read_note got"],
    ["/traces/sessions/{session}", "Session of test-client"],
    ["/traces/{call}", "<b data-injected>bold</b>"],
  ],
  "configuration and the team": [
    ["/s/me/files", "In step"],
    ["/s/me/history", "broken"],
    ["/s/me/settings", "Workspace"],
    ["/s/shop", "CRM_TOKEN is missing"],
    ["/s/shop/secrets", "CRM_TOKEN"],
    ["/s/shop/members", "mate@example.com"],
    ["/s/shop/settings", "Delete"],
    ["/team", "mate@example.com"],
    ["/team?tab=providers", "Add OIDC provider"],
    ["/team?tab=audit", "Invite"],
    ["/settings", "Traces"],
    ["/account", "Save profile"],
  ],
};
const BARE_PAGES = ["/signin", "/invite", "/consent", "/consent/machine"];

async function inspect(page: Page, address: string, text: string, name = address) {
  await page.setViewportSize(SCREENS[0].viewport);
  const policy = (await page.goto(address))!.headers()["content-security-policy"];
  expect(policy).toMatch(
    /^default-src 'self'; script-src 'nonce-[^']+' 'strict-dynamic'; style-src 'self' 'nonce-[^']+';/,
  );
  expect(policy).toContain("object-src 'none'; base-uri 'none'; frame-ancestors 'none'");
  await expect.soft(page.locator("main"), name).toContainText(text);
  const step = `page${name.replace(/\W+/g, "-")}`;
  await look(page, step);
  await expect(page.locator("[data-injected]")).toHaveCount(0);
  await expectAccessible(page);
  await page.setViewportSize(SCREENS[1].viewport);
  await look(page, step);
}

for (const [title, pages] of Object.entries(PAGES))
  test(`${title}: accessible, quiet, narrow enough, and HTML stays text`, async ({ page, toolyard }) => {
    test.slow();
    const { ids, close } = await fill(toolyard);
    for (const [address, text] of pages)
      await test.step(address, () =>
        inspect(
          page,
          address.replace(/\{(\w+)\}/, (_, kind) => ids[kind]),
          text,
          address,
        ),
      );
    await close();
  });

test("so are the pages without a sidebar", async ({ page, toolyard }) => {
  const machine = await apiClient(toolyard.url).post("/machine-logins", { machine: "work-laptop" });
  await inspect(page, machine.url, "work-laptop", "/consent/machine");
  await inspect(page, (await oauthClient(toolyard.url, "/mcp")).authorizationUrl({}), "Test client", "/consent");
  await page.context().clearCookies();
  await inspect(page, (await toolyard.api.post("/people", { email: "mate@example.com" })).url, "Your name", "/invite");
  await inspect(page, "/signin", "Sign in to Toolyard");
});

const routes = globSync("**/page.tsx", { cwd: join(ROOT, "app") }).map((file) => join("/", dirname(file)));
const unmatched = (wanted: string[], addresses: string[]) =>
  wanted.filter((route) => {
    const pattern = new RegExp(`^${route.replace(/\[\w+\]/g, "[^/]+")}(\\?|$)`);
    return !addresses.some((address) => pattern.test(address));
  });

test("no page is left out above, and the palette reaches each one that has a fixed address", async ({
  page,
  toolyard,
  scratch,
}) => {
  expect(routes.length).toBeGreaterThan(20);
  expect(
    unmatched(routes, [...BARE_PAGES, ...Object.values(PAGES).flatMap((pages) => pages.map(([address]) => address))]),
  ).toEqual([]);

  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("files", { ...filesystemServer(scratch.shop), enabled: false }, undefined, "shop");
  await page.goto("/s/shop/servers");
  await expect(page.getByRole("row", { name: /files/ })).toBeVisible();
  await page.keyboard.press("Control+k");
  const options = page.getByRole("option").filter({ hasText: /(Page|Server|Add serverAction)$/ });
  await expect(options.last()).toBeVisible();
  const entries = await options.locator(".grow").allInnerTexts();
  await page.keyboard.press("Escape");
  const reached: string[] = [];
  for (const label of entries) {
    const from = page.url();
    await page.keyboard.press("Control+k");
    await page.keyboard.type(label);
    await page.keyboard.press("Enter");
    await expect(page, label).not.toHaveURL(from);
    reached.push(new URL(page.url()).pathname);
  }
  expect(unmatched(routes, [...reached, ...BARE_PAGES]).sort()).toEqual([
    "/",
    "/traces/[id]",
    "/traces/sessions/[session]",
  ]);
});
