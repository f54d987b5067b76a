import { type Resolution, UnacceptedEdit } from "../../domain/conflicts.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { type Caller, hasProjectRole, mayRunPrograms, type Person } from "../../domain/people.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import { secretsInEntry, unmaskEntry } from "../../domain/secrets.ts";
import { type ServerConfig, type ServerEntry, withChanges } from "../../domain/server-entry.ts";
import { consequencesOf } from "./consequences.ts";
import type { ServerEdits, Succession } from "./identity.ts";
import type { EditedScope, Scopes } from "./scopes.ts";
import { destinationOf, secretNamesIn, type Secrets } from "./secrets.ts";
import { type MergedEdit, patching, reverting, type ServerPatch } from "./server-merges.ts";
import { assertMaySave } from "./server-rules.ts";

export const SERVERS_PER_SCOPE_MAX = 1000;

/** What the editor needs from the layers above it. */
export interface EditorHooks {
  /** Brings a scope and its linked files into step. It runs before and after each edit, and never rejects. */
  syncFiles(scopeId: string): Promise<void>;
  isOwnGateway(url: string): boolean;
  /** Whether the address guard would refuse to connect there. */
  refusesAddress(url: string): Promise<boolean>;
  toolNames(person: Person, scope: Scope, server: string): readonly string[];
}

/** The consequences that the author was told of. Without the list, an edit is saved whatever they are. */
export interface Acceptance {
  accepted?: string[];
}

/** Who makes an edit, and with which key. */
export type Author = Pick<Caller, "person" | "key">;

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

  /** With `replace`, the entry takes the place of the old one whole, as in `pi mcp add`. The options stay. */
  async add(
    author: Author,
    scopeId: string,
    name: string,
    config: ServerConfig,
    { replace = false } = {},
  ): Promise<EditedScope & { remarks: string[]; replaced?: StoredServer }> {
    let replaced: StoredServer | undefined;
    const saved = await this.apply(author, scopeId, (scope) => {
      replaced = scope.servers.find((server) => server.name === name);
      if (replaced && !replace)
        throw invalidFields({ name: `"${name}" exists. Choose another name, or edit that server.` });
      const [entry, options] = [unmaskEntry(config.entry, {}), { ...replaced?.options, ...config.options }];
      return new Map([[name, { entry, options, identity: replaced && identityOf(replaced), isAdded: true }]]);
    });
    return { ...saved, replaced };
  }

  update(author: Author, scopeId: string, name: string, patch: ServerPatch & Acceptance): Promise<EditedScope> {
    const plan = async (scope: Scope): Promise<ServerEdits<MergedEdit>> => {
      const now = requireServer(scope, name);
      if (patch.id !== undefined && patch.id !== identityOf(now))
        throw new ToolyardError("conflict", `Another server is called "${name}" now. Nothing was saved.`);
      const base = await this.#scopes.serverAt(scopeId, now, patch.revision ?? now.revision);
      if (!base)
        throw new ToolyardError(
          "conflict",
          `Revision ${patch.revision} of "${name}" is not in its recent history. Nothing was saved: start again from revision ${now.revision}.`,
        );
      return patching(scope, base, now, patch);
    };
    return this.apply(author, scopeId, plan, { accepted: patch.accepted });
  }

  remove(author: Author, scopeId: string, name: string): Promise<EditedScope> {
    return this.apply(author, scopeId, (scope) => new Map([[requireServer(scope, name).name, null]]));
  }

  /** Undoes one change of the history. Keys that it did not touch keep their later edits. */
  async revert(
    author: Author,
    scopeId: string,
    changeId: number,
    resolution: Resolution & Acceptance = {},
  ): Promise<EditedScope> {
    const [change] = await this.#scopes.history(scopeId, { id: changeId, limit: 1 });
    if (!change) throw new ToolyardError("not_found", "That change is not in this scope's history.");
    const plan = (scope: Scope): ServerEdits<MergedEdit> =>
      reverting(
        scope,
        change,
        resolution,
        (entry) =>
          scope.kind === "personal" || this.#secrets.wasGranted(author.person.id, scope, change.identity, entry),
      );
    return this.apply(author, scopeId, plan, { restores: true, accepted: resolution.accepted });
  }

  /**
   * Checks every edit of the plan, then saves all of them or none.
   * A plan that `restores` brings back what someone else may have written, so it gets no more trust than it had then.
   */
  async apply(
    { person, key }: Author,
    scopeId: string,
    plan: (scope: Scope) => ServerEdits<MergedEdit> | Promise<ServerEdits<MergedEdit>>,
    { restores = false, fromFile = false, accepted }: Acceptance & { restores?: boolean; fromFile?: boolean } = {},
  ): Promise<EditedScope & { remarks: string[] }> {
    const remarks: string[] = [];
    await this.#hooks.syncFiles(scopeId);
    let edits: ServerEdits<MergedEdit> = new Map();
    const secretGrants = new Map<string, Set<string>>();
    const planIfAllowed = async (scope: Scope): Promise<ServerEdits> => {
      const role = this.#scopes.roleOf(person, scope);
      if (!hasProjectRole(role, "editor"))
        throw new ToolyardError("forbidden", "Only the project's editors and managers can change its servers.");
      // A project's key speaks for the project, and never for its holder's own secrets.
      const holders =
        scope.kind === "personal" ? [] : [...(key ? [] : [person.id]), ...(role === "manager" ? [scope.id] : [])];
      for (const holderId of holders) secretGrants.set(holderId, new Set());
      return (edits = await plan(scope));
    };
    const vet = async (scope: Scope, successions: Succession[]): Promise<Succession[]> => {
      const leaving = new Set(successions.map(({ before, after }) => before?.name !== after?.name && before));
      const servers = scope.servers.filter((server) => !leaving.has(server));
      const vetted = successions.map(({ before, departed, after: proposed }) => {
        if (!proposed) return { before };
        const after = withReach(
          person,
          scope,
          before,
          restores || fromFile ? proposed : forPi(scope, before, proposed),
          restores,
        );
        const { name, entry } = after;
        const edit = edits.get(name);
        const { borrowed = restores ? [entry] : [], isMixed } = edit ?? {};
        const toolNames = before && this.#hooks.toolNames(person, scope, before.name);
        const edited = { name, before, departed, after, toolNames };
        assertMaySave(person, { ...scope, servers }, edited, this.#hooks.isOwnGateway);
        if (isMixed) assertCarriesNoSecret(person, scope, entry);
        if (departed && edit?.isAdded) remarks.push(...aboutReturn(after, edit));
        if (before?.name !== name) servers.push(after);
        for (const [holderId, names] of secretGrants) {
          const isTrusted = borrowed.every((half) =>
            this.#secrets.wasGranted(holderId, scope, identityOf(after), half),
          );
          if (isTrusted && this.#keepsSecretGrant(holderId, scope, before, after)) names.add(name);
        }
        return { before, departed, after };
      });
      if (servers.length > Math.max(SERVERS_PER_SCOPE_MAX, scope.servers.length))
        throw new ToolyardError("limit_exceeded", `A scope holds at most ${SERVERS_PER_SCOPE_MAX} servers.`);
      const consequences: string[] = [];
      for (const { before, after } of vetted) {
        if (!accepted || scope.kind === "personal" || !(before || restores) || !after) continue;
        const grantsShared = secretGrants.get(scope.id)?.has(after.name) ?? false;
        const edit = { author: person, project: scope, before, after, grantsShared };
        consequences.push(...(await consequencesOf(edit, this.#secrets, this.#hooks.refusesAddress)));
      }
      if (consequences.some((one) => !accepted?.includes(one))) throw new UnacceptedEdit(consequences);
      return vetted;
    };
    const saved = await this.#scopes.editServers(scopeId, person.name, planIfAllowed, { vet, fromFile });
    for (const [holderId, names] of secretGrants)
      await this.#secrets.grant(holderId, saved, ...saved.servers.filter(({ name }) => names.has(name)));
    await this.#hooks.syncFiles(scopeId);
    return { ...saved, remarks };
  }

  /** People grant their secrets to a destination by writing it, unless they only added to someone else's change. */
  #keepsSecretGrant(holderId: string, project: Scope, before: StoredServer | undefined, after: ServerConfig): boolean {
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
    `There is no server called "${name}"${scope.kind === "project" ? ` in ${scope.slug}` : ""}. Known: ${known.join(", ") || "none"}.`,
  );
}

/** Whoever adds a server again must hear of the options that came back with it. */
function aboutReturn({ name, options }: StoredServer, given: ServerConfig): string[] {
  const back = Object.entries(options).flatMap(([option, value]) => {
    if (option === "reachesPrivate" || option in given.options) return [];
    return typeof value === "object" || value === true ? option : `${option}: ${value}`;
  });
  return back.length > 0 ? [`"${name}" was here before, and has these options again: ${back.sort().join(", ")}.`] : [];
}

/** Pi cannot call a REST API, and would go past a pin. A project's program stays native, since it runs beside the agent. */
function forPi(scope: Scope, before: StoredServer | undefined, after: StoredServer): StoredServer {
  const isNewApi = after.entry.type === "openapi" && before?.entry.type !== "openapi";
  const startsPinned = !before && after.options.pinned && (scope.kind === "personal" || after.entry.url !== undefined);
  return isNewApi || (startsPinned && after.options.fromRegistry)
    ? { ...after, options: { ...after.options, throughToolyard: after.options.throughToolyard ?? true } }
    : after;
}

/** A project server's URL may be a private address while an admin wrote it, and only admins have changed its destination. */
function withReach(
  person: Person,
  scope: Scope,
  before: StoredServer | undefined,
  after: StoredServer,
  restores: boolean,
): StoredServer {
  const { entry, options } = after;
  const moved = !before || destinationOf(before.entry) !== destinationOf(entry);
  const isAdminsUrl = restores
    ? options.reachesPrivate
    : entry.url !== before?.entry.url || before?.options.reachesPrivate;
  const allowed = moved
    ? scope.kind === "project" && entry.url !== undefined && mayRunPrograms(person) && isAdminsUrl
    : before.options.reachesPrivate;
  return { ...after, options: withChanges(options, { reachesPrivate: allowed || null }) };
}

/** By joining two versions, a member could send a secret that is hidden from them to a destination of their choice. */
function assertCarriesNoSecret(person: Person, scope: Scope, entry: ServerEntry): void {
  if (scope.kind === "personal" || mayRunPrograms(person) || secretsInEntry(entry).length === 0) return;
  throw new ToolyardError(
    "forbidden",
    "Joining these two versions would send a hidden secret somewhere new. Edit the server as it is now, and type the secret again.",
  );
}
