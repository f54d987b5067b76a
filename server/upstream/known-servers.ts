import { createHash } from "node:crypto";
import type { Logger } from "pino";
import { z } from "zod";
import { parseJson } from "../domain/json.ts";
import { inTurns } from "../domain/large-json.ts";
import type { CachedDocuments, Documents } from "../store/documents.ts";
import { defineKind } from "../store/kind.ts";
import type { Store } from "../store/store.ts";
import { type Listing, listingSchema } from "./listing.ts";
import { packPieces, unpack } from "./packing.ts";

/** From this size on, a listing is stored compressed, and is read only when its server is asked for. */
const PACKED_FROM_BYTES = 256 * 1024;

const LISTINGS = defineKind({
  name: "listing",
  schema: z.union([listingSchema, z.string()]),
  owner: "installation",
  isDisposable: true,
});

const POINTERS = defineKind({
  name: "known-server",
  schema: z.object({
    /** Of the settings that the listing came from. */
    fingerprint: z.string(),
    digest: z.string(),
  }),
  owner: "scope",
  isDisposable: true,
});

async function asJson({ tools, ...rest }: Listing): Promise<{ pieces: Buffer[]; bytes: number; digest: string }> {
  const [pieces, hash] = [[] as Buffer[], createHash("sha256")];
  let bytes = 0;
  const write = (text: string): void => {
    const piece = Buffer.from(text);
    pieces.push(piece);
    hash.update(piece);
    bytes += piece.length;
  };
  write('{"tools":[');
  for await (const some of inTurns(tools)) write((pieces.length > 1 ? "," : "") + JSON.stringify(some).slice(1, -1));
  write(`],${JSON.stringify(rest).slice(1)}`);
  return { pieces, bytes, digest: hash.digest("base64url") };
}

/** Each server's last listing, so that nobody waits for a known server. People with the same listing share one copy. */
export class KnownServers {
  readonly #pointers: CachedDocuments<typeof POINTERS>;
  readonly #stored: Documents<typeof LISTINGS>;
  #listings = new Map<string, Listing | string>();
  readonly #log: Logger;

  private constructor(store: Store, log: Logger, pointers: CachedDocuments<typeof POINTERS>) {
    this.#pointers = pointers;
    this.#stored = store.documents(LISTINGS);
    this.#log = log;
  }

  static async load(store: Store, log: Logger): Promise<KnownServers> {
    const known = new KnownServers(store, log, await store.cachedDocuments(POINTERS));
    known.#listings = await known.#stored.all();
    return known;
  }

  get(id: string, fingerprint: string): Listing | undefined {
    const pointer = this.#pointers.get(id);
    return pointer?.fingerprint === fingerprint ? this.#unpacked(pointer.digest) : undefined;
  }

  /** Returns the copy to use. An unchanged listing keeps its identity, and so does everything built from it. */
  async remember(
    id: string,
    fingerprint: string,
    listing: Listing,
    owner: { scopeId: string; userId?: string },
  ): Promise<Listing> {
    const { pieces, bytes, digest } = await asJson(listing);
    const packed = bytes >= PACKED_FROM_BYTES && !this.#listings.has(digest) ? await packPieces(pieces) : undefined;
    const known = this.#unpacked(digest);
    const replaced = this.#pointers.get(id)?.digest;
    const writes = known ? [] : [this.#stored.put(digest, packed ?? listing)];
    if (!known) this.#listings.set(digest, listing);
    if (!known || this.get(id, fingerprint) !== known)
      writes.push(this.#pointers.put(id, { fingerprint, digest }, owner));
    // A listing holds on to all that was built from it, so a server whose tools keep changing must not pile them up.
    Promise.all(writes)
      .then(() => this.forgetUnused(replaced && replaced !== digest ? [replaced] : []))
      .catch((err: unknown) => this.#log.warn({ err }, "Could not store a server's tool list"));
    return known ?? listing;
  }

  async forgetUnused(digests = [...this.#listings.keys()]): Promise<void> {
    if (digests.length === 0) return;
    const used = new Set(this.#pointers.entries().map(([, { digest }]) => digest));
    for (const digest of digests.filter((digest) => !used.has(digest))) {
      this.#listings.delete(digest);
      await this.#stored.delete(digest);
    }
  }

  #unpacked(digest: string): Listing | undefined {
    const stored = this.#listings.get(digest);
    if (typeof stored !== "string") return stored;
    const listing = parseJson<Listing>(unpack(stored));
    this.#listings.set(digest, listing);
    return listing;
  }
}
