/** What changed, in the coarse terms that caches and open pages act on. */
export type Topic =
  | "servers"
  | "status"
  | "log"
  | "traces"
  | "keys"
  | "people"
  | "secrets"
  | "scripts"
  | "api-documents"
  | "links"
  | "sign-ins"
  | "approvals"
  | "settings";

/** With neither id, the change concerns everybody. */
export interface Change {
  topic: Topic;
  userId?: string;
  scopeId?: string;
}

/** Reads one thing of a source again from the database, or without an id, all of them. */
type Reloader = (id: string | undefined) => Promise<void>;

/** Tells the parts of this process, and the other replicas, that something changed. */
export class Changes {
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #reloaders = new Map<string, Reloader>();
  #forward: ((change: Change) => void) | undefined;

  announce(change: Change): void {
    this.announceHere(change);
    this.#forward?.(change);
  }

  announceHere(change: Change): void {
    for (const listener of this.#listeners) listener(change);
  }

  forwardTo(replicas: (change: Change) => void): void {
    this.#forward = replicas;
  }

  /** Whatever holds rows in memory says here how to read them again when a replica has written them. */
  onReload(source: "person" | "key" | "scope" | `document ${string}`, reloader: Reloader): void {
    this.#reloaders.set(source, reloader);
  }

  async reload(source: string, id: string | undefined): Promise<void> {
    await this.#reloaders.get(source)?.(id);
  }

  async reloadDocuments(): Promise<void> {
    for (const [source, reloader] of this.#reloaders) if (source.startsWith("document ")) await reloader(undefined);
  }

  async reloadAll(): Promise<void> {
    for (const reloader of this.#reloaders.values()) await reloader(undefined);
    for (const topic of ["approvals", "sign-ins", "traces"] as const) this.announceHere({ topic });
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  on(topics: readonly Topic[], listener: (change: Change) => void): () => void {
    return this.subscribe((change) => topics.includes(change.topic) && listener(change));
  }
}
