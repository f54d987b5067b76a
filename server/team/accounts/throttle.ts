import { z } from "zod";
import type { Documents } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import { hashToken } from "./tokens.ts";

/** The most attempts that each name may make. */
export type Limits = Record<string, number>;

const countSchema = z.object({ attempts: z.number(), endsAt: z.number() });

const ATTEMPTS = {
  password: defineKind({ name: "password-attempts", schema: countSchema, owner: "installation" }),
  "machine-login": defineKind({ name: "machine-login-attempts", schema: countSchema, owner: "installation" }),
};

type Count = z.infer<typeof countSchema>;

/**
 * Counts attempts by name, in the database, so that all replicas count together and a restart forgets nothing.
 * A count is forgotten a fixed time after its first attempt, however many follow.
 */
export class Throttle {
  readonly #store: Store;
  readonly #lock: string;
  readonly #counts: Documents<(typeof ATTEMPTS)[keyof typeof ATTEMPTS]>;
  readonly #windowMs: number;

  constructor(store: Store, name: keyof typeof ATTEMPTS, windowMs: number) {
    this.#store = store;
    this.#lock = ATTEMPTS[name].name;
    this.#counts = store.documents(ATTEMPTS[name]);
    this.#windowMs = windowMs;
  }

  /** Takes no lock. Ask before `take`, so that a flood of refused attempts does not queue ahead of other people. */
  async isUsedUp(limits: Limits): Promise<boolean> {
    return (await this.#read(limits)).some(({ isUsedUp }) => isUsedUp);
  }

  /** Counts one attempt against every limit, or none when one is used up. Returns the function that takes it back. */
  take(limits: Limits): Promise<(() => Promise<void>) | undefined> {
    return this.#store.withLock(this.#lock, async () => {
      const taken = await this.#read(limits);
      if (taken.some(({ isUsedUp }) => isUsedUp)) return undefined;
      for (const { id, count } of taken) await this.#add(id, count, 1);
      return () =>
        this.#store.withLock(this.#lock, async () => {
          for (const { id, count } of taken) {
            const now = await this.#counts.get(id);
            if (now?.endsAt === count.endsAt) await this.#add(id, now, -1);
          }
        });
    });
  }

  async #read(limits: Limits): Promise<{ id: string; count: Count; isUsedUp: boolean }[]> {
    // Ids are not encrypted, and a name may hold an address or whatever was typed as an email.
    const byId = new Map(Object.entries(limits).map(([name, max]) => [hashToken(name), max]));
    const counts = await this.#counts.getMany([...byId.keys()]);
    return [...byId].map(([id, max]) => {
      const count = counts.get(id) ?? { attempts: 0, endsAt: Date.now() + this.#windowMs };
      return { id, count, isUsedUp: count.attempts >= max };
    });
  }

  async #add(id: string, { attempts, endsAt }: Count, change: number): Promise<void> {
    if (attempts + change === 0) await this.#counts.delete(id);
    else await this.#counts.put(id, { attempts: attempts + change, endsAt }, { expiresAt: new Date(endsAt) });
  }
}
