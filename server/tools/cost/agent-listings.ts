import { Client, type ClientCapabilities } from "@modelcontextprotocol/client";
import pLimit from "p-limit";
import { z } from "zod";
import { PRODUCT } from "../../domain/product.ts";
import type { Connection } from "../../upstream/connection.ts";
import type { Launcher } from "../../upstream/launcher.ts";
import { type Listing, listTools } from "../../upstream/listing.ts";
import { remembered } from "../../domain/objects.ts";

const AT_ONCE_MAX = 4;
const LISTING_MAX_MS = 15_000;
const anyResult = z.looseObject({});

/**
 * A server may list other tools for an agent than for Toolyard, since the two declare other capabilities.
 * Only a second, short connection with the agent's can tell. It calls no tool and names no folder.
 */
export class AgentListings {
  readonly #launcher: Launcher;
  readonly #capabilities: ClientCapabilities;
  readonly #limit = pLimit(AT_ONCE_MAX);
  readonly #attempts = new WeakMap<Listing, Promise<unknown>>();
  readonly #learned = new WeakMap<Listing, Listing>();

  constructor(launcher: Launcher, capabilities: ClientCapabilities) {
    this.#capabilities = capabilities;
    this.#launcher = launcher;
  }

  /** The agent's counterpart of one of Toolyard's listings, if it was learned. */
  get(ours: Listing): Listing | undefined {
    return this.#learned.get(ours);
  }

  /** Tries once for each listing. A server that allows no second connection is taken to list the same for everyone. */
  async learn(connection: Connection): Promise<void> {
    const ours = connection.listing;
    if (!ours) return;
    const learn = async (): Promise<unknown> => this.#learned.set(ours, { ...ours, ...(await this.#list(connection)) });
    await remembered(this.#attempts, ours, () => this.#limit(learn)).catch(() => {});
  }

  async #list({ target }: Connection): ReturnType<typeof listTools> {
    const transport = (await this.#launcher.prepare(target, () => {}))();
    const client = new Client(PRODUCT, { capabilities: this.#capabilities });
    if (this.#capabilities.roots) client.setRequestHandler("roots/list", () => ({ roots: [] }));
    const signal = AbortSignal.timeout(LISTING_MAX_MS);
    try {
      await client.connect(transport, { signal });
      return await listTools((params) => client.request({ method: "tools/list", params }, anyResult, { signal }), {
        mirrorsHeaders: false,
      });
    } finally {
      await transport.close();
    }
  }
}
