import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { connectClient } from "../support/mcp-client.ts";
import { converseWithPi } from "../support/pi.ts";
import { readJson, writeFile } from "../support/scratch.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import type { RunningToolyard } from "../support/toolyard.ts";
import { expect, expectAccessible, test, watchPage } from "./fixtures.ts";

const run = async ({ api }: RunningToolyard, code: string, scope = "me") =>
  (await api.post(`/scopes/${scope}/runs`, { code })).traceId;
const rowsOf = (page: Page) => page.getByRole("table", { name: "Traces" }).locator("tbody tr");
const group = (page: Page, name: string) => page.getByRole("group", { name, exact: true });
const callsOf = (page: Page) => page.getByRole("listbox", { name: "Calls" });

test("the list is live, names each cause, and keeps its filters in the address", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop));
  await page.goto("/traces");
  await expect(page.getByText("No traces yet")).toBeVisible();
  await expectAccessible(page);

  const rows = rowsOf(page);
  await run(toolyard, `await tools.shop.read_text_file({ path: "${scratch.shop}/gone.txt" }); return "fine";`);
  await toolyard.api.post("/scopes/me/calls", { name: "shop__list_directory", arguments: { path: "/nowhere" } });
  await toolyard.api.get("/scopes/me/search?query=directory");
  await expect(rows).toHaveText([
    /Succeeded.*Search.*directory/,
    /Failed.*shop\/list_directory.*Access denied/,
    /1 call failed.*ENOENT/,
  ]);
  await expectAccessible(page);

  await page.getByLabel("Outcome").selectOption("error");
  await expect(rows).toHaveCount(2);
  await page.getByLabel("Search traces").fill("gone");
  await expect(page).toHaveURL(/outcome=error&text=gone/);
  await page.reload();
  await expect(rows).toHaveText([/ENOENT/]);
  await page.getByLabel("Tool", { exact: true }).selectOption("list_directory");
  await expect(page.getByText("No trace matches")).toBeVisible();
  await page.getByRole("button", { name: "Clear filters" }).click();
  await expect(rows).toHaveCount(3);
  await expect(page.getByLabel("Search traces")).toHaveValue("");
  await rows.nth(1).click();
  await expect(group(page, "Selected call").getByRole("alert")).toContainText("Access denied");
});

test("older traces load on demand, and the list holds still until it is resumed", async ({ page, toolyard }) => {
  for (let index = 0; index < 60; index++) await run(toolyard, `return ${index}`);
  await page.goto("/traces");
  const rows = rowsOf(page);
  await expect(rows).toHaveCount(50);
  await page.getByRole("button", { name: "Show older traces" }).click();
  await expect(rows).toHaveCount(60);
  await run(toolyard, "return 'newest'");
  await page.getByRole("button", { name: "Resume" }).click();
  await expect(rows.first()).toContainText("newest");
  await expect(rows).toHaveCount(50);
});

test("Back returns to the same row of the list, and a trace is exported as the API gives it", async ({
  page,
  toolyard,
}) => {
  const ids = [];
  for (let index = 0; index < 75; index++) ids.push(await run(toolyard, `return "row ${index}."`));
  await page.goto("/traces?kind=script");
  await page.getByRole("button", { name: "Show older traces" }).click();
  const link = rowsOf(page).filter({ hasText: "row 15." }).getByRole("link");
  for (const back of [
    () => page.goBack(),
    () => page.getByRole("main").getByRole("link", { name: "Traces" }).click(),
  ]) {
    await link.click();
    await expect(group(page, "Source")).toContainText("row 15.");
    await run(toolyard, "return 'meanwhile'");
    await back();
    await expect(link).toBeFocused();
    await expect(link).toBeInViewport();
    await expect(page).toHaveURL(/traces\?kind=script$/);
  }

  await link.press("Enter");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export" }).click(),
  ]);
  expect(download.suggestedFilename()).toBe(`trace-${ids[15]}.json`);
  expect(readJson(await download.path())).toEqual(await toolyard.api.get(`/traces/${ids[15]}`));
});

test("folder, session and key are columns and filters, and a session shows one run in order", async ({
  page,
  toolyard,
  scratch,
}) => {
  const connect = async (fields: object) => connectClient(`${toolyard.url}/mcp`, await toolyard.createKey(fields));
  const [laptop, nightly] = [
    await connect({ label: "laptop", folder: scratch.shop }),
    await connect({ label: "nightly" }),
  ];
  await toolyard.addServer("echo", echoServer());
  await laptop.script("return 'first'");
  await nightly.script("return 'other'");
  await laptop.script("throw new Error('second')");
  await page.goto("/traces");
  await expect(rowsOf(page)).toHaveText([/second.*shop.*Session.*laptop/, /other.*nightly/, /first/]);
  await expectAccessible(page);
  await page.getByLabel("Key", { exact: true }).selectOption("nightly");
  await expect(rowsOf(page)).toHaveText([/other/]);
  const sessions = page.getByLabel("Session", { exact: true });
  await expect(sessions.getByRole("option")).toHaveCount(3);
  const whileFiltered = await sessions.getByRole("option").allTextContents();
  await page.getByRole("button", { name: "Clear filters" }).click();
  await expect(rowsOf(page)).toHaveCount(3);
  await expect(sessions.getByRole("option")).toHaveText(whileFiltered);
  await sessions.selectOption({ index: 1 });
  await expect(rowsOf(page)).toHaveText([/second/, /first/]);

  await rowsOf(page).first().getByRole("link", { name: "Session" }).click();
  await expect(page.getByRole("heading", { name: "Session of test-client" })).toBeVisible();
  await expect(page.getByText(/2 traces over .* 1 with a failure · key laptop/)).toBeVisible();
  await laptop.script("return 'third'");
  await expect(rowsOf(page)).toHaveText([/first/, /second/, /third/]);
  await expectAccessible(page);
  await page.goto("/traces/sessions/unknown");
  await expect(page.getByText("There is no such session")).toBeVisible();

  const unlabelled = await connect({});
  await unlabelled.script("return 'fourth'");
  await page.goto(`/traces/${(await toolyard.api.get("/traces")).traces[0].id}`);
  await expect(page.getByText("test-client · a key without a label")).toBeVisible();
  await page.getByRole("link", { name: "all of its session" }).click();
  await expect(page.getByText(/1 trace over .* · a key without a label/)).toBeVisible();
  await Promise.all([laptop.close(), nightly.close(), unlabelled.close()]);
});

test("a script opens on its first failure, and the keyboard walks its calls and their lines", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", { ...filesystemServer(scratch.shop), toolExposure: { "read_*": "deferred" } });
  const html = "<img src=x onerror=alert(1)>";
  writeFile(join(scratch.shop, "page.html"), `${html}\n${"filler words ".repeat(200_000)}`);
  const id = await run(
    toolyard,
    `const page = await tools.shop.read_text_file({ path: "${scratch.shop}/page.html" });
    await tools.shop.get_file_info({ path: "${scratch.shop}/gone" });
    return page.content[0].text.split("\\n")[0];`,
  );
  await page.goto(`/traces/${id}`);
  const [call, marked] = [group(page, "Selected call"), group(page, "Source").locator("[aria-current]")];
  await expect(call.getByRole("alert")).toContainText("ENOENT");
  await expect(marked).toContainText("get_file_info");
  await expect(group(page, "Output")).toContainText(html);
  await expect(group(page, "Tokens")).toContainText("kept 99%");
  await expectAccessible(page);

  await callsOf(page).press("ArrowUp");
  await expect(page).toHaveURL(/call=1$/);
  await page.reload();
  await expect(marked).toContainText("read_text_file");
  await expect(call).toContainText("deferred by the rule read_*");
  await expect(call).toContainText("The trace kept only the start");
  await expect(group(page, "Result")).toContainText(html);
  await expect(page.locator("main img")).toHaveCount(0);
});

test("a server that dies shows its stderr", async ({ page, toolyard }) => {
  await toolyard.addServer("broken", {
    command: process.execPath,
    args: ["-e", "console.error('no licence file'); process.exit(3)"],
  });
  await page.goto(`/traces/${await run(toolyard, "\nawait tools.mcp__broken__anything({})")}`);
  await expect(group(page, "Last stderr lines")).toContainText("no licence file");
  await expect(page.getByText("The script failed at line 2")).toBeVisible();
});

test("a running script updates live, and 2,000 calls put only a few rows in the page", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("shop", filesystemServer(scratch.shop));
  await toolyard.addServer("echo", echoServer());
  const finished = run(
    toolyard,
    `await Promise.all(Array.from({ length: 2000 }, (_, n) => tools.echo.echo({ text: "call " + n })));
    while (!(await tools.shop.list_directory({ path: "${scratch.shop}" })).content[0].text.includes("[FILE] go"))
      await tools.echo.sleep({ ms: 100 });`,
  );
  await page.goto("/traces");
  await rowsOf(page).filter({ hasText: "Running" }).click();
  await expect(page.getByText("The script is still running.")).toBeVisible();
  writeFile(join(scratch.shop, "go"), "");
  await finished;
  await expect(group(page, "Output")).toContainText("Script completed");
  await expect(page.getByText(/\d+ later calls? not kept/)).toBeVisible();
  await callsOf(page).press("End");
  await expect(group(page, "Arguments")).toContainText("call 1999");
  await expect(callsOf(page).getByRole("option", { selected: true })).toBeInViewport();
  expect(await callsOf(page).getByRole("option").count()).toBeLessThan(40);
});

test("a manager sees no detail until the caller shares the trace", async ({ page, toolyard, browser, origins }) => {
  await toolyard.api.post("/scopes", { slug: "web" });
  const { url } = await toolyard.api.post("/people", {
    email: "manager@example.com",
    project: "web",
    projectRole: "manager",
  });
  const token = new URL(url).hash.slice(1);
  const { signInToken } = await toolyard.api.post("/invitations/accept", { token, password: "a long enough password" });
  const id = await run(toolyard, "return 'private words'", "web");
  const faults: string[] = [];
  const manager = await browser.newPage();
  await watchPage(manager, origins, faults);
  await manager.goto(`${toolyard.url}/signin?next=/traces/${id}#${signInToken}`);
  await expect(manager.getByText("Its arguments and results belong to")).toBeVisible();
  await expect(manager.locator("main")).not.toContainText("private words");

  await page.goto(`/traces/${id}`);
  await page.getByRole("button", { name: "Share with project" }).click();
  await expect(group(manager, "Output")).toContainText("private words");
  await page.getByRole("button", { name: "Stop sharing" }).click();
  await expect(manager.getByText("Its arguments and results belong to")).toBeVisible();
  expect(faults).toEqual([]);
  await manager.close();
});

test("one click brings in Pi's own scripts, and another installs the extension", async ({ page, scratch }) => {
  writeFile(join(scratch.shop, ".pi/mcp.json"), { mcpServers: { echo: echoServer() } });
  const code = "return tools.mcp__echo__echo({ text: 'from Pi' })";
  await converseWithPi(scratch, [{ tool: "codemode", args: { code } }], { args: ["--approve"] });
  await page.goto("/traces");
  await page.getByRole("switch", { name: "Pi", exact: true }).click();
  await page.getByRole("button", { name: "Install the Pi extension" }).click();
  await expect(page.getByRole("button", { name: "Remove the Pi extension" })).toBeVisible();
  expect(existsSync(join(scratch.agentDir, "extensions/toolyard-traces.js"))).toBe(true);
  await rowsOf(page).filter({ hasText: "from Pi" }).click();
  await expect(page.getByText("start times not recorded")).toBeVisible();
  await expect(page.getByText("Its result was not recorded.")).toBeVisible();
});

test("one trace is deleted alone, and a lower retention says what it deletes before it is saved", async ({
  page,
  toolyard,
}) => {
  const ids = [];
  for (const word of ["first", "second", "third"]) ids.push(await run(toolyard, `return "${word}"`));
  await page.goto(`/traces/${ids[1]}`);
  await page.getByRole("button", { name: "Delete trace" }).click();
  await expectAccessible(page);
  await page.getByRole("dialog").getByRole("button", { name: "Delete", exact: true }).click();
  await expect(rowsOf(page)).toHaveText([/third/, /first/]);

  await page.goto("/settings");
  await page.getByLabel("Megabytes to keep").fill("0.001");
  await page.getByRole("button", { name: "Save", exact: true }).click();
  const asking = page.getByRole("dialog", { name: "Delete 1 trace?" });
  await expect(asking).toContainText("out of 2 traces");
  await asking.getByRole("button", { name: "Cancel" }).click();
  expect(await toolyard.api.get("/preferences")).toMatchObject({
    retention: { megabytes: 1024 },
    traceTotals: { traces: 2 },
  });
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await asking.getByRole("button", { name: "Save and delete" }).click();
  await expect(page.getByText("Settings saved")).toBeVisible();
  await page.goto("/traces");
  await expect(rowsOf(page)).toHaveText([/third/]);
});
