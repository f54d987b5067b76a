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
  | "links"
  | "sign-ins"
  | "approvals"
  | "allowed-hosts"
  | "settings";

/** With neither id, the change concerns everybody. */
export interface Change {
  topic: Topic;
  userId?: string;
  scopeId?: string;
}

/** Tells the parts of this process that something changed. */
export class Changes {
  readonly #listeners = new Set<(change: Change) => void>();

  announce(change: Change): void {
    for (const listener of this.#listeners) listener(change);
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
