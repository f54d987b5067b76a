import type { UpstreamSession } from "./upstream-session.ts";

/** The clients that watch a server's resources. The server gets one subscription for each URI, again after a reconnection. */
export class ResourceWatchers {
  readonly #byUri = new Map<string, Set<() => void>>();
  #session: UpstreamSession | undefined;

  get any(): boolean {
    return this.#byUri.size > 0;
  }

  async attach(session: UpstreamSession): Promise<void> {
    this.#session = session;
    const uris = [...this.#byUri.keys()];
    if (session.modern) await session.listen(uris);
    else await Promise.allSettled(uris.map((uri) => session.request("resources/subscribe", { uri })));
  }

  /** Resolves to the function that stops watching. */
  async add(session: UpstreamSession, uri: string, onUpdate: () => void): Promise<() => void> {
    const known = this.#byUri.get(uri);
    const watchers = (known ?? new Set()).add(onUpdate);
    this.#byUri.set(uri, watchers);
    const remove = (): void => {
      if (!watchers.delete(onUpdate) || watchers.size > 0) return;
      this.#byUri.delete(uri);
      // A server that is gone has no subscription left to end.
      if (this.#session) this.#tell(this.#session, "resources/unsubscribe", uri).catch(() => {});
    };
    try {
      if (!known) await this.#tell(session, "resources/subscribe", uri);
    } catch (error) {
      remove();
      throw error;
    }
    return remove;
  }

  updated(uri: string): void {
    for (const onUpdate of this.#byUri.get(uri) ?? []) onUpdate();
  }

  #tell(session: UpstreamSession, method: string, uri: string): Promise<unknown> {
    return session.modern ? session.listen([...this.#byUri.keys()]) : session.request(method, { uri });
  }
}
