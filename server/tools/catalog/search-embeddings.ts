import { z } from "zod";
import type { PreferenceValues } from "../../team/scopes/preferences.ts";
import type { VectorCache } from "../search/embeddings.ts";
import type { ToolSearch } from "../search/tool-search.ts";
import { defineKind } from "../../store/kind.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";

const VECTOR_KEPT_DAYS = 180;

/** In Base64. */
const VECTORS = defineKind({
  name: "vector",
  schema: z.string(),
  owner: "installation",
  keptMs: VECTOR_KEPT_DAYS * 86_400_000,
  isDisposable: true,
});

const encode = ({ buffer, byteOffset, byteLength }: Float32Array): string =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");
const decode = (base64: string): Float32Array => new Float32Array(new Uint8Array(Buffer.from(base64, "base64")).buffer);

/** Gives the search the embeddings endpoint that an admin has set, now and after each change, with its vectors in the database. */
export function followEmbeddingsPreference(
  search: ToolSearch,
  { preferences, store, masker, outbound }: UpstreamParts<"preferences" | "store" | "masker" | "outbound">,
): void {
  const vectors = store.documents(VECTORS);
  const cache: VectorCache = {
    get: async (keys) => new Map((await vectors.getMany(keys)).entries().map(([key, text]) => [key, decode(text)])),
    put: (entries) => vectors.putMany(entries.entries().map(([key, vector]) => [key, encode(vector)] as const)),
  };
  const fetch = outbound.client({ guarded: false });
  let inUse: PreferenceValues["embeddings"] = null;
  const apply = (): void => {
    if (inUse === (inUse = preferences.get("embeddings"))) return;
    masker.add(inUse?.apiKey ?? "");
    search.useEmbeddings(inUse ? { ...inUse, fetch } : undefined, cache);
  };
  apply();
  store.changes.on(["settings"], apply);
}
