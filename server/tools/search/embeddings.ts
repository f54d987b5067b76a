import { hash } from "node:crypto";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { messageOf } from "../../domain/errors.ts";
import { headOf } from "../../domain/text.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import { dot, embed, type EmbeddingsEndpoint, failure } from "./embeddings-endpoint.ts";
import type { SearchableServer } from "./searchable.ts";
import type { Steps, TimeSlicer } from "./time-slicer.ts";

const BATCH_TOOLS = 16;
const TEXT_MAX_CHARS = 800;
const SERVER_TEXT_MAX_CHARS = 160;
const QUERY_WAIT_MS = 750;
const RETRY_FIRST_MS = 1000;
const RETRY_MAX_MS = 60_000;
const MEMORY_MAX_BYTES = 64 * 1024 * 1024;

/** Models differ widely in the cosine they give unrelated texts. These show where zero lies for the one in use. */
const UNRELATED_TEXTS = [
  "The old lighthouse keeper hummed while the tide went out.",
  "Moss grows slowly on the shaded side of granite boulders.",
  "Her grandmother knitted a striped scarf every winter.",
];

export interface VectorCache {
  get(keys: string[]): Promise<Map<string, Float32Array>>;
  put(entries: Map<string, Float32Array>): Promise<void>;
}

/** `done` and `total` count the tools met since the endpoint was last idle. */
export type EmbeddingsStatus =
  | { state: "off" }
  | { state: "indexing"; done: number; total: number }
  | { state: "ready" }
  | { state: "failing"; cause: string };

/** The vectors of one endpoint and model. Only the background loop ever waits for an endpoint that is failing. */
export class Embeddings {
  readonly #endpoint: EmbeddingsEndpoint;
  readonly #cache: VectorCache | undefined;
  readonly #slicer: TimeSlicer;
  readonly #stop = new AbortController();
  readonly #vectors = new WeakMap<SearchableServer, Float32Array[]>();
  /** Weak, so that servers which were replaced during an outage are neither kept nor embedded. */
  readonly #waiting: WeakRef<SearchableServer>[] = [];
  readonly #recent = new LRUCache<string, Float32Array>({
    maxSize: MEMORY_MAX_BYTES,
    sizeCalculation: (vector) => vector.byteLength,
  });
  #unrelated: Float32Array[] = [];
  #progress = { done: 0, total: 0 };
  #failure: string | undefined;
  #retryMs = RETRY_FIRST_MS;
  #working = false;

  constructor(endpoint: EmbeddingsEndpoint, cache: VectorCache | undefined, slicer: TimeSlicer) {
    this.#endpoint = endpoint;
    this.#cache = cache;
    this.#slicer = slicer;
    void this.#work();
  }

  status(): EmbeddingsStatus {
    if (this.#failure) return { state: "failing", cause: this.#failure };
    return this.#working ? { state: "indexing", ...this.#progress } : { state: "ready" };
  }

  prepare(servers: readonly SearchableServer[]): void {
    for (const server of servers) {
      if (this.#vectors.has(server)) continue;
      this.#vectors.set(server, []);
      if (server.tools.length === 0) continue;
      this.#waiting.push(new WeakRef(server));
      this.#progress.total += server.tools.length;
    }
    if (this.#waiting.length > 0) void this.#work();
  }

  /** How close each tool is to the query. Undefined until all have vectors, since a part would be favoured. */
  async closeness(servers: readonly SearchableServer[], query: string): Promise<Float32Array | undefined> {
    this.prepare(servers);
    const vectors = servers.map((server) => this.#vectors.get(server)!);
    if (this.#failure || servers.some((server, at) => vectors[at]!.length < server.tools.length)) return undefined;
    try {
      const vector = await this.#queryVector(headOf(query, TEXT_MAX_CHARS));
      return await this.#slicer.run(compare(vector, vectors, this.#unrelated));
    } catch (error) {
      this.#failure = messageOf(error);
      void this.#work();
      return undefined;
    }
  }

  close(): void {
    this.#stop.abort();
  }

  async #work(): Promise<void> {
    if (this.#working) return;
    this.#working = true;
    const { signal } = this.#stop;
    while (!signal.aborted && (this.#failure || this.#unrelated.length === 0 || this.#waiting.length > 0)) {
      try {
        // A search may fail while a batch is under way. Only an attempt made after the pause clears that.
        const retrying = this.#failure !== undefined;
        if (retrying) {
          await sleep(this.#retryMs, undefined, { signal, ref: false });
          this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MAX_MS);
        }
        if (retrying || this.#unrelated.length === 0) this.#unrelated = await this.#embed(UNRELATED_TEXTS);
        await this.#embedNextBatch();
        if (retrying) this.#failure = undefined;
        await nextTurn();
      } catch (error) {
        this.#failure = messageOf(error);
      }
    }
    this.#progress = { done: 0, total: 0 };
    this.#working = false;
  }

  async #embedNextBatch(): Promise<void> {
    const reference = this.#waiting.shift();
    const server = reference?.deref();
    if (!reference || !server) return;
    const vectors = this.#vectors.get(server)!;
    try {
      const tools = server.tools.slice(vectors.length, vectors.length + BATCH_TOOLS);
      vectors.push(...(await this.#toolVectors(tools.map(({ definition }) => textOfTool(server, definition)))));
      this.#progress.done += tools.length;
    } finally {
      // Servers take turns, so neither a huge one nor one that the endpoint refuses holds up the rest.
      if (vectors.length < server.tools.length) this.#waiting.push(reference);
    }
  }

  async #toolVectors(texts: string[]): Promise<Float32Array[]> {
    const keys = texts.map((text) => this.#keyOf(text));
    const found = new Map(keys.map((key) => [key, this.#recent.get(key)]));
    const missing = (): string[] => [...found.keys()].filter((key) => !found.get(key));
    if (this.#cache && missing().length > 0) {
      for (const [key, vector] of await this.#cache.get(missing())) found.set(key, vector);
    }
    const wanted = missing();
    const vectors = wanted.length > 0 ? await this.#embed(wanted.map((key) => texts[keys.indexOf(key)]!)) : [];
    const fresh = new Map(wanted.map((key, at) => [key, vectors[at]!]));
    for (const [key, vector] of fresh) found.set(key, vector);
    for (const [key, vector] of found) this.#recent.set(key, vector);
    if (fresh.size > 0) await this.#cache?.put(fresh);
    return keys.map((key) => found.get(key)!);
  }

  async #queryVector(query: string): Promise<Float32Array> {
    const key = this.#keyOf(query);
    const known = this.#recent.get(key);
    if (known) return known;
    const patience = AbortSignal.timeout(QUERY_WAIT_MS);
    const [vector] = await this.#embed([query], AbortSignal.any([patience, this.#stop.signal])).catch((error) => {
      throw patience.aborted ? failure(`took more than ${QUERY_WAIT_MS} ms to answer a search.`) : error;
    });
    this.#recent.set(key, vector);
    this.#retryMs = RETRY_FIRST_MS;
    return vector!;
  }

  async #embed(texts: string[], stop = this.#stop.signal): Promise<Float32Array[]> {
    const vectors = await embed(this.#endpoint, texts, stop);
    const { length } = this.#unrelated[0] ?? vectors[0]!;
    if (vectors.every((vector) => vector.length === length)) return vectors;
    throw failure("changed the size of its vectors. If its model was replaced, save the setting again.");
  }

  #keyOf(text: string): string {
    const { url, model } = this.#endpoint;
    return hash("sha256", JSON.stringify([url, model, this.#unrelated[0]?.length, text]), "base64url");
  }
}

function textOfTool(server: SearchableServer, { name, description = "" }: ToolDefinition): string {
  const about = headOf(server.description ?? "", SERVER_TEXT_MAX_CHARS);
  const title = headOf(`${server.name} ${name}`, SERVER_TEXT_MAX_CHARS).replace(/[_-]+/g, " ");
  return `${title}: ${headOf(description, TEXT_MAX_CHARS - title.length - about.length)}\n${about}`.trim();
}

function* compare(query: Float32Array, servers: Float32Array[][], unrelated: Float32Array[]): Steps<Float32Array> {
  const zero = unrelated.reduce((sum, vector) => sum + dot(query, vector), 0) / unrelated.length;
  const span = Math.max(1 - zero, Number.EPSILON);
  const closeness: number[] = [];
  for (const vectors of servers) {
    for (const vector of vectors) if (closeness.push((dot(query, vector) - zero) / span) % BATCH_TOOLS === 0) yield;
  }
  return new Float32Array(closeness);
}
