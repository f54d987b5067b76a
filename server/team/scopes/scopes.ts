import { randomUUID } from "node:crypto";
import { z } from "zod";

import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Person, ProjectRole } from "../../domain/people.ts";
import {
  identityOf,
  OWN_SCOPE,
  type Project,
  type Scope,
  type ScopeSettings,
  type ServerChange,
  type StoredServer,
  SLUG_MAX_CHARS,
} from "../../domain/scope.ts";
import type { ServerConfig } from "../../domain/server-entry.ts";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind } from "../../store/kind.ts";
import { replaceChanged } from "../../store/replace-changed.ts";
import type { Store } from "../../store/store.ts";
import { identify, nameMoves, sameAddress, type ServerEdits, type Succession } from "./identity.ts";

const PROJECTS_MAX = 2000;
/** How long a removed server is recognised when it comes back. */
const ABSENCE_MAX_MS = 90 * 24 * 60 * 60 * 1000;
/** How far back in a scope's history the revision that an edit was based on is looked for. */
const BASE_SEARCH_CHANGES = [20, 2000];
const HISTORY_PAGE_CHANGES = 200;

/** A server that is about to be saved under another name. `scope` does not have it as `after` yet. */
export interface Rename {
  scope: Scope;
  before: StoredServer;
  after: StoredServer;
}

/** `moves` gives the new name for what is kept under each old one. */
type RenameListener = (renames: Rename[], scope: Scope, moves: ReadonlyMap<string, string>) => Promise<void>;

interface EditOptions {
  /** The edit is what a file says, where a removal can be the second half of a rename. */
  fromFile?: boolean;
  /** Sees which server each edit is about, and may amend or refuse that. */
  vet?(scope: Scope, successions: Succession[]): Succession[] | Promise<Succession[]>;
}

type ScopeChanges = ScopeSettings & { name?: string };

/** A scope after an edit, with the line of history that undoes it. That is absent when nothing changed. */
export type EditedScope = Scope & { changeId?: number };

/** Servers that were removed and may come back, by scope and identity. */
const DEPARTED_SERVERS = defineKind({
  name: "departed-server",
  schema: z.object({ server: anyObject<StoredServer>(), at: z.number() }),
  owner: "scope",
  keptMs: ABSENCE_MAX_MS,
});

/** All scopes, held in memory and written through. It checks no rights: `ServerEditor` and the API do. */
export class Scopes {
  readonly #store: Store;
  readonly #byId: Map<string, Scope>;
  readonly #departed: Documents<typeof DEPARTED_SERVERS>;
  readonly #renameListeners: RenameListener[] = [];

  constructor(store: Store, scopes: Scope[]) {
    this.#store = store;
    this.#departed = store.documents(DEPARTED_SERVERS);
    this.#byId = new Map(scopes.map((scope) => [scope.id, scope]));
    store.changes.onReload("scope", async (id) => {
      const stored = new Map((await store.scopes.load(id)).map((scope) => [scope.id, scope]));
      if (replaceChanged(this.#byId, stored, id).length === 0) return;
      store.changes.announceHere({ topic: "people" });
      store.changes.announceHere({ topic: "servers", scopeId: id });
    });
  }

  get(id: string): Scope | undefined {
    return this.#byId.get(id);
  }

  require(id: string): Scope {
    const scope = this.#byId.get(id);
    if (!scope) throw new ToolyardError("not_found", "That project no longer exists.");
    return scope;
  }

  /** The scope of a person who was added after start-up begins empty. */
  own(person: Person): Scope {
    const { id } = person;
    if (!this.#byId.has(id))
      this.#byId.set(id, { kind: "personal", id, name: "My servers", settings: {}, servers: [], members: new Map() });
    return this.require(id);
  }

  /** The person's own scope, then the projects that they reach. */
  allOf(person: Person): Scope[] {
    return [this.own(person), ...this.projects().filter((project) => this.roleOf(person, project))];
  }

  projects(): Project[] {
    return [...this.#byId.values()].filter((scope) => scope.kind === "project");
  }

  /** People manage their own scope. The owner and admins manage every project. */
  roleOf(person: Person, scope: Scope): ProjectRole | undefined {
    if (scope.kind === "personal") return scope.id === person.id ? "manager" : undefined;
    return person.role === "member" ? scope.members.get(person.id) : "manager";
  }

  /** `me` or a project's slug. An outsider learns nothing about whether a project exists. */
  resolve(person: Person, slug: string): Scope {
    const scope = slug === OWN_SCOPE ? this.own(person) : this.projects().find((project) => project.slug === slug);
    if (!scope || !this.roleOf(person, scope))
      throw new ToolyardError("not_found", `You are in no project called "${slug}".`);
    return scope;
  }

  createProject(creator: Person, slug: string, name = slug): Promise<Scope> {
    return this.#store.withLock("projects", async () => {
      if (slug.length > SLUG_MAX_CHARS) throw invalidFields({ slug: `Use at most ${SLUG_MAX_CHARS} characters.` });
      if (!/^[a-z0-9][a-z0-9-]*$/.test(slug))
        throw invalidFields({ slug: "Use lower-case letters, digits and -, such as web-shop." });
      if (slug === OWN_SCOPE || this.projects().some((project) => project.slug === slug))
        throw invalidFields({ slug: `"${slug}" is taken. Choose another.` });
      if (this.projects().length >= PROJECTS_MAX)
        throw new ToolyardError(
          "limit_exceeded",
          `An installation holds at most ${PROJECTS_MAX} projects. Delete one first.`,
        );
      const project: Project = {
        kind: "project",
        id: randomUUID(),
        slug,
        name,
        settings: {},
        servers: [],
        members: new Map([[creator.id, "manager"]]),
      };
      await this.#store.scopes.addProject(project);
      return this.#keep(project, "people");
    });
  }

  removeProject(id: string): Promise<void> {
    return this.#store.withLock(`scope ${id}`, async () => {
      await this.#store.scopes.remove(id);
      this.#byId.delete(id);
      this.#store.changes.announce({ topic: "people" });
      await this.#store.forgetDeleted(id);
    });
  }

  setMember(id: string, userId: string, role: ProjectRole | null): Promise<Scope> {
    return this.#store.withLock(`scope ${id}`, async () => {
      const scope = this.require(id);
      await this.#store.scopes.setMember(id, userId, role);
      const members = new Map(scope.members);
      if (role) members.set(userId, role);
      else members.delete(userId);
      return this.#keep({ ...scope, members }, "people");
    });
  }

  /** An undefined setting goes back to its default. A function sees the scope as it is when its turn comes. */
  configure(id: string, changes: ScopeChanges | ((scope: Scope) => ScopeChanges)): Promise<Scope> {
    return this.#store.withLock(`scope ${id}`, async () => {
      const before = this.require(id);
      const { name, ...settings } = typeof changes === "function" ? changes(before) : changes;
      const scope = { ...before, name: name ?? before.name, settings: { ...before.settings, ...settings } };
      await this.#store.scopes.update(scope);
      return this.#keep(scope, "servers");
    });
  }

  /** For what others keep under a server's name, such as its sign-in. The edit waits for the listener. */
  onRename(listener: RenameListener): void {
    this.#renameListeners.push(listener);
  }

  /**
   * `plan` sees the scope as it is when its turn comes, so no edit is based on a stale one. All of it is saved, or none.
   * A server that it renames or brings back keeps its identity and options.
   */
  editServers(
    id: string,
    author: string,
    plan: (scope: Scope) => ServerEdits | Promise<ServerEdits>,
    { fromFile = false, vet = (_, successions) => successions }: EditOptions = {},
  ): Promise<EditedScope> {
    return this.#store.withLock(`scope ${id}`, async () => {
      const scope = this.require(id);
      const edits = await plan(scope);
      const servers = new Map(scope.servers.map((server) => [server.name, server]));
      const mayReturn = edits.entries().some(([name, edit]) => {
        const holder = servers.get(name);
        return edit && !(holder && sameAddress(holder, edit));
      });
      const latestFirst = mayReturn ? await this.departed(id) : [];
      // Compared as text, because the order of toolExposure matters.
      const textOf = (server?: StoredServer): string => JSON.stringify([server?.name, server?.entry, server?.options]);
      const changed = (await vet(scope, identify(scope.servers, edits, latestFirst, fromFile))).filter(
        ({ before, after }) => textOf(before) !== textOf(after),
      );
      if (changed.length === 0) return scope;
      await this.#prepare(scope, edits, changed, latestFirst);
      const writes = changed.map(({ before = null, after = null }) => ({
        name: (after ?? before)?.name ?? "",
        before,
        after,
      }));
      const changeId = await this.#store.scopes.writeServers(id, author, writes);
      for (const { before, after } of changed) if (before && before.name !== after?.name) servers.delete(before.name);
      for (const { after } of changed) if (after) servers.set(after.name, after);
      return { ...this.#keep({ ...scope, servers: [...servers.values()] }, "servers"), changeId };
    });
  }

  /** The servers that were removed lately and have not come back, the latest first. */
  async departed(id: string): Promise<StoredServer[]> {
    const removals = [...(await this.#departed.all({ scopeId: id })).values()].sort((a, b) => b.at - a.at);
    const present = new Set(this.require(id).servers.map(identityOf));
    return removals.map(({ server }) => server).filter((server) => !present.has(identityOf(server)));
  }

  /** The server as it was at a revision. Undefined when the history does not reach it. */
  async serverAt(id: string, server: StoredServer, revision: number): Promise<ServerConfig | undefined> {
    if (revision === server.revision) return server;
    // Before its first revision a server had nothing.
    if (revision === 0) return { entry: {}, options: {} };
    for (const limit of revision < server.revision ? BASE_SEARCH_CHANGES : []) {
      const changes = await this.history(id, { limit });
      const versions = changes.flatMap(({ identity, after }) => (identity === identityOf(server) && after) || []);
      const found = versions[server.revision - revision];
      if (found) return found;
    }
    return undefined;
  }

  /** `server` picks the changes under that name, and those of its last holder under other names. */
  async history(
    id: string,
    { server, ...filter }: { id?: number; before?: number; server?: string; limit: number },
  ): Promise<ServerChange[]> {
    const rows = this.#store.scopes;
    if (server === undefined) return rows.changes(id, filter);
    const [last] = await rows.changes(id, { server, limit: 1 });
    const found: ServerChange[] = [];
    // A change's identity is encrypted, so the database cannot filter by it.
    for (let { before } = filter; last && found.length < filter.limit;) {
      const page = await rows.changes(id, { before, limit: HISTORY_PAGE_CHANGES });
      found.push(...page.filter((change) => change.server === server || change.identity === last.identity));
      if (page.length < HISTORY_PAGE_CHANGES) break;
      before = page.at(-1)?.id;
    }
    return found.slice(0, filter.limit);
  }

  /** Before the write, so that a server is never in use without what belongs to it. */
  async #prepare(scope: Scope, edits: ServerEdits, changed: Succession[], latestFirst: StoredServer[]): Promise<void> {
    const at = Date.now();
    const leaving = changed.flatMap(({ before, after }) => (before && !after ? [before] : []));
    if (leaving.length > 0)
      await this.#departed.putMany(
        leaving.map((server) => [`${scope.id} ${identityOf(server)}`, { server, at }]),
        { scopeId: scope.id },
      );
    const renames = changed.flatMap(({ departed, before = departed, after }): Rename[] =>
      before && after && before.name !== after.name ? [{ scope, before, after }] : [],
    );
    const moves = nameMoves(edits, changed, [...scope.servers, ...latestFirst]);
    for (const listener of moves.size > 0 ? this.#renameListeners : []) await listener(renames, scope, moves);
  }

  #keep(scope: Scope, topic: "servers" | "people"): Scope {
    this.#byId.set(scope.id, scope);
    this.#store.changes.announce(topic === "people" ? { topic } : { topic, scopeId: scope.id });
    return scope;
  }
}
