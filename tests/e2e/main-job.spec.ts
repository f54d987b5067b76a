import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startHeaderServer } from "../api/header-server.ts";
import { converseWithPi, piMcpList, runPi } from "../support/pi.ts";
import { readJson, SHOP_FILES, writeFile } from "../support/scratch.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { test as base, expect } from "./fixtures.ts";
import { button, commandLine, exposureChoice, group, heading, link, region, menuItem } from "./jobs.ts";
import { openFromSidebar, runCopiedCommand, serverExposure, toolRow } from "./jobs.ts";

const WRITERS = ["create_directory", "edit_file", "move_file", "write_file"];
const FOUND_AT_FIRST_START = {
  note: "A key that only a person knows",
  mcpServers: { earlier: { ...echoServer(), description: "Was here first", colour: "teal" } },
};

const SIZES_SCRIPT = `const [lister] = await searchTools("list directory");
const folders = ["src", "test"];
const listings = await Promise.all(folders.map((path) => tools.mcp__tienda_fs__list_directory({ path })));
const sizes = {};
for (const [at, listing] of listings.entries())
  for (const [, name] of listing.content[0].text.matchAll(/\\[FILE\\] (.+\\.js)/g)) {
    const path = folders[at] + "/" + name;
    const info = await tools.mcp__tienda_fs__get_file_info({ path });
    sizes[path] = Number(/size: (\\d+)/.exec(info.content[0].text)[1]);
  }
return { found: lister.name, sizes };`;

const SPELLINGS = [
  "mcp__tienda_fs__write_file",
  "mcp__tienda-fs__write_file",
  "tienda-fs__write_file",
  "tienda_fs__write_file",
  "write_file",
];
const HIDDEN_SCRIPT = `const ran = [];
const args = { path: "hidden.txt", content: "x" };
for (const name of ${JSON.stringify(SPELLINGS)}) {
  try { await tools[name](args); ran.push(name); } catch {}
  try { if (await describeTool(name)) ran.push("described " + name); } catch {}
}
try { await tools.tienda_fs.write_file(args); ran.push("by server"); } catch {}
const known = [...ALL_TOOLS, ...(await searchTools("write edit move create file directory", { limit: 50 }))];
return { ran, names: [...new Set(known.map(({ name }) => name))] };`;

const test = base.extend({
  scratch: async ({ scratch }, use) => {
    writeFile(scratch.mcpJson, FOUND_AT_FIRST_START);
    scratch.env.SHOP_TOKEN = "token-from-the-environment";
    await use(scratch);
  },
});
test.use({ signedIn: false, permissions: ["clipboard-read", "clipboard-write"] });

const jsonIn = (text: string) => JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));

test("a server is added in the browser and used from Pi, and the script's trace appears", async ({
  page,
  toolyard,
  scratch,
}) => {
  test.slow();
  const files = filesystemServer(scratch.shop);
  const status = (name: string) => page.locator("main").getByText(name, { exact: true });
  const serverRow = (name: string) => page.getByRole("row").filter({ has: link(page, name) });
  const save = async () => {
    await button(page, "Save").click();
    await expect(region(page, "Unsaved changes")).toBeHidden();
  };

  await test.step("1. the printed link signs the owner in, and Pi's server is already there", async () => {
    await page.goto(toolyard.signInUrl);
    await expect(heading(page, "Home")).toBeVisible();
    expect((await (await page.request.get("/api/v1/me")).json()).person.role).toBe("owner");
    await openFromSidebar(page, "Servers");
    await expect(serverRow("earlier")).toContainText(/Was here first.*Connected/);
    expect(readJson(scratch.mcpJson)).toEqual(FOUND_AT_FIRST_START);
  });

  await test.step("2. the filesystem server is added, described, disabled, reconnected and removed", async () => {
    await link(page, "Add server").click();
    await page.getByLabel("URL, command line or config").fill(commandLine(files));
    await page.getByLabel(/^Name for/).fill("tienda-fs");
    await button(page, "Add server").click();
    await expect(heading(page, "tienda-fs")).toBeVisible();
    await expect(status("Connected")).toBeVisible();
    await expect(page.locator(".server-badges")).toContainText("14 tools");
    await expect(exposureChoice(page, "read_file", "codemode")).toBeChecked();

    await button(page, "Edit description").click();
    await page.getByRole("textbox", { name: "Description" }).fill("The shop's files");
    await button(page, "Save description").click();
    await expect.poll(() => readJson(scratch.mcpJson).mcpServers["tienda-fs"].description).toBe("The shop's files");
    await button(page, "Disable").click();
    await expect(status("Disabled")).toBeVisible();
    await button(page, "Enable").click();
    await expect(status("Connected")).toBeVisible();

    await page.getByRole("tab", { name: "Log" }).click();
    const starts = page.getByRole("log").getByText("running on stdio");
    await expect(starts.first()).toBeVisible();
    const before = await starts.count();
    await button(page, "Reconnect").click();
    await expect(starts).toHaveCount(before + 1);

    await button(page, "More actions").click();
    await menuItem(page, "Remove server").click();
    await expect(page.getByRole("row")).toHaveText([/Server/, /earlier/]);
    expect(readJson(scratch.mcpJson)).toEqual(FOUND_AT_FIRST_START);

    expect((await toolyard.cli(["mcp", "add", "tienda-fs", "--", files.command, ...files.args])).code).toBe(0);
    await expect(serverRow("tienda-fs")).toContainText(/Connected.*14 codemode/);
  });

  await test.step("2. a remote server gets headers from ${VAR} and !command, in Toolyard as in Pi", async () => {
    const remote = await startHeaderServer({
      "token-from-the-environment": "variable",
      "token-from-a-command": "command",
    });
    for (const [name, value] of [
      ["variable", "${SHOP_TOKEN}"],
      ["command", "!echo token-from-a-command"],
    ]) {
      await page.goto("/s/me/servers/new?tab=form");
      await page.getByLabel("Name", { exact: true }).fill(name);
      await page.getByRole("radio", { name: "Remote URL" }).check();
      await page.getByRole("textbox", { name: "URL", exact: true }).fill(remote.url);
      await button(page, "Add header").click();
      await page.getByLabel("Name of header 1").fill("x-token");
      await page.getByLabel("Value of header 1").fill(value);
      await button(page, "Add server").click();
      await button(page, "greet").click();
      await button(page, "Run").click();
      await expect(group(page, "Result")).toHaveText(`Hello, ${name}`);
    }
    const calls = ["variable", "command"].map((name) => `await tools.mcp__${name}__greet({})`);
    const { toolResults } = await converseWithPi(scratch, [{ tool: "codemode", args: { code: `return [${calls}]` } }]);
    expect(toolResults[0]).toMatch(/Hello, variable.*Hello, command/s);
    for (const name of ["variable", "command"]) await toolyard.api.delete(`/scopes/me/servers/${name}`);
    await remote.close();
  });

  await test.step("3. ordered globs hide the four writing tools, and each row shows its rule before saving", async () => {
    await page.goto("/s/me/servers/tienda-fs");
    await serverExposure(page, "deferred").check();
    await expect(exposureChoice(page, "search_files", "deferred")).toBeChecked();
    await serverExposure(page, "codemode").check();
    for (const glob of ["*_file", "create_*", "read_*"]) {
      await button(page, "Add rule").click();
      await page.keyboard.type(glob);
    }
    await exposureChoice(page, "rule 3", "codemode").check();
    await expect(toolRow(page, "read_text_file")).toContainText("*_file");
    await expect(exposureChoice(page, "read_text_file", "hidden")).toBeChecked();
    await page.getByLabel("Glob of rule 3").press("Alt+ArrowUp");
    await page.keyboard.press("Alt+ArrowUp");
    await expect(toolRow(page, "read_text_file")).toContainText("read_*");
    await expect(region(page, "Unsaved changes")).toContainText("4 tools will change");
    for (const name of WRITERS) await expect(exposureChoice(page, name, "hidden")).toBeChecked();
  });

  await test.step("4. Pi's file says so, Pi agrees, and what `pi mcp add` wrote a moment ago is still there", async () => {
    const { command, args } = echoServer(2);
    expect((await runPi(scratch, ["mcp", "add", "moment-ago", "--", command, ...args])).code).toBe(0);
    await save();
    const { note, mcpServers } = readJson(scratch.mcpJson);
    expect(Object.entries(mcpServers["tienda-fs"].toolExposure)).toEqual([
      ["read_*", "codemode"],
      ["*_file", "hidden"],
      ["create_*", "hidden"],
    ]);
    expect({ note, mcpServers: { earlier: mcpServers.earlier } }).toEqual(FOUND_AT_FIRST_START);
    expect(mcpServers["moment-ago"]).toEqual({ command, args });

    const { servers } = await piMcpList(scratch);
    expect(servers.map(({ name, state }) => `${name} ${state}`).sort()).toEqual([
      "earlier connected",
      "moment-ago connected",
      "tienda-fs connected",
    ]);
    const { tools, toolExposure } = servers.find(({ name }) => name === "tienda-fs");
    expect(tools).toHaveLength(14);
    expect(toolExposure).toEqual(Object.fromEntries(WRITERS.map((name) => [name, "hidden"])));
  });

  const env =
    await test.step("5. one tool is direct, one deferred, and the copied command connects a second Pi", async () => {
      await exposureChoice(page, "list_allowed_directories", "direct").check();
      await exposureChoice(page, "directory_tree", "deferred").check();
      await save();
      await openFromSidebar(page, "Connect");
      await page.getByLabel("Label").fill("second Pi");
      await button(page, "Create key").click();
      return runCopiedCommand(page, scratch);
    });

  await test.step("5 and 6. its script returns the sizes, and is under Traces with no reload", async () => {
    await openFromSidebar(page, "Traces");
    await expect(page.getByRole("table", { name: "Traces" })).toContainText("greet");
    await page.evaluate("window.isSamePage = true");
    const { declared, toolResults } = await converseWithPi(
      scratch,
      [{ tool: "mcp__toolyard__codemode", args: { code: SIZES_SCRIPT } }],
      { env },
    );
    expect(declared[0].filter((name) => name.startsWith("mcp__")).sort()).toEqual(
      ["codemode", "tienda_fs__list_allowed_directories", "tool_call", "tool_search"].map(
        (name) => `mcp__toolyard__${name}`,
      ),
    );
    const scripts = Object.entries(SHOP_FILES).filter(([path]) => path.endsWith(".js"));
    expect(jsonIn(toolResults[0])).toEqual({
      found: expect.stringContaining("list_directory"),
      sizes: Object.fromEntries(scripts.map(([path, text]) => [path, text.length])),
    });

    await page.getByRole("row", { name: /searchTools/ }).click();
    await expect(group(page, "Source")).toContainText('await searchTools("list directory")');
    const calls = page.getByRole("listbox", { name: "Calls" }).getByRole("option");
    await expect(calls).toHaveText([
      /searchTools/,
      /list_directorysrc/,
      /list_directorytest/,
      ...scripts.map(() => /get_file_info/),
    ]);
    const startOnTimeLine = async (at: number) => (await calls.nth(at).locator("[data-outcome]").boundingBox())!.x;
    expect(await startOnTimeLine(6)).toBeGreaterThan(await startOnTimeLine(1));
    await calls.nth(2).click();
    await expect(group(page, "Arguments")).toContainText('"path": "test"');
    await expect(group(page, "Result")).toContainText("[FILE] envio.test.js");
    await expect(group(page, "Output")).toContainText(
      new RegExp(`"src/envio.js": ?${SHOP_FILES["src/envio.js"].length}`),
    );
    expect(await page.evaluate("window.isSamePage")).toBe(true);
  });

  await test.step("5. a hidden tool cannot be listed, found, described or called", async () => {
    const overwrite = { path: "README.md", content: "Overwritten" };
    const { toolResults } = await converseWithPi(
      scratch,
      [
        { tool: "mcp__toolyard__codemode", args: { code: HIDDEN_SCRIPT } },
        { tool: "mcp__toolyard__tool_search", args: { query: "write edit move create directory tree", limit: 20 } },
        SPELLINGS.map((name) => ({ tool: "mcp__toolyard__tool_call", args: { name, arguments: overwrite } })),
      ],
      { env },
    );
    const [script, search, ...calls] = toolResults;
    const { ran, names } = jsonIn(script);
    expect(ran).toEqual([]);
    expect(names).toContain("mcp__tienda_fs__read_text_file");
    expect(search).toContain("directory_tree");
    for (const name of WRITERS) expect(names.join() + search).not.toContain(name);
    expect(calls).toEqual(SPELLINGS.map(() => expect.stringMatching(/no tool|not exist|unknown/i)));
    expect(readFileSync(join(scratch.shop, "README.md"), "utf8")).toBe(SHOP_FILES["README.md"]);
  });
});
