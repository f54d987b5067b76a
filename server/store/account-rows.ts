import { randomUUID } from "node:crypto";
import type { AccountRole, Person } from "../model/people.ts";
import type { Database } from "./database.ts";

export interface KeyRow {
  id: string;
  hash: string;
  /** The key's last characters, to recognise it by. */
  hint: string;
  label: string;
  userId: string;
  scopeId: string;
  server: string | null;
  folder: string | null;
  manage: boolean;
  createdAt: Date;
  lastUsedAt: Date | null;
}

/** A person's own scope has the person's id. */
export class AccountRows {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async people(): Promise<Person[]> {
    const rows = await this.#database.run(({ user }) => user.findMany({ orderBy: { createdAt: "asc" } }));
    return rows.map(({ id, email, name, role }) => ({ id, email, name, role: role as AccountRole }));
  }

  async addPerson(details: Omit<Person, "id">): Promise<Person> {
    const person = { id: randomUUID(), ...details };
    await this.#database.run(({ user }) =>
      user.create({ data: { ...person, scope: { create: { id: person.id, name: "My servers", settings: "{}" } } } }),
    );
    return person;
  }

  async updatePerson({ id, ...data }: Person): Promise<void> {
    await this.#database.run(({ user }) => user.update({ where: { id }, data }));
  }

  async removePerson(id: string): Promise<void> {
    await this.#database.run(({ user }) => user.delete({ where: { id } }));
  }

  keys(): Promise<KeyRow[]> {
    return this.#database.run(({ key }) => key.findMany({ orderBy: { createdAt: "asc" } }));
  }

  async addKey(data: KeyRow): Promise<void> {
    await this.#database.run(({ key }) => key.create({ data }));
  }

  async noteKeyUse(id: string, lastUsedAt: Date): Promise<void> {
    await this.#database.run(({ key }) => key.updateMany({ where: { id }, data: { lastUsedAt } }));
  }

  async removeKey(id: string): Promise<void> {
    await this.#database.run(({ key }) => key.deleteMany({ where: { id } }));
  }
}
