import type { Person } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";
import type { People } from "./people.ts";
import { hashToken, randomToken } from "./tokens.ts";

export const SESSION_LIFETIME_SECONDS = 30 * 24 * 3600;
const SIGN_IN_TOKEN_MINUTES = 60;

/** Browser sessions, and the one-time links that start them. A cookie only names a session, so it can be revoked. */
export class Sessions {
  readonly #store: Store;
  readonly #people: People;
  readonly #sessions: Documents<{ userId: string }>;
  readonly #signInTokens: Documents<{ userId: string }>;

  constructor(store: Store, people: People) {
    this.#store = store;
    this.#people = people;
    this.#sessions = store.documents("session");
    this.#signInTokens = store.documents("sign-in-link");
  }

  async createSignInToken(userId: string): Promise<string> {
    const token = randomToken();
    await this.#signInTokens.put(
      hashToken(token),
      { userId },
      { userId, expiresAt: new Date(Date.now() + SIGN_IN_TOKEN_MINUTES * 60_000) },
    );
    return token;
  }

  async redeemSignInToken(token: string): Promise<Person | undefined> {
    const ticket = await this.#signInTokens.take(hashToken(token));
    return ticket && this.#people.get(ticket.userId);
  }

  async start(userId: string): Promise<string> {
    const id = randomToken();
    await this.#sessions.put(
      id,
      { userId },
      { userId, expiresAt: new Date(Date.now() + SESSION_LIFETIME_SECONDS * 1000) },
    );
    return id;
  }

  async personOf(id: string): Promise<Person | undefined> {
    const session = await this.#sessions.get(id);
    return session && this.#people.get(session.userId);
  }

  /** Sign-in links that were not used yet end too. */
  async endAll(userId: string, { except }: { except?: string } = {}): Promise<void> {
    for (const documents of [this.#signInTokens, this.#sessions])
      for (const id of (await documents.all({ userId })).keys()) if (id !== except) await documents.delete(id);
    this.#store.changes.announce({ topic: "people", userId });
  }

  async end(id: string): Promise<void> {
    const session = await this.#sessions.take(id);
    if (session) this.#store.changes.announce({ topic: "people", userId: session.userId });
  }
}
