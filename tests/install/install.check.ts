// npm run test:install. It needs the npm registry and some minutes, so it is not part of npm test.
import { copyFileSync, existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "@playwright/test";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { oauthClient } from "../api/oauth-client.ts";
import { CHROMIUM } from "../e2e/chromium.ts";
import { listen } from "../fixtures/oauth-servers.ts";
import { freshScratch } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET } from "../support/postgresql.ts";
import { isRunning } from "../support/processes.ts";
import { createScratch, ROOT, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { ownersBrowser } from "../support/team.ts";
import { startProvider } from "../tools/ai-providers/provider.ts";
import { install, run, serve, shell } from "./installation.ts";

const INSTALLED_MAX_MB = 400;
const ECHO = 'const word: string = "installed"; return (await tools.mcp__echo__echo({ text: word })).content[0].text';

/** A fault can exist in the bundle alone, so this uses each part that loads late or from a file. */
describe("installed from the tarball", () => {
  const scratch = createScratch({ mcpServers: { echo: echoServer() } });
  let installed: Awaited<ReturnType<typeof install>>;
  let toolyard: Awaited<ReturnType<typeof serve>>;

  beforeAll(async () => {
    await run("npm", ["pack", "--ignore-scripts", "--pack-destination", scratch.root], ROOT);
    installed = await install(scratch, `../${readdirSync(scratch.root).find((name) => name.endsWith(".tgz"))}`);
    toolyard = await installed.serve();
  });
  afterAll(async () => {
    const ended = await toolyard?.stop();
    scratch.remove();
    expect(ended).toEqual([0, null]);
  });

  const script = (code: string, env?: object) => {
    writeFile(join(scratch.shop, "script.ts"), code);
    return installed.cli(["run", "script.ts"], env);
  };
  /** For a command that is not to reach the running Toolyard. */
  const otherHome = (name: string) => ({ TOOLYARD_HOME: join(scratch.root, name), TOOLYARD_SECRET: TEST_SECRET });

  test(`it takes at most ${INSTALLED_MAX_MB} MB`, async () => {
    const { stdout } = await run(
      "sh",
      ["-c", "du -sm .; du -sm * | sort -rn | head -5"],
      join(installed.folder, "node_modules"),
    );
    console.log(stdout);
    expect(Number.parseInt(stdout)).toBeLessThanOrEqual(INSTALLED_MAX_MB);
  });

  test.each([
    ["dist", ["hono", "@prisma/client", "gpt-tokenizer"]],
    ["dist/pages", ["next", "react", "@fontsource-variable/inter"]],
  ])("%s has the licences of what is bundled there", (folder, names) => {
    const text = readFileSync(join(installed.folder, "node_modules/toolyard", folder, "LICENSES.txt"), "utf8");
    for (const name of names)
      expect(text.split("\n=== ").find((it) => it.startsWith(`${name} `))).toMatch(/copyright/i);
  });

  test.skipIf(!CHROMIUM)("a browser signs in, and gets the pages with their scripts and font", async () => {
    const browser = await chromium.launch({ executablePath: CHROMIUM });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const faults: unknown[] = [];
    page.on("pageerror", (error) => faults.push(error));
    page.on("response", (it) => it.status() >= 400 && !it.url().includes("/api/") && faults.push(it.url()));
    await page.goto(toolyard.signInUrl);
    await page.getByRole("heading", { name: "Home", level: 1 }).waitFor();
    await page.getByRole("link", { name: "Playground", exact: true }).first().click();
    await page.locator(".cm-editor").waitFor();
    await page.goto(`${toolyard.url}/s/me/servers/echo`);
    await page.getByRole("heading", { name: "echo", level: 1 }).waitFor();
    expect(await page.evaluate(async () => (await document.fonts.load('1em "Inter Variable"')).length)).toBeGreaterThan(
      0,
    );
    expect(faults).toEqual([]);
  });

  test("a script with types and a long number runs, and is counted in the metrics", async () => {
    expect(await script(`text(String(12345678901234567890)); ${ECHO}`)).toMatch(/12345678901234567890[^]*installed/);
    const metrics = await fetch(`${toolyard.url}/metrics`, { headers: { authorization: `Bearer ${toolyard.token}` } });
    expect(await metrics.text()).toContain('toolyard_call_duration_seconds_count{server="echo",outcome="ok"}');
  });

  test("the tokenizer counts", async () => {
    expect(await installed.cli(["cost"])).toContain("o200k_base");
  });

  test("the API describes itself", async () => {
    expect((await toolyard.api.get("/openapi.json")).paths).not.toEqual({});
  });

  test("a REST API is read from a Swagger document in two YAML files, and called", async () => {
    const api = await listen((request, response) => void response.end(`stock at ${request.url}`));
    onTestFinished(api.close);
    const operation = "{ get: { operationId: stock, responses: { 200: { $ref: answer.yaml } } } }";
    writeFile(join(scratch.shop, "api.yaml"), `swagger: "2.0"\ninfo: { title: Shop }\npaths: { /items: ${operation} }`);
    writeFile(join(scratch.shop, "answer.yaml"), "description: The stock");
    await installed.cli(["mcp", "add", "shop", "--openapi", "api.yaml", "--url", api.url]);
    expect(await script("return tools.mcp__shop__stock()")).toContain("stock at /items");
    await installed.cli(["mcp", "remove", "shop"]);
  });

  test("a client signs in at the OAuth server, and reaches the gateway", async () => {
    const oauth = await oauthClient(toolyard.url, "/mcp");
    const { access_token } = await oauth.signIn(await ownersBrowser(toolyard as any));
    const client = await connectClient(`${toolyard.url}/mcp`, access_token);
    onTestFinished(client.close);
    expect((await client.script(ECHO)).text).toContain("installed");
  });

  test("a script asks a model, and its spans are exported", async () => {
    const provider = await startProvider();
    const paths: unknown[] = [];
    const collector = await listen((request, response) => void (paths.push(request.url), response.end()));
    for (const { close } of [provider, collector]) onTestFinished(close);
    const env = {
      TYPESAFE_API_KEY: "key",
      TYPESAFE_BASE_URL: provider.url,
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    };
    const other = await installed.serve({ ...otherHome("models"), ...env });
    onTestFinished(async () => void (await other.stop()));
    const code = `return models.classify({ provider: "typesafe", id: "jev-latest" }, { state: { message: "I love it" },
      questions: { happy: { type: "bool", instructions: "Happy?", criteria: { true: "Yes", false: "No" } } } })`;
    expect(await script(code, otherHome("models"))).toContain('"stopReason":"stop"');
    await other.stop();
    expect(paths).toContain("/v1/traces");
  });

  test.skipIf(!hasPostgresql)("a backup is restored into PostgreSQL", async () => {
    const postgresql = await startPostgresql();
    onTestFinished(postgresql.remove);
    await installed.cli(["project", "create", "kept"], otherHome("sqlite"));
    await installed.cli(["backup", "backup.db"], otherHome("sqlite"));
    const env = { ...otherHome("postgresql"), TOOLYARD_DATABASE_URL: await postgresql.createDatabase() };
    await installed.cli(["restore", "backup.db"], env);
    expect(await installed.cli(["project", "list"], env)).toContain("kept");
    expect(await script(ECHO, env)).toContain("installed");
  });

  test("the daily backup is made", async () => {
    await expect.poll(() => readdirSync(join(scratch.toolyardHome, "backups"))).not.toEqual([]);
  });

  test("an agent is connected, and doctor starts its toolyard stdio", async () => {
    writeFile(join(scratch.home, ".cursor/mcp.json"), {});
    await installed.cli(["connect", "cursor"]);
    expect(await installed.cli(["doctor"])).toContain("Cursor's entry works");
  });

  test("a program uses the library, and its types check", async () => {
    const program = `import { createToolyard } from "toolyard";
      const toolyard = await createToolyard();
      toolyard.registerMcpServer("echo", ${JSON.stringify(echoServer())});
      console.log((await toolyard.call("echo__echo", { text: "embedded" })).content);
      await toolyard.close();`;
    writeFile(join(installed.folder, "program.mts"), program);
    const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), "--noEmit", "--strict", "--module", "nodenext"];
    await run(process.execPath, [...tsc, "program.mts"], installed.folder);
    expect((await run(process.execPath, ["program.mts"], installed.folder, scratch.env)).stdout).toContain("embedded");
  });

  test("on a machine with Node 24, npx runs Toolyard on that Node", async () => {
    const own = join(scratch.root, "node");
    copyFileSync(process.execPath, own);
    const env = { ...scratch.env, ...otherHome("own-node"), PATH: scratch.root + delimiter + shell.PATH };
    const other = await serve(["npx", "--no", "--", "toolyard"], installed.folder, env);
    onTestFinished(async () => {
      process.kill(other.pid);
      await expect.poll(() => isRunning(other.pid)).toBe(false);
    });
    expect(readlinkSync(`/proc/${other.pid}/exe`)).toBe(own);
  });
});

test("installed from a git URL, toolyard serves the pages and runs a script", async () => {
  const scratch = freshScratch({ mcpServers: { echo: echoServer() } });
  const toolyard = await (await install(scratch, `git+${pathToFileURL(ROOT).href}`)).serve();
  onTestFinished(async () => void (await toolyard.stop()));
  const page = await (await fetch(`${toolyard.url}/signin`)).text();
  expect((await fetch(toolyard.url + /src="(\/_next\/[^"]+)"/.exec(page)![1])).status).toBe(200);
  expect(JSON.stringify(await toolyard.api.post("/scopes/me/runs", { code: ECHO }))).toContain("installed");
});

test("SIGTERM to npm start stops Toolyard cleanly, before npm ends", async () => {
  const { env, toolyardHome } = freshScratch();
  const toolyard = await serve(["npm", "start", "--"], ROOT, { ...env, PATH: shell.PATH });
  expect(await toolyard.stop()).toEqual([0, null]);
  expect([isRunning(toolyard.pid), existsSync(join(toolyardHome, "server.json"))]).toEqual([false, false]);
});
