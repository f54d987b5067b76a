import { z } from "zod";
import { storedApprovalRules } from "../../domain/approval-rules.ts";
import type { RuleSet } from "../../domain/approvals.ts";
import { exposureSchema } from "../../domain/entry-rules.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import type { ExposureLayers, Narrowing } from "../../domain/layers.ts";
import { type Caller, mayRunPrograms, type Person } from "../../domain/people.ts";
import type { Pin } from "../../domain/pins.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import { isOverride, type Restraints, sameServerName, type ServerEntry } from "../../domain/server-entry.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Rename, Scopes } from "./scopes.ts";
import { requireServer } from "./server-editor.ts";
import { runsProgram } from "./server-rules.ts";

export const NARROWINGS = defineKind({
  name: "narrowing",
  schema: z.object({
    exposure: exposureSchema.optional(),
    toolExposure: z.record(z.string(), exposureSchema).optional(),
    enabled: z.literal(false).optional(),
    readOnly: z.boolean().optional(),
    approvals: storedApprovalRules.optional(),
  }),
  owner: "person in a scope",
  topic: "servers",
});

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
  /** The caller's `machine`, if the server runs there. */
  machine?: string;
  /** True when the project or the person has said so. */
  readOnly?: boolean;
  /** The approval rules of each party that has some. */
  ruleSets?: readonly RuleSet[];
  pin?: Pin;
}

export type PinSource = (scope: Scope, server: StoredServer) => Pin | undefined;

/** Works out which servers a caller has, by Pi's merge rules. */
export class Reach {
  readonly #store: Store;
  readonly #scopes: Scopes;
  readonly #narrowings: CachedDocuments<typeof NARROWINGS>;
  /** By person, then by name. */
  readonly #registered = new Map<string, Map<string, StoredServer>>();
  #pinOf: PinSource | undefined;

  constructor(store: Store, scopes: Scopes, narrowings: CachedDocuments<typeof NARROWINGS>) {
    this.#store = store;
    this.#scopes = scopes;
    this.#narrowings = narrowings;
    scopes.onRename((renames) => this.#followRenames(renames));
  }

  pinWith(source: PinSource): void {
    this.#pinOf = source;
  }

  /** Gives a person a server that is stored nowhere and written to no file. `null` takes it away. */
  register(person: Person, name: string, server: StoredServer | null): void {
    const servers = this.#registered.get(person.id) ?? new Map<string, StoredServer>();
    if (server) servers.set(name, server);
    else servers.delete(name);
    this.#registered.set(person.id, servers);
    this.#store.changes.announce({ topic: "servers", userId: person.id });
  }

  /** The person's stored servers, then the registered ones. */
  ownServers(person: Person): StoredServer[] {
    return [...this.#scopes.own(person).servers, ...(this.#registered.get(person.id)?.values() ?? [])];
  }

  /** Disabled servers are included. Someone who has left the project has none. */
  serversOf({ person, scopeId, projectOnly, machine, server: only }: Caller): ReachedServer[] {
    const own = this.#scopes.own(person);
    const scope = this.#scopes.get(scopeId);
    if (!scope || !this.#scopes.roleOf(person, scope)) return [];
    const mayCount = ({ name }: StoredServer): boolean => only === undefined || sameServerName(name, only);
    const ownServers = this.ownServers(person).filter(mayCount);
    const reached = new Map(
      ownServers.map((stored) => [stored.name, reachedServer(person, own, stored, stored.entry)]),
    );
    for (const stored of scope === own ? [] : scope.servers.filter(mayCount)) {
      const personal = ownServers.find(({ name }) => sameServerName(name, stored.name));
      // As in Pi, a name that differs from a personal one only in - and _ loses to it.
      if (personal && personal.name !== stored.name && !projectOnly) continue;
      if (!isOverride(stored.entry)) {
        const narrowing = this.#narrowings.get(narrowingId(person.id, scope, stored.name));
        const server = reachedServer(person, scope, stored, stored.entry);
        reached.set(stored.name, {
          ...server,
          ...(machine !== undefined && runsOnAgentsMachine(stored) && { runsHere: false, machine }),
          personal: personal?.entry,
          narrowing,
          ...restraints(stored.options, personal?.options, narrowing),
          enabled: server.enabled && narrowing?.enabled !== false,
        });
      } else if (personal?.name === stored.name) {
        const server = reachedServer(person, own, personal, { ...personal.entry, ...stored.entry });
        // Someone else's edit must not start a server that its owner turned off.
        const enabled =
          server.enabled &&
          (personal.entry.enabled !== false || (scope.members.size === 1 && scope.members.has(person.id)));
        reached.set(stored.name, {
          ...server,
          personal: personal.entry,
          override: stored,
          enabled,
          ...restraints(stored.options, personal.options),
        });
      }
    }
    return [...reached.values()]
      .filter((server) => (!projectOnly || server.scope === scope) && (only === undefined || server.name === only))
      .map((server) => ({ ...server, pin: this.#pinOf?.(server.scope, server.stored) }));
  }

  require(caller: Caller, name: string): ReachedServer {
    const [server] = this.serversOf({ ...caller, server: name });
    if (server) return server;
    requireServer(this.#scopes.require(caller.scopeId), name);
    throw new ToolyardError("not_found", `The project only adjusts "${name}", and you have no server of that name.`);
  }

  exists(scopeId: string, server: string): boolean {
    const isStored = this.#scopes.get(scopeId)?.servers.some(({ name }) => name === server);
    return isStored || (this.#registered.get(scopeId)?.has(server) ?? false);
  }

  /** `change` gets the person's choices as they are when its turn comes. */
  narrow(person: Person, project: Scope, server: string, change: (now: Narrowing) => Narrowing): Promise<void> {
    const id = narrowingId(person.id, project, server);
    return this.#store.withLock(`narrowing ${person.id}`, async () => {
      const narrowing = change(this.#narrowings.get(id) ?? {});
      if (Object.keys(narrowing).length === 0) await this.#narrowings.delete(id);
      else await this.#narrowings.put(id, narrowing, { userId: person.id, scopeId: project.id });
    });
  }

  /** A member's choices also stay with the old name, so that no editor can shake them off by putting a copy there. */
  async #followRenames(renames: Rename[]): Promise<void> {
    if (renames.length === 0) return;
    for (const [id, narrowing] of [...this.#narrowings.entries()]) {
      const [userId = ""] = id.split(" ");
      const rename = renames.find(({ scope, before }) => narrowingId(userId, scope, before.name) === id);
      if (!rename) continue;
      const { scope, after } = rename;
      await this.#narrowings.put(narrowingId(userId, scope, after.name), narrowing, { userId, scopeId: scope.id });
    }
  }
}

function narrowingId(userId: string, project: Scope, server: string): string {
  return `${userId} ${project.id} ${server}`;
}

function runsOnAgentsMachine({ entry, options }: StoredServer): boolean {
  return entry.command !== undefined && options.runsOn !== "host" && !goesThroughToolyard(options);
}

function reachedServer(person: Person, scope: Scope, stored: StoredServer, entry: ServerEntry): ReachedServer {
  const mayStart =
    scope.kind === "personal" ? mayRunPrograms(person) : person.role === "owner" || stored.options.runsOn === "host";
  return {
    name: stored.name,
    entry,
    stored,
    scope,
    enabled: entry.enabled !== false,
    runsHere: !runsProgram(entry) || mayStart,
    ...restraints(undefined, stored.options),
  };
}

/** Like `hidden`, these win between people: neither a project nor a person can lift the other's. */
function restraints(
  project: Restraints | undefined,
  ...personal: (Restraints | undefined)[]
): Pick<ReachedServer, "readOnly" | "ruleSets"> {
  const layers = [project, ...personal];
  return {
    readOnly: layers.some((layer) => layer?.readOnly),
    ruleSets: layers.flatMap((layer, index) =>
      layer?.approvals?.length ? [{ owner: index === 0 ? "project" : "person", rules: layer.approvals }] : [],
    ),
  };
}
