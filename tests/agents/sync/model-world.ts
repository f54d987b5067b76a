import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { withState } from "../../../server/agents/sync/laptop/laptop-home.ts";
import { runLaptopRound, type TeamServer } from "../../../server/agents/sync/laptop/laptop-round.ts";
import { membersFile } from "../../../server/agents/sync/laptop/served-files.ts";
import { exposureDecider } from "../../../server/domain/exposure.ts";
import { readJson } from "../../support/scratch.ts";
import { openParts } from "./in-process.ts";
import { repositoryIn } from "./repository.ts";

/** The last name starts free, so that a server can be renamed. */
export const SERVERS = ["a", "b", "c"];
const TOOLS = ["read_x", "read_y", "write_x", "write_y"].map((name) => ({
  ...{ name, inputSchema: {} },
  annotations: { readOnlyHint: name.startsWith("read") },
}));
const RANKS = { hidden: 0, codemode: 1, deferred: 2, direct: 3 };

export type Config = { entry: any; options: any };
/** By `server key`, such as `a env.A`, or `a` for the server's being there at all. */
export type Keys = Map<string, unknown>;
/** How far a model sees each tool, by `server tool`. */
export type Sight = Record<string, number>;

export function keysOf(servers: Record<string, Config | null | undefined>): Keys {
  const keys: Keys = new Map();
  for (const [name, config] of Object.entries(servers)) {
    if (config) keys.set(name, true);
    for (const [field, value] of Object.entries<any>({ ...config?.entry, ...config?.options }))
      if (typeof value !== "object") keys.set(`${name} ${field}`, value);
      else for (const [item, inner] of Object.entries(value)) keys.set(`${name} ${field}.${item}`, inner);
  }
  return keys;
}

export function changedKeys(before: Keys, after: Keys): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
}

/** A copy with one key set, or taken out. */
export function withKey(fields: any, key: string, value: unknown) {
  const [field, item] = key.split(".") as [string, string?];
  return JSON.parse(JSON.stringify({ ...fields, [field]: item ? { ...fields[field], [item]: value } : value }));
}

export function sightOf(servers: Record<string, Config | null | undefined>): Sight {
  const seen = SERVERS.flatMap((name) =>
    TOOLS.map((tool) => {
      const config = servers[name];
      const isGone = !config || (config.options.readOnly && !tool.annotations.readOnlyHint);
      return [`${name} ${tool.name}`, isGone ? 0 : RANKS[exposureDecider(config.entry)(tool.name).exposure]];
    }),
  );
  return Object.fromEntries(seen);
}

export const asConfigs = (entries: Record<string, any>): Record<string, Config> =>
  Object.fromEntries(SERVERS.flatMap((name) => (entries[name] ? [[name, { entry: entries[name], options: {} }]] : [])));

/** Each server of a version, under the names that its program has in `now`. */
export function namedAs(now: Record<string, Config>, version: Record<string, Config | null | undefined>) {
  return Object.entries(now).flatMap(([name, { entry }]) =>
    Object.values(version).flatMap((it) => (it?.entry.command === entry.command ? { [name]: it } : [])),
  );
}

/** What Pi reaches past the gateway. What it reaches through it is the scope's to say. */
export const nativesOf = (entries: Record<string, any>): Record<string, Config> =>
  asConfigs(Object.fromEntries(Object.entries(entries).filter(([, entry]) => entry.command)));

/** One scope with its linked file, two people, and laptops that run the real round against the real host's answer. */
export async function openWorld(kind: "own" | "project") {
  const yard = await openParts();
  const { scratch, owner, scopes } = yard;
  const place = kind === "own" ? yard : await yard.linkShop();
  const { link } = place;
  link.parts.toolsOf = () => TOOLS;
  for (const name of SERVERS.slice(0, -1)) await place.add(name, { command: name });
  const git = kind === "project" ? repositoryIn(scratch) : undefined;
  git?.("branch", "other");
  const admin = await yard.people.add({ email: "admin@example.com", name: "Admin", role: "admin" });
  const scope = () => scopes.require(link.scopeId);

  const keys: { id: string; server: string | null }[] = [];
  const server: TeamServer = {
    url: "https://team.example",
    fileOf: async () =>
      JSON.parse(JSON.stringify(await membersFile({ ...yard, toolsOf: () => TOOLS }, owner, scope()))),
    keys: {
      list: async () => keys,
      create: async ({ server = null }) => {
        const id = String(keys.length);
        keys.push({ id, server });
        return { key: { id }, secret: `key-${id}` };
      },
      revoke: async () => {},
    },
  };
  async function laptopAt(name: string) {
    const home = join(scratch.root, name);
    const settings = { ...yard.settings, home, agentDir: join(home, "agent") };
    const path = join(home, kind === "own" ? "agent/mcp.json" : ".pi/mcp.json");
    mkdirSync(home);
    if (kind === "project")
      await withState(home, server.url, (state, save) => {
        Object.assign(state, { ownUnlinked: true, folders: { [home]: "shop" } });
        return save();
      });
    async function sync({ yes = true, rewrite = false, only = "" } = {}) {
      const [first] = (await runLaptopRound(settings, server, { rewrite })).files;
      const approved = new Set(first!.questions.flatMap(({ id, server }) => (!only || server === only ? [id] : [])));
      if (!yes || approved.size === 0) return first!;
      return (await runLaptopRound(settings, server, { rewrite, approved })).files[0]!;
    }
    return { path, sync, entries: (): Record<string, any> => (existsSync(path) ? readJson(path).mcpServers : {}) };
  }

  return {
    ...{ yard, link, git, laptopAt, laptop: await laptopAt("laptop") },
    people: kind === "own" ? [owner, owner] : [owner, admin],
    stored: (): Record<string, Config & { name: string; revision: number; id?: string }> =>
      Object.fromEntries(scope().servers.map((stored) => [stored.name, stored])),
    inFile: place.inFile as () => Record<string, any>,
  };
}

export type World = Awaited<ReturnType<typeof openWorld>>;
