// npm run screenshots: makes the pictures in docs/images from a real Toolyard. It needs a build and Chromium.
import { join } from "node:path";
import { chromium, expect, type Page } from "@playwright/test";
import { converseWithPi } from "../support/pi.ts";
import { createScratch, ROOT, SHOP_FILES, writeFile } from "../support/scratch.ts";
import { startToolyard } from "../support/toolyard.ts";
import { CHROMIUM, NO_CHROMIUM } from "./chromium.ts";
import { pathWithPackages } from "./jobs.ts";

const SHOP = {
  command: "mcp-server-filesystem",
  args: ["."],
  cwd: "~/shop",
  description: "Source and tests of the web shop",
  toolExposure: { read_text_file: "direct", "read_*": "deferred", "*_file": "hidden", "create_*": "hidden" },
};
const MEMORY = { command: "mcp-server-memory", exposure: "deferred" };
const SCRIPT = `// Which modules are the largest?
const { list_directory, read_text_file } = tools.shop;

const folders = await Promise.all(
  ["src", "test"].map(async (path) => {
    const { text } = await list_directory({ path });
    return text.match(/\\S+\\.js/g).map((name) => \`\${path}/\${name}\`);
  }),
);

const files = await Promise.all(
  folders.flat().map(async (path) => {
    const { text } = await read_text_file({ path });
    return { path, lines: text.split("\\n").length };
  }),
);

const largest = files.sort((a, b) => b.lines - a.lines).slice(0, 2);
return Object.fromEntries(largest.map((f) => [f.path, f.lines]));`;

if (!CHROMIUM) throw new Error(NO_CHROMIUM);
const scratch = createScratch({ mcpServers: { shop: SHOP, memory: MEMORY } });
for (const [index, [name, text]] of Object.entries(SHOP_FILES).entries())
  writeFile(join(scratch.home, "shop", name), text.repeat(60 - 11 * index));

async function picture(page: Page, name: string) {
  await expect(page.locator("main .loading")).toHaveCount(0);
  const text = await page.locator("body").innerText();
  for (const path of [scratch.root, ROOT, process.execPath]) expect(text).not.toContain(path);
  await page.screenshot({ path: join(ROOT, "docs/images", name), animations: "disabled" });
  console.log(`docs/images/${name}`);
}

const toolyard = await startToolyard(scratch, { env: { PATH: pathWithPackages(scratch) } });
const browser = await chromium.launch({ executablePath: CHROMIUM });
try {
  await toolyard.api.post("/scopes/me/check");
  const env = { PI_CODING_AGENT_DIR: join(scratch.root, "second-agent") };
  const gateway = {
    url: `${toolyard.url}/mcp`,
    headers: { Authorization: `Bearer ${await toolyard.createKey({ label: "laptop" })}` },
    exposure: "direct",
  };
  writeFile(join(env.PI_CODING_AGENT_DIR, "mcp.json"), { mcpServers: { toolyard: gateway } });
  // The second run is pictured: the first also waits for the server to start.
  const run = { tool: "mcp__toolyard__codemode", args: { code: SCRIPT } };
  expect((await converseWithPi(scratch, [run, run], { env })).toolResults[1]).toContain("src/carrito.js");

  const page = await browser.newPage({ viewport: { width: 1440, height: 1082 }, colorScheme: "light" });
  await page.goto(toolyard.signInUrl);
  await page.waitForURL("**/s/me");
  await page.goto(`${toolyard.url}/s/me/servers/shop`);
  await expect(page.getByRole("row", { name: /read_text_file/ })).toContainText("tokens");
  await picture(page, "exposure.png");

  await page.setViewportSize({ width: 1440, height: 900 });
  const [{ id }] = (await toolyard.api.get("/traces")).traces;
  await page.goto(`${toolyard.url}/traces/${id}?call=2`);
  await expect(page.getByRole("group", { name: "Tokens" })).toBeVisible();
  await picture(page, "trace.png");
} finally {
  await browser.close();
  await toolyard.stop();
  scratch.remove();
}
