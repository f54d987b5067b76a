import { LRUCache } from "lru-cache";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { PRODUCT } from "../../domain/product.ts";
import { API_DOCUMENT_MAX_BYTES, UPLOADED } from "../../domain/rest-api.ts";
import type { Scope } from "../../domain/scope.ts";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import { download } from "../network/download.ts";
import type { Outbound } from "../network/outbound.ts";
import type { Api, ApiPlan } from "./api.ts";
import { type ReadApi, readApi } from "./read-api.ts";

const READ_KEPT_MS = 10 * 60_000;
/** Documents that no server uses: previews, and those of removed servers, which an undo may want back. */
const UNUSED_MAX = 30;

/** By scope id and source. */
const KEPT = defineKind({
  name: "api-document",
  schema: z.object({ packed: z.string(), digest: z.string(), at: z.number() }),
  owner: "scope",
  topic: "api-documents",
});

/** By the same ids. With a plan, and tools that are known, a server starts without reading its document. */
const PLANS = defineKind({
  name: "api-plan",
  schema: z.object({ edition: z.string(), plan: anyObject<ApiPlan>() }),
  owner: "scope",
  isDisposable: true,
});

/** One reading of a document. Another document, or another version of Toolyard, gives another `edition`. */
export interface Edition {
  edition: string;
  plan: ApiPlan;
  whole(): Promise<Api>;
}

/** One server's document. */
export interface KeptDocument {
  open(): Promise<Edition>;
  /** Returns the function that stops watching. */
  onChange(listener: () => void): () => void;
}

export interface DocumentPlace {
  scope: Scope;
  /** A URL, or the name of an upload. */
  source: string;
  /** Whether only public and allowed addresses may be reached. */
  guarded: boolean;
}

/** The OpenAPI documents of all scopes. One that was fetched is kept until somebody asks for it afresh. */
export class ApiDocuments {
  readonly #store: Store;
  readonly #outbound: Outbound;
  readonly #kept: Documents<typeof KEPT>;
  readonly #plans: Documents<typeof PLANS>;
  /** By digest, so that a team's connections share one reading. */
  readonly #read = new LRUCache<string, Api, string>({
    max: 8,
    ttl: READ_KEPT_MS,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod: async (_digest, _stale, { context: packed }) => (await readApi({ packed })).api,
  });

  constructor(store: Store, outbound: Outbound) {
    this.#store = store;
    this.#outbound = outbound;
    this.#kept = store.documents(KEPT);
    this.#plans = store.documents(PLANS);
  }

  of(place: DocumentPlace): KeptDocument {
    return {
      open: () => this.#open(place),
      onChange: (listener) =>
        this.#store.changes.on(["api-documents"], ({ scopeId = place.scope.id }) => {
          if (scopeId === place.scope.id) listener();
        }),
    };
  }

  async kept({ scope, source }: DocumentPlace): Promise<Api | undefined> {
    const kept = await this.#kept.get(`${scope.id} ${source}`);
    return kept && this.#read.forceFetch(kept.digest, { context: kept.packed });
  }

  async fetch(place: DocumentPlace): Promise<Api> {
    const { scope, source, guarded } = place;
    if (source.startsWith(UPLOADED))
      throw new ToolyardError("not_found", "Its OpenAPI document was uploaded elsewhere. Add it again, with the file.");
    const bytes = await download(this.#outbound.client({ guarded }), source, API_DOCUMENT_MAX_BYTES);
    const earlierNames = (await this.kept(place))?.toolNames;
    const read = await readApi({ bytes, origin: source, earlierNames }, (address) =>
      // Whoever trusts a document's own host has not thereby let it name others on their network.
      this.#part(address, guarded || URL.parse(address)?.origin !== new URL(source).origin),
    );
    await this.#keep(scope, source, read);
    return read.api;
  }

  async upload(scope: Scope, text: string): Promise<{ source: string; api: Api }> {
    const read = await readApi({ bytes: Buffer.from(text) }, (address) => this.#part(address, true));
    await this.#keep(scope, UPLOADED + read.digest, read);
    return { source: UPLOADED + read.digest, api: read.api };
  }

  async #open(place: DocumentPlace): Promise<Edition> {
    const id = `${place.scope.id} ${place.source}`;
    const kept = await this.#kept.get(id);
    if (!kept) return this.fetch(place).then(() => this.#open(place));
    const edition = `${PRODUCT.version} ${kept.digest}`;
    const whole = (): Promise<Api> => this.#read.forceFetch(kept.digest, { context: kept.packed });
    const known = await this.#plans.get(id);
    if (known?.edition === edition) return { ...known, whole };
    const { title, version, description, operations } = await whole();
    const plan = { title, version, description, operations };
    await this.#plans.put(id, { edition, plan }, { scopeId: place.scope.id });
    return { edition, plan, whole };
  }

  async #part(address: string, guarded: boolean): Promise<string> {
    if (!/^https?:\/\//i.test(address))
      throw new Error("Toolyard reads no files for a document. To include them, add it with: toolyard mcp add");
    return (await download(this.#outbound.client({ guarded }), address, API_DOCUMENT_MAX_BYTES)).toString();
  }

  async #keep(scope: Scope, source: string, { api, packed, digest }: ReadApi): Promise<void> {
    this.#read.set(digest, api);
    await this.#kept.put(`${scope.id} ${source}`, { packed, digest, at: Date.now() }, { scopeId: scope.id });
    const used = new Set(scope.servers.map(({ entry }) => `${scope.id} ${entry.openapi}`));
    const unused = (await this.#kept.sizes()).flatMap(({ id }) => (id.startsWith(scope.id) && !used.has(id) ? id : []));
    if (unused.length <= UNUSED_MAX) return;
    const newestFirst = [...(await this.#kept.getMany(unused))].sort(([, a], [, b]) => b.at - a.at);
    for (const [id] of newestFirst.slice(UNUSED_MAX))
      await Promise.all([this.#kept.delete(id), this.#plans.delete(id)]);
  }
}
