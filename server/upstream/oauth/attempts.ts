import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Documents } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";
import type { Discovery, OAuthClient } from "./credential.ts";

const ATTEMPT_MAX_MS = 10 * 60_000;
const OUTCOME_KEPT_MS = 60 * 60_000;
const EXPIRED = "The sign-in was not approved within 10 minutes.";

export interface Started {
  authorizationUrl: string;
  redirectUri: string;
  /** The browser will end on a page that does not load, whose address the person must paste. */
  needsPaste: boolean;
}

/** Whose sign-in an attempt is. */
export interface Holder {
  serverSignInId: string;
  userId: string;
}

/** A sign-in that waits for a person's approval. */
export interface Attempt extends Holder {
  state: string;
  /** The server, and its transport fields when the attempt began. */
  scopeId: string;
  name: string;
  destination: string;
  discovery: Discovery;
  client: OAuthClient;
  scope: string | undefined;
  codeVerifier: string;
  started: Started;
  /** The loopback name that the panel is open under. */
  panelHostname?: string;
}

interface Progress {
  state: string;
  endsAt: number;
  waiting?: Started;
  problem?: string;
}

/** Keeps attempts where any replica can finish them. A new one for a sign-in ends the one before. */
export class Attempts {
  readonly #store: Store;
  /** By `state`, until an answer arrives. */
  readonly #unanswered: Documents<Attempt>;
  /** The latest of each sign-in, until it has succeeded. */
  readonly #progress: Documents<Progress>;
  readonly #listeners = new Map<string, { attempt: Attempt; listener: Server; port: number }>();

  constructor(store: Store) {
    this.#store = store;
    this.#unanswered = store.documents("oauth-attempt");
    this.#progress = store.documents("oauth-progress");
  }

  async statusOf(serverSignInId: string): Promise<{ waiting?: Started; problem?: string }> {
    const { waiting, problem, endsAt = 0 } = (await this.#progress.get(serverSignInId)) ?? {};
    return waiting && endsAt <= Date.now() ? { problem: EXPIRED } : { waiting, problem };
  }

  async begin(attempt: Attempt, listener: Server | undefined): Promise<void> {
    const { state, userId, started } = attempt;
    const endsAt = Date.now() + ATTEMPT_MAX_MS;
    await this.cancel(attempt);
    if (listener) {
      this.#listeners.set(state, { attempt, listener, port: (listener.address() as AddressInfo).port });
      setTimeout(() => this.#stopListening(state), ATTEMPT_MAX_MS).unref();
    }
    await this.#unanswered.put(state, attempt, { userId, expiresAt: new Date(endsAt) });
    await this.#report(attempt, { state, endsAt, waiting: started });
  }

  peek(state: string): Promise<Attempt | undefined> {
    return this.#unanswered.get(state);
  }

  /** Each attempt is given out once. */
  take(state: string): Promise<Attempt | undefined> {
    return this.#unanswered.take(state);
  }

  async end(attempt: Holder & { state: string }, problem?: string): Promise<void> {
    const { state, serverSignInId } = attempt;
    this.#stopListening(state);
    await this.#unanswered.delete(state);
    if ((await this.#progress.get(serverSignInId))?.state === state)
      await this.#report(attempt, problem === undefined ? undefined : { state, endsAt: 0, problem });
  }

  /** True when the sign-in's last attempt had not succeeded. */
  async cancel({ serverSignInId, userId }: Holder): Promise<boolean> {
    const latest = await this.#progress.get(serverSignInId);
    if (latest) await this.end({ serverSignInId, userId, state: latest.state });
    return latest !== undefined;
  }

  async freePort(wanted: number): Promise<void> {
    for (const { attempt, port } of [...this.#listeners.values()])
      if (port === wanted) await this.end(attempt, "Another sign-in took its callback port.");
  }

  async close(): Promise<void> {
    await Promise.all([...this.#listeners.values()].map(({ attempt }) => this.end(attempt)));
  }

  #stopListening(state: string): void {
    this.#listeners.get(state)?.listener.close();
    this.#listeners.delete(state);
  }

  async #report({ serverSignInId, userId }: Holder, progress: Progress | undefined): Promise<void> {
    const expiresAt = new Date(Date.now() + OUTCOME_KEPT_MS);
    await (progress
      ? this.#progress.put(serverSignInId, progress, { userId, expiresAt })
      : this.#progress.delete(serverSignInId));
    this.#store.changes.announce({ topic: "status", userId });
  }
}
