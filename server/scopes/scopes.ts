import { randomUUID } from "node:crypto";

import { invalidFields, ToolyardError } from "../model/errors.ts";
import type { Person, ProjectRole } from "../model/people.ts";
import { OWN_SCOPE, type Scope, type ScopeSettings, type ServerChange } from "../model/scope.ts";
import type { ServerConfig } from "../model/server-entry.ts";
import { replaceChanged } from "../store/replace-changed.ts";
import type { ServerWrite } from "../store/scope-rows.ts";
import type { Store } from "../store/store.ts";

const PROJECTS_MAX = 2000;

/** New configurations by server name. `null` removes a server. */
export type ServerEdits = ReadonlyMap<string, ServerConfig | null>;

/** A scope after an edit, with the line of history that undoes it. That is absent when nothing changed. */
export type EditedScope = Scope & { changeId?: number };

/** All scopes, held in memory and written through. It checks no rights: `ServerEditor` and the API do. */
export class Scopes {
  readonly #store: Store;
  readonly #byId: Map<string, Scope>;

  private constructor(store: Store, scopes: Scope[]) {
    this.#store = store;
    this.#byId = new Map(scopes.map((scope) => [scope.id, scope]));
    store.changes.onReload("scope", async (id) => {
      const stored = new Map((await store.scopes.load(id)).map((scope) => [scope.id, scope]));
      if (replaceChanged(this.#byId, stored, id).length === 0) return;
      store.changes.announceHere({ topic: "people" });
      store.changes.announceHere({ topic: "servers", scopeId: id });
    });
  }

  static async load(store: Store): Promise<Scopes> {
    return new Scopes(store, await store.scopes.load());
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
    let scope = this.#byId.get(person.id);
    if (!scope)
      this.#byId.set(
        person.id,
        (scope = { id: person.id, slug: null, name: "My servers", settings: {}, servers: [], members: new Map() }),
      );
    return scope;
  }

  projects(): Scope[] {
    return [...this.#byId.values()].filter((scope) => scope.slug !== null);
  }

  /** People manage their own scope. The owner and admins manage every project. */
  roleOf(person: Person, scope: Scope): ProjectRole | undefined {
    if (scope.slug === null) return scope.id === person.id ? "manager" : undefined;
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
      if (!/^[a-z0-9][a-z0-9-]{0,62}$/.test(slug))
        throw invalidFields({ slug: "Use lower-case letters, digits and -, such as web-shop." });
      if (slug === OWN_SCOPE || this.projects().some((project) => project.slug === slug))
        throw invalidFields({ slug: `"${slug}" is taken. Choose another.` });
      if (this.projects().length >= PROJECTS_MAX)
        throw new ToolyardError(
          "limit_exceeded",
          `An installation holds at most ${PROJECTS_MAX} projects. Delete one first.`,
        );
      const project: Scope = {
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

  /** An undefined setting goes back to its default. */
  configure(id: string, { name, ...settings }: ScopeSettings & { name?: string }): Promise<Scope> {
    return this.#store.withLock(`scope ${id}`, async () => {
      const before = this.require(id);
      const scope = { ...before, name: name ?? before.name, settings: { ...before.settings, ...settings } };
      await this.#store.scopes.update(scope);
      return this.#keep(scope, "servers");
    });
  }

  /** `plan` sees the scope as it is when its turn comes, so no edit is based on a stale one. All of it is saved, or none. */
  editServers(id: string, author: string, plan: (scope: Scope) => ServerEdits): Promise<EditedScope> {
    return this.#store.withLock(`scope ${id}`, async () => {
      const scope = this.require(id);
      const servers = new Map(scope.servers.map((server) => [server.name, server]));
      const writes: ServerWrite[] = [];
      for (const [name, config] of plan(scope)) {
        const before = servers.get(name) ?? null;
        // Compared as text, because the order of toolExposure matters.
        if (JSON.stringify([before?.entry, before?.options]) === JSON.stringify([config?.entry, config?.options]))
          continue;
        const after = config && {
          name,
          revision: (before?.revision ?? 0) + 1,
          entry: config.entry,
          options: config.options,
        };
        if (after) servers.set(name, after);
        else servers.delete(name);
        writes.push({ name, before, after });
      }
      if (writes.length === 0) return scope;
      const changeId = await this.#store.scopes.writeServers(id, author, writes);
      return { ...this.#keep({ ...scope, servers: [...servers.values()] }, "servers"), changeId };
    });
  }

  history(
    id: string,
    filter: { id?: number; before?: number; server?: string; limit: number },
  ): Promise<ServerChange[]> {
    return this.#store.scopes.changes(id, filter);
  }

  #keep(scope: Scope, topic: "servers" | "people"): Scope {
    this.#byId.set(scope.id, scope);
    this.#store.changes.announce(topic === "people" ? { topic } : { topic, scopeId: scope.id });
    return scope;
  }
}
