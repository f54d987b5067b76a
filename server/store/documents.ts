import type { KindRows, Owner, RowFilter } from "./kind-rows.ts";
import { type KindParts, KindValues, type Reading, valueIn } from "./kind-values.ts";
import type { Kind, LifetimeOf, ValueOf } from "./kind.ts";
import { replaceChanged } from "./replace-changed.ts";

/** The values of one kind, by id. A read that meets one which does not fit the kind rejects, and names it. */
export class Documents<K extends Kind> extends KindValues<ValueOf<K>> {
  async get(id: string): Promise<ValueOf<K> | undefined> {
    return (await this.getMany([id])).get(id);
  }

  getMany(ids: readonly string[]): Promise<Map<string, ValueOf<K>>> {
    return this.#find({ ids });
  }

  all(of: Owner = {}): Promise<Map<string, ValueOf<K>>> {
    return this.#find(of);
  }

  /** Also of those that cannot be read. */
  async ids(of: Owner = {}): Promise<string[]> {
    return (await this.rows.find(of)).map(({ id }) => id);
  }

  sizes(): ReturnType<KindRows["sizes"]> {
    return this.rows.sizes();
  }

  put(id: string, value: ValueOf<K>, ...lifetime: LifetimeOf<K>): Promise<void> {
    return this.putMany([[id, value]], ...lifetime);
  }

  async putMany(entries: Iterable<readonly [string, ValueOf<K>]>, ...[lifetime]: LifetimeOf<K>): Promise<void> {
    this.announce((await this.write(entries, lifetime)).values(), "announce");
  }

  /** True when there was such a document. */
  delete(id: string): Promise<boolean> {
    return this.deleteAll({ ids: [id] });
  }

  async deleteAll(filter: RowFilter): Promise<boolean> {
    const leaving = this.kind.topic ? await this.rows.find(filter) : [];
    const wasThere = await this.rows.delete(filter);
    this.announce(leaving, "announce");
    return wasThere;
  }

  /** Gets and deletes. Of several callers at once, only one gets the value. */
  async take(id: string): Promise<ValueOf<K> | undefined> {
    const value = await this.get(id);
    return value !== undefined && (await this.delete(id)) ? value : undefined;
  }

  async #find(filter: RowFilter): Promise<Map<string, ValueOf<K>>> {
    const readings = await this.read(filter);
    return new Map(readings.entries().map(([id, reading]) => [id, valueIn(reading) as ValueOf<K>]));
  }
}

/**
 * Documents that the call path reads: all held in memory, and written through. Another replica hears of a write from
 * the database, and announces it once its own memory has the value.
 */
export class CachedDocuments<K extends Kind> extends KindValues<ValueOf<K>> {
  #held = new Map<string, Reading<ValueOf<K>>>();

  static async load<K extends Kind>(parts: KindParts, kind: K): Promise<CachedDocuments<K>> {
    const documents = new CachedDocuments<K>(parts, kind);
    documents.#held = await documents.read({});
    parts.changes.onReload(`document ${kind.name}`, (id) => documents.#reload(id));
    return documents;
  }

  /** Throws for a value that cannot be read, since a rule that counted as absent would stop nothing. */
  get(id: string): ValueOf<K> | undefined {
    return valueIn(this.#held.get(id));
  }

  isUnreadable(id: string): boolean {
    return this.#held.get(id)?.problem !== undefined;
  }

  /** Those that can be read. */
  *entries(): Generator<[string, ValueOf<K>]> {
    for (const [id, { value, problem }] of this.#held) if (!problem) yield [id, value as ValueOf<K>];
  }

  put(id: string, value: ValueOf<K>, ...owner: LifetimeOf<K, Owner>): Promise<void> {
    return this.putMany([[id, value]], ...owner);
  }

  async putMany(entries: Iterable<readonly [string, ValueOf<K>]>, ...[owner]: LifetimeOf<K, Owner>): Promise<void> {
    const written = await this.write(entries, owner);
    for (const [id, reading] of written) this.#held.set(id, reading);
    this.announce(written.values(), "announceHere");
  }

  /** True when there was such a document. */
  async delete(id: string): Promise<boolean> {
    const wasThere = await this.rows.delete({ ids: [id] });
    const held = this.#held.get(id);
    this.#held.delete(id);
    if (held) this.announce([held], "announceHere");
    return wasThere;
  }

  /** Reads one document again, or all. */
  async #reload(id: string | undefined): Promise<void> {
    const changed = replaceChanged(this.#held, await this.read(id === undefined ? {} : { ids: [id] }), id);
    this.announce(
      changed.flatMap(({ before, after }) => after ?? before ?? []),
      "announceHere",
    );
  }
}
