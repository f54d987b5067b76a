import type { Catalogs } from "../tools/catalog/catalogs.ts";
import { type ScopeView, sharesExtras } from "../tools/catalog/scope-view.ts";
import type { Caller } from "../domain/people.ts";
import type { ListKind } from "../upstream/connections.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";

/** Changes come in bursts, as when many servers connect. */
const SETTLE_MS = 25;

export interface ListWatcher {
  caller: Caller;
  /** Whether the tool list differs from the one last told. Saying yes counts as telling. */
  toolsChanged(): boolean;
  notify(kind: ListKind): void;
}

export function connectUnlisted({ servers }: ScopeView): void {
  for (const { visible, connection } of servers)
    if (!visible.listed && connection.state === "stopped") void connection.warm();
}

/** Tells the clients that hold a stream open when a list of theirs has changed, and only then. */
export class ListWatchers {
  readonly #catalogs: Catalogs;
  /** Each with the servers whose prompts it could list when it was last told. */
  readonly #watchers = new Map<ListWatcher, string>();
  #timer: NodeJS.Timeout | undefined;

  constructor({ catalogs, connections }: ToolsParts<"catalogs" | "connections">) {
    this.#catalogs = catalogs;
    catalogs.onChange(() => this.#checkSoon());
    connections.onListChanged((connection, kind) => {
      if (kind === "tools") return;
      for (const watcher of this.#watchers.keys())
        if (catalogs.view(watcher.caller).server(connection.name)?.connection === connection) watcher.notify(kind);
    });
  }

  /** Returns the function that stops watching. */
  add(watcher: ListWatcher): () => void {
    this.#watchers.set(watcher, this.#promptServers(watcher));
    this.#checkSoon();
    return () => void this.#watchers.delete(watcher);
  }

  #checkSoon(): void {
    if (this.#watchers.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const [watcher, told] of this.#watchers) {
        // A server that was just added or edited has tools to tell of only once it has connected.
        connectUnlisted(this.#catalogs.view(watcher.caller));
        const promptServers = this.#promptServers(watcher);
        this.#watchers.set(watcher, promptServers);
        if (watcher.toolsChanged()) watcher.notify("tools");
        if (promptServers !== told) watcher.notify("prompts");
      }
    }, SETTLE_MS).unref();
  }

  #promptServers({ caller }: ListWatcher): string {
    const { servers } = this.#catalogs.view(caller);
    return servers
      .flatMap((server) =>
        sharesExtras(server) && server.connection.listing?.capabilities.prompts ? [server.reached.name] : [],
      )
      .join();
  }
}
