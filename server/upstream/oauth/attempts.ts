import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { z } from "zod";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Discovery, OAuthClient } from "./credential.ts";

const ATTEMPT_MAX_MS = 10 * 60_000;
const OUTCOME_KEPT_MS = 60 * 60_000;
const EXPIRED = "The sign-in was not approved within 10 minutes.";

const startedSchema = z.object({
  authorizationUrl: z.string(),
  redirectUri: z.string(),
  /** The browser will end on a page that does not load, whose address the person must paste. */
  needsPaste: z.boolean(),
});

/** The sign-ins that wait for a person's approval, by `state`. */
const UNANSWERED = defineKind({
  name: "oauth-attempt",
  schema: z.object({
    serverSignInId: z.string(),
    userId: z.string(),
    state: z.string(),
    /** The server, and its transport fields when the attempt began. */
    scopeId: z.string(),
    name: z.string(),
    destination: z.string(),
    discovery: anyObject<Discovery>(),
    client: anyObject<OAuthClient>(),
    scope: z.string().optional(),
    codeVerifier: z.string(),
    started: startedSchema,
    /** The loopback name that the panel is open under. */
    panelHostname: z.string().optional(),
  }),
  upgrades: [({ signInId, ...rest }: { signInId: string }) => ({ serverSignInId: signInId, ...rest })],
  owner: "person",
});

/** The latest attempt of each sign-in, until it has succeeded. */
const PROGRESS = defineKind({
  name: "oauth-progress",
  schema: z.object({
    state: z.string(),
    endsAt: z.number(),
    waiting: startedSchema.optional(),
    problem: z.string().optional(),
  }),
  owner: "person",
  topic: "status",
  keptMs: OUTCOME_KEPT_MS,
  isDisposable: true,
});

export type Started = z.infer<typeof startedSchema>;
export type Attempt = ValueOf<typeof UNANSWERED>;
/** Whose sign-in an attempt is. */
export type Holder = Pick<Attempt, "serverSignInId" | "userId">;

/** Keeps attempts where any replica can finish them. A new one for a sign-in ends the one before. */
export class Attempts {
  readonly #unanswered: Documents<typeof UNANSWERED>;
  readonly #progress: Documents<typeof PROGRESS>;
  readonly #listeners = new Map<string, { attempt: Attempt; listener: Server; port: number }>();

  constructor(store: Store) {
    this.#unanswered = store.documents(UNANSWERED);
    this.#progress = store.documents(PROGRESS);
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
    await this.#progress.put(attempt.serverSignInId, { state, endsAt, waiting: started }, { userId });
  }

  peek(state: string): Promise<Attempt | undefined> {
    return this.#unanswered.get(state);
  }

  /** Each attempt is given out once. */
  take(state: string): Promise<Attempt | undefined> {
    return this.#unanswered.take(state);
  }

  async end({ state, serverSignInId, userId }: Holder & { state: string }, problem?: string): Promise<void> {
    this.#stopListening(state);
    await this.#unanswered.delete(state);
    if ((await this.#progress.get(serverSignInId))?.state !== state) return;
    if (problem === undefined) await this.#progress.delete(serverSignInId);
    else await this.#progress.put(serverSignInId, { state, endsAt: 0, problem }, { userId });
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
}
