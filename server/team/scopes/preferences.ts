import { z } from "zod";
import { invalidFields } from "../../domain/errors.ts";
import { MASK } from "../../domain/secrets.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";

/** The settings of the whole installation, which admins edit. */
const preferencesSchema = z.object({
  retention: z.object({ days: z.number(), megabytes: z.number() }),
  embeddings: z.object({ url: z.string(), model: z.string(), apiKey: z.string().optional() }).nullable(),
  /** Loopback and private hosts that members' servers may reach. */
  allowedHosts: z.array(z.string()),
  /** What every confined program may read, besides what its entry names. */
  confinedPaths: z.array(z.string()),
  /** A server that nobody has used for this long is stopped. */
  idleMinutes: z.number(),
  /** How many of one person's client sessions may each run one local server at a time. */
  sessionProcesses: z.number(),
});

export type PreferenceValues = z.infer<typeof preferencesSchema>;

export const PREFERENCES = defineKind({
  name: "preference",
  schema: z.unknown(),
  schemaById: preferencesSchema.shape,
  owner: "installation",
  topic: "settings",
});

const DEFAULTS: PreferenceValues = {
  retention: { days: 30, megabytes: 1024 },
  embeddings: null,
  allowedHosts: [],
  confinedPaths: [],
  idleMinutes: 30,
  sessionProcesses: 32,
};

export class Preferences {
  readonly #values: CachedDocuments<typeof PREFERENCES>;

  constructor(values: CachedDocuments<typeof PREFERENCES>) {
    this.#values = values;
  }

  get<Name extends keyof PreferenceValues>(name: Name): PreferenceValues[Name] {
    // The other defaults allow and delete nothing, so start-up can go on with them.
    if (name !== "retention" && this.#values.isUnreadable(name)) return DEFAULTS[name];
    return (this.#values.get(name) as PreferenceValues[Name] | undefined) ?? DEFAULTS[name];
  }

  /** A mask in place of the key stands for the stored one, which goes to no other URL. */
  withStoredKey(embeddings: NonNullable<PreferenceValues["embeddings"]>): typeof embeddings {
    if (!embeddings.apiKey?.includes(MASK)) return embeddings;
    if (embeddings.apiKey !== MASK)
      throw invalidFields({ "embeddings.apiKey": "Clear the field, and then type the whole key." });
    const stored = this.get("embeddings");
    if (embeddings.url !== stored?.url)
      throw invalidFields({ "embeddings.apiKey": "The URL changed, so type the key again." });
    return { ...embeddings, apiKey: stored.apiKey };
  }

  set(values: Partial<PreferenceValues>): Promise<void> {
    return this.#values.putMany(Object.entries(values));
  }
}
