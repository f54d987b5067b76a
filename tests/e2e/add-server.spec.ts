import { join } from "node:path";
import { writeFile } from "../support/scratch.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { expect, expectAccessible, test } from "./fixtures.ts";

const CRASH = "console.error('cannot open shop.db'); process.exit(3)";
const names = async (toolyard) => (await toolyard.api.get("/scopes/me/servers")).servers.map(({ name }) => name);

test("bad input gets its message beside its field, and nothing is saved", async ({ page, toolyard }) => {
  await page.goto("/s/me/servers/new?tab=form");
  const [name, command, url] = ["Name", "Command", "URL"].map((name) =>
    page.getByRole("textbox", { name, exact: true }),
  );
  const add = page.getByRole("button", { name: "Add server" });
  await name.fill("my shop");
  await command.fill("npx -y some-server");
  await add.click();
  await expect(name).toHaveAccessibleDescription(/only letters, digits/);
  await expect(name).toBeFocused();
  await expect(command).toHaveAccessibleDescription(/Give the program alone/);
  await expectAccessible(page);

  await name.fill("shop");
  await page.getByRole("radio", { name: "Remote URL" }).check();
  await url.fill("localhost/mcp");
  await add.click();
  await expect(url).toHaveAccessibleDescription(/starts with https/);

  await url.fill("http://127.0.0.1:1/mcp");
  for (const number of [1, 2]) {
    await page.getByRole("button", { name: "Add header" }).click();
    await page.getByLabel(`Name of header ${number}`).fill("X Team");
  }
  await add.click();
  await expect(page.getByLabel("Name of header 2")).toHaveAccessibleDescription(/here twice/);
  await page.getByRole("button", { name: "Remove header 2" }).click();
  await add.click();
  await expect(page.getByLabel("Value of header 1")).toHaveAccessibleDescription(/no spaces and no colon/);
  expect(await names(toolyard)).toEqual([]);
});

test("a test connects without saving, and a failing server shows its stderr wherever it appears", async ({
  page,
  toolyard,
}) => {
  await page.goto("/s/me/servers/new?tab=form");
  // A server may share its name with the page that adds one.
  await page.getByLabel("Name", { exact: true }).fill("new");
  await page.getByLabel("Command", { exact: true }).fill(process.execPath);
  await page.getByLabel("Arguments").fill(echoServer().args.join("\n"));
  await page.getByRole("button", { name: "Test connection" }).click();
  await expect(page.getByText("It works, with 4 tools")).toBeVisible();

  await page.getByLabel("Arguments").fill(`-e\n${CRASH}`);
  await expect(page.getByText("It works")).toBeHidden();
  await page.getByRole("button", { name: "Test connection" }).click();
  const stderr = page.getByRole("group", { name: "Last stderr lines" });
  await expect(stderr).toHaveText("cannot open shop.db");
  expect(await names(toolyard)).toEqual([]);

  await page.getByRole("button", { name: "Add server" }).click();
  await expect(page.getByRole("heading", { name: "new", exact: true })).toBeVisible();
  await expect(stderr).toHaveText("cannot open shop.db");
  await page.getByRole("tab", { name: "Log" }).click();
  await expect(page.getByRole("log")).toContainText("exited with code 3");
  await expectAccessible(page);
  await page.getByRole("link", { name: "Home" }).click();
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText(/new failed.*cannot open shop.db/);
});

test("a pasted config is previewed whole, and one bad entry does not lose the rest", async ({
  page,
  toolyard,
  scratch,
}) => {
  await toolyard.addServer("echo", echoServer(2));
  await page.goto("/s/me/servers/new");
  const paste = page.getByLabel("URL, command line or config");
  await paste.fill('{\n  "mcpServers": {\n    "a": { "command": "x" "args": [] }\n  }\n}');
  await expect(paste).toHaveAccessibleDescription(/line 3/i);

  const files = { ...filesystemServer(scratch.shop), env: { TOKEN: "<your token>" } };
  await paste.fill(JSON.stringify({ mcpServers: { files, echo: echoServer(), bad: 3 } }));
  await expect(page.getByRole("region", { name: "files" })).toContainText([files.command, ...files.args].join(" "));
  await expect(page.getByText("seems to hold a placeholder")).toBeVisible();
  await expect(page.getByText("bad is left out")).toBeVisible();
  await expect(page.getByRole("checkbox", { name: "Add echo" })).not.toBeChecked();
  await expectAccessible(page);

  await page.getByLabel("Name for echo").fill("echo two");
  await page.getByRole("button", { name: "Add 2 servers" }).click();
  await expect(page.getByLabel("Name for echo")).toHaveAccessibleDescription(/only letters/);
  await page.getByLabel("Name for echo").fill("echo-two");
  await page.getByRole("button", { name: "Add server" }).click();
  await expect(page).toHaveURL("/s/me/servers/echo-two");

  await page.getByRole("link", { name: "Servers", exact: true }).click();
  await expect(page.getByRole("row")).toHaveText([
    /Server/,
    /echo.*Connected2 tools/,
    /files.*Connected14 tools/,
    /echo-two.*Connected4 tools/,
  ]);
  await page.getByRole("button", { name: "Export" }).click();
  await expect(page.getByRole("group", { name: "Configuration" })).toContainText('"echo-two"');
  await expectAccessible(page);
});

test("a client's file on the host and an uploaded file can be imported", async ({ page, toolyard, scratch }) => {
  const secret = "s3cr3t-value-of-the-token";
  writeFile(join(scratch.home, ".cursor/mcp.json"), {
    mcpServers: { echo: { ...echoServer(), env: { API_TOKEN: secret } } },
  });
  await page.goto("/s/me/servers/new");
  await page.getByRole("button", { name: "Cursor" }).click();
  await expect(page.getByRole("region", { name: "echo" })).toContainText("API_TOKEN=••••••");
  await page.getByRole("button", { name: "Add server" }).click();
  await expect(page.getByText("Connected", { exact: true })).toBeVisible();

  await page.goto("/s/me/servers/new");
  const { command, args } = echoServer();
  const toml = `\uFEFF[mcp_servers.second]\r\ncommand = ${JSON.stringify(command)}\r\nargs = ${JSON.stringify(args)}\r\n`;
  await page
    .getByLabel("Config file")
    .setInputFiles({ name: "config.toml", mimeType: "text/plain", buffer: Buffer.from(toml) });
  await page.getByRole("button", { name: "Add server" }).click();
  await expect(page).toHaveURL("/s/me/servers/second");
  expect(await names(toolyard)).toEqual(["echo", "second"]);
});
