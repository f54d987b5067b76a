import type { CachedDocuments } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";
import type { Retention } from "../../traces/retention.ts";

/** The settings of the whole installation, which admins edit. */
export interface PreferenceValues {
  retention: Retention;
  embeddings: { url: string; model: string; apiKey?: string } | null;
  /** Loopback and private hosts that members' servers may reach. */
  allowedHosts: string[];
  /** What every confined program may read, besides what its entry names. */
  confinedPaths: string[];
  /** A server that nobody has used for this long is stopped. */
  idleMinutes: number;
  /** How many of one person's client sessions may each run one local server at a time. */
  sessionProcesses: number;
}

const DEFAULTS: PreferenceValues = {
  retention: { days: 30, megabytes: 1024 },
  embeddings: null,
  allowedHosts: [],
  confinedPaths: [],
  idleMinutes: 30,
  sessionProcesses: 32,
};

export class Preferences {
  readonly #store: Store;
  readonly #values: CachedDocuments<unknown>;

  private constructor(store: Store, values: CachedDocuments<unknown>) {
    this.#store = store;
    this.#values = values;
  }

  static async load(store: Store): Promise<Preferences> {
    return new Preferences(store, await store.cachedDocuments("preference", "settings"));
  }

  get<Name extends keyof PreferenceValues>(name: Name): PreferenceValues[Name] {
    return (this.#values.get(name) as PreferenceValues[Name] | undefined) ?? DEFAULTS[name];
  }

  async set(values: Partial<PreferenceValues>): Promise<void> {
    for (const [name, value] of Object.entries(values)) await this.#values.put(name, value);

    this.#store.changes.announce({ topic: "settings" });
  }
}
