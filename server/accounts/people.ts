import { ToolyardError } from "../model/errors.ts";
import type { Person } from "../model/people.ts";
import type { Store } from "../store/store.ts";

/** The accounts of the installation. The first is the owner, made on first start. */
export class People {
  readonly #store: Store;
  readonly #byId: Map<string, Person>;
  readonly #ownerId: string;

  private constructor(store: Store, people: Person[], owner: Person) {
    this.#store = store;
    this.#byId = new Map([owner, ...people].map((person) => [person.id, person]));
    this.#ownerId = owner.id;
  }

  static async load(store: Store): Promise<People> {
    const people = await store.accounts.people();
    const owner =
      people.find(({ role }) => role === "owner") ??
      (await store.accounts.addPerson({ email: null, name: "Owner", role: "owner" }));
    return new People(store, people, owner);
  }

  get owner(): Person {
    return this.#byId.get(this.#ownerId) as Person;
  }

  get(id: string): Person | undefined {
    return this.#byId.get(id);
  }

  all(): Person[] {
    return [...this.#byId.values()];
  }

  findByEmail(email: string): Person | undefined {
    return this.all().find((person) => person.email === email.trim().toLowerCase());
  }

  requireByEmail(email: string): Person {
    const person = this.findByEmail(email);
    if (!person)
      throw new ToolyardError(
        "not_found",
        `No account has the email ${email}. Add one with: toolyard user add ${email}`,
      );
    return person;
  }

  async add(details: Omit<Person, "id">): Promise<Person> {
    return this.#keep(await this.#store.accounts.addPerson(details));
  }

  async update(person: Person): Promise<Person> {
    await this.#store.accounts.updatePerson(person);
    return this.#keep(person);
  }

  /** Their scope, keys, memberships and documents go with them. */
  async remove(id: string): Promise<void> {
    if (id === this.#ownerId) throw new ToolyardError("forbidden", "The owner cannot be removed.");
    await this.#store.accounts.removePerson(id);
    this.#byId.delete(id);
    this.#store.changes.announce({ topic: "people" });
  }

  #keep(person: Person): Person {
    this.#byId.set(person.id, person);
    this.#store.changes.announce({ topic: "people" });
    return person;
  }
}
