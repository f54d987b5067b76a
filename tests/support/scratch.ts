import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/**
 * Node keeps compiled code in TMPDIR, which is new for each scratch machine. The test suites share one folder instead.
 * Benchmarks do not, since it would also speed up the programs that they compare.
 */
export function shareCompileCache() {
  process.env.TEST_COMPILE_CACHE = process.env.NODE_COMPILE_CACHE = join(ROOT, "node_modules/.cache/compiled-tests");
}

export const SHOP_FILES = {
  "src/carrito.js": "export function total(items) {\n  return items.length;\n}\nexport function clear() {}\n",
  "src/envio.js": "export function shipping() {\n  return 5;\n}\n",
  "test/carrito.test.js": 'test("total", () => {});\ntest("clear", () => {});\n',
  "test/envio.test.js": 'test("shipping", () => {});\n',
  "README.md": "A small shop.\n",
};

export function writeFile(path: string, content: string | object) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`);
}

export function readJson(path: string) {
  return JSON.parse(readFileSync(path, "utf8"));
}

/** A throw-away machine: a home, Toolyard's folder, Pi's agent folder, and a shop to work in. */
export function createScratch({ mcpServers = undefined as object | undefined } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "yard-")));
  const home = join(root, "home");
  const [toolyardHome, agentDir, shop, tmp] = [
    join(home, ".toolyard"),
    join(home, ".pi/agent"),
    join(root, "shop"),
    join(root, "tmp"),
  ];
  mkdirSync(tmp);
  writeFile(join(agentDir, "settings.json"), { enableAnalytics: false });
  if (mcpServers) writeFile(join(agentDir, "mcp.json"), { mcpServers });
  for (const [name, text] of Object.entries(SHOP_FILES)) writeFile(join(shop, name), text);
  // Built from nothing, so that no key or proxy of the person running the tests gets in.
  const env: Record<string, string> = {
    PATH: [dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter),
    HOME: home,
    TMPDIR: tmp,
    TOOLYARD_HOME: toolyardHome,
    PI_CODING_AGENT_DIR: agentDir,
    PI_OFFLINE: "1",
    PI_SKIP_VERSION_CHECK: "1",
    NO_COLOR: "1",
    ...(process.env.TEST_COMPILE_CACHE && { NODE_COMPILE_CACHE: process.env.TEST_COMPILE_CACHE }),
  };
  const remove = () => rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  return { root, home, toolyardHome, agentDir, shop, env, mcpJson: join(agentDir, "mcp.json"), remove };
}

export type Scratch = ReturnType<typeof createScratch>;
