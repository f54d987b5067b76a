import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import type { Documents } from "../store/documents.ts";
import type { Store } from "../store/store.ts";
import { ClientSession, MCP_SESSIONS, type SessionState } from "./client-session.ts";

const IN_MEMORY_MAX = 10_000;
const IN_MEMORY_IDLE_MS = 3_600_000;
const STORED_DAYS = 7;

/** The open MCP sessions. Few clients say goodbye, so an idle one leaves memory, and later the database. */
export class ClientSessions {
  readonly #stored: Documents<typeof MCP_SESSIONS>;
  readonly #log: Logger;
  readonly #isShared: boolean;
  readonly #sessions = new LRUCache<string, ClientSession>({
    max: IN_MEMORY_MAX,
    dispose: (session) => session.close(),
  });
  readonly #usedAt = new WeakMap<ClientSession, number>();

  constructor(store: Store, log: Logger) {
    this.#stored = store.documents(MCP_SESSIONS);
    this.#log = log;
    this.#isShared = store.isShared;
  }

  async open(state: SessionState): Promise<ClientSession> {
    const session = this.#keep(randomUUID(), state);
    // The client's next request may go to another replica.
    const saved = this.#save(session.id, state);
    if (this.#isShared) await saved;
    return session;
  }

  /** Undefined also for a session that is only in the database: see `restore`. */
  get(id: string, binding: string): ClientSession | undefined {
    const session = this.#sessions.get(id);
    if (session?.state.binding !== binding) return undefined;
    this.#usedAt.set(session, Date.now());
    return session;
  }

  async restore(id: string, binding: string): Promise<ClientSession | undefined> {
    const state = await this.#stored.get(id);
    if (state?.binding !== binding) return undefined;
    void this.#save(id, state);
    return this.get(id, binding) ?? this.#keep(id, state);
  }

  async end({ id }: ClientSession): Promise<void> {
    this.#sessions.delete(id);
    await this.#stored.delete(id);
  }

  dropIdle(): void {
    for (const [id, session] of [...this.#sessions]) {
      const isIdle =
        !session.stream &&
        session.running.size === 0 &&
        Date.now() - (this.#usedAt.get(session) ?? 0) > IN_MEMORY_IDLE_MS;
      if (isIdle) this.#sessions.delete(id);
    }
  }

  /** Saving also starts its days again. */
  #save(id: string, state: SessionState): Promise<void> {
    const lifetime = { userId: state.userId, expiresAt: new Date(Date.now() + STORED_DAYS * 86_400_000) };
    return this.#stored
      .put(id, state, lifetime)
      .catch((err: unknown) =>
        this.#log.warn({ err }, "An MCP session could not be stored, so it will not survive a restart"),
      );
  }

  #keep(id: string, state: SessionState): ClientSession {
    const session = new ClientSession(id, state, () => void this.#save(id, state));
    this.#sessions.set(id, session);
    this.#usedAt.set(session, Date.now());
    return session;
  }
}
