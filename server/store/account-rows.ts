import { randomUUID } from "node:crypto";
import type { Person } from "../domain/people.ts";
import type { Database } from "./database.ts";
import type { AuditEvent, Key } from "./generated/browser.ts";
import { selectRows } from "./plain-sql.ts";

/** `machine` comes from `toolyard login`, and `oauth` from a client that signed in. */
export type KeyKind = "key" | "machine" | "oauth";

export interface KeyRow extends Key {
  kind: KeyKind;
}

export type AuditRow = AuditEvent;

/** A person's own scope has the person's id. */
export class AccountRows {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  people(): Promise<Person[]> {
    return this.#database.run(
      (tables) => tables.$queryRaw`SELECT "id", "email", "name", "role" FROM "User" ORDER BY "createdAt"`,
    );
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

  keys(id?: string): Promise<KeyRow[]> {
    return this.#database.run((tables) => selectRows<KeyRow>(tables, "Key", { id }, "createdAt"));
  }

  async addKey(data: KeyRow): Promise<void> {
    await this.#database.run(({ key }) => key.create({ data }));
  }

  async noteKeyUse(id: string, lastUsedAt: Date): Promise<void> {
    await this.#database.run(
      (tables) => tables.$executeRaw`UPDATE "Key" SET "lastUsedAt" = ${lastUsedAt} WHERE "id" = ${id}`,
    );
  }

  async setKeyServer(id: string, server: string): Promise<void> {
    await this.#database.run(({ key }) => key.updateMany({ where: { id }, data: { server } }));
  }

  async removeKeys(ids: string[]): Promise<void> {
    await this.#database.run(({ key }) => key.deleteMany({ where: { id: { in: ids } } }));
  }

  /** Adds nothing when the same event is there from `unlessSince` on. */
  async addAuditEvent(data: Omit<AuditRow, "id" | "at">, unlessSince?: Date): Promise<void> {
    await this.#database.run(async ({ auditEvent }) => {
      const last = unlessSince && (await auditEvent.findFirst({ where: data, orderBy: { id: "desc" } }));
      if (!last || last.at < unlessSince) await auditEvent.create({ data });
    });
  }

  /** Newest first. */
  auditEvents({ scopeId, before, limit }: { scopeId?: string; before?: number; limit: number }): Promise<AuditRow[]> {
    return this.#database.run(({ auditEvent }) =>
      auditEvent.findMany({ where: { scopeId, id: { lt: before } }, orderBy: { id: "desc" }, take: limit }),
    );
  }

  async lastAuditTimeBefore(time: number): Promise<number | undefined> {
    const event = await this.#database.run(({ auditEvent }) =>
      auditEvent.findFirst({ where: { at: { lt: new Date(time) } }, orderBy: { id: "desc" } }),
    );
    return event?.at.getTime();
  }

  async pruneAuditEvents({ refused, keep, since }: { refused: boolean; keep: number; since: Date }): Promise<void> {
    await this.#database.run(async ({ auditEvent }) => {
      const firstExtra = await auditEvent.findFirst({ where: { refused }, orderBy: { id: "desc" }, skip: keep });
      await auditEvent.deleteMany({
        where: { refused, OR: [{ at: { lt: since } }, { id: { lte: firstExtra?.id ?? 0 } }] },
      });
    });
  }
}
