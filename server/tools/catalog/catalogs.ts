import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Caller } from "../../domain/people.ts";
import { ToolNamer } from "../../domain/tool-names.ts";
import type { SearchHit, SearchOptions } from "../search/searchable.ts";
import type { ToolSearch } from "../search/tool-search.ts";
import type { Change } from "../../store/changes.ts";
import type { Connection } from "../../upstream/connection.ts";
import type { ToolUsage } from "../usage/tool-usage.ts";
import { callerKey } from "../../upstream/connections.ts";
import type { CatalogTool } from "./catalog.ts";
import { type OwnToolSource, ScopeView, type ViewedServer } from "./scope-view.ts";
import { namesMayRunTogether, serverTools } from "./server-tools.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";

const VIEWS_MAX = 2000;
/** How long a search or a lookup waits for a server's first listing. */
const SEARCH_WAIT_MS = 60_000;
/** And for one that failed before. If that takes longer to start, a later search finds its tools. */
const RETRY_WAIT_MS = 1000;

interface CatalogsParts extends UpstreamParts<
  "store" | "masker" | "people" | "scopes" | "reach" | "connections" | "machines"
> {
  search: ToolSearch;
  usage: ToolUsage;
}

/** Each caller's view of their scope: built when first asked for, and dropped when anything behind it changes. */
export class Catalogs {
  readonly #parts: CatalogsParts;
  readonly #views = new LRUCache<string, { view: ScopeView; caller: Caller }>({ max: VIEWS_MAX });
  readonly #ownToolSources: OwnToolSource[] = [];
  readonly #listeners = new Set<() => void>();

  constructor(parts: CatalogsParts) {
    this.#parts = parts;
    parts.store.changes.on(["servers", "people", "secrets", "scripts"], (change) =>
      this.#drop((caller) => concerns(change, caller)),
    );
    // The paths that confined servers see are a setting, and a change of them replaces connections.
    parts.store.changes.on(["settings"], () => this.#drop(() => true));
    const dropViewsOf = (connection: Connection): void =>
      this.#drop((_, view) => view.server(connection.name)?.connection === connection);
    parts.connections.onListChanged((connection, kind) => kind === "tools" && dropViewsOf(connection));
    parts.connections.onHandOver(dropViewsOf);
    parts.machines.onChange((id) => this.#drop(({ machine }) => machine === id));
  }

  addOwnTools(source: OwnToolSource): void {
    this.#ownToolSources.push(source);
  }

  /** Called after some views were dropped. */
  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  /** It starts no server and reads no database. */
  view(caller: Caller): ScopeView {
    // A session's own process may list other tools than the rest do.
    const session = this.#parts.connections.sessions.hasAny(caller.session) ? caller.session : undefined;
    // All machines that are away share one view, so that none leaves connections behind.
    if (caller.machine !== undefined && !this.#parts.machines.has(caller.machine))
      caller = { ...caller, machine: "away" };
    const key = `${caller.server} ${session} ${callerKey(caller)}`;
    const cached = this.#views.get(key);
    if (cached) return cached.view;
    const view = this.#build({ ...caller, session });
    this.#views.set(key, { view, caller });
    return view;
  }

  /** Connects the caller's servers in the background. */
  warm(caller: Caller): void {
    const { servers, catalog } = this.view(caller);
    for (const { connection } of servers) void connection.warm();
    this.#parts.search.prepare(catalog.servers);
  }

  /** Waits for the first listing of the chosen servers. A server that is known, or has just failed, is not waited for. */
  async listed(
    caller: Caller,
    maxMs: number,
    isNeeded: (server: ViewedServer) => boolean = () => true,
  ): Promise<ScopeView> {
    const waiting = this.view(caller).servers.filter((server) => !server.visible.listed && isNeeded(server));
    const attempts = waiting.flatMap(({ connection }) => (connection.problem ? [] : [connection.warm()]));
    await atMost(maxMs, attempts);
    return this.view(caller);
  }

  /** It also tries again those that failed before their first listing: nobody knows a tool's name to call them by. */
  async waitForServers(caller: Caller, names?: readonly string[]): Promise<ScopeView> {
    const isNeeded = ({ reached, visible }: ViewedServer): boolean =>
      !visible.listed && (names?.includes(reached.name) ?? true);
    const retries = this.view(caller)
      .servers.filter(isNeeded)
      .map(({ connection }) => connection.retry());
    await Promise.all([atMost(RETRY_WAIT_MS, retries), this.listed(caller, SEARCH_WAIT_MS, isNeeded)]);
    return this.view(caller);
  }

  /** The one ranker behind `tool_search`, `searchTools`, `api`, the command and the page. */
  async search(caller: Caller, query: string, options: SearchOptions): Promise<SearchHit<CatalogTool>[]> {
    const { catalog } = await this.waitForServers(caller, options.server === undefined ? undefined : [options.server]);
    const { search, usage, masker } = this.#parts;
    const hits = await search.search(catalog.servers, query, {
      ...options,
      favoured: usage.favoured(caller, query),
      masker: masker.of(caller.person.id),
    });
    const found = hits.map(({ tool }) => tool);
    // A person who tries queries on the search page is not choosing a tool.
    if (!options.explain) usage.searches.add(caller, query, options.server, found);
    return hits;
  }

  #build(known: Caller): ScopeView {
    const { people, scopes, reach, connections } = this.#parts;
    // A caller can be older than a change of role.
    const person = people.get(known.person.id);
    const scope = scopes.get(known.scopeId) ?? (person && scopes.own(person));
    if (!person || !scope || !scopes.roleOf(person, scope)) return new ScopeView({}, [], []);
    const caller = { ...known, person };
    // A server that runs on the member's machine reaches them through their files, or their `toolyard stdio`.
    const { enabled = [], elsewhere = [] } = Object.groupBy(reach.serversOf(caller), (server) => {
      if (!server.enabled) return "disabled";
      return server.runsHere || server.machine || caller.server !== undefined ? "enabled" : "elsewhere";
    });
    const namer = namesMayRunTogether(enabled) ? new ToolNamer() : undefined;
    const servers = enabled.map((reached) => {
      const connection = connections.for(caller, reached);
      return { reached, connection, ...serverTools(reached, connection.listing, namer) };
    });
    return new ScopeView(
      scope.settings,
      servers,
      this.#ownToolSources.flatMap((source) => source(caller, servers)),
      elsewhere,
    );
  }

  #drop(isStale: (caller: Caller, view: ScopeView) => boolean): void {
    for (const [key, { caller, view }] of [...this.#views]) if (isStale(caller, view)) this.#views.delete(key);
    for (const listener of this.#listeners) listener();
  }
}

async function atMost(ms: number, attempts: readonly Promise<void>[]): Promise<void> {
  if (attempts.length > 0) await Promise.race([Promise.all(attempts), sleep(ms, undefined, { ref: false })]);
}

function concerns({ userId, scopeId }: Change, { person, scopeId: viewed }: Caller): boolean {
  return (
    (userId === undefined || userId === person.id) &&
    (scopeId === undefined || scopeId === viewed || scopeId === person.id)
  );
}
