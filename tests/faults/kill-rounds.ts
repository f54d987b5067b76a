import { once } from "node:events";
import { lstatSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { expect } from "vitest";
import { addShop, freshServers } from "../upstream/oauth/sign-in-kit.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { freePort, startNode } from "../support/processes.ts";
import { readJson, writeFile } from "../support/scratch.ts";
import { unruly } from "../support/shared-toolyard.ts";
import { TOOLYARD_BIN } from "../support/toolyard.ts";
import { chance } from "./chance.ts";
import { serverProcesses } from "./observe.ts";

const KILL_WITHIN_MS = 600;
const STEPS_MAX = 2000;
/** Two writers for each file, so that one's edit can land in the middle of the other's write. */
const EDITED = [
  ["me", "first"],
  ["me", "second"],
  ["shop", "first"],
  ["shop", "second"],
] as const;

const idle = (version: number) => ({ command: "idle", args: [String(version)], enabled: false });

/** Kills one Toolyard again and again while it is busy, and looks at what each next start finds. */
export async function killRounds(kills: number) {
  const scratch = freshScratch({ mcpServers: {} });
  const files = { me: scratch.mcpJson, shop: join(scratch.shop, ".pi/mcp.json") };
  const port = await freePort();
  let toolyard = await freshToolyard(scratch, { port });
  await toolyard.api.post("/links", { folder: scratch.shop, project: "shop" });
  for (const [scope, name] of EDITED) await toolyard.addServer(name, idle(0), {}, scope);
  await toolyard.addServer("stubborn", unruly("--stubborn"));
  await toolyard.api.put("/scopes/me/secrets/COUNT", { value: "secret-0" });
  const provider = await freshServers();
  // The helper follows whichever Toolyard is running.
  const api = Object.fromEntries(
    Object.keys(toolyard.api).map((name) => [name, (...args: unknown[]) => (toolyard.api as any)[name](...args)]),
  );
  const shop = await addShop({ ...toolyard, api: api as typeof toolyard.api }, {}, provider);
  await shop.connect();

  const litter = () =>
    [scratch.agentDir, join(scratch.shop, ".pi")].flatMap((folder) =>
      readdirSync(folder)
        .filter((name) => !["settings.json", "mcp.json", "mcp-auth.json"].includes(name))
        .map((name) => `${name} of ${lstatSync(join(folder, name), { throwIfNoEntry: false })?.ctimeMs}`),
    );

  const dice = chance("kills");
  const acknowledged = new Map<string, number>();
  const figures = {
    edits: 0,
    outsideEdits: 0,
    refreshes: 0,
    refreshesCutOff: 0,
    killsAtStart: 0,
    litterCleared: 0,
    slowestCallMs: 0,
  };
  for (let round = 1; round <= kills; round++) {
    const about = `after kill ${round}`;
    await toolyard.api.post("/scopes/me/calls", { name: "stubborn__about" });
    const oldProcesses = serverProcesses(scratch);
    expect(oldProcesses).toHaveLength(1);

    let isKilled = false;
    const firstEdit = Promise.withResolvers<void>();
    const untilKilled = async (step: () => Promise<unknown>) => {
      for (let count = 0; count < STEPS_MAX && !isKilled; count++)
        await step().catch((error) => (isKilled ? undefined : Promise.reject(error)));
    };
    const counting = (what: string, write: (version: number) => Promise<unknown>) =>
      untilKilled(async () => {
        const version = (acknowledged.get(what) ?? 0) + 1;
        await write(version);
        acknowledged.set(what, version);
        figures.edits++;
        firstEdit.resolve();
      });
    const busy = Promise.all([
      ...EDITED.map(([scope, name]) =>
        counting(`${scope}/${name}`, (version) =>
          toolyard.api.patch(`/scopes/${scope}/servers/${name}`, { entry: idle(version) }),
        ),
      ),
      counting("secret", (version) => toolyard.api.put("/scopes/me/secrets/COUNT", { value: `secret-${version}` })),
      untilKilled(async () => {
        await provider.expire(provider.tokensSeen.at(-1)!);
        expect(await shop.call()).toBe("first");
        figures.refreshes++;
      }),
      // Pi may read at any moment.
      untilKilled(async () => ([...Object.values(files), shop.authPath].forEach(readJson), sleep(2))),
    ]);
    // Counted from the first edit, which a busy machine may not reach in that time.
    await Promise.race([busy, firstEdit.promise.then(() => sleep(dice.below(KILL_WITHIN_MS)))]);
    isKilled = true;
    const exited = once(toolyard.child, "exit");
    toolyard.child.kill("SIGKILL");
    await Promise.all([exited, busy]);
    expect(toolyard.output.stderr, about).toBe("");

    for (const [scope, name] of EDITED) {
      const inFile = Number(readJson(files[scope]).mcpServers[name].args[0]);
      expect(inFile - (acknowledged.get(`${scope}/${name}`) ?? 0), `${files[scope]} ${about}`).toBeOneOf([0, 1]);
    }
    expect(shop.entry().tokens.refresh_token, about).toBeTypeOf("string");
    if (dice.below(3) === 0) {
      const { mcpServers } = readJson(files.me);
      writeFile(`${files.me}.saving`, { mcpServers: { ...mcpServers, outside: idle(++figures.outsideEdits) } });
      renameSync(`${files.me}.saving`, files.me);
    }
    if (dice.below(5) === 0) {
      const starting = startNode(scratch, [TOOLYARD_BIN, "serve", "--port", String(port)]);
      await sleep(dice.below(1000));
      starting.child.kill("SIGKILL");
      await starting.ended;
      figures.killsAtStart++;
    }

    const left = litter();
    toolyard = await freshToolyard(scratch, { port });
    await expect.poll(() => serverProcesses(scratch).filter((pid) => oldProcesses.includes(pid))).toEqual([]);
    // A lock that was left would hold up the next call until it went stale. The new process takes locks of its own.
    expect(
      litter().filter((entry) => left.includes(entry)),
      about,
    ).toEqual([]);
    figures.litterCleared += left.length;
    const { links } = await toolyard.api.get("/links");
    expect(
      links.map(({ condition }: any) => condition),
      about,
    ).toEqual(["in-step", "in-step"]);
    const settle = (what: string, found: number) => {
      expect(found - (acknowledged.get(what) ?? 0), `${what} ${about}`).toBeOneOf([0, 1]);
      acknowledged.set(what, found);
    };
    for (const [scope, name] of EDITED) {
      const { entry } = await toolyard.api.get(`/scopes/${scope}/servers/${name}`);
      settle(`${scope}/${name}`, Number(entry.args[0]));
      expect(readJson(files[scope]).mcpServers[name], about).toEqual(entry);
    }
    settle("secret", Number((await toolyard.api.get("/secrets/COUNT")).value.replace("secret-", "")));
    if (figures.outsideEdits > 0)
      expect((await toolyard.api.get("/scopes/me/servers/outside")).entry, about).toEqual(idle(figures.outsideEdits));

    // No client survives dying between the provider's rotating a token and its own saving of the new one.
    // Any token that was used had been acknowledged, so the stored one must be that or a later one.
    const lastUsed = provider.tokensSeen.at(-1)!;
    const usedBefore = new Set(provider.tokensSeen.filter((token) => token !== lastUsed));
    await shop.status();
    expect(usedBefore.has(shop.entry().tokens.access_token), about).toBe(false);
    const started = performance.now();
    const answer = await shop.call();
    figures.slowestCallMs = Math.max(figures.slowestCallMs, Math.round(performance.now() - started));
    if (answer !== "first") {
      expect(answer, about).toMatchObject({ code: "sign_in_needed" });
      const [spent, retried] = provider.refreshes().slice(-2);
      expect([spent!.status, retried!.status], about).toEqual([200, 400]);
      expect(retried!.params.refresh_token, about).toBe(spent!.params.refresh_token);
      figures.refreshesCutOff++;
      await shop.connect();
      expect(await shop.call()).toBe("first");
    }
  }

  await toolyard.stop();
  expect(serverProcesses(scratch)).toEqual([]);
  expect(litter()).toEqual([]);
  const database = new Sqlite(join(scratch.toolyardHome, "toolyard.db"), { fileMustExist: true });
  expect(database.pragma("integrity_check", { simple: true })).toBe("ok");
  database.close();
  return figures;
}
