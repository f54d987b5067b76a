import { z } from "zod";
import { invalidFields } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { Person } from "../../domain/people.ts";
import type { CachedDocuments, Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { People } from "./people.ts";

/** An outside service that people sign in with. `url` is an OIDC issuer, or the address of a GitHub. */
export const PROVIDERS = defineKind({
  name: "sign-in-provider",
  schema: z.object({
    id: z.string(),
    kind: z.enum(["github", "oidc"]),
    name: z.string(),
    url: z.string(),
    clientId: z.string(),
    clientSecret: z.string(),
  }),
  owner: "installation",
  topic: "people",
});

export type Provider = ValueOf<typeof PROVIDERS>;

const OUTSIDE_IDENTITIES = defineKind({
  name: "outside-identity",
  schema: z.object({ userId: z.string(), url: z.string() }),
  owner: "person",
});

/** Who a provider says has signed in. */
export interface OutsideIdentity {
  subject: string;
  verifiedEmails: string[];
}

/** The providers that admins have set up, and which of their users is which person here. */
export class Providers {
  readonly #people: People;
  readonly #masker: Masker;
  readonly #providers: CachedDocuments<typeof PROVIDERS>;
  readonly #identities: Documents<typeof OUTSIDE_IDENTITIES>;

  constructor(store: Store, people: People, masker: Masker, providers: CachedDocuments<typeof PROVIDERS>) {
    this.#people = people;
    this.#masker = masker;
    this.#providers = providers;
    this.#identities = store.documents(OUTSIDE_IDENTITIES);
    masker.add(...this.all().map(({ clientSecret }) => clientSecret));
  }

  all(): Provider[] {
    return [...this.#providers.entries()].map(([, provider]) => provider);
  }

  /** Without a new secret the old one stays, but it never follows a provider to another address. */
  async save(edited: Omit<Provider, "clientSecret"> & { clientSecret?: string }): Promise<Provider> {
    const before = this.#providers.get(edited.id);
    const clientSecret = edited.clientSecret ?? (before?.url === edited.url ? before.clientSecret : undefined);
    if (clientSecret === undefined) throw invalidFields({ clientSecret: "Enter the client secret." });
    const provider = { ...edited, clientSecret };
    this.#masker.add(clientSecret);
    await this.#providers.put(provider.id, provider);
    return provider;
  }

  remove(id: string): Promise<boolean> {
    return this.#providers.delete(id);
  }

  /**
   * The person behind an identity, who is linked to it on first use: `signedIn` if they asked for that, or else the
   * holder of a verified email. Never the owner by email, since an admin can set up a provider that vouches for anything.
   */
  async personOf({ url }: Provider, identity: OutsideIdentity, signedIn?: Person): Promise<Person | undefined> {
    // By address, not by id: a provider that is pointed elsewhere inherits nobody.
    const id = `${url} ${identity.subject}`;
    const known = await this.#identities.get(id);
    if (known) return signedIn && signedIn.id !== known.userId ? undefined : this.#people.get(known.userId);
    const person =
      signedIn ??
      identity.verifiedEmails
        .map((email) => this.#people.findByEmail(email))
        .find((found) => found && found.role !== "owner");
    if (person) await this.#identities.put(id, { userId: person.id, url }, { userId: person.id });
    return person;
  }

  async attachedTo(userId: string): Promise<Provider[]> {
    const identities = [...(await this.#identities.all({ userId })).values()];
    return this.all().filter(({ url }) => identities.some((identity) => identity.url === url));
  }

  /** Also to a provider that has since been unlinked, removed or pointed elsewhere. */
  async wasEverAttached(userId: string): Promise<boolean> {
    return (await this.#identities.ids({ userId })).length > 0;
  }

  /** From one provider, or from all. */
  async detach(userId: string, provider?: Provider): Promise<void> {
    // An identity at no address signs nobody in. Without it they could pass for a newcomer, whose link revokes no keys.
    if (provider) await this.#identities.put(`unlinked ${userId}`, { userId, url: "" }, { userId });
    for (const [id, { url }] of await this.#identities.all({ userId }))
      if (!provider || provider.url === url) await this.#identities.delete(id);
  }
}
