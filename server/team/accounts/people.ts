import { z } from "zod";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Person } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import { replaceChanged } from "../../store/replace-changed.ts";
import type { Store } from "../../store/store.ts";

const ASKED_EMAILS = defineKind({ name: "asked-email", schema: z.string(), owner: "person" });

export function normalEmail(email: string): string {
  return email.trim().toLowerCase();
}

/** The accounts of the installation. The first is the owner, made on first start. */
export class People {
  readonly #store: Store;
  readonly #byId: Map<string, Person>;
  readonly #ownerId: string;
  readonly #askedEmails: Documents<typeof ASKED_EMAILS>;

  private constructor(store: Store, people: Person[], owner: Person) {
    this.#store = store;
    this.#byId = new Map([owner, ...people].map((person) => [person.id, person]));
    this.#ownerId = owner.id;
    this.#askedEmails = store.documents(ASKED_EMAILS);
    store.changes.onReload("person", async () => {
      const stored = new Map((await store.accounts.people()).map((person) => [person.id, person]));
      if (replaceChanged(this.#byId, stored, undefined).length > 0) store.changes.announceHere({ topic: "people" });
    });
  }

  static load(store: Store): Promise<People> {
    return store.withLock("first start", async () => {
      const people = await store.accounts.people();
      const owner =
        people.find(({ role }) => role === "owner") ??
        (await store.accounts.addPerson({ email: null, name: "Owner", role: "owner" }));
      return new People(store, people, owner);
    });
  }

  get owner(): Person {
    return this.#byId.get(this.#ownerId) as Person;
  }

  get count(): number {
    return this.#byId.size;
  }

  get(id: string): Person | undefined {
    return this.#byId.get(id);
  }

  all(): Person[] {
    return [...this.#byId.values()];
  }

  findByEmail(email: string): Person | undefined {
    const wanted = normalEmail(email);
    return this.#byId.values().find((person) => person.email === wanted);
  }

  require(idOrEmail: string): Person {
    const person = this.get(idOrEmail) ?? this.findByEmail(idOrEmail);
    if (!person)
      throw new ToolyardError(
        "not_found",
        `There is no account for ${idOrEmail}. An admin can invite them under Team, or with: toolyard user add`,
      );
    return person;
  }

  add(details: Omit<Person, "id">): Promise<Person> {
    return this.#inTurn(async () => {
      this.#assertFree(details.email);
      return this.#keep(await this.#store.accounts.addPerson(details));
    });
  }

  /** Changes only the given fields, so that editing a name cannot undo a demotion made meanwhile. */
  update(id: string, { name, email, role }: Partial<Omit<Person, "id">>): Promise<Person> {
    return this.#inTurn(async () => {
      const before = this.require(id);
      const person = { id, name: name ?? before.name, email: email ?? before.email, role: role ?? before.role };
      if (person.email !== before.email) this.#assertFree(person.email);
      await this.#store.accounts.updatePerson(person);
      if (email) await this.#askedEmails.delete(id);
      return this.#keep(person);
    });
  }

  /** The email counts for nothing until an admin sets it. Asking for the present one withdraws the request. */
  async askForEmail({ id, email: present }: Person, email: string): Promise<void> {
    await (email === present ? this.#askedEmails.delete(id) : this.#askedEmails.put(id, email, { userId: id }));
  }

  /** By person id. */
  askedEmails(): Promise<Map<string, string>> {
    return this.#askedEmails.all();
  }

  /** Their scope, keys, memberships and documents go with them. */
  remove(id: string): Promise<void> {
    return this.#inTurn(async () => {
      await this.#store.accounts.removePerson(this.require(id).id);
      this.#byId.delete(id);
      this.#store.changes.announce({ topic: "people" });
      await this.#store.forgetDeleted(id);
    });
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#store.withLock("people", work);
  }

  #assertFree(email: string | null): void {
    const holder = email === null ? undefined : this.findByEmail(email);
    if (holder) throw invalidFields({ email: `${holder.name} already has the email ${email}.` });
  }

  #keep(person: Person): Person {
    this.#byId.set(person.id, person);
    this.#store.changes.announce({ topic: "people" });
    return person;
  }
}
