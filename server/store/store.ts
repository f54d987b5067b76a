import { randomInt } from "node:crypto";
import { chmodSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../domain/errors.ts";
import { AccountRows } from "./account-rows.ts";
import { Changes } from "./changes.ts";
import { chooseCipher, type StoreSettings } from "./cipher-choice.ts";
import type { Cipher } from "./cipher.ts";
import { DamagedDatabase, databaseFile } from "./database-file.ts";
import type { Database, Unlock } from "./database.ts";
import { CachedDocuments, Documents } from "./documents.ts";
import { isDamage } from "./failures.ts";
import type { KindParts } from "./kind-values.ts";
import { defineKind, type Kind } from "./kind.ts";
import { backUpDaily } from "./local-backups.ts";
import { NamedLocks } from "./named-locks.ts";
import type { Replicas } from "./replicas.ts";
import { ScopeRows } from "./scope-rows.ts";
import { TraceDrafts } from "./trace-drafts.ts";
import { TraceRows } from "./trace-rows.ts";

/** A known text, which shows whether a secret is the one that the database was encrypted with. */
const SAMPLES = defineKind({ name: "installation", schema: z.string(), owner: "installation" });

/** Everything that Toolyard keeps in its database. */
export class Store {
  readonly changes: Changes;
  /** True on PostgreSQL, where other processes use the same data. */
  readonly isShared: boolean;
  readonly cipher: Cipher;
  readonly accounts: AccountRows;
  readonly scopes: ScopeRows;
  readonly traces: TraceRows;
  readonly traceDrafts: TraceDrafts;
  readonly replicas: Replicas | undefined;
  readonly #parts: KindParts;
  readonly #home: string;
  readonly #locks = new NamedLocks();

  private constructor(home: string, parts: KindParts, replicas: Replicas | undefined) {
    const { database, cipher, changes } = parts;
    this.#parts = parts;
    this.#home = home;
    this.cipher = cipher;
    this.changes = changes;
    this.replicas = replicas;
    this.isShared = replicas !== undefined;
    this.accounts = new AccountRows(database);
    this.scopes = new ScopeRows(database, cipher);
    this.traces = new TraceRows(database);
    this.traceDrafts = new TraceDrafts(database, cipher, replicas?.process ?? randomInt(1, 2 ** 31));
  }

  /** The caller holds the home folder's lock. */
  static async open(settings: StoreSettings, log?: KindParts["log"]): Promise<Store> {
    chmodSync(settings.home, 0o700);
    const { database, cipher, isNew } = await openDatabase(settings);
    const changes = new Changes();
    try {
      const replicas = settings.databaseUrl
        ? await (await import("./replicas.ts")).Replicas.join(settings.databaseUrl, changes)
        : undefined;
      const store = new Store(settings.home, { database, cipher, changes, log }, replicas);
      const samples = store.documents(SAMPLES);
      // Of two new replicas with different secrets, the second fails to read the first one's sample.
      if (isNew)
        await store.withLock(
          "first start",
          async () => (await samples.get("sample")) ?? samples.put("sample", "opened"),
        );
      return store;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  documents<K extends Kind>(kind: K): Documents<K> {
    return new Documents(this.#parts, kind);
  }

  /** A process loads each kind once. */
  cachedDocuments<K extends Kind>(kind: K): Promise<CachedDocuments<K>> {
    return CachedDocuments.load(this.#parts, kind);
  }

  /**
   * Runs `work` while nobody else, in any process on this database, runs work under the same name, and after this
   * process has taken in what the last holder wrote. It must not nest under one name.
   */
  withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
    const { replicas } = this;
    return this.#locks.run(name, () =>
      replicas ? replicas.withLock(name, () => replicas.catchUp().then(work)) : work(),
    );
  }

  /** The database deletes a person's or a project's scope and documents with them. This takes those out of memory. */
  async forgetDeleted(scopeId: string): Promise<void> {
    // There the triggers tell this process too.
    if (this.replicas) return this.replicas.catchUp();
    await this.changes.reload("scope", scopeId);
    await this.changes.reloadDocuments();
  }

  async deleteExpired(): Promise<void> {
    await this.#parts.database.run(({ document }) => document.deleteMany({ where: { expiresAt: { lt: new Date() } } }));
  }

  /** A PostgreSQL server is backed up by whoever runs it. */
  async backUpDaily(): Promise<void> {
    if (this.isShared) return;
    await backUpDaily(this.#home, databaseFile(this.#home)).catch((error: unknown) => {
      throw isDamage(error) ? new DamagedDatabase(this.#home, `is damaged (${messageOf(error)})`) : error;
    });
  }

  async close(): Promise<void> {
    await this.replicas?.close();
    await this.#parts.database.close();
  }
}

/** Checks the database and the secret, then migrates. Only the driver that is needed is loaded. */
export async function openDatabase(
  settings: StoreSettings,
  draft?: string,
): Promise<{ database: Database; cipher: Cipher; isNew: boolean }> {
  const { home, databaseUrl } = settings;
  let opened: { cipher: Cipher; isNew: boolean } | undefined;
  const unlock: Unlock = (sample) =>
    void (opened = { cipher: chooseCipher(settings, sample), isNew: sample === undefined });
  const database = databaseUrl
    ? await (await import("./postgresql.ts")).openPostgresql(databaseUrl, unlock, home)
    : await (await import("./sqlite.ts")).openSqlite(draft ?? databaseFile(home), unlock, draft ? undefined : home);
  try {
    if (database.hasOldTraces) await (await import("./old-traces.ts")).moveOldTraces(database);
  } catch (error) {
    await database.close();
    throw error;
  }
  return { database, ...(opened as NonNullable<typeof opened>) };
}
