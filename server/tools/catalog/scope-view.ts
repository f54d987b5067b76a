import { readExposure } from "../../domain/exposure.ts";
import type { Caller } from "../../domain/people.ts";
import type { ScopeSettings } from "../../domain/scope.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Connection } from "../../upstream/connection.ts";
import type { OwnTool } from "./call-origin.ts";
import { Catalog, type CatalogTool, ownCatalogTool } from "./catalog.ts";
import type { ServerTools } from "./server-tools.ts";

export interface ViewedServer extends ServerTools {
  reached: ReachedServer;
  connection: Connection;
}

/** Gives the tools that Toolyard itself offers a caller who has these servers. */
export type OwnToolSource = (caller: Caller, servers: readonly ViewedServer[]) => OwnTool[];

/** One caller's enabled servers and tools at one moment. It is replaced, never changed. */
export class ScopeView {
  readonly settings: ScopeSettings;
  readonly servers: readonly ViewedServer[];
  readonly catalog: Catalog;
  readonly #elsewhere: readonly ReachedServer[];
  readonly #byName: Map<string, ViewedServer>;
  readonly #own = new Map<string, { tool: CatalogTool; own: OwnTool }>();

  constructor(
    settings: ScopeSettings,
    servers: readonly ViewedServer[],
    ownTools: readonly OwnTool[],
    elsewhere: readonly ReachedServer[] = [],
  ) {
    this.#elsewhere = elsewhere;
    this.settings = settings;
    this.servers = servers;
    this.#byName = new Map(servers.map((server) => [server.reached.name, server]));
    for (const own of ownTools) {
      const { definition, isScript, formerNames } = own;
      this.#own.set(definition.name, { own, tool: { ...ownCatalogTool(own), isScript, formerNames } });
    }
    const listed = [...this.#own.values()]
      .filter(({ own }) => !own.unlisted && own.exposure !== "hidden")
      .map(({ tool }) => tool);
    const named = servers.filter(isNamed).map(({ visible }) => visible);
    const ownGroup = listed.length > 0 ? [{ name: "", namespace: "", listed: true, tools: listed }] : [];
    this.catalog = new Catalog(
      [...named, ...ownGroup],
      servers.flatMap(({ hidden }) => hidden),
    );
  }

  server(name: string): ViewedServer | undefined {
    return this.#byName.get(name);
  }

  ownTool({ server, definition }: CatalogTool): OwnTool | undefined {
    return server === "" ? this.#own.get(definition.name)?.own : undefined;
  }

  /** The tool that a caller means. Never a hidden one. */
  find(spelling: string, ownNames = false): CatalogTool | undefined {
    const tool = ownNames
      ? this.servers[0]?.byName.get(spelling)
      : (this.#own.get(spelling)?.tool ?? this.catalog.find(spelling));
    return tool?.exposure === "hidden" ? undefined : tool;
  }

  /** The server that this name points at, if it runs on the agent's machine and cannot be reached from here. */
  serverElsewhere(spelling: string): string | undefined {
    return this.#elsewhere.find(
      (reached) =>
        sharesExtras({ reached }) &&
        [reached.name, namespaceOf(reached.name)].some((start) => spelling.startsWith(`${start}__`)),
    )?.name;
  }

  /** Why each server that could have tools to find has listed none. */
  unsearchable(): string[] {
    const unlisted = this.catalog.servers.filter(({ listed }) => !listed);
    return unlisted.map(({ name }) => {
      const subject = `Server "${name}"`;
      const cause = this.server(name)?.connection.problem?.message ?? `${subject} is still connecting.`;
      // A proxy's refusal does not say whose request it was.
      return cause.includes(`"${name}"`) ? cause : `${subject}: ${cause}`;
    });
  }

  /** Unless the tool is only withheld, this is for the trace: the caller is told no more than that it is unknown. */
  findHidden(spelling: string): CatalogTool | undefined {
    return new Catalog([
      { name: "", namespace: "", listed: true, tools: this.servers.flatMap(({ hidden }) => hidden) },
    ]).find(spelling);
  }
}

/** A server that is hidden whole is not even named. */
function isNamed({ reached, exposures, hidden }: ViewedServer): boolean {
  if (exposures.size === 0) return sharesExtras({ reached });
  return exposures.size > 1 || !exposures.has("hidden") || hidden.some(({ withheld }) => withheld);
}

/** Hiding a server hides its resources and prompts, whichever of its tools are let through. */
export function sharesExtras({ reached: { entry, personal, narrowing } }: Pick<ViewedServer, "reached">): boolean {
  return [entry, personal, narrowing].every((layer) => readExposure(layer?.exposure) !== "hidden");
}
