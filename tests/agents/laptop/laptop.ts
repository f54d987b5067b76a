import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { freePort, type RunOptions, startNode } from "../../support/processes.ts";
import { readJson } from "../../support/scratch.ts";
import { type CookieClient, join as joinTeam } from "../../support/team.ts";
import { runToolyard, TOOLYARD_BIN } from "../../support/toolyard.ts";

/** A second machine, with no Toolyard of its own. */
export function freshLaptop() {
  const scratch = freshScratch();
  const projectFile = join(scratch.shop, ".pi/mcp.json");
  const authFile = join(scratch.agentDir, "mcp-auth.json");
  const start = (words: string[]) => {
    const running = startNode(scratch, [TOOLYARD_BIN, ...words]);
    onTestFinished(async () => void (running.child.kill(), await running.ended));
    return running;
  };
  return {
    ...{ scratch, projectFile, authFile, start },
    cli: (words: string[], options?: RunOptions) => runToolyard(scratch, words, options),
    entries: (path = projectFile) => (existsSync(path) ? readJson(path).mcpServers : undefined),
    text: () => readFileSync(projectFile, "utf8"),
    auth: () => (existsSync(authFile) ? Object.values<any>(readJson(authFile)) : []),
    async logIn(url: string, browser: CookieClient, approve = true) {
      const login = start(["login", url, "--no-browser"]);
      const [, code] = await login.printed(/Your code is ([A-Z-]+)\./);
      await browser.put(`/machine-logins/${code}`, { approve });
      return login.ended;
    },
  };
}

/** A host with the project `shop`, and a viewer whose laptop is signed in and has a folder linked to it. */
export async function freshTeam() {
  const host = await freshToolyard(freshScratch(), { port: await freePort() });
  await host.api.post("/scopes", { slug: "shop", name: "Shop" });
  const mate = await joinTeam(host, "mate@example.com", { project: "shop", projectRole: "viewer" });
  const laptop = freshLaptop();
  expect(await laptop.logIn(host.url, mate)).toMatchObject({ code: 0 });
  expect(await laptop.cli(["link", "--project", "shop"])).toMatchObject({ code: 0 });
  return {
    ...{ host, mate, laptop },
    add: (name: string, entry: object, options?: object) => host.addServer(name, entry, options, "shop"),
    edit: (name: string, entry: object) => host.api.patch(`/scopes/shop/servers/${name}`, { entry }),
    async grant(name: string) {
      const { needs } = await mate.get("/scopes/shop/secrets");
      const { destinationId } = needs.find(({ server }: any) => server === name);
      await mate.post(`/scopes/shop/servers/${name}/grant`, { destinationId });
    },
  };
}
