// npm run test:install. It needs the npm registry and some minutes, so it is not part of npm test.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { personsEnvironment } from "../../server/host/read-settings.ts";
import { freshScratch } from "../support/fresh.ts";
import { freePort } from "../support/processes.ts";
import { ROOT, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";

/** With the machine's own Node first on the path, not the one that this checkout installed. */
const shell = personsEnvironment(process.env) as NodeJS.ProcessEnv;
const run = (command: string, args: string[], cwd: string, env = shell) =>
  promisify(execFile)(command, args, { cwd, env, maxBuffer: Infinity });

const sources = {
  "npm pack": async (folder: string) => {
    await run("npm", ["pack", "--ignore-scripts", "--pack-destination", folder], ROOT);
    return `./${readdirSync(folder).find((name) => name.endsWith(".tgz"))}`;
  },
  "a git URL": async () => `git+${pathToFileURL(ROOT).href}`,
};

test.each(Object.entries(sources))(
  "installed from %s, toolyard serves the pages and runs a script",
  async (_, source) => {
    const scratch = freshScratch({ mcpServers: { echo: echoServer() } });
    const folder = join(scratch.root, "installed");
    writeFile(join(folder, "package.json"), { private: true });
    await run("npm", ["install", await source(folder)], folder);
    const testOnly = ["vitest", "@playwright/test", "@earendil-works/pi-coding-agent", "supergateway", "eslint"];
    expect(
      testOnly.filter((name) => !(name in manifest.devDependencies) || existsSync(join(folder, "node_modules", name))),
    ).toEqual([]);

    const toolyard = join(folder, "node_modules/.bin/toolyard");
    const env = { ...scratch.env, PATH: shell.PATH } as unknown as NodeJS.ProcessEnv;
    const url = `http://127.0.0.1:${await freePort()}`;
    const server = spawn(toolyard, ["--port", new URL(url).port], {
      cwd: scratch.root,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void server.kill());
    expect(String((await once(server.stdout, "data"))[0])).toContain(`${url}/signin#`);

    const page = await (await fetch(`${url}/signin`)).text();
    expect(page).toContain("Toolyard");
    expect((await fetch(url + /src="(\/_next\/[^"]+)"/.exec(page)![1])).status).toBe(200);
    writeFile(
      join(scratch.shop, "script.ts"),
      'const word: string = "installed"; return (await tools.mcp__echo__echo({ text: word })).content[0].text',
    );
    expect((await run(toolyard, ["run", "script.ts"], scratch.shop, env)).stdout).toMatch(
      /Script completed[^]*installed/,
    );
    expect((await run(toolyard, ["cost"], scratch.shop, env)).stdout).toContain("o200k_base");

    server.kill();
    expect(await once(server, "exit")).toEqual([0, null]);
  },
);
