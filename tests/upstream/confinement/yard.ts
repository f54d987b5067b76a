import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeAll, onTestFinished } from "vitest";
import { findProgram } from "../../support/programs.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join as joinTeam, type Teammate } from "../../support/team.ts";

export const hasBubblewrap = Boolean(findProgram("bwrap", "bubblewrap"));
export const SHELL_SERVER = join(import.meta.dirname, "shell-server.js");
export const shellServer = (...args: string[]) => ({ command: process.execPath, args: [SHELL_SERVER, ...args] });

type Someone = Pick<Teammate, "request">;

/** A tool's text, or the message of its failure. */
export async function callAs(who: Someone, scope: string, name: string, args: object = {}): Promise<string> {
  const { body } = await who.request("POST", `/scopes/${scope}/calls`, { name, arguments: args });
  return body.result?.content[0]?.text ?? [body.error.message, body.error.stderr].join("\n");
}

/** One Toolyard for a test file, with the project `shop`, a viewer and an editor. */
export function teamYard(env?: Record<string, string>) {
  const yard = sharedToolyard(env);
  const people = {} as { viewer: Teammate; editor: Teammate };
  let count = 0;
  beforeAll(async () => {
    await yard.toolyard.api.post("/scopes", { slug: "shop" });
    for (const role of ["viewer", "editor"] as const) {
      people[role] = await joinTeam(yard.toolyard, `${role}@example.test`);
      await yard.toolyard.api.put(`/scopes/shop/members/${people[role].id}`, { role });
    }
  });
  return Object.assign(yard, {
    people,
    /** Adds a project's server that runs on the host. It is called as the viewer, unless someone else is named. */
    async host(entry: object, options?: object) {
      const name = `hosted${++count}`;
      const path = `/scopes/shop/servers/${name}`;
      await yard.toolyard.addServer(name, entry, { runsOn: "host", ...options }, "shop");
      onTestFinished(async () => void (await yard.toolyard.api.request("DELETE", path)));
      const call = (tool: string, args?: object, who: Someone = people.viewer) =>
        callAs(who, "shop", `${name}__${tool}`, args);
      return { name, path, call, sh: (command: string, who?: Someone) => call("sh", { command }, who) };
    },
  });
}

/** Resolves to its `127.0.0.1:port`. */
export async function listenOnLoopback(answer: RequestListener) {
  const server = createServer(answer).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void (server.close(), server.closeAllConnections()));
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
