import { isDeepStrictEqual } from "node:util";
import { serverNameProblem } from "../../domain/entry-rules.ts";
import { digestOf } from "../../domain/pins.ts";
import type { StoredServer } from "../../domain/scope.ts";
import { secretsInEntry } from "../../domain/secrets.ts";
import {
  sameServerName,
  type ServerConfig,
  type ServerEntry,
  transportKind,
  transportOf,
} from "../../domain/server-entry.ts";
import {
  escapeValue,
  interpolate,
  interpolatedValues,
  mapInterpolated,
  storedSecretOf,
  variablesIn,
} from "../../domain/values.ts";
import { variableNameFor } from "../formats/import-values.ts";
import { deriveName, legalName } from "../formats/server-names.ts";
import type { AgentSetup, NativeServer } from "./agent-setup.ts";
import { startsToolyard } from "./own-entry.ts";
import { deniesAll, type Limits, type Restriction, tighten } from "../kit/settings/restrictions.ts";

/** A server that a connected agent can reach through Toolyard. */
export interface Reachable {
  name: string;
  entry: ServerEntry;
  /** The owner's own, also where the server is a project's. */
  limits: Limits;
  project?: { slug: string; folder: string };
  /** What each agent called it before it moved. */
  formerNames?: Record<string, string[]>;
}

/** What Toolyard holds, as far as a move depends on it. */
export interface Holdings {
  own: readonly StoredServer[];
  /** The address that this machine is signed in to. The entry then serves that Toolyard, and nothing of this one. */
  team?: string;
  reachable: Reachable[];
  /** The other connected agents, which get each server that moves in. */
  others(): AgentSetup[];
  /** The server that this very entry became earlier, which may have been mended or renamed since. */
  takenAs(agent: string, server: NativeServer): StoredServer | undefined;
  secret(name: string): string | undefined;
  toolNames(server: Pick<Reachable, "name" | "project">): string[];
  isOwnGateway(url: string): boolean;
}

export interface ServerMoves {
  /** With `added`, Toolyard does not have it yet. */
  moves: { server: NativeServer; as: string; added?: ServerConfig }[];
  stays: { name: string; reason: string }[];
  /** Servers that Toolyard has already, with their stricter limits. */
  tightened: (Reachable & { before: Limits })[];
  secrets: Map<string, string>;
  /** What the agent would get through Toolyard, and may not have. */
  conflicts: string[];
}

export function limitsOf({ entry: { exposure, toolExposure }, options: { approvals } }: ServerConfig): Limits {
  return { ...(exposure && { exposure }), ...(toolExposure && { toolExposure }), ...(approvals && { approvals }) };
}

export function withLimits({ entry, options }: ServerConfig, { approvals, ...exposure }: Limits): ServerConfig {
  return { entry: { ...entry, ...exposure }, options: { ...options, ...(approvals && { approvals }) } };
}

const isOff = ({ rules }: Restriction): boolean => deniesAll(rules);

function describe({ agent }: AgentSetup, restriction: Restriction): string {
  const { only, folder, file } = restriction;
  const where = folder !== undefined && !file.startsWith(folder) ? `in ${folder}` : only;
  return `${agent.label} ${isOff(restriction) ? "withholds it" : "has settings for it"}${where ? ` ${where}` : ""} (${file})`;
}

/** Decides for each of an agent's servers whether it can move with nothing lost or loosened. It changes nothing. */
export function planMoves(setup: AgentSetup, holdings: Holdings): ServerMoves {
  const plan: ServerMoves = { moves: [], stays: [], tightened: [], secrets: new Map(), conflicts: [] };
  const secret = (name: string): string | undefined => plan.secrets.get(name) ?? holdings.secret(name);
  const destinations = new Map<ServerEntry, string>();
  /** Every entry is compared with every other, so it is worked out once, unless a secret of it may yet be stored. */
  const destination = (entry: ServerEntry): string => {
    const known = destinations.get(entry);
    if (known) return known;
    let isSettled = true;
    const {
      args = [],
      env = {},
      headers = {},
      ...rest
    } = transportOf(
      mapInterpolated(entry, (value) => {
        const name = storedSecretOf(value);
        const stored = name === undefined ? undefined : secret(name);
        if (name !== undefined && stored === undefined) isSettled = false;
        return stored === undefined ? value : escapeValue(stored);
      }),
    );
    const digest = digestOf({ ...rest, args, env, headers, type: transportKind(entry) });
    if (isSettled) destinations.set(entry, digest);
    return digest;
  };
  const isSame = (a: ServerEntry, b: ServerEntry): boolean => destination(a) === destination(b);

  /** An agent's rules go by name, so they count under each name that it has or had for the server, or else under Toolyard's. */
  const restrictionsOf = (
    { agent, servers, restrictionsOn }: AgentSetup,
    { name, entry, project, formerNames }: Reachable,
  ): Restriction[] => {
    const own = [
      ...servers.flatMap((it) => (it.entry && isSame(it.entry, entry) ? it.name : [])),
      ...(formerNames?.[agent.id] ?? []),
    ];
    const namesakes = servers.flatMap((it) => (sameServerName(it.name, name) ? it.name : []));
    return [...new Set(own.length > 0 ? own : [name, ...namesakes])]
      .flatMap((known) => restrictionsOn(known, entry))
      .filter(({ folder }) => !project || folder === undefined || folder === project.folder);
  };
  const tightened = (server: Reachable, restrictions: Restriction[]): Limits =>
    restrictions.reduce((limits, { rules }) => tighten(limits, rules, holdings.toolNames(server)), server.limits);

  // A secret of such a name would stand in for the variable, and so reach another server.
  const variables = new Set(
    [...setup.servers, ...holdings.reachable]
      .flatMap(({ entry = {} }) => interpolatedValues(entry))
      .flatMap(({ value }) => variablesIn(value)),
  );
  /** Pi's file follows the owner's servers, so a secret that stayed in the entry would be copied there. */
  const withStoredSecrets = (server: string, entry: ServerEntry): ServerEntry =>
    mapInterpolated(entry, (value, _field, key) => {
      if (variablesIn(value).length > 0 || secretsInEntry({ env: { [key]: value } }).length === 0) return value;
      const text = interpolate(value, () => "");
      const stem = variableNameFor(`${server}_${key}`).toUpperCase();
      let name = stem;
      for (let number = 2; variables.has(name) || (secret(name) ?? text) !== text; number++) name = `${stem}_${number}`;
      plan.secrets.set(name, text);
      return `!toolyard secret get ${name}`;
    });

  const freeName = ({ name }: NativeServer, entry: ServerEntry): string => {
    const stem = serverNameProblem(name) ? legalName(name) || deriveName(entry) : name;
    const taken = [...holdings.own.map((it) => it.name), ...plan.moves.map((it) => it.as)];
    let free = stem;
    for (let number = 1; taken.some((other) => sameServerName(other, free)); number++)
      free = `${stem.slice(0, 44)}-${setup.agent.id}${number > 1 ? `-${number}` : ""}`;
    return free;
  };

  const move = (server: NativeServer): string | undefined => {
    const { entry, loss } = server;
    if (startsToolyard(server.raw) || (entry?.url && holdings.isOwnGateway(entry.url)))
      return "It leads to Toolyard itself.";
    if (holdings.team) return `The entry serves the Toolyard at ${holdings.team}. To move the server, add it there.`;
    if (!entry || loss) return loss;
    const obstacle = (of: AgentSetup, as: Reachable): Restriction | undefined =>
      restrictionsOf(of, as).find((it) => it.only ?? isOff(it));
    const own = obstacle(setup, { name: server.name, entry, limits: {} });
    if (own) return `${describe(setup, own)}.`;
    const twins = holdings.own.filter((known) => isSame(known.entry, entry));
    const twin = holdings.takenAs(setup.agent.id, server) ?? twins.find(({ name }) => name === server.name) ?? twins[0];
    if (twin?.entry.enabled === false) return `Toolyard has it as ${twin.name}, which is turned off.`;
    if (twin) return void plan.moves.push({ server, as: twin.name });

    const name = freeName(server, entry);
    const others = holdings.others();
    const formerNames = Object.fromEntries([setup, ...others].map(({ agent }) => [agent.id, [server.name]]));
    const arriving = { name, entry, limits: limitsOf({ entry, options: {} }), formerNames };
    for (const other of others) {
      const theirs = restrictionsOf(other, arriving).find(isOff);
      if (theirs) return `Every connected agent would get it, and ${describe(other, theirs)}.`;
    }
    const timeout = server.raw.timeout === undefined ? (setup.config.callSeconds?.(server.file.document) ?? 0) : 0;
    const stored = withStoredSecrets(name, timeout > 0 ? { ...entry, timeout: entry.timeout ?? timeout } : entry);
    const limits = tightened(
      arriving,
      [setup, ...others].flatMap((of) => restrictionsOf(of, arriving)),
    );
    // Only the gateway can ask first, and keep a secret in an argument or a URL out of Pi's file.
    const needsGateway = limits.approvals !== undefined || secretsInEntry(stored).length > 0;
    plan.moves.push({
      server,
      as: name,
      added: withLimits({ entry: stored, options: needsGateway ? { throughToolyard: true } : {} }, limits),
    });
  };
  for (const server of setup.servers) {
    const reason = move(server);
    if (reason) plan.stays.push({ name: server.name, reason });
  }

  for (const server of holdings.team ? [] : holdings.reachable) {
    const restrictions = restrictionsOf(setup, server);
    const denial = restrictions.find(isOff);
    const limits = tightened(server, restrictions);
    if (isDeepStrictEqual(limits, server.limits)) continue;
    if (!denial) plan.tightened.push({ ...server, limits, before: server.limits });
    else if (server.entry.enabled !== false)
      plan.conflicts.push(
        `Toolyard serves ${server.name}${server.project ? ` in ${server.project.slug}` : ""}, but ${describe(setup, denial)}. Turn it off in Toolyard, or change that setting.`,
      );
  }
  return plan;
}
