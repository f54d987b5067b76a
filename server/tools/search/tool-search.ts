import { headOf } from "../../domain/text.ts";
import type { EmbeddingsEndpoint } from "./embeddings-endpoint.ts";
import { Embeddings, type EmbeddingsStatus, type VectorCache } from "./embeddings.ts";
import { ListIndex } from "./list-index.ts";
import { readQuery } from "./query.ts";
import { rank } from "./ranking.ts";
import { reasonsFor } from "./reasons.ts";
import type { SearchableServer, SearchableTool, SearchHit, SearchOptions } from "./searchable.ts";
import { indexServer, nameKey, type ServerIndex, spellingsOf } from "./server-index.ts";
import { TimeSlicer } from "./time-slicer.ts";
import { remembered } from "../../domain/objects.ts";

/** The rest of a longer query is ignored. */
export const QUERY_MAX_CHARS = 2000;
/** What a script or a client writes in front of a name: `tools.mcp__shop__read`, `mcp__gateway__shop__read`. */
const CALLER_PREFIX = /^(?:tools\.|mcp__\w+?__(?=.+__))/;

/** Ranks tools for any number of server lists. An index lives as long as the server or the list that it was made for. */
export class ToolSearch {
  readonly #slicer = new TimeSlicer();
  readonly #serverIndexes = new WeakMap<SearchableServer, Promise<ServerIndex>>();
  readonly #listIndexes = new WeakMap<readonly SearchableServer[], Promise<ListIndex>>();
  /** The servers that a newly set endpoint starts on. */
  readonly #living = new Set<WeakRef<SearchableServer>>();
  readonly #collected = new FinalizationRegistry<WeakRef<SearchableServer>>((gone) => this.#living.delete(gone));
  #embeddings: Embeddings | undefined;

  /** Starts indexing the servers that are new. Their vocabularies are joined only once this list is searched. */
  prepare(servers: readonly SearchableServer[]): void {
    // A failure stays in the promise, and reaches whoever searches.
    for (const server of servers) this.#indexOfServer(server).catch(() => {});
    this.#embeddings?.prepare(servers);
  }

  async search<T extends SearchableTool>(
    servers: readonly SearchableServer<T>[],
    query: string,
    { limit, server: only, explain, favoured, masker }: SearchOptions,
  ): Promise<SearchHit<T>[]> {
    const text = headOf(query, QUERY_MAX_CHARS).trim();
    const chosen = servers.findIndex(({ name }) => name === only);
    if (!text || !(limit >= 1) || (only !== undefined && chosen < 0)) return [];
    const [list, closeness] = await Promise.all([
      this.#indexOfList(servers),
      this.#embeddings?.closeness(servers, masker?.mask(query, headOf(query, QUERY_MAX_CHARS).length).trim() ?? text),
    ]);
    const words = readQuery(text, list);
    const from = list.parts[chosen]?.first ?? 0;
    const to = from + (servers[chosen]?.tools.length ?? list.toolCount);
    const named = toolsNamed(text, servers, list);
    const used = new Map(
      [...(favoured ?? [])].flatMap(([name, share]) =>
        toolsCalled(name, servers, list).map((tool) => [tool, share] as const),
      ),
    );
    return rank({ list, words, named, used, closeness, from, to, limit }).map((ranked) => {
      const { server: at, position } = list.locate(ranked.tool);
      const server = servers[at]!;
      const hit = { tool: server.tools[position]!, score: ranked.score };
      if (!explain) return hit;
      return { ...hit, reasons: reasonsFor(ranked, words, { server, index: list.parts[at]!.index, position }) };
    });
  }

  /** Replaces the endpoint, and starts fetching vectors for the servers known so far. */
  useEmbeddings(endpoint: EmbeddingsEndpoint | undefined, cache?: VectorCache): void {
    this.#embeddings?.close();
    this.#embeddings = endpoint && new Embeddings(endpoint, cache, this.#slicer);
    this.#embeddings?.prepare([...this.#living].flatMap((reference) => reference.deref() ?? []));
  }

  embeddingsStatus(): EmbeddingsStatus {
    return this.#embeddings?.status() ?? { state: "off" };
  }

  /** Stops all background work. A search that still waits for an index fails as `cancelled`. */
  close(): void {
    this.useEmbeddings(undefined);
    this.#slicer.close();
  }

  #indexOfServer(server: SearchableServer): Promise<ServerIndex> {
    return remembered(this.#serverIndexes, server, () => {
      const reference = new WeakRef(server);
      this.#living.add(reference);
      this.#collected.register(server, reference);
      return this.#slicer.run(indexServer(server));
    });
  }

  #indexOfList(servers: readonly SearchableServer[]): Promise<ListIndex> {
    return remembered(this.#listIndexes, servers, async () => {
      const indexes = await Promise.all(servers.map((server) => this.#indexOfServer(server)));
      return this.#slicer.run(ListIndex.join(indexes));
    });
  }
}

function toolsCalled(scriptName: string, servers: readonly SearchableServer[], list: ListIndex): number[] {
  const key = nameKey(scriptName);
  return list.parts.flatMap(({ index, first }, at) =>
    (index.names.get(key) ?? []).flatMap((position) =>
      servers[at]!.tools[position]!.scriptName === scriptName ? [first + position] : [],
    ),
  );
}

function toolsNamed(query: string, servers: readonly SearchableServer[], list: ListIndex): Map<number, number> {
  const keys = [query, query.replace(CALLER_PREFIX, "")].map(nameKey);
  const key = keys.find((candidate) => list.parts.some(({ index }) => index.names.has(candidate))) ?? "";
  const named = new Map<number, number>();
  for (const [at, { index, first }] of list.parts.entries()) {
    const { name, tools } = servers[at]!;
    for (const position of index.names.get(key) ?? []) {
      named.set(first + position, spellingsOf(name, tools[position]!).includes(query) ? 2 : 1);
    }
  }
  return named;
}
