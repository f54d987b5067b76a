import type { Catalogs } from "../catalog/catalogs.ts";
import type { Caller } from "../model/people.ts";
import type { Connections, ListKind } from "../upstream/connections.ts";

/** Changes come in bursts, as when many servers connect. */
const SETTLE_MS = 25;

export interface ListWatcher {
  caller: Caller;
  /** Whether the tool list differs from the one last told. Saying yes counts as telling. */
  toolsChanged(): boolean;
  notify(kind: ListKind): void;
}

/** Tells the clients that hold a stream open when a list of theirs has changed, and only then. */
export class ListWatchers {
  readonly #watchers = new Set<ListWatcher>();
  #timer: NodeJS.Timeout | undefined;

  constructor(catalogs: Catalogs, connections: Connections) {
    catalogs.onChange(() => this.#checkSoon());
    connections.onListChanged((connection, kind) => {
      if (kind === "tools") return;
      for (const watcher of this.#watchers)
        if (catalogs.view(watcher.caller).server(connection.name)?.connection === connection) watcher.notify(kind);
    });
  }

  /** Returns the function that stops watching. */
  add(watcher: ListWatcher): () => void {
    this.#watchers.add(watcher);
    this.#checkSoon();
    return () => void this.#watchers.delete(watcher);
  }

  #checkSoon(): void {
    if (this.#watchers.size === 0) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const watcher of this.#watchers) if (watcher.toolsChanged()) watcher.notify("tools");
    }, SETTLE_MS).unref();
  }
}
