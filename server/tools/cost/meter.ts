import { z } from "zod";
import { exposureSchema } from "../../domain/entry-rules.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import { type CatalogTool, ownCatalogTool } from "../catalog/catalog.ts";
import type { Catalogs } from "../catalog/catalogs.ts";
import { RESOURCE_TOOL_NAMES, resourceTools } from "../catalog/resource-tools.ts";
import type { ServerExtras } from "../catalog/server-extras.ts";
import type { ViewedServer } from "../catalog/scope-view.ts";
import { whyWithheld } from "../catalog/server-tools.ts";
import { serverSummary } from "../presentation/codemode-description.ts";
import { directOutsideScripts, discoveryTools, namedServers, type Offer } from "../presentation/gateway-tools.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { possibleExposures } from "../../domain/exposure.ts";
import type { Caller } from "../../domain/people.ts";
import { PRODUCT } from "../../domain/product.ts";
import type { ScopeSettings } from "../../domain/scope.ts";
import { beyondPi, withChanges } from "../../domain/server-entry.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Listing } from "../../upstream/listing.ts";
import { AgentListings } from "./agent-listings.ts";
import { PriceList } from "./price-list.ts";
import { declaredTokens, type RequestCost, type RequestModel } from "./request-model.ts";
import { sum } from "./sum.ts";
import type { TokenCounter } from "./token-counter.ts";
import { weigh, type WeighedServer } from "./weighed-server.ts";

/** Tokens in each request: of Pi reading the files, and of a client of the gateway. */
export interface Tokens {
  pi: number;
  gateway: number;
}

const toolExposure = z.record(z.string(), exposureSchema);

/** Unsaved changes to a server. The body of an edit fits here, less what costs no tokens. `null` removes a field. */
export const draftSchema = z.object({
  entry: z
    .object({
      exposure: exposureSchema.nullish(),
      toolExposure: toolExposure.nullish(),
      description: z.string().nullish(),
      enabled: z.boolean().nullish(),
    })
    .optional(),
  options: z
    .object({ descriptions: z.record(z.string(), z.string()).nullish(), throughToolyard: z.boolean().nullish() })
    .optional(),
  /** Replaces the caller's own choices for a project's server. */
  narrowing: z
    .object({ exposure: exposureSchema, toolExposure, enabled: z.literal(false) })
    .partial()
    .optional(),
});
export type Draft = z.infer<typeof draftSchema>;

export type Reading = Record<keyof Tokens, RequestCost>;

/** One caller's scope at one moment, to be read as it is or with changes. */
export interface MeteredScope {
  servers: readonly WeighedServer[];
  drafted(server: WeighedServer, draft: Draft): Promise<WeighedServer>;
  /** The given servers take the place of the saved ones of their names. */
  read(...changed: WeighedServer[]): Promise<Reading>;
  /** What the gateway has to offer, as the scope is saved. */
  offer(): Offer;
}

interface GatewayOffer extends Offer {
  servers: NonNullable<WeighedServer["gateway"]>[];
  ownTools: CatalogTool[];
}

export function totalOf({ pi, gateway }: Reading): Tokens {
  return { pi: pi.total, gateway: gateway.total };
}

export function difference(after: Tokens, before: Tokens): Tokens {
  return { pi: after.pi - before.pi, gateway: after.gateway - before.gateway };
}

export interface MeterParts extends UpstreamParts<"reach" | "connections" | "launcher"> {
  catalogs: Catalogs;
}

/** Works out what a scope adds to a model's requests. */
export class Meter {
  readonly #parts: MeterParts;
  readonly #counter: TokenCounter;
  readonly #prices: PriceList;
  readonly #piListings: AgentListings;
  readonly #model: RequestModel;

  constructor(parts: MeterParts, counter: TokenCounter, model: RequestModel) {
    this.#parts = parts;
    this.#counter = counter;
    this.#prices = new PriceList(counter, model);
    this.#model = model;
    this.#piListings = new AgentListings(parts.launcher, model.capabilities);
  }

  /** Waits for servers that have not listed their tools, and asks those with direct tools what they list for Pi. */
  async learn(caller: Caller): Promise<void> {
    const { servers } = await this.#parts.catalogs.waitForServers(caller);
    const declaredByPi = servers.filter(
      ({ reached: { entry, stored } }) =>
        possibleExposures(entry).has("direct") && !beyondPi(entry) && !goesThroughToolyard(stored.options),
    );
    await Promise.all(declaredByPi.map(({ connection }) => this.#piListings.learn(connection)));
  }

  /** It starts no server. `unsaved` takes the place of the scope's saved settings. */
  async open(caller: Caller, unsaved: ScopeSettings = {}): Promise<MeteredScope> {
    const { catalogs, reach, connections } = this.#parts;
    const view = catalogs.view(caller);
    const settings = { ...view.settings, ...unsaved };
    const withheld = new Map<string, Set<string>>();
    const weighed = async (reached: ReachedServer, listing: Listing | undefined): Promise<WeighedServer> => {
      const priced = listing ? await this.#prices.of(reached, listing, settings) : [];
      const forPi = listing && !goesThroughToolyard(reached.stored.options) && this.#piListings.get(listing);
      const pricedForPi = forPi ? await this.#prices.of(reached, forPi, settings) : priced;
      return weigh(reached, listing, { priced, pricedForPi, withheld: withheld.get(reached.name) ?? new Set() });
    };
    const servers: WeighedServer[] = [];
    for (const reached of reach.serversOf(caller)) {
      const listing = view.server(reached.name)?.connection.listing ?? connections.lastKnown(caller, reached).listing;
      const heldBack = listing?.tools.filter((tool) => whyWithheld(reached, tool)) ?? [];
      withheld.set(reached.name, new Set(heldBack.map(({ name }) => name)));
      servers.push(await weighed(reached, listing));
    }
    const savedScripts = (view.catalog.servers.find(({ name }) => name === "")?.tools ?? []).filter(
      ({ scriptName }) => !RESOURCE_TOOL_NAMES.some((name) => name === scriptName),
    );
    const offerOf = (all: readonly WeighedServer[]): GatewayOffer => {
      const atGateway = all.flatMap(({ gateway }) => gateway ?? []);
      const ownTools = [...savedScripts, ...resourceToolsOf(all)];
      const tools = ownTools.concat(...atGateway.map((server) => server.tools));
      return { settings, servers: atGateway, catalog: { tools }, ownTools };
    };
    return {
      servers,
      offer: () => offerOf(servers),
      drafted: ({ reached, listing }, draft) => weighed(withDraft(reached, draft), listing),
      read: async (...changed) => {
        const all = [...new Map([...servers, ...changed].map((server) => [server.reached.name, server])).values()];
        const inFiles = all.flatMap((server) => server.pi ?? []);
        const [pi, gateway] = await Promise.all([
          this.#model.cost(this.#counter, inFiles),
          this.#gatewayCost(offerOf(all)),
        ]);
        return { pi, gateway };
      },
    };
  }

  /** To Pi, the gateway is one server whose tools are all direct. */
  async #gatewayCost(offer: GatewayOffer): Promise<RequestCost> {
    const { settings, servers, ownTools } = offer;
    const named = namedServers(offer);
    const ownDirect = directOutsideScripts({ ...offer, catalog: { tools: ownTools } });
    const [discovery, own, lineCounts] = await Promise.all([
      this.#prices.atGateway(discoveryTools(offer)),
      this.#prices.price(ownDirect, { mode: "on" }),
      this.#counter.count(named.map((server) => ` ${serverSummary(server)};`)),
    ]);
    const direct = discovery.concat(
      own.map(({ gateway }) => gateway),
      ...(settings.mode === "only" ? [] : servers.map((server) => server.direct)),
    );
    const { total, hasScriptNotes } = await this.#model.cost(this.#counter, [
      {
        name: PRODUCT.name,
        written: new Set(["direct"]),
        direct: direct.filter(({ declarable }) => declarable),
        hasDirectResources: false,
      },
    ]);
    const lines = new Map(named.map(({ name }, index) => [name, lineCounts[index] ?? 0]));
    const byServer = new Map(
      servers.map(({ name, direct: prices }) => [
        name,
        (lines.get(name) ?? 0) + sum(prices.map((price) => declaredTokens(price, hasScriptNotes))),
      ]),
    );
    return { total, byServer, hasScriptNotes };
  }
}

function withDraft(server: ReachedServer, { entry: changes = {}, options = {}, ...draft }: Draft): ReachedServer {
  const entry = withChanges(server.entry, changes);
  const narrowing = draft.narrowing ?? server.narrowing;
  const isSwitched = changes.enabled !== undefined || draft.narrowing !== undefined;
  return {
    ...server,
    entry,
    narrowing,
    stored: { ...server.stored, options: withChanges(server.stored.options, options) },
    enabled: isSwitched ? entry.enabled !== false && narrowing?.enabled !== false : server.enabled,
  };
}

function resourceToolsOf(servers: readonly WeighedServer[]): CatalogTool[] {
  // These tools are only priced, never run, so they need no way to a server, and its listing stands in for it.
  const viewed = servers.flatMap(({ reached, listing, gateway }) =>
    gateway ? [{ reached, connection: { listing } } as ViewedServer] : [],
  );
  return resourceTools({} as ServerExtras, viewed).map(ownCatalogTool);
}
