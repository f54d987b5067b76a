import { LRUCache } from "lru-cache";
import type { CatalogTool } from "../catalog/catalog.ts";
import { declareForScript } from "../codemode/tool-declarations.ts";
import { declaration } from "../presentation/fit-definition.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { PRODUCT } from "../../domain/product.ts";
import type { ScopeSettings } from "../../domain/scope.ts";
import { namespaceOf, ToolNamer, type ToolNames } from "../../domain/tool-names.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Listing } from "../../upstream/listing.ts";
import type { Price, RequestModel } from "./request-model.ts";
import type { TokenCounter } from "./token-counter.ts";

/** The event loop gets a turn between this many tools. */
const TOOLS_PER_TURN = 250;
const VARIANTS_PER_LISTING = 4;

export interface PricedTool {
  tool: CatalogTool;
  pi: Price;
  gateway: Price;
}

/** What each tool costs when it is direct. A listing is counted once, so an edit costs only what it rewords. */
export class PriceList {
  readonly #counter: TokenCounter;
  readonly #model: RequestModel;
  readonly #originals = new WeakMap<Listing, LRUCache<string, Promise<PricedTool[]>>>();

  constructor(counter: TokenCounter, model: RequestModel) {
    this.#counter = counter;
    this.#model = model;
  }

  /** The prices of tools that the agent gets from the gateway, under the entry name that Toolyard suggests. */
  atGateway(tools: readonly ToolDefinition[]): Promise<Price[]> {
    const prefix = `${namespaceOf(PRODUCT.name)}__`;
    return this.#model.prices(
      this.#counter,
      tools.map((tool) => ({ ...tool, name: prefix + tool.name })),
    );
  }

  async of({ name, stored }: ReachedServer, listing: Listing, settings: ScopeSettings): Promise<PricedTool[]> {
    const originals = await this.#original(name, listing, settings);
    const { descriptions = {} } = stored.options;
    const throughToolyard = goesThroughToolyard(stored.options);
    const reworded = originals
      .filter(({ tool }) => Object.hasOwn(descriptions, tool.definition.name))
      .map(({ tool }) => ({
        ...tool,
        definition: { ...tool.definition, description: descriptions[tool.definition.name] },
      }));
    if (reworded.length === 0) return originals;
    const repriced = new Map((await this.price(reworded, settings)).map((one) => [one.tool.scriptName, one]));
    return originals.map((original) => {
      const priced = repriced.get(original.tool.scriptName) ?? original;
      // Pi's files have no place for a reworded description.
      return throughToolyard ? priced : { ...priced, pi: original.pi };
    });
  }

  async price(tools: readonly CatalogTool[], { mode }: ScopeSettings): Promise<PricedTool[]> {
    const priced: PricedTool[] = [];
    for (let from = 0; from < tools.length; from += TOOLS_PER_TURN) {
      const some = tools.slice(from, from + TOOLS_PER_TURN);
      const named = some.map(({ definition, scriptName }) => ({ ...definition, name: scriptName }));
      const [pi, gateway] = await Promise.all([
        this.#model.prices(this.#counter, named),
        mode === "only" ? this.#inlined(some) : this.atGateway(some.map((tool) => declaration(tool))),
      ]);
      priced.push(...some.map((tool, index) => ({ tool, pi: pi[index] as Price, gateway: gateway[index] as Price })));
    }
    return priced;
  }

  /** Where only scripts call tools, a direct tool is a few lines in the description of `codemode`. */
  async #inlined(tools: readonly CatalogTool[]): Promise<Price[]> {
    const texts = tools.map((tool) => JSON.stringify(`${declareForScript(tool, "brief")}\n`).slice(1, -1));
    return (await this.#counter.count(texts)).map((declared) => ({ declared, scriptNote: 0, declarable: true }));
  }

  #original(server: string, listing: Listing, settings: ScopeSettings): Promise<PricedTool[]> {
    const variants = this.#originals.get(listing) ?? new LRUCache({ max: VARIANTS_PER_LISTING });
    const key = `${server} ${settings.mode === "only"}`;
    const known = variants.get(key);
    if (known) return known;
    const names = new ToolNamer().name(
      server,
      listing.tools.map(({ name }) => name),
    );
    const pending = this.price(
      listing.tools.map((definition, index) => ({
        server,
        definition,
        exposure: "direct",
        ...(names[index] as ToolNames),
      })),
      settings,
    );
    this.#originals.set(listing, variants.set(key, pending));
    pending.catch(() => variants.delete(key));
    return pending;
  }
}
