import type { CatalogTool } from "../catalog/catalog.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { type Exposure, exposureDecider, readExposure } from "../../domain/exposure.ts";
import { layeredDecider, possibleLayeredExposures } from "../../domain/layers.ts";
import { readOnlyEntry } from "../../domain/read-only.ts";
import { beyondPi } from "../../domain/server-entry.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Listing } from "../../upstream/listing.ts";
import type { PricedTool } from "./price-list.ts";
import type { FileServer, Price } from "./request-model.ts";
import type { Offer } from "../presentation/gateway-tools.ts";

export interface WeighedTool extends PricedTool {
  /** `hidden` where the server is turned off. The two differ where a person's own choices hold only at the gateway. */
  exposure: { pi: Exposure; gateway: Exposure };
}

/** A server under saved or imagined settings, as each client would meet it. */
export interface WeighedServer {
  reached: ReachedServer;
  listing: Listing | undefined;
  tools: WeighedTool[];
  /** Absent when that client does not get the server. */
  pi?: FileServer;
  gateway?: Offer["servers"][number] & { tools: CatalogTool[]; direct: Price[] };
}

export interface ListedTools {
  priced: PricedTool[];
  /** What the server lists for Pi, which is nearly always the same. */
  pricedForPi: PricedTool[];
  /** Those that the gateway holds back whatever the exposure rules say. */
  withheld: ReadonlySet<string>;
}

export function weigh(
  reached: ReachedServer,
  listing: Listing | undefined,
  { priced, pricedForPi, withheld }: ListedTools,
): WeighedServer {
  const { name, entry, stored } = reached;
  const inPi = entry.enabled !== false && (!beyondPi(entry) || goesThroughToolyard(stored.options));
  const atGateway = reached.enabled && reached.runsHere;
  const isDerived =
    (stored.options.readOnly || reached.override?.options.readOnly) && !goesThroughToolyard(stored.options);
  const inFile = isDerived ? readOnlyEntry(entry, listing?.tools ?? []) : entry;
  const [byEntry, byLayers] = [exposureDecider(inFile), layeredDecider(reached)];
  const forPi = pricedForPi === priced ? undefined : new Set(pricedForPi.map(({ tool }) => tool.scriptName));
  const decided = ({ tool, pi, gateway }: PricedTool): WeighedTool => {
    const layered = withheld.has(tool.definition.name) ? "hidden" : byLayers(tool.definition.name).exposure;
    const reachesPi =
      inPi &&
      (forPi?.has(tool.scriptName) ?? true) &&
      !(goesThroughToolyard(stored.options) && (layered === "hidden" || !reached.enabled));
    const exposure = {
      pi: reachesPi ? byEntry(tool.definition.name).exposure : "hidden",
      gateway: atGateway ? layered : "hidden",
    };
    return { tool, pi, gateway, exposure };
  };
  const tools = priced.map(decided);
  const toolsOf = { gateway: tools, pi: forPi ? pricedForPi.map(decided) : tools };
  const direct = (client: "pi" | "gateway"): Price[] =>
    toolsOf[client].filter(({ exposure }) => exposure[client] === "direct").map((tool) => tool[client]);
  const weighed: WeighedServer = { reached, listing, tools };
  if (inPi)
    weighed.pi = {
      name,
      written: new Set([inFile.exposure, ...Object.values(inFile.toolExposure ?? {})].map(readExposure)),
      description: entry.description,
      instructions: listing?.instructions,
      direct: direct("pi"),
      hasDirectResources: inFile.exposure === "direct" && listing?.capabilities.resources !== undefined,
    };
  if (atGateway)
    weighed.gateway = {
      name,
      description: entry.description,
      exposures: listing ? new Set(tools.map(({ exposure }) => exposure.gateway)) : possibleLayeredExposures(reached),
      tools: tools.map(({ tool, exposure }) => ({ ...tool, exposure: exposure.gateway })),
      // The gateway leaves the others to tool search, so they do not switch Pi's codemode on.
      direct: direct("gateway").filter(({ declarable }) => declarable),
    };
  return weighed;
}
