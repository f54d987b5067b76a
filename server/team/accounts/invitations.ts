import { z } from "zod";
import { mayRunPrograms, type Person } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { People } from "./people.ts";
import { hashToken, randomToken } from "./tokens.ts";

const LIFETIME_HOURS = { invitation: 7 * 24, reset: 24 };

/** A link that lets its bearer choose an account's password. */
const INVITATIONS = defineKind({
  name: "invitation",
  schema: z.object({
    kind: z.enum(["invitation", "reset"]),
    userId: z.string(),
    madeBy: z.string(),
    expiresAt: z.string(),
  }),
  owner: "person",
  topic: "people",
  announceTo: "everybody",
});

export type Invitation = ValueOf<typeof INVITATIONS>;

/** Invitation and reset links. A person has at most one, and only its hash is kept. */
export class Invitations {
  readonly #people: People;
  readonly #byHash: Documents<typeof INVITATIONS>;

  constructor(store: Store, people: People) {
    this.#people = people;
    this.#byHash = store.documents(INVITATIONS);
  }

  async create(kind: Invitation["kind"], userId: string, madeBy: string): Promise<{ token: string; expiresAt: Date }> {
    await this.cancel(userId);
    const [token, expiresAt] = [randomToken(), new Date(Date.now() + LIFETIME_HOURS[kind] * 3_600_000)];
    await this.#byHash.put(
      hashToken(token),
      { kind, userId, madeBy, expiresAt: expiresAt.toISOString() },
      { userId, expiresAt },
    );
    return { token, expiresAt };
  }

  async open(): Promise<Invitation[]> {
    return [...(await this.#byHash.all()).values()].filter((invitation) => this.#holderOf(invitation));
  }

  async find(token: string, { useUp = false } = {}): Promise<{ kind: Invitation["kind"]; person: Person } | undefined> {
    const invitation = await (useUp ? this.#byHash.take(hashToken(token)) : this.#byHash.get(hashToken(token)));
    const person = invitation && this.#holderOf(invitation);
    return person && { kind: invitation.kind, person };
  }

  async cancel(userId: string): Promise<void> {
    await this.#byHash.deleteAll({ userId });
  }

  /** Deletes the links that their makers' roles have ended, so that a promotion cannot bring one back. */
  async dropEnded(): Promise<void> {
    const ids = [...(await this.#byHash.all())].flatMap(([id, invitation]) => (this.#holderOf(invitation) ? [] : id));
    await this.#byHash.deleteAll({ ids });
  }

  /** An admin who is demoted or removed cannot keep a way into other accounts. */
  #holderOf({ userId, madeBy }: Invitation): Person | undefined {
    const maker = this.#people.get(madeBy);
    return maker && mayRunPrograms(maker) ? this.#people.get(userId) : undefined;
  }
}
