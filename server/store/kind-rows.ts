import type { Change } from "./changes.ts";
import type { Database, Tables } from "./database.ts";

/** The columns of each table's primary key. An id is their values, joined by spaces. The first is the owning scope. */
const KEY_COLUMNS = {
  secret: ["scopeId", "name"],
  secretGrant: ["holderId", "projectId", "server"],
  link: ["scopeId", "file"],
  savedScript: ["scopeId", "name"],
} as const;

export type KindTable = keyof typeof KEY_COLUMNS;

export type Owner = Omit<Change, "topic">;

export interface RowFilter extends Owner {
  ids?: readonly string[];
}

export interface SealedRow {
  id: string;
  owner: Owner;
  version: number;
  value: string;
  expiresAt?: Date;
}

type Columns = Record<string, string | null> & { version: number; value: string };

/** What all of these Prisma models can do. */
interface Model {
  findMany(query: object): Promise<Columns[]>;
  upsert(query: object): Promise<unknown>;
  deleteMany(query: object): Promise<{ count: number }>;
}

/** How the rows of one kind lie in their table. */
interface Layout {
  model: KindTable | "document";
  where(filter: RowFilter): object;
  /** What a row must also match to be read. */
  alive(): object;
  /** Start-up reads many kinds whole, and plain SQL spares it the compiling of a query for each table. */
  everyRow(tables: Tables): Promise<Columns[]>;
  key(id: string): Record<string, string>;
  otherColumns(row: SealedRow): object;
  identify(columns: Columns): Pick<SealedRow, "id" | "owner">;
  ownerOf(id: string, named: Owner): Owner;
}

function inDocuments(kind: string): Layout {
  return {
    model: "document",
    where: ({ ids, userId, scopeId }) => ({ kind, id: ids && { in: ids }, userId, scopeId }),
    alive: () => ({ OR: [{ expiresAt: null }, { expiresAt: { gt: new Date() } }] }),
    everyRow: (tables) => tables.$queryRaw`SELECT "id", "userId", "scopeId", "version", "value" FROM "Document"
      WHERE "kind" = ${kind} AND ("expiresAt" IS NULL OR "expiresAt" > ${new Date()})`,
    key: (id) => ({ kind, id }),
    otherColumns: ({ owner, expiresAt = null }) => ({ ...owner, expiresAt }),
    identify: ({ id, userId, scopeId }) => ({
      id: id as string,
      owner: { userId: userId ?? undefined, scopeId: scopeId ?? undefined },
    }),
    ownerOf: (_, { userId, scopeId }) => ({ userId, scopeId }),
  };
}

function inOwnTable(model: KindTable): Layout {
  const columns = KEY_COLUMNS[model];
  const key = (id: string): Record<string, string> => {
    const parts = id.split(" ");
    // Only the last column may hold spaces.
    parts.push(parts.splice(columns.length - 1).join(" "));
    return Object.fromEntries(columns.map((column, at) => [column, parts[at] ?? ""]));
  };
  return {
    model,
    where: ({ ids, userId, scopeId = userId }) => ({ OR: ids?.map(key), [columns[0]]: scopeId }),
    alive: () => ({}),
    everyRow: (tables) => tables.$queryRawUnsafe(`SELECT * FROM "${model[0]?.toUpperCase()}${model.slice(1)}"`),
    key,
    otherColumns: () => ({}),
    identify: (row) => ({
      id: columns.map((column) => row[column]).join(" "),
      owner: { scopeId: row[columns[0]] as string },
    }),
    ownerOf: (id) => ({ scopeId: key(id)[columns[0]] }),
  };
}

/** The encrypted rows of one kind, in `Document` or in a table of its own. */
export class KindRows {
  readonly ownerOf: Layout["ownerOf"];
  readonly #database: Database;
  readonly #name: string;
  readonly #layout: Layout;

  constructor(database: Database, name: string, table: KindTable | undefined) {
    this.#database = database;
    this.#name = name;
    this.#layout = table ? inOwnTable(table) : inDocuments(name);
    this.ownerOf = this.#layout.ownerOf;
  }

  async find(filter: RowFilter): Promise<SealedRow[]> {
    const { where, alive, everyRow, identify } = this.#layout;
    const rows = await this.#database.run((tables) =>
      Object.keys(filter).length === 0
        ? everyRow(tables)
        : this.#model(tables).findMany({ where: { ...where(filter), ...alive() } }),
    );
    return rows.map((row) => Object.assign(identify(row), { version: Number(row.version), value: row.value }));
  }

  async put(rows: readonly SealedRow[]): Promise<void> {
    await this.#database.transaction(async (tables) => {
      for (const row of rows) {
        const key = this.#layout.key(row.id);
        const data = { ...key, ...this.#layout.otherColumns(row), version: row.version, value: row.value };
        // An upsert, since two replicas may write the same row at once.
        await this.#model(tables).upsert({
          where: { [Object.keys(key).join("_")]: key },
          create: data,
          update: data,
          select: { version: true },
        });
      }
    });
  }

  /** True when there was such a row. */
  async delete(filter: RowFilter): Promise<boolean> {
    const where = this.#layout.where(filter);
    return (await this.#database.run((tables) => this.#model(tables).deleteMany({ where }))).count > 0;
  }

  /** The room that each document takes, without reading any. */
  sizes(): Promise<{ id: string; bytes: number; expiresAt: Date | null }[]> {
    return this.#database.run(
      (tables) => tables.$queryRaw`
        SELECT "id", octet_length("value") AS "bytes", "expiresAt" FROM "Document" WHERE "kind" = ${this.#name}`,
    );
  }

  #model(tables: Tables): Model {
    return tables[this.#layout.model] as unknown as Model;
  }
}
