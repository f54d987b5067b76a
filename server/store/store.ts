import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { ToolyardError } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import { AccountRows } from "./account-rows.ts";
import { Changes } from "./changes.ts";
import { Cipher } from "./cipher.ts";
import { Database } from "./database.ts";
import { CachedDocuments, Documents } from "./documents.ts";
import { migrate, readMigrations } from "./migrations.ts";
import { NamedLocks } from "./named-locks.ts";
import { ScopeRows } from "./scope-rows.ts";
import { TraceRows } from "./trace-rows.ts";

/** Everything that Toolyard keeps in its database. */
export class Store {
  readonly changes = new Changes();
  /** True on PostgreSQL, where other processes use the same data. */
  readonly isShared: boolean = false;
  readonly cipher: Cipher;
  readonly accounts: AccountRows;
  readonly scopes: ScopeRows;
  readonly traces: TraceRows;
  readonly #database: Database;
  readonly #locks = new NamedLocks();

  private constructor(database: Database, cipher: Cipher) {
    this.#database = database;
    this.cipher = cipher;
    this.accounts = new AccountRows(database);
    this.scopes = new ScopeRows(database, cipher);
    this.traces = new TraceRows(database);
  }

  /** The caller holds the home folder's lock. */
  static async open({ home, secret }: Pick<Settings, "home" | "secret">): Promise<Store> {
    chmodSync(home, 0o700);
    const file = join(home, "toolyard.db");
    const keyFile = join(home, "secret.key");
    const sqlite = new Sqlite(file);
    try {
      const sample = sealedSample(sqlite);
      const cipher = new Cipher(secret ?? readOrMakeSecret(keyFile, sample !== undefined));
      if (sample !== undefined) assertOpens(cipher, sample, secret ? "TOOLYARD_SECRET" : keyFile);
      migrate(sqlite, readMigrations());
      chmodSync(file, 0o600);
      sqlite.pragma("journal_mode = WAL");
      const store = new Store(await Database.open(file), cipher);
      if (sample === undefined) await store.documents("installation").put("sample", "opened");
      return store;
    } finally {
      sqlite.close();
    }
  }

  documents<T>(kind: string): Documents<T> {
    return new Documents(this.#database, this.cipher, kind);
  }

  cachedDocuments<T>(kind: string): Promise<CachedDocuments<T>> {
    return CachedDocuments.load(this.documents<T>(kind));
  }

  /** Runs `work` while nobody else, in any process on this database, runs work under the same name. It must not nest. */
  withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.#locks.run(name, work);
  }

  async deleteExpired(): Promise<void> {
    await this.#database.run(({ document }) => document.deleteMany({ where: { expiresAt: { lt: new Date() } } }));
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}

/** Read before any migration, so that a wrong secret changes nothing. */
function sealedSample(sqlite: Sqlite.Database): string | undefined {
  if (sqlite.pragma("user_version", { simple: true }) === 0) return undefined;
  return sqlite.prepare<[], string>(`SELECT "value" FROM "Document" WHERE "kind" = 'installation'`).pluck().get();
}

function readOrMakeSecret(keyFile: string, inUse: boolean): string {
  if (existsSync(keyFile)) return readFileSync(keyFile, "utf8").trim();
  if (inUse) {
    throw new ToolyardError(
      "conflict",
      `The database is encrypted, but ${keyFile} is missing. Put it back, or set TOOLYARD_SECRET. Nothing was changed.`,
    );
  }
  const secret = randomBytes(32).toString("base64url");
  writeFileSync(keyFile, `${secret}\n`, { mode: 0o600, flush: true });
  return secret;
}

function assertOpens(cipher: Cipher, sample: string, source: string): void {
  try {
    cipher.open(sample);
  } catch {
    throw new ToolyardError(
      "conflict",
      `${source} is not the secret that this database was encrypted with. Nothing was changed.`,
    );
  }
}
