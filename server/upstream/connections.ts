import { hash } from "node:crypto";
import { remembered } from "../domain/objects.ts";
import type { Caller } from "../domain/people.ts";
import { hashAhead } from "../domain/pins.ts";
import { identityOf } from "../domain/scope.ts";
import { transportKind } from "../domain/server-entry.ts";
import type { TeamParts } from "../team/assemble-team.ts";
import type { ReachedServer } from "../team/scopes/reach.ts";
import { destinationOf, secretNamesIn } from "../team/scopes/secrets.ts";
import { runsProgram } from "../team/scopes/server-rules.ts";
import type { AgentMachines } from "./agent-machines.ts";
import { Connection, type ConnectionParts } from "./connection.ts";
import type { KnownServers } from "./known-servers.ts";
import type { Launcher } from "./launcher.ts";
import type { Listing } from "./listing.ts";
import { LogFile, ServerLog } from "./server-log.ts";
import { SessionProcesses } from "./session-processes.ts";
import type { Surroundings, Target } from "./surroundings.ts";
import type { ValueResolver } from "./value-resolver.ts";

export interface ConnectionsParts extends TeamParts<
  "settings" | "store" | "people" | "scopes" | "reach" | "preferences" | "masker" | "log"
> {
  launcher: Launcher;
  machines: AgentMachines;
  surroundings: Surroundings;
  values: ValueResolver;
  known: KnownServers;
}

interface Held {
  connection: Connection;
  /** Of everything that a restart would change. */
  fingerprint: string;
  /** Who has been given the common connection, by person and scope. All stay while one of them still has the server. */
  callers: Map<string, Caller>;
}

export type ListKind = "tools" | "prompts" | "resources";

/**
 * Every connection of this process. Each person, server and folder has a common one, which lists the tools and serves
 * callers without a session. A client session that calls a local server gets one of its own.
 */
export class Connections {
  readonly sessions: SessionProcesses = new SessionProcesses((connection) => this.#release(connection));
  readonly #parts: ConnectionsParts;
  readonly #held = new Map<string, Held>();
  readonly #stopping = new Map<string, Promise<unknown>>();
  readonly #servers = new Map<string, { log: ServerLog; connections: Set<Connection> }>();
  readonly #logFile: LogFile;
  readonly #listListeners = new Set<(connection: Connection, kind: ListKind) => void>();
  readonly #handOverListeners = new Set<(connection: Connection) => void>();
  #closed = false;

  constructor(parts: ConnectionsParts) {
    this.#parts = parts;
    this.#logFile = new LogFile(parts.settings.home, parts.log);
    parts.store.changes.on(["servers", "people", "secrets", "settings"], () => this.#retireOutdated());
    parts.store.changes.on(["settings"], () => this.all().forEach((connection) => connection.resetIdleTimer()));
    parts.machines.onChange((id) => {
      for (const [key, { connection }] of [...this.#held])
        if (connection.target.server.machine === id) void this.#retire(key);
    });
    parts.store.changes.on(["sign-ins"], ({ userId }) => {
      for (const connection of this.all().filter(({ state }) => state === "needs-auth"))
        if (!userId || userId === connection.target.person.id) void connection.reconnect();
    });
  }

  /** Starts nothing. */
  for(caller: Caller, server: ReachedServer): Connection {
    const target = this.targetOf(caller, server);
    const [key, ownKey] = [keyOf(target), keyOf(target, caller.session)];
    const fingerprint = this.#fingerprint(target);
    for (const each of [key, ownKey]) if (this.#held.get(each)?.fingerprint !== fingerprint) void this.#retire(each);
    const held = this.#held.get(key) ?? { connection: this.#create(target), fingerprint, callers: new Map() };
    const standing = { ...caller, server: undefined, session: undefined, machine: server.machine };
    held.callers.set(callerKey(standing), standing);
    if (this.#closed) void held.connection.retire();
    this.#held.set(key, held);
    const { connection } = this.#held.get(ownKey) ?? held;
    connection.target = held.connection.target = target;
    return connection;
  }

  /**
   * A folder means nothing to a remote server without roots, so all folders share its connection. A server may offer
   * other tools to a client that shows apps, so those have a connection apart, unless it must have one list or process.
   */
  targetOf(caller: Caller, server: ReachedServer): Target {
    const { person, scopeId, folder, apps } = caller;
    const usesFolder = !server.machine && (transportKind(server.entry) === "stdio" || server.stored.options.roots);
    const clientFolder = takesClientFolder(caller, server) ? caller.clientFolder : undefined;
    const agent = server.stored.options.followsAgent && isPerSession(server) ? caller.agent : undefined;
    return {
      person,
      server,
      roots: agent?.hasRoots,
      folder: usesFolder
        ? (agent?.folder ?? folder ?? this.#parts.scopes.get(scopeId)?.settings.folder ?? clientFolder)
        : undefined,
      apps: apps && !server.pin && (transportKind(server.entry) !== "stdio" || isPerSession(server)),
    };
  }

  /** The person's connections to this server, in every folder and session. */
  everyFolder({ person }: Pick<Caller, "person">, server: ReachedServer): Connection[] {
    return [...(this.#servers.get(serverId({ person, server }))?.connections ?? [])];
  }

  /** What is known of a server without connecting to it, also while it is turned off. */
  lastKnown({ person }: Caller, server: ReachedServer): { listing?: Listing; log?: ServerLog } {
    return {
      listing: this.#parts.known.get(listingIdOf({ person, server }), settingsFingerprint(server)),
      log: this.#servers.get(serverId({ person, server }))?.log,
    };
  }

  all(): Connection[] {
    return [...this.#held.values()].map(({ connection }) => connection);
  }

  onListChanged(listener: (connection: Connection, kind: ListKind) => void): void {
    this.#listListeners.add(listener);
  }

  /** Called when `for` would no longer give this connection to all who were given it. */
  onHandOver(listener: (connection: Connection) => void): void {
    this.#handOverListeners.add(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const key of [...this.#held.keys()]) void this.#retire(key);
    await Promise.all(this.#stopping.values());
    await this.#logFile.close();
  }

  /** A session's first call takes over the process that listed the tools, unless somebody has used it. */
  #connectionFor(asked: Connection, fingerprint: string, session: string | undefined): Connection {
    if (asked.state === "connected" && session === this.sessions.ownerOf(asked)) return asked;
    const [key, ownKey] = [keyOf(asked.target), keyOf(asked.target, session)];
    const common = this.#held.get(key);
    if (common?.fingerprint !== fingerprint || this.#closed) return asked;
    if (session === undefined) return common.connection;
    const existing = this.#held.get(ownKey)?.connection;
    if (!existing?.isRunning) {
      const { server } = asked.target;
      this.sessions.makeRoom(
        server.name,
        this.everyFolder(asked.target, server),
        this.#parts.preferences.get("sessionProcesses"),
      );
    }
    if (existing) return existing;
    const former = common.connection;
    const fresh = this.#create(former.target, former.listing);
    const own = former.isUntouched ? former : fresh;
    if (own === former) common.connection = fresh;
    this.#held.set(ownKey, { ...common, connection: own });
    this.sessions.add(session, own);
    own.resetIdleTimer();
    for (const listener of this.#handOverListeners) listener(former);
    return own;
  }

  /** What a process lists as it starts is what the next one would, so the common connection need not start to learn it. */
  #shareListing(connection: Connection): void {
    const { state, target, listing } = connection;
    const owner = this.sessions.ownerOf(connection);
    const common = this.#held.get(keyOf(target))?.connection;
    if (!owner || state !== "connecting" || !common || common.isRunning || common.listing === listing) return;
    common.listing = listing;
    for (const listener of this.#listListeners) listener(common, "tools");
  }

  #create(target: Target, listing?: Listing): Connection {
    const masker = this.#parts.masker.of(isShared(target.server) ? target.server.scope.id : target.person.id);
    const { launcher, known, preferences, store } = this.#parts;
    const listingId = listingIdOf(target);
    const fingerprint = settingsFingerprint(target.server);
    const audience = isShared(target.server) ? { scopeId: target.server.scope.id } : { userId: target.person.id };
    const { log, connections } = remembered(this.#servers, serverId(target), () => ({
      connections: new Set<Connection>(),
      log: new ServerLog(masker, (line) => {
        this.#logFile.append(target.server.name, line);
        store.changes.announce({ topic: "log", ...audience });
      }),
    }));
    const connection: Connection = new Connection(
      target,
      listing ?? known.get(listingId, fingerprint),
      this.#stopping.get(keyOf(target)) ?? Promise.resolve(),
      {
        launcher,
        masker,
        log,
        shared: isShared(target.server),
        idleMs: () => preferences.get("idleMinutes") * 60_000,
        remember: async (listing) => {
          const owner = { scopeId: target.server.scope.id, ...audience };
          const kept = await known.remember(listingId, fingerprint, listing, owner);
          if (connection.target.server.pin) await hashAhead(kept.tools);
          return kept;
        },
        perSession: isPerSession(target.server) ? this.#perSession(target, () => connection) : undefined,
        onChange: (what) => {
          if (what === "tools") this.#shareListing(connection);
          if (what !== "state") for (const listener of this.#listListeners) listener(connection, what);
          store.changes.announce({ topic: "status", ...audience });
        },
      },
    );
    connections.add(connection);
    return connection;
  }

  #perSession(target: Target, self: () => Connection): ConnectionParts["perSession"] {
    const fingerprint = this.#fingerprint(target);
    const key = keyOf(target);
    return {
      connectionFor: (session) => this.#connectionFor(self(), fingerprint, session),
      isOwned: () => this.sessions.ownerOf(self()) !== undefined,
      others: () =>
        this.everyFolder(target, target.server).filter(
          (other) => other !== self() && other.isRunning && keyOf(other.target) === key,
        ),
      release: () => void this.#release(self()),
    };
  }

  #fingerprint({ person, server }: Target): string {
    const values = secretNamesIn(server.entry).flatMap((name) =>
      [true, false].map((storedOnly) => this.#parts.values.lookUp(person, server, name, { storedOnly })),
    );
    const confinement = runsProgram(server.entry) && this.#parts.surroundings.fingerprint({ person, server });
    const rights = isShared(server) ? [] : [person.role, server.runsHere, isPerSession(server)];
    return hash(
      "sha256",
      JSON.stringify([settingsFingerprint(server), values, rights, confinement, server.stored.options.reachesPrivate]),
    );
  }

  #retireOutdated(): void {
    const { people, reach } = this.#parts;
    const reached = new Map<string, Map<string, ReachedServer>>();
    for (const [key, { connection, fingerprint, callers }] of [...this.#held]) {
      for (const [callerId, caller] of callers) {
        const person = people.get(caller.person.id);
        if (person && !reached.has(callerId))
          reached.set(callerId, new Map(reach.serversOf({ ...caller, person }).map((server) => [server.name, server])));
        const server = reached.get(callerId)?.get(connection.name);
        const isSame = person && server?.enabled && serverId({ person, server }) === serverId(connection.target);
        if (
          !isSame ||
          keyOf(this.targetOf(caller, server)) !== keyOf(connection.target) ||
          this.#fingerprint({ person, server }) !== fingerprint
        )
          callers.delete(callerId);
      }
      if (callers.size > 0) continue;
      void this.#retire(key);
      const { scope } = connection.target.server;
      if (!reach.exists(scope.id, connection.name)) this.#servers.delete(serverId(connection.target));
    }
  }

  #release(connection: Connection): Promise<void> {
    return this.#retire(keyOf(connection.target, this.sessions.ownerOf(connection)));
  }

  async #retire(key: string): Promise<void> {
    const connection = this.#held.get(key)?.connection;
    if (!connection) return;
    const commonKey = keyOf(connection.target);
    this.#held.delete(key);
    this.#servers.get(serverId(connection.target))?.connections.delete(connection);
    const stopped = Promise.all([this.#stopping.get(commonKey), connection.retire()]).then(() => {});
    this.#stopping.set(commonKey, stopped);
    const owner = this.sessions.ownerOf(connection);
    if (owner) {
      this.sessions.remove(owner, connection);
      for (const listener of this.#handOverListeners) listener(connection);
    }
    await stopped;
    if (this.#stopping.get(commonKey) === stopped) this.#stopping.delete(commonKey);
  }
}

/** All that decides which servers, in which folders, a caller has. */
export function callerKey(caller: Caller): string {
  const { person, scopeId, projectOnly, apps, machine, folder, clientFolder, agent, key } = caller;
  const chosen = clientFolder === undefined ? "" : `${key?.manage} ${clientFolder}`;
  return `${person.id} ${scopeId} ${projectOnly} ${apps} ${machine} ${folder}\0${chosen}\0${agent?.hasRoots} ${agent?.folder}`;
}

/**
 * Whoever chooses the folder of `node server.js` chooses the program. So a client does only where the owner has turned
 * the server's roots on, or has given it a key that could edit the server anyway.
 */
export function takesClientFolder({ person, key }: Caller, { entry, stored }: ReachedServer): boolean {
  return person.role === "owner" && entry.command !== undefined && Boolean(stored.options.roots || key?.manage);
}

/** Only a local server can be shared: a remote one would carry its first caller's sign-in. */
function isShared({ scope, stored, entry, runsHere }: ReachedServer): boolean {
  return scope.kind === "project" && stored.options.shared === true && transportKind(entry) === "stdio" && runsHere;
}

/** A machine is one session, so its common connection is its own. */
function isPerSession({ entry, machine, stored: { options } }: ReachedServer): boolean {
  return transportKind(entry) === "stdio" && !machine && !options.perPerson && !options.shared;
}

function keyOf(target: Target, session = ""): string {
  return `${serverId(target)} ${session} ${target.apps ? "apps" : ""}${target.roots ? "roots" : ""} ${target.server.machine ?? target.folder ?? ""}`;
}

function serverId({ person, server }: Target, name = server.name): string {
  return `${isShared(server) ? "shared" : person.id} ${server.scope.id} ${name}`;
}

/** A renamed server keeps its stored tool list, from which a read-only server's entry is written. */
function listingIdOf(target: Target): string {
  return (
    serverId(target, identityOf(target.server.stored)) +
    (target.apps ? " apps" : "") +
    (target.server.machine ? " machine" : "")
  );
}

function settingsFingerprint({ entry, stored: { options } }: ReachedServer): string {
  return [destinationOf(entry), entry.protocol, options.roots, options.sampling].join(" ");
}
