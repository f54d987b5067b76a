import { z } from "zod";
import type { Person } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { People } from "./people.ts";
import { hashToken, randomToken } from "./tokens.ts";

export const SESSION_LIFETIME_SECONDS = 30 * 24 * 3600;
const SIGN_IN_TOKEN_MINUTES = 60;
const FRESH_LINK_MINUTES = 15;

const signedIn = z.object({ userId: z.string() });
const SESSIONS = defineKind({
  name: "session",
  schema: signedIn.extend({ linkUsedAt: z.number().optional() }),
  owner: "person",
  topic: "people",
  keptMs: SESSION_LIFETIME_SECONDS * 1000,
  isDisposable: true,
});
const SIGN_IN_TOKENS = defineKind({
  name: "sign-in-link",
  schema: signedIn,
  owner: "person",
  keptMs: SIGN_IN_TOKEN_MINUTES * 60_000,
  isDisposable: true,
});

/** Browser sessions, and the one-time links that start them. A cookie only names a session, so it can be revoked. */
export class Sessions {
  readonly #people: People;
  readonly #sessions: Documents<typeof SESSIONS>;
  readonly #signInTokens: Documents<typeof SIGN_IN_TOKENS>;

  constructor(store: Store, people: People) {
    this.#people = people;
    this.#sessions = store.documents(SESSIONS);
    this.#signInTokens = store.documents(SIGN_IN_TOKENS);
  }

  async createSignInToken(userId: string): Promise<string> {
    const token = randomToken();
    await this.#signInTokens.put(hashToken(token), { userId }, { userId });
    return token;
  }

  async redeemSignInToken(token: string): Promise<Person | undefined> {
    const ticket = await this.#signInTokens.take(hashToken(token));
    return ticket && this.#people.get(ticket.userId);
  }

  async start(userId: string, { byLink = false } = {}): Promise<string> {
    const id = randomToken();
    await this.#sessions.put(id, { userId, ...(byLink && { linkUsedAt: Date.now() }) }, { userId });
    return id;
  }

  async personOf(id: string): Promise<Person | undefined> {
    const session = await this.#sessions.get(id);
    return session && this.#people.get(session.userId);
  }

  /** Whether a one-time link started this session a moment ago. */
  async isFreshFromLink(id: string): Promise<boolean> {
    const { linkUsedAt = 0 } = (await this.#sessions.get(id)) ?? {};
    return Date.now() - linkUsedAt < FRESH_LINK_MINUTES * 60_000;
  }

  /** Sign-in links that were not used yet end too. */
  async endAll(userId: string, { except }: { except?: string } = {}): Promise<void> {
    await this.#signInTokens.deleteAll({ userId });
    const ids = (await this.#sessions.ids({ userId })).filter((id) => id !== except);
    await this.#sessions.deleteAll({ ids });
  }

  async end(id: string): Promise<void> {
    await this.#sessions.delete(id);
  }
}
