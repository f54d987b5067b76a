import type { Change } from "./changes.ts";
import type { Database } from "./database.ts";
import { definedIn, matching, type Parameter, quoted, statement } from "./plain-sql.ts";

/** The columns of each table's primary key. An id is their values, joined by spaces. The first is the owning scope. */
const KEY_COLUMNS = {
  secret: ["scopeId", "name"],
  secretGrant: ["holderId", "projectId", "server"],
  link: ["scopeId", "file"],
  savedScript: ["scopeId", "name"],
} as const;
/** Both databases limit the parameters of a statement. */
const STATEMENT_MAX_IDS = 1000;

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

type Columns = Record<string, string | null> & { version: number | bigint; value: string };

/** How the rows of one kind lie in their table. */
interface Layout {
  table: string;
  canExpire?: true;
  /** The rest of the primary key, which all rows of the kind share. */
  shared: Record<string, string>;
  idColumns: readonly string[];
  ownerColumns(owner: Owner): object;
  ownerIn(columns: Record<string, string | null | undefined>): Owner;
}

function inDocuments(kind: string): Layout {
  return {
    table: "Document",
    canExpire: true,
    shared: { kind },
    idColumns: ["id"],
    ownerColumns: ({ userId, scopeId }) => ({ userId, scopeId }),
    ownerIn: ({ userId, scopeId }) => ({ userId: userId ?? undefined, scopeId: scopeId ?? undefined }),
  };
}

function inOwnTable(model: KindTable): Layout {
  const idColumns = KEY_COLUMNS[model];
  return {
    table: model.charAt(0).toUpperCase() + model.slice(1),
    shared: {},
    idColumns,
    ownerColumns: ({ userId, scopeId = userId }) => ({ [idColumns[0]]: scopeId }),
    ownerIn: (columns) => ({ scopeId: columns[idColumns[0]] as string }),
  };
}

/** The encrypted rows of one kind, in `Document` or in a table of its own. */
export class KindRows {
  readonly #database: Database;

  readonly #layout: Layout;

  constructor(database: Database, name: string, table: KindTable | undefined) {
    this.#database = database;

    this.#layout = table ? inOwnTable(table) : inDocuments(name);
  }

  ownerOf(id: string, { userId, scopeId }: Owner): Owner {
    return this.#layout.ownerIn({ userId, scopeId, ...this.#keyOf(id) });
  }

  async find(filter: RowFilter): Promise<SealedRow[]> {
    const { idColumns, ownerIn, canExpire } = this.#layout;
    const rows = await this.#query(filter, (from, parameter) => {
      const alive = canExpire ? `"expiresAt" IS NULL OR "expiresAt" > ${parameter(new Date())}` : "TRUE";
      return `SELECT * ${from} AND (${alive})`;
    });
    return rows.map((row) => ({
      id: idColumns.map((column) => row[column]).join(" "),
      owner: ownerIn(row),
      version: Number(row.version),
      value: row.value,
    }));
  }

  async put(rows: readonly SealedRow[]): Promise<void> {
    const { table, shared, ownerColumns, canExpire } = this.#layout;
    await this.#database.transaction(async (tables) => {
      for (const { id, owner, version, value, expiresAt = null } of rows) {
        const key = { ...shared, ...this.#keyOf(id) };
        const data = definedIn({ ...ownerColumns(owner), ...key, version, value, ...(canExpire && { expiresAt }) });
        const columns = data.map(([column]) => column);
        const updates = columns
          .filter((column) => !(column in key))
          .map((column) => `"${column}" = excluded."${column}"`);
        // An upsert, since two replicas may write the same row at once.
        await tables.$executeRawUnsafe(
          `INSERT INTO "${table}" (${quoted(columns)}) VALUES (${columns.map((_, at) => `$${at + 1}`).join(", ")})
            ON CONFLICT (${quoted(Object.keys(key))}) DO UPDATE SET ${updates.join(", ")}`,
          ...data.map(([, each]) => each),
        );
      }
    });
  }

  /** True when there was such a row. */
  async delete(filter: RowFilter): Promise<boolean> {
    return (await this.#query(filter, (from) => `DELETE ${from} RETURNING "version"`)).length > 0;
  }

  /** The room that each document takes, without reading any. */
  sizes(): Promise<{ id: string; bytes: number; expiresAt: Date | null }[]> {
    return this.#database.run(
      (tables) => tables.$queryRaw`
        SELECT "id", octet_length("value") AS "bytes", "expiresAt" FROM "Document" WHERE "kind" = ${this.#layout.shared.kind}`,
    );
  }

  #keyOf(id: string): Record<string, string> {
    const { idColumns } = this.#layout;
    const parts = id.split(" ");
    // Only the last column may hold spaces.
    parts.push(parts.splice(idColumns.length - 1).join(" "));
    return Object.fromEntries(idColumns.map((column, at) => [column, parts[at] ?? ""]));
  }

  /** `from` is the FROM and WHERE of the rows that match. */
  #query({ ids, ...owner }: RowFilter, write: (from: string, parameter: Parameter) => string): Promise<Columns[]> {
    const { table, shared, idColumns, ownerColumns } = this.#layout;
    const forIds = (some: readonly string[] | undefined): ReturnType<typeof statement> =>
      statement((parameter) => {
        const keys = some?.map((id) => `(${Object.values(this.#keyOf(id)).map(parameter).join(", ")})`);
        const among = keys ? `(${quoted(idColumns)}) IN (${keys.join(", ")})` : "TRUE";
        return write(
          `FROM "${table}" WHERE ${matching({ ...shared, ...ownerColumns(owner) }, parameter)} AND ${among}`,
          parameter,
        );
      });
    return this.#database.run(async (tables) => {
      const found: Columns[][] = [];
      for (let at = 0; at < (ids?.length ?? 1); at += STATEMENT_MAX_IDS)
        found.push(await tables.$queryRawUnsafe(...forIds(ids?.slice(at, at + STATEMENT_MAX_IDS))));
      return found.flat();
    });
  }
}
