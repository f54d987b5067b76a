import type { ProjectRole } from "../domain/people.ts";
import {
  identityOf,
  type Project,
  type Scope,
  type ScopeSettings,
  type ServerChange,
  type StoredServer,
} from "../domain/scope.ts";
import type { ServerConfig } from "../domain/server-entry.ts";
import type { Cipher } from "./cipher.ts";
import type { Database } from "./database.ts";
import type { Membership, Scope as ScopeRow, Server } from "./generated/client.ts";
import { selectRows } from "./plain-sql.ts";

export interface ServerWrite {
  name: string;
  /** Under another name, it is being renamed. */
  before: StoredServer | null;
  after: StoredServer | null;
}

export class ScopeRows {
  readonly #database: Database;
  readonly #cipher: Cipher;

  constructor(database: Database, cipher: Cipher) {
    this.#database = database;
    this.#cipher = cipher;
  }

  async load(id?: string): Promise<Scope[]> {
    const [rows, servers, memberships] = await this.#database.run(
      async (tables) =>
        [
          await selectRows<ScopeRow>(tables, "Scope", { id }, "name"),
          Map.groupBy(await selectRows<Server>(tables, "Server", { scopeId: id }, "position"), (row) => row.scopeId),
          Map.groupBy(
            await selectRows<Membership>(tables, "Membership", { scopeId: id }, "userId"),
            (row) => row.scopeId,
          ),
        ] as const,
    );
    return rows.map(({ id, slug, name, settings }) => ({
      ...(slug === null ? { kind: "personal" } : { kind: "project", slug }),
      id,
      name,
      settings: JSON.parse(settings) as ScopeSettings,
      servers: (servers.get(id) ?? []).map(({ name, revision, config }) => ({
        name,
        revision: Number(revision),
        ...this.#cipher.open<Pick<StoredServer, "id" | "copyOf" | "entry" | "options">>(config),
      })),
      members: new Map(memberships.get(id)?.map(({ userId, role }) => [userId, role as ProjectRole])),
    }));
  }

  async addProject({ id, slug, name, members }: Project): Promise<void> {
    const memberships = { create: [...members].map(([userId, role]) => ({ userId, role })) };
    await this.#database.run(({ scope }) => scope.create({ data: { id, slug, name, settings: "{}", memberships } }));
  }

  async update({ id, name, settings }: Scope): Promise<void> {
    await this.#database.run(({ scope }) =>
      scope.update({ where: { id }, data: { name, settings: JSON.stringify(settings) } }),
    );
  }

  async remove(id: string): Promise<void> {
    await this.#database.run(({ scope }) => scope.delete({ where: { id } }));
  }

  async setMember(scopeId: string, userId: string, role: ProjectRole | null): Promise<void> {
    await this.#database.transaction(async ({ membership }) => {
      await membership.deleteMany({ where: { scopeId, userId } });
      if (role) await membership.create({ data: { scopeId, userId, role } });
    });
  }

  /** Writes the servers and their history together. Resolves to the id of the last line of history. */
  async writeServers(scopeId: string, author: string, writes: readonly ServerWrite[]): Promise<number | undefined> {
    return this.#database.transaction(async ({ server, change }) => {
      const last = await server.findFirst({
        where: { scopeId },
        orderBy: { position: "desc" },
        select: { position: true },
      });
      let position = last?.position ?? 0;
      const added = [];
      for (const { name, before, after } of writes) {
        const data = after && {
          revision: after.revision,
          config: this.#cipher.seal({ id: after.id, copyOf: after.copyOf, ...configOf(after) }),
        };
        if (data && before?.name === name) await server.updateMany({ where: { scopeId, name }, data });
        else {
          if (before) await server.deleteMany({ where: { scopeId, name: before.name } });
          if (data) added.push({ scopeId, name, position: ++position, ...data });
        }
      }
      await server.createMany({ data: added });
      const written = await change.createManyAndReturn({
        select: { id: true },
        data: writes.map(({ name, before, after }) => ({
          scopeId,
          server: name,
          author,
          versions: this.#cipher.seal({
            identity: identityOf(after ?? before ?? { name }),
            renamedFrom: before && before.name !== name ? before.name : undefined,
            before: before && configOf(before),
            after: after && configOf(after),
          }),
        })),
      });
      return written.at(-1)?.id;
    });
  }

  /** Newest first. */
  async changes(
    scopeId: string,
    filter: { id?: number; before?: number; server?: string; limit: number },
  ): Promise<ServerChange[]> {
    const where = { scopeId, server: filter.server, id: filter.id ?? { lt: filter.before } };
    const rows = await this.#database.run(({ change }) =>
      change.findMany({ where, orderBy: { id: "desc" }, take: filter.limit }),
    );
    return rows.map(({ id, server, author, at, versions }) => ({
      id,
      server,
      author,
      at,
      identity: server,
      ...this.#cipher.open<Pick<ServerChange, "before" | "after">>(versions),
    }));
  }
}

function configOf({ entry, options }: ServerConfig): ServerConfig {
  return { entry, options };
}
