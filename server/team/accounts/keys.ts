import { randomBytes } from "node:crypto";
import type { Logger } from "pino";
import { ToolyardError } from "../../domain/errors.ts";
import { KEY_PREFIX } from "../../domain/settings.ts";
import type { Caller } from "../../domain/people.ts";
import type { KeyKind, KeyRow } from "../../store/account-rows.ts";
import { replaceChanged } from "../../store/replace-changed.ts";
import type { Store } from "../../store/store.ts";
import type { People } from "./people.ts";
import { hashToken, randomToken } from "./tokens.ts";

const KEYS_PER_PERSON_MAX = 1000;
const HASHES_KEPT = 1000;
const LAST_USE_PRECISION_MS = 60_000;

export type Key = Omit<KeyRow, "hash">;

export interface NewKey {
  userId: string;
  scopeId: string;
  label: string;
  server?: string;
  folder?: string;
  manage?: boolean;
  kind?: KeyKind;
  parentId?: string;
}

/** Bearer keys. All are held in memory, so checking one reads no database. */
export class Keys {
  readonly #store: Store;
  readonly #people: People;
  readonly #log: Logger;
  readonly #byHash = new Map<string, KeyRow>();
  readonly #byId = new Map<string, KeyRow>();
  /** Of the keys in use, since hashing one costs 2% of a call. A wrong key is never kept. */
  readonly #hashes = new Map<string, string>();

  private constructor(store: Store, people: People, log: Logger) {
    this.#store = store;
    this.#people = people;
    this.#log = log;
    store.changes.onReload("key", async (id) => {
      const stored = new Map((await store.accounts.keys(id)).map((row) => [row.id, row]));
      for (const { before, after } of replaceChanged(this.#byId, stored, id)) {
        if (before) this.#byHash.delete(before.hash);
        if (after) this.#byHash.set(after.hash, after);
        store.changes.announceHere({ topic: "keys", userId: (after ?? before)?.userId });
      }
    });
  }

  static async load(store: Store, people: People, log: Logger): Promise<Keys> {
    const keys = new Keys(store, people, log);
    for (const row of await store.accounts.keys()) keys.#keep(row);
    return keys;
  }

  /** The secret is returned this once; only its hash is kept. */
  async create(details: NewKey): Promise<{ key: Key; secret: string }> {
    const { server, folder, manage = false, kind = "key", parentId, ...owner } = details;
    if (this.list(owner.userId).length >= KEYS_PER_PERSON_MAX)
      throw new ToolyardError(
        "limit_exceeded",
        `A person can have at most ${KEYS_PER_PERSON_MAX} keys. Revoke some first.`,
      );
    const secret = KEY_PREFIX + randomToken();
    const row: KeyRow = {
      ...owner,
      id: randomBytes(6).toString("hex"),
      hash: hashToken(secret),
      hint: kind === "oauth" ? "" : secret.slice(-4),
      server: server ?? null,
      folder: folder ?? null,
      manage,
      kind,
      parentId: parentId ?? null,
      createdAt: new Date(),
      lastUsedAt: null,
    };
    await this.#store.accounts.addKey(row);
    this.#keep(row);
    this.#store.changes.announce({ topic: "keys", userId: row.userId });
    return { key: withoutHash(row), secret };
  }

  get(id: string): Key | undefined {
    const row = this.#byId.get(id);
    return row && withoutHash(row);
  }

  list(userId?: string): Key[] {
    return [...this.#byId.values()]
      .filter((row) => (userId ? row.userId === userId : this.#people.get(row.userId)))
      .map(withoutHash);
  }

  /** A key for one server stays with that server, and does not open the next one of its old name. */
  async followRenames(scopeId: string, newNames: ReadonlyMap<string, string>): Promise<void> {
    for (const row of [...this.#byId.values()]) {
      const server = row.scopeId === scopeId && row.server !== null && newNames.get(row.server);
      if (!server) continue;
      await this.#store.accounts.setKeyServer(row.id, server);
      row.server = server;
      this.#store.changes.announce({ topic: "keys", userId: row.userId });
    }
  }

  /** The keys that a machine made go with it, since they are on that machine. */
  revoke(id: string): Promise<void> {
    return this.revokeAll((key) => key.id === id || key.parentId === id);
  }

  async revokeAll(matches: (key: Key) => boolean): Promise<void> {
    const rows = [...this.#byId.values()].filter(matches);
    if (rows.length === 0) return;
    await this.#store.accounts.removeKeys(rows.map(({ id }) => id));
    for (const { id, hash } of rows) {
      this.#byId.delete(id);
      this.#byHash.delete(hash);
    }
    for (const userId of new Set(rows.map((row) => row.userId)))
      this.#store.changes.announce({ topic: "keys", userId });
  }

  authenticate(secret: string): { caller: Caller; kind: KeyKind } | undefined {
    const known = this.#hashes.get(secret);
    const row = this.#byHash.get(known ?? hashToken(secret));
    if (row && !known) {
      if (this.#hashes.size >= HASHES_KEPT) this.#hashes.clear();
      this.#hashes.set(secret, row.hash);
    }
    const caller = row && this.use(row.id);
    return caller && { caller, kind: row.kind };
  }

  /** The caller that a key stands for, once its bearer has proved to hold it. */
  use(id: string): Caller | undefined {
    const row = this.#byId.get(id);
    const person = row && this.#people.get(row.userId);
    if (!row || !person) return undefined;
    if (Date.now() - (row.lastUsedAt?.getTime() ?? 0) > LAST_USE_PRECISION_MS) this.#noteUse(row);
    return {
      person,
      scopeId: row.scopeId,
      key: { id: row.id, label: row.label, manage: row.manage },
      projectOnly: row.scopeId !== person.id,
      server: row.server ?? undefined,
      folder: row.folder ?? undefined,
    };
  }

  #noteUse(row: KeyRow): void {
    row.lastUsedAt = new Date();
    this.#store.changes.announce({ topic: "keys", userId: row.userId });
    this.#store.accounts
      .noteKeyUse(row.id, row.lastUsedAt)
      .catch((err: unknown) => this.#log.warn({ err }, "Could not record a key's use"));
  }

  #keep(row: KeyRow): void {
    this.#byHash.set(row.hash, row);
    this.#byId.set(row.id, row);
  }
}

function withoutHash({ hash, ...key }: KeyRow): Key {
  return key;
}
