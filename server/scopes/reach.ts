import type { ExposureLayers, Narrowing } from "../model/layers.ts";
import { type Caller, mayRunPrograms, type Person } from "../model/people.ts";
import type { Scope, StoredServer } from "../model/scope.ts";
import { isOverride, sameServerName, type ServerEntry, transportKind } from "../model/server-entry.ts";
import type { CachedDocuments } from "../store/documents.ts";
import type { Store } from "../store/store.ts";
import type { Scopes } from "./scopes.ts";

/** A server as one person has it in one scope, after the project was laid over their own servers. */
export interface ReachedServer extends ExposureLayers {
  name: string;
  entry: ServerEntry;
  /** The definition, and the scope that holds it. */
  stored: StoredServer;
  scope: Scope;
  /** The project's entry that adjusts this personal server. */
  override?: StoredServer;
  enabled: boolean;
  /** False for a local server that only the person's own machine may start. */
  runsHere: boolean;
}

/** Works out which servers a caller has, by Pi's merge rules. */
export class Reach {
  readonly #store: Store;
  readonly #scopes: Scopes;
  readonly #narrowings: CachedDocuments<Narrowing>;

  private constructor(store: Store, scopes: Scopes, narrowings: CachedDocuments<Narrowing>) {
    this.#store = store;
    this.#scopes = scopes;
    this.#narrowings = narrowings;
  }

  static async load(store: Store, scopes: Scopes): Promise<Reach> {
    return new Reach(store, scopes, await store.cachedDocuments("narrowing"));
  }

  /** Disabled servers are included. Someone who has left the project has none. */
  serversOf({ person, scopeId, projectOnly, server: only }: Caller): ReachedServer[] {
    const own = this.#scopes.own(person);
    const scope = this.#scopes.get(scopeId);
    if (!scope || !this.#scopes.roleOf(person, scope)) return [];
    const reached = new Map(
      own.servers.map((stored) => [stored.name, reachedServer(person, own, stored, stored.entry)]),
    );
    for (const stored of scope === own ? [] : scope.servers) {
      const personal = own.servers.find(({ name }) => sameServerName(name, stored.name));
      // As in Pi, a name that differs from a personal one only in - and _ loses to it.
      if (personal && personal.name !== stored.name && !projectOnly) continue;
      if (!isOverride(stored.entry)) {
        const narrowing = this.#narrowings.get(narrowingId(person, scope, stored.name));
        const server = reachedServer(person, scope, stored, stored.entry);
        reached.set(stored.name, {
          ...server,
          personal: personal?.entry,
          narrowing,
          enabled: server.enabled && narrowing?.enabled !== false,
        });
      } else if (personal?.name === stored.name) {
        const server = reachedServer(person, own, personal, { ...personal.entry, ...stored.entry });
        // Someone else's edit must not start a server that its owner turned off.
        const enabled = server.enabled && (personal.entry.enabled !== false || scope.members.size === 1);
        reached.set(stored.name, { ...server, personal: personal.entry, override: stored, enabled });
      }
    }
    return [...reached.values()].filter(
      (server) => (!projectOnly || server.scope === scope) && (only === undefined || server.name === only),
    );
  }

  exists(scopeId: string, server: string): boolean {
    return this.#scopes.get(scopeId)?.servers.some(({ name }) => name === server) ?? false;
  }

  async narrow(person: Person, project: Scope, server: string, narrowing: Narrowing): Promise<void> {
    const id = narrowingId(person, project, server);
    if (Object.keys(narrowing).length === 0) await this.#narrowings.delete(id);
    else await this.#narrowings.put(id, narrowing, { userId: person.id, scopeId: project.id });
    this.#store.changes.announce({ topic: "servers", userId: person.id });
  }
}

function narrowingId(person: Person, project: Scope, server: string): string {
  return `${person.id} ${project.id} ${server}`;
}

function reachedServer(person: Person, scope: Scope, stored: StoredServer, entry: ServerEntry): ReachedServer {
  const mayStart =
    scope.slug === null ? mayRunPrograms(person) : person.role === "owner" || stored.options.runsOn === "host";
  return {
    name: stored.name,
    entry,
    stored,
    scope,
    enabled: entry.enabled !== false,
    runsHere: transportKind(entry) !== "stdio" || mayStart,
  };
}
