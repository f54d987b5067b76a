import { hash } from "node:crypto";
import type { Logger } from "pino";
import type { People } from "../accounts/people.ts";
import type { Masker } from "../model/masker.ts";
import type { Caller } from "../model/people.ts";
import { transportKind } from "../model/server-entry.ts";
import type { Preferences } from "../scopes/preferences.ts";
import type { Reach, ReachedServer } from "../scopes/reach.ts";
import type { Scopes } from "../scopes/scopes.ts";
import { destinationOf, secretNamesIn } from "../scopes/secrets.ts";
import type { Changes } from "../store/changes.ts";
import { Connection } from "./connection.ts";
import type { KnownServers } from "./known-servers.ts";
import type { Launcher, Target } from "./launcher.ts";
import type { Listing } from "./listing.ts";
import { LogFile, ServerLog } from "./server-log.ts";
import type { ValueResolver } from "./value-resolver.ts";

export interface ConnectionsParts {
  home: string;
  changes: Changes;
  people: People;
  scopes: Scopes;
  reach: Reach;
  preferences: Preferences;
  launcher: Launcher;
  values: ValueResolver;
  known: KnownServers;
  masker: Masker;
  log: Logger;
}

interface Held {
  connection: Connection;
  /** Of everything that a restart would change. */
  fingerprint: string;
  /** Who has been given this connection, by person and scope. It stays while one of them still has the server. */
  callers: Map<string, Caller>;
}

export type ListKind = "tools" | "prompts" | "resources";

/** Every connection of this process: one for each person, server and folder, however many clients use it. */
export class Connections {
  readonly #parts: ConnectionsParts;
  readonly #held = new Map<string, Held>();
  readonly #stopping = new Map<string, Promise<unknown>>();
  readonly #servers = new Map<string, { log: ServerLog; connections: Set<Connection> }>();
  readonly #logFile: LogFile;
  readonly #listListeners = new Set<(connection: Connection, kind: ListKind) => void>();
  #closed = false;

  constructor(parts: ConnectionsParts) {
    this.#parts = parts;
    this.#logFile = new LogFile(parts.home, parts.log);
    parts.changes.on(["servers", "people", "secrets"], () => this.#retireOutdated());
    parts.changes.on(["settings"], () => this.all().forEach((connection) => connection.resetIdleTimer()));
    parts.changes.on(["sign-ins"], ({ userId }) => {
      for (const { connection } of this.#held.values()) {
        if (
          connection.state === "needs-auth" &&
          (userId ?? connection.target.person.id) === connection.target.person.id
        )
          void connection.reconnect();
      }
    });
  }

  /** Starts nothing. */
  for(caller: Caller, server: ReachedServer): Connection {
    const target = this.targetOf(caller, server);
    const key = `${serverId(target)} ${target.folder ?? ""}`;
    const fingerprint = this.#fingerprint(target);
    if (this.#held.get(key)?.fingerprint !== fingerprint) this.#retire(key);
    const held = this.#held.get(key) ?? { connection: this.#create(key, target), fingerprint, callers: new Map() };
    held.callers.set(`${caller.person.id} ${caller.scopeId} ${caller.projectOnly} ${caller.folder}`, {
      ...caller,
      server: undefined,
    });
    held.connection.target = target;
    if (this.#closed) void held.connection.retire();
    this.#held.set(key, held);
    return held.connection;
  }

  /** A folder means nothing to a remote server without roots, so all folders share its connection. */
  targetOf({ person, scopeId, folder }: Caller, server: ReachedServer): Target {
    const usesFolder = transportKind(server.entry) === "stdio" || server.stored.options.roots;
    return {
      person,
      server,
      folder: usesFolder ? (folder ?? this.#parts.scopes.get(scopeId)?.settings.folder) : undefined,
    };
  }

  /** The person's connections to this server, in every folder. */
  everyFolder({ person }: Caller, server: ReachedServer): Connection[] {
    return [...(this.#servers.get(serverId({ person, server }))?.connections ?? [])];
  }

  /** What is known of a server without connecting to it, also while it is turned off. */
  lastKnown({ person }: Caller, server: ReachedServer): { listing?: Listing; log?: ServerLog } {
    const id = serverId({ person, server });
    return { listing: this.#parts.known.get(id, settingsFingerprint(server)), log: this.#servers.get(id)?.log };
  }

  all(): Connection[] {
    return [...this.#held.values()].map(({ connection }) => connection);
  }

  onListChanged(listener: (connection: Connection, kind: ListKind) => void): void {
    this.#listListeners.add(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const key of [...this.#held.keys()]) this.#retire(key);
    await Promise.all(this.#stopping.values());
    await this.#logFile.close();
  }

  #create(key: string, target: Target): Connection {
    const masker = this.#parts.masker.of(target.person.id);
    const { launcher, known, preferences, changes } = this.#parts;
    const id = serverId(target);
    const fingerprint = settingsFingerprint(target.server);
    const audience = isShared(target.server) ? { scopeId: target.server.scope.id } : { userId: target.person.id };
    const log =
      this.#servers.get(id)?.log ??
      new ServerLog(masker, (line) => {
        this.#logFile.append(target.server.name, line);
        changes.announce({ topic: "log", ...audience });
      });
    const connection: Connection = new Connection(
      target,
      known.get(id, fingerprint),
      this.#stopping.get(key) ?? Promise.resolve(),
      {
        launcher,
        masker,
        log,
        shared: isShared(target.server),
        idleMs: () => preferences.get("idleMinutes") * 60_000,
        remember: (listing) =>
          known.remember(id, fingerprint, listing, { scopeId: target.server.scope.id, ...audience }),
        onChange: (what) => {
          if (what !== "state") for (const listener of this.#listListeners) listener(connection, what);
          changes.announce({ topic: "status", ...audience });
        },
      },
    );
    this.#servers.set(id, {
      log,
      connections: (this.#servers.get(id)?.connections ?? new Set<Connection>()).add(connection),
    });
    return connection;
  }

  #fingerprint({ person, server }: Target): string {
    const values = secretNamesIn(server.entry).flatMap((name) =>
      [true, false].map((storedOnly) => this.#parts.values.lookUp(person, server, name, { storedOnly })),
    );
    const rights = isShared(server) ? [] : [person.role, server.runsHere];
    return hash(
      "sha256",
      JSON.stringify([settingsFingerprint(server), values, rights, server.stored.options.reachesPrivate]),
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
          this.targetOf(caller, server).folder !== connection.target.folder ||
          this.#fingerprint({ person, server }) !== fingerprint
        )
          callers.delete(callerId);
      }
      if (callers.size > 0) continue;
      this.#retire(key);
      const { scope } = connection.target.server;
      if (!reach.exists(scope.id, connection.name)) this.#servers.delete(serverId(connection.target));
    }
  }

  #retire(key: string): void {
    const held = this.#held.get(key);
    if (!held) return;
    this.#held.delete(key);
    this.#servers.get(serverId(held.connection.target))?.connections.delete(held.connection);
    const stopped: Promise<unknown> = held.connection
      .retire()
      .then(() => this.#stopping.get(key) === stopped && this.#stopping.delete(key));
    this.#stopping.set(key, stopped);
  }
}

/** Only a local server can be shared: a remote one would carry its first caller's sign-in. */
function isShared({ scope, stored, entry, runsHere }: ReachedServer): boolean {
  return scope.slug !== null && stored.options.shared === true && transportKind(entry) === "stdio" && runsHere;
}

function serverId({ person, server }: Target): string {
  return `${isShared(server) ? "shared" : person.id} ${server.scope.id} ${server.name}`;
}

function settingsFingerprint({ entry, stored: { options } }: ReachedServer): string {
  return [destinationOf(entry), entry.protocol, options.roots, options.sampling].join(" ");
}
