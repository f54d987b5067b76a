import { LRUCache } from "lru-cache";
import { z } from "zod";

import type { CallOrigin } from "../catalog/call-origin.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";

const KEPT_DAYS = 90;
const CACHE_MAX_CHARS = 32 * 1024 * 1024;

/** JSON text by key. */
const SCRIPT_STORES = defineKind({
  name: "script-store",
  schema: z.record(z.string(), z.string()),
  owner: "person",
  keptMs: KEPT_DAYS * 86_400_000,
});

export type StoredValues = ValueOf<typeof SCRIPT_STORES>;

/** The values that scripts keep with `store()`. */
export class ScriptStore {
  readonly #documents: Documents<typeof SCRIPT_STORES>;
  readonly #store: Store;
  readonly #cache = new LRUCache<string, StoredValues>({
    maxSize: CACHE_MAX_CHARS,
    sizeCalculation: (values) =>
      Object.entries(values).reduce((sum, [key, json]) => sum + key.length + json.length, 200),
  });

  constructor(store: Store) {
    this.#store = store;
    this.#documents = store.documents(SCRIPT_STORES);
  }

  async load(origin: CallOrigin, name: string | undefined): Promise<StoredValues> {
    const id = storeId(origin, name);
    // Another replica may have run this client's last script.
    if (this.#store.isShared) return this.#read(id);
    return this.#cache.get(id) ?? this.#store.withLock(`stored values ${id}`, () => this.#read(id));
  }

  /** Only the changed keys are written, so two scripts that ran together keep each other's. */
  save(origin: CallOrigin, name: string | undefined, changes: Record<string, string | null>): Promise<void> {
    const id = storeId(origin, name);
    return this.#store.withLock(`stored values ${id}`, async () => {
      const merged = Object.entries({ ...(await this.#read(id)), ...changes }).filter(
        (entry): entry is [string, string] => entry[1] !== null,
      );
      const values = Object.fromEntries(merged);
      await this.#documents.put(id, values, { userId: origin.caller.person.id });
      this.#cache.set(id, values);
    });
  }

  async #read(id: string): Promise<StoredValues> {
    const values = (this.#store.isShared ? undefined : this.#cache.get(id)) ?? (await this.#documents.get(id)) ?? {};
    this.#cache.set(id, values);
    return values;
  }
}

/** A named store is the person's in that scope. Otherwise it is the MCP session's, or else the key's. */
function storeId({ caller: { person, scopeId, key, session } }: CallOrigin, name: string | undefined): string {
  const owner =
    name !== undefined ? `named ${name}` : session !== undefined ? `session ${session}` : `key ${key?.id ?? "none"}`;
  return `${person.id} ${scopeId} ${owner}`;
}
