import pLimit from "p-limit";
import type { Caller, Person } from "../../domain/people.ts";
import { identityOf, type Scope } from "../../domain/scope.ts";
import { type ServerConfig, usesOAuth } from "../../domain/server-entry.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { ServerEdit } from "../../team/scopes/identity.ts";
import type { ServerEditor } from "../../team/scopes/server-editor.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import { checkConnection } from "../../upstream/check.ts";
import { type AgentRecord, digestOf } from "./agent-record.ts";
import { type Holdings, limitsOf, type Reachable, type ServerMoves, withLimits } from "./server-moves.ts";

const TRIED_AT_ONCE = 4;

export interface HeldServersParts extends UpstreamParts<"scopes" | "secrets" | "reach" | "connections"> {
  editor: ServerEditor;
  isOwnGateway(url: string): boolean;
  toolsOf(person: Person, scope: Scope, server: string): readonly ToolDefinition[];
}

/** Its folder and its roots may be all that limits a local server, so it keeps those that the agent gave it. */
const following = ({ entry, options }: ServerConfig): ServerConfig => ({
  entry,
  options: entry.command === undefined ? options : { ...options, followsAgent: true },
});

/** Toolyard's side of a move: the owner's servers, and those of the projects that are linked to a folder. */
export class HeldServers {
  readonly #parts: HeldServersParts;
  readonly #caller: Caller;

  constructor(parts: HeldServersParts, caller: Caller) {
    this.#parts = parts;
    this.#caller = { person: caller.person, key: caller.key, folder: caller.folder, scopeId: caller.person.id };
  }

  get folders(): string[] {
    return this.#parts.scopes.projects().flatMap(({ settings }) => settings.folder ?? []);
  }

  get #own(): Scope {
    return this.#parts.scopes.own(this.#caller.person);
  }

  identityOf(name: string): string {
    return identityOf(this.#own.servers.find((server) => server.name === name) ?? { name });
  }

  holdings(records: ReadonlyMap<string, AgentRecord>): Omit<Holdings, "others"> {
    const { scopes, reach, secrets, toolsOf, isOwnGateway } = this.#parts;
    const { person } = this.#caller;
    const own = this.#own.servers.map((server): Reachable => {
      const namesIn = ({ taken }: AgentRecord): string[] =>
        taken.flatMap(({ name, identity }) => (identity === identityOf(server) ? name : []));
      const formerNames = Object.fromEntries([...records].map(([agent, record]) => [agent, namesIn(record)]));
      return { name: server.name, entry: server.entry, limits: limitsOf(server), formerNames };
    });
    const shared = scopes.projects().flatMap(({ id, slug, settings: { folder } }) =>
      folder === undefined
        ? []
        : reach
            .serversOf({ person, scopeId: id, projectOnly: true })
            .map(({ name, entry, enabled, narrowing = {} }): Reachable => ({
              name,
              entry: { ...entry, enabled },
              limits: limitsOf({ entry: narrowing, options: narrowing }),
              project: { slug, folder },
            })),
    );
    return {
      own: this.#own.servers,
      reachable: [...own, ...shared],
      secret: (name) => secrets.get(person.id, name),
      toolNames: ({ name, project }) => toolsOf(person, this.#scopeOf(project), name).map((tool) => tool.name),
      takenAs(agent, { name, raw }) {
        const taken = records.get(agent)?.taken.find((it) => it.name === name && it.digest === digestOf(raw));
        return scopes.own(person).servers.find((server) => identityOf(server) === taken?.identity);
      },
      isOwnGateway,
    };
  }

  /** Only adds and tightens. A rule for a project's server becomes the owner's own choice, which no teammate gets. */
  async save({ moves, tightened, secrets: values }: ServerMoves): Promise<void> {
    const { secrets, editor, reach } = this.#parts;
    const { person } = this.#caller;
    for (const [name, value] of values) await secrets.set(person.id, name, value);
    for (const { name, project, limits } of tightened)
      if (project) await reach.narrow(person, this.#scopeOf(project), name, (now) => ({ ...now, ...limits }));
    const added = moves.flatMap(({ as, added }): [string, ServerEdit][] =>
      added ? [[as, { ...following(added), isAdded: true }]] : [],
    );
    const stricter = tightened.filter(({ project }) => !project);
    if (moves.length + stricter.length === 0) return;
    await editor.apply(this.#caller, person.id, ({ servers }) => {
      const edits = new Map(added);
      for (const server of servers) {
        const limits = stricter.find(({ name }) => name === server.name)?.limits;
        const limited = withLimits(server, limits ?? {});
        if (moves.some(({ as, added }) => !added && as === server.name)) edits.set(server.name, following(limited));
        else if (limits) edits.set(server.name, limited);
        else edits.delete(server.name);
      }
      return edits;
    });
  }

  /** Connects to each of these own servers. By name, why it does not work in Toolyard. */
  async failures(names: string[]): Promise<Map<string, string>> {
    const { reach, connections } = this.#parts;
    const failures = new Map<string, string>();
    const servers = reach.serversOf(this.#caller).filter(({ name }) => names.includes(name));
    await pLimit(TRIED_AT_ONCE).map(servers, async (server) => {
      const { name, entry } = server;
      const connection = connections.for(this.#caller, server);
      await checkConnection(connection);
      const { state, problem, hasSentToken } = connection;
      // Some servers answer strangers too, and offer them less.
      if (state === "needs-auth" || (state === "connected" && entry.oauth && usesOAuth(entry) && !hasSentToken))
        failures.set(name, `Toolyard needs a sign-in of its own: run toolyard mcp login ${name}, then connect again.`);
      else if (state !== "connected")
        failures.set(name, `It does not work in Toolyard yet. ${problem?.message ?? ""}`.trim());
    });
    return failures;
  }

  #scopeOf(project: Reachable["project"]): Scope {
    return this.#parts.scopes.projects().find(({ slug }) => slug === project?.slug) ?? this.#own;
  }
}
