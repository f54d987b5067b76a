import type { Logger } from "pino";
import { ToolyardError } from "../domain/errors.ts";
import type { Changes } from "./changes.ts";
import type { Cipher } from "./cipher.ts";
import type { Database } from "./database.ts";
import { KindRows, type Owner, type RowFilter, type SealedRow } from "./kind-rows.ts";
import { type Kind, type Lifetime, misfitIn, upgraded, versionOf } from "./kind.ts";

export interface KindParts {
  database: Database;
  cipher: Cipher;
  changes: Changes;
  log?: Pick<Logger, "warn">;
}

/** A stored value, or else why it cannot be read. */
export interface Reading<T> {
  owner: Owner;
  value?: T;
  problem?: string;
}

export function valueIn<T>(reading: Reading<T> | undefined): T | undefined {
  if (reading?.problem) throw new ToolyardError("conflict", reading.problem);
  return reading?.value;
}

/** Checks the values of one kind on their way to and from its rows. Reading writes nothing, not even an upgrade. */
export abstract class KindValues<T> {
  protected readonly rows: KindRows;
  protected readonly kind: Kind;
  readonly #parts: KindParts;

  constructor(parts: KindParts, kind: Kind) {
    this.rows = new KindRows(parts.database, kind.name, kind.table);
    this.kind = kind;
    this.#parts = parts;
  }

  protected async read(filter: RowFilter): Promise<Map<string, Reading<T>>> {
    const readings = new Map<string, Reading<T>>();
    for (const row of await this.rows.find(filter)) {
      const { value, cause } = this.#open(row);
      if (cause === undefined) readings.set(row.id, { owner: row.owner, value });
      else {
        const problem = `The stored ${this.kind.name} "${row.id}" cannot be read: ${cause}. It was left as it is.`;
        this.#parts.log?.warn(problem);
        if (!this.kind.isDisposable) readings.set(row.id, { owner: row.owner, problem });
      }
    }
    return readings;
  }

  /** Refuses what could not be read again. */
  protected async write(
    entries: Iterable<readonly [string, T]>,
    lifetime: Lifetime = {},
  ): Promise<Map<string, Reading<T>>> {
    const { name, keptMs } = this.kind;
    const expiresAt = keptMs === undefined ? lifetime.expiresAt : new Date(Date.now() + keptMs);
    const written = new Map<string, Reading<T>>();
    const rows = [...entries].map(([id, value]): SealedRow => {
      const misfit = misfitIn(this.kind, id, value);
      if (misfit) throw new Error(`The ${name} "${id}" was not stored: ${misfit}.`);
      const owner = this.rows.ownerOf(id, lifetime);
      written.set(id, { owner, value });
      return { id, owner, version: versionOf(this.kind), value: this.#parts.cipher.seal(value), expiresAt };
    });
    await this.rows.put(rows);
    return written;
  }

  /** Once for each owner. */
  protected announce(changed: Iterable<{ owner: Owner }>, how: "announce" | "announceHere"): void {
    const { topic, announceTo } = this.kind;
    if (!topic) return;
    const owners = new Map([...changed].map(({ owner }) => [`${owner.userId} ${owner.scopeId}`, owner]));
    for (const owner of owners.values()) this.#parts.changes[how](announceTo ? { topic } : { topic, ...owner });
  }

  #open({ id, version, value: sealed }: SealedRow): { value?: T; cause?: string } {
    if (version > versionOf(this.kind)) return { cause: "a newer Toolyard wrote it" };
    // The errors are not quoted, since they may quote the value.
    let cause = "it does not decrypt";
    try {
      const stored = this.#parts.cipher.open(sealed);
      cause = `its upgrade from version ${version} failed`;
      const value = upgraded(this.kind, stored, version) as T;
      return { value, cause: misfitIn(this.kind, id, value) };
    } catch {
      return { cause };
    }
  }
}
