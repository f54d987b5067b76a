import { invalidFields, ToolyardError } from "../model/errors.ts";
import { type Caller, hasProjectRole, mayRunPrograms, type Person } from "../model/people.ts";
import type { Scope, StoredServer } from "../model/scope.ts";
import { maskEntry, unmaskEntry } from "../model/secrets.ts";
import { type ServerConfig, type ServerEntry, transportOf, withChanges } from "../model/server-entry.ts";
import type { EditedScope, Scopes, ServerEdits } from "./scopes.ts";
import { destinationOf, secretNamesIn, type Secrets } from "./secrets.ts";
import { assertMaySave } from "./server-rules.ts";

export const SERVERS_PER_SCOPE_MAX = 1000;

/** What the editor needs from the layers above it. */
export interface EditorHooks {
  /** Brings a scope and its linked files into step. It runs before and after each edit, and never rejects. */
  syncFiles(scopeId: string): Promise<void>;
  isOwnGateway(url: string): boolean;
  toolNames(person: Person, scope: Scope, server: string): readonly string[];
}

/** Who makes an edit, and with which key. */
export type Author = Pick<Caller, "person" | "key">;

/** Changed fields. `null` removes one. */
export interface ServerPatch {
  entry?: object;
  options?: object;
  /** The revision that the edit was based on. A newer one makes it a conflict. */
  revision?: number;
}

/** The one way that a person's edit reaches a scope, from a form, a command, an import or a proposal. */
export class ServerEditor {
  readonly #scopes: Scopes;
  readonly #secrets: Secrets;
  readonly #hooks: EditorHooks;

  constructor(scopes: Scopes, secrets: Secrets, hooks: EditorHooks) {
    this.#scopes = scopes;
    this.#secrets = secrets;
    this.#hooks = hooks;
  }

  async add(
    author: Author,
    scopeId: string,
    name: string,
    config: ServerConfig,
    { replace = false } = {},
  ): Promise<EditedScope & { replaced: boolean }> {
    let replaced = false;
    const saved = await this.apply(author, scopeId, (scope) => {
      const existing = scope.servers.find((server) => server.name === name);
      if (existing && !replace)
        throw invalidFields({ name: `"${name}" exists. Choose another name, or edit that server.` });
      replaced = existing !== undefined;
      return new Map([
        [name, { entry: unmaskEntry(config.entry, {}), options: { ...existing?.options, ...config.options } }],
      ]);
    });
    return { ...saved, replaced };
  }

  update(author: Author, scopeId: string, name: string, patch: ServerPatch): Promise<EditedScope> {
    return this.apply(author, scopeId, (scope) => {
      const server = requireServer(scope, name);
      if (patch.revision !== undefined && patch.revision !== server.revision) {
        throw new ToolyardError(
          "conflict",
          `"${name}" was changed while you were editing it. Nothing was saved: look at the new version, then save again.`,
        );
      }
      const entry = withChanges(server.entry, patch.entry ?? {});
      return new Map([
        [
          name,
          {
            entry: restoreSecrets(scope, entry, server.entry),
            options: withChanges(server.options, patch.options ?? {}),
          },
        ],
      ]);
    });
  }

  remove(author: Author, scopeId: string, name: string): Promise<EditedScope> {
    return this.apply(author, scopeId, (scope) => new Map([[requireServer(scope, name).name, null]]));
  }

  /** Undoes one change of the history. Fields that it did not touch keep their later edits. */
  async revert(author: Author, scopeId: string, changeId: number): Promise<EditedScope> {
    const [change] = await this.#scopes.history(scopeId, { id: changeId, limit: 1 });
    if (!change) throw new ToolyardError("not_found", "That change is not in this scope's history.");
    const { server: name, before, after } = change;
    const plan = (scope: Scope): ServerEdits => {
      const now = scope.servers.find((server) => server.name === name);
      if (!after && now)
        throw new ToolyardError("conflict", `A new server is called "${name}". Remove it to bring the old one back.`);
      if (!before || !after || !now) return new Map([[name, before]]);
      const entry = withChanges(now.entry, undoing(before.entry, after.entry));
      // Half of an old destination and half of a new one could send a secret where nobody meant it to go.
      const moved = destinationOf(before.entry) !== destinationOf(after.entry);
      const transport = moved ? undoing(transportOf(before.entry), transportOf(entry)) : {};
      const options = withChanges(now.options, {
        ...undoing(before.options, after.options),
        reachesPrivate: before.options.reachesPrivate ?? null,
      });
      return new Map([[name, { entry: withChanges(entry, transport), options }]]);
    };
    return this.apply(author, scopeId, plan, { restores: true });
  }

  /**
   * Checks every edit of the plan, then saves all of them or none.
   * A plan that `restores` brings back what someone else may have written, so it gets no more trust than it had then.
   */
  async apply(
    { person, key }: Author,
    scopeId: string,
    plan: (scope: Scope) => ServerEdits,
    { restores = false } = {},
  ): Promise<EditedScope> {
    await this.#hooks.syncFiles(scopeId);
    const grants = new Map<string, Set<string>>();
    const saved = await this.#scopes.editServers(scopeId, person.name, (scope) => {
      const role = this.#scopes.roleOf(person, scope);
      if (!hasProjectRole(role, "editor"))
        throw new ToolyardError("forbidden", "Only the project's editors and managers can change its servers.");
      const edits = new Map(
        [...plan(scope)].map(([name, config]) => [name, config && withReach(person, scope, name, config, restores)]),
      );
      // A project's key speaks for the project, and never for its holder's own secrets.
      const holders =
        scope.slug === null ? [] : [...(key ? [] : [person.id]), ...(role === "manager" ? [scope.id] : [])];
      for (const holderId of holders) grants.set(holderId, new Set());
      let servers = scope.servers;
      for (const [name, after] of edits) {
        if (!after) continue;
        const before = scope.servers.find((server) => server.name === name);
        const toolNames = before && this.#hooks.toolNames(person, scope, name);
        assertMaySave(person, { ...scope, servers }, { name, before, after, toolNames }, this.#hooks.isOwnGateway);
        if (!before) servers = [...servers, { name, revision: 0, ...after }];
        for (const [holderId, names] of grants) {
          const isNewTrust = restores && !this.#secrets.wasGranted(holderId, scope, name, after.entry);
          if (!isNewTrust && this.#keepsGrant(holderId, scope, before, after)) names.add(name);
        }
      }
      if (servers.length > SERVERS_PER_SCOPE_MAX)
        throw new ToolyardError("limit_exceeded", `A scope holds at most ${SERVERS_PER_SCOPE_MAX} servers.`);
      return edits;
    });
    for (const [holderId, names] of grants)
      await this.#secrets.grant(holderId, saved, ...saved.servers.filter(({ name }) => names.has(name)));
    await this.#hooks.syncFiles(scopeId);
    return saved;
  }

  /** People grant their secrets to a destination by writing it, unless they only added to someone else's change. */
  #keepsGrant(holderId: string, project: Scope, before: StoredServer | undefined, after: ServerConfig): boolean {
    if (!before) return true;
    if (destinationOf(before.entry) === destinationOf(after.entry)) return false;
    return secretNamesIn(before.entry).length === 0 || this.#secrets.isGranted(holderId, project, before);
  }
}

export function requireServer(scope: Scope, name: string): StoredServer {
  const server = scope.servers.find((candidate) => candidate.name === name);
  if (server) return server;
  const known = scope.servers.slice(0, 20).map((candidate) => candidate.name);
  throw new ToolyardError(
    "not_found",
    `There is no server called "${name}"${scope.slug ? ` in ${scope.slug}` : ""}. Known: ${known.join(", ") || "none"}.`,
  );
}

/** A project server's URL may be a private address while an admin wrote it, and only admins have changed its destination. */
function withReach(
  person: Person,
  scope: Scope,
  name: string,
  { entry, options }: ServerConfig,
  restores: boolean,
): ServerConfig {
  const before = scope.servers.find((server) => server.name === name);
  const moved = !before || destinationOf(before.entry) !== destinationOf(entry);
  const isAdminsUrl = restores
    ? options.reachesPrivate
    : entry.url !== before?.entry.url || before?.options.reachesPrivate;
  const allowed = moved
    ? scope.slug !== null && entry.url !== undefined && mayRunPrograms(person) && isAdminsUrl
    : before.options.reachesPrivate;
  return { entry, options: withChanges(options, { reachesPrivate: allowed || null }) };
}

/** In a project, a secret that someone else wrote into the entry does not follow it to a new destination. */
function restoreSecrets(project: Scope, edited: ServerEntry, stored: ServerEntry): ServerEntry {
  const entry = unmaskEntry(edited, stored);
  if (project.slug === null || destinationOf(entry) === destinationOf(stored)) return entry;
  const shown = maskEntry(stored);
  const hidden = (["url", "args", "env", "headers", "oauth"] as const).filter(
    (field) => JSON.stringify(shown[field]) !== JSON.stringify(stored[field]),
  );
  const carried = hidden.find(
    (field) => edited[field] === stored[field] || JSON.stringify(edited[field]) !== JSON.stringify(entry[field]),
  );
  if (carried)
    throw invalidFields({
      [carried]: "This holds a hidden secret, and you are changing where it goes. Type the whole value again.",
    });
  return entry;
}

/** The changes that take `after` back to `before`. */
function undoing(before: object, after: object): object {
  const [old, changed] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const fields = new Set([...old.keys(), ...changed.keys()]);
  return Object.fromEntries(
    [...fields].flatMap((field) =>
      JSON.stringify(old.get(field)) === JSON.stringify(changed.get(field)) ? [] : [[field, old.get(field) ?? null]],
    ),
  );
}
