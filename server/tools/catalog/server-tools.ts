import { LRUCache } from "lru-cache";
import { hasTrait } from "../../domain/annotations.ts";
import { verdictOn } from "../../domain/approvals.ts";
import { appUriOf, isVisibleTo } from "../../domain/apps.ts";
import { type Exposure } from "../../domain/exposure.ts";
import { layeredDecider, possibleLayeredExposures } from "../../domain/layers.ts";
import { instructionsMismatch, toolMismatch } from "../../domain/pins.ts";
import { namespaceOf, ToolNamer } from "../../domain/tool-names.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { Withheld } from "../../domain/withheld.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Listing } from "../../upstream/listing.ts";
import type { CatalogServer, CatalogTool } from "./catalog.ts";
import { remembered } from "../../domain/objects.ts";

const VARIANTS_PER_LISTING = 16;

/** A server's listing under one person's rules. */
export interface ServerTools {
  /** What callers may see. */
  visible: CatalogServer;
  hidden: readonly CatalogTool[];
  /** Hidden ones too, by the server's own names, in the server's order. */
  byName: ReadonlyMap<string, CatalogTool>;
  /** What the server's own app may call, by the server's own names. Empty for a server without an app. */
  forApps: ReadonlyMap<string, CatalogTool>;
  /** Those that its tools have or, until it has listed them, may have. */
  exposures: ReadonlySet<Exposure>;
}

const variants = new WeakMap<Listing, LRUCache<string, ServerTools>>();

/**
 * The same listing under the same rules gives the same object, for whoever asks, so its search index is built once.
 * `sharedNamer` is needed only where two servers' names could run together.
 */
export function serverTools(server: ReachedServer, listing: Listing | undefined, sharedNamer?: ToolNamer): ServerTools {
  if (!listing || sharedNamer) return build(server, listing, sharedNamer ?? new ToolNamer());
  const rules = [server.entry, server.personal, server.narrowing].map(
    (layer) => layer && [layer.exposure, layer.toolExposure],
  );
  const guards = [server.readOnly, server.ruleSets, server.pin?.version];
  const key = JSON.stringify([server.name, server.entry.description, server.stored.options, rules, guards]);
  const known = remembered(variants, listing, () => new LRUCache({ max: VARIANTS_PER_LISTING }));
  return remembered(known, key, () => build(server, listing, new ToolNamer()));
}

/** Server `a` with tool `b__c` and server `a__b` with tool `c` would both be `a__b__c`. */
export function namesMayRunTogether(servers: readonly ReachedServer[]): boolean {
  return servers.some(({ name }) => /[-_]{2}|[-_]$/.test(name));
}

function build(server: ReachedServer, listing: Listing | undefined, namer: ToolNamer): ServerTools {
  const definitions = listing?.tools ?? [];
  const names = namer.name(
    server.name,
    definitions.map(({ name }) => name),
  );
  const decide = layeredDecider(server);
  const reworded = new Map(Object.entries(server.stored.options.descriptions ?? {}));
  const tools = definitions.map((definition, index): CatalogTool => {
    const description = reworded.get(definition.name);
    const decision = decide(definition.name);
    const withheld = whyWithheld(server, definition);
    const verdict = verdictOn(server.ruleSets ?? [], definition);
    return {
      server: server.name,
      definition: description === undefined ? definition : { ...definition, description },
      ...(names[index] as (typeof names)[number]),
      ...decision,
      ...(withheld && decision.exposure !== "hidden" && { exposure: "hidden", withheld }),
      ...(verdict && { verdict }),
    };
  });
  const hasApp = definitions.some((definition) => appUriOf(definition) || !isVisibleTo("model", definition));
  const forApps = (hasApp ? tools : []).flatMap(({ withheld, ...tool }) => {
    const { name } = tool.definition;
    const { exposure } = withheld === "app-only" ? decide(name) : tool;
    return exposure !== "hidden" && isVisibleTo("app", tool.definition) ? [[name, { ...tool, exposure }] as const] : [];
  });
  return {
    forApps: new Map(forApps),
    visible: {
      name: server.name,
      namespace: namespaceOf(server.name),
      description: server.entry.description,
      instructions:
        server.pin && instructionsMismatch(server.pin, listing?.instructions) ? undefined : listing?.instructions,
      listed: listing !== undefined,
      tools: tools.filter(({ exposure }) => exposure !== "hidden"),
    },
    hidden: tools.filter(({ exposure }) => exposure === "hidden"),
    byName: new Map(tools.map((tool) => [tool.definition.name, tool])),
    exposures: listing ? new Set(tools.map(({ exposure }) => exposure)) : possibleLayeredExposures(server),
  };
}

export function whyWithheld({ readOnly, pin }: ReachedServer, definition: ToolDefinition): Withheld | undefined {
  if (readOnly && !hasTrait(definition.annotations, "read-only")) return "read-only";
  return (pin && toolMismatch(pin, definition)) ?? (isVisibleTo("model", definition) ? undefined : "app-only");
}
