import { distance } from "fastest-levenshtein";
import type { Verdict } from "../../domain/approvals.ts";
import type { Exposure } from "../../domain/exposure.ts";
import { looseName, type ToolNames } from "../../domain/tool-names.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { Withheld } from "../../domain/withheld.ts";
import { remembered } from "../../domain/objects.ts";

const SUGGESTIONS = 3;
const SPELLING_MAX_CHARS = 256;

/** A tool as one scope offers it. `name` is the server's own name for it; `description` may be reworded. */
export interface CatalogTool extends ToolNames {
  /** Empty for Toolyard's own tools: the resource tools and saved scripts. */
  server: string;
  definition: ToolDefinition;
  exposure: Exposure;
  /** A saved script, which no script can call. */
  isScript?: boolean;
  /** What a saved script was called before. */
  formerNames?: readonly string[];
  /** The `toolExposure` key that decided the exposure. */
  rule?: string;
  /** Why it is hidden although its exposure rules would show it. */
  withheld?: Withheld;
  /** The server's approval rule that asks about it, or denies it. */
  verdict?: Verdict;
}

/** One of Toolyard's own tools, which goes by its bare name everywhere. */
export function ownCatalogTool({ definition, exposure }: Pick<CatalogTool, "definition" | "exposure">): CatalogTool {
  return { server: "", definition, exposure, scriptName: definition.name, gatewayName: definition.name };
}

export interface CatalogServer {
  /** Empty for the group of Toolyard's own tools. */
  name: string;
  /** `mcp__<server>`, or empty like the name. */
  namespace: string;
  description?: string;
  instructions?: string;
  /** False until the server has listed its tools once: it is still connecting, or it failed. */
  listed: boolean;
  /** Never holds a hidden tool. */
  tools: readonly CatalogTool[];
}

/** What one caller can reach at one moment. It never changes, and an unchanged server keeps its identity. */
export class Catalog {
  readonly servers: readonly CatalogServer[];
  readonly tools: readonly CatalogTool[];
  readonly #byExactName = new Map<string, CatalogTool>();
  readonly #hidden: readonly CatalogTool[];
  #byLooseName: Map<string, CatalogTool[]> | undefined;
  #hiddenNames: Set<string> | undefined;

  /** `hidden` is kept only so that a hidden tool's name is never taken for a loose spelling of another tool. */
  constructor(servers: readonly CatalogServer[], hidden: readonly CatalogTool[] = []) {
    this.servers = servers;
    this.tools = servers.flatMap((server) => server.tools);
    this.#hidden = hidden;
    for (const tool of this.tools) this.#byExactName.set(tool.gatewayName, tool);
    for (const tool of this.tools) this.#byExactName.set(tool.scriptName, tool);
  }

  /** The tools that a spelling could mean: `mcp__s__t`, `s__t`, `s.t` or bare `t`, in any case and punctuation. */
  matches(spelling: string): readonly CatalogTool[] {
    const exact = this.#byExactName.get(spelling);
    if (exact) return [exact];
    this.#hiddenNames ??= new Set(this.#hidden.flatMap((tool) => [tool.scriptName, tool.gatewayName]));
    if (this.#hiddenNames.has(spelling)) return [];
    // A client may put its own prefix in front: mcp__gateway__shop__read.
    const prefixed = this.#byExactName.get(spelling.replace(/^mcp__[A-Za-z0-9_]+?__(?=.+__)/, ""));
    return (
      this.#looseIndex().get(looseName(spelling)) ?? (prefixed && this.#isClientPrefix(spelling) ? [prefixed] : [])
    );
  }

  /** The one tool that a spelling means, if it is not ambiguous. */
  find(spelling: string): CatalogTool | undefined {
    const matches = this.matches(spelling);
    return matches.length === 1 ? matches[0] : undefined;
  }

  findServer(spelling: string): CatalogServer | undefined {
    const named = this.servers.filter((server) => server.name);
    const loose = looseName(spelling);
    return (
      named.find((server) => server.name === spelling || server.namespace === spelling) ??
      named.find((server) => looseName(server.name) === loose || looseName(server.namespace) === loose)
    );
  }

  /** The servers whose tool a spelling could name, judged by its prefix alone. */
  serversNamedBy(spelling: string): CatalogServer[] {
    const loose = looseName(spelling);
    const named = this.servers.filter(
      ({ name, namespace }) => name && (loose.startsWith(looseName(namespace)) || loose.startsWith(looseName(name))),
    );
    // `github__search` is no tool of `git`.
    const exact = named.filter(({ namespace }) =>
      [spelling, `mcp__${spelling}`].some((full) => full.startsWith(`${namespace}__`)),
    );
    return exact.length > 0 ? exact : named;
  }

  /** The tools whose names are closest to one that matched nothing, or too many. */
  nearest(spelling: string): CatalogTool[] {
    const loose = looseName(spelling.slice(0, SPELLING_MAX_CHARS));
    const gaps = new Map<CatalogTool, number>();
    for (const [known, tools] of this.#looseIndex()) {
      const gap = distance(loose, known) / Math.max(loose.length, known.length);
      for (const tool of tools) if (gap < (gaps.get(tool) ?? 0.6)) gaps.set(tool, gap);
    }
    return [...gaps]
      .sort(([, a], [, b]) => a - b)
      .slice(0, SUGGESTIONS)
      .map(([tool]) => tool);
  }

  #isClientPrefix(spelling: string): boolean {
    return !this.servers.some(({ name, namespace }) => name && spelling.startsWith(`${namespace}__`));
  }

  #looseIndex(): Map<string, CatalogTool[]> {
    if (this.#byLooseName) return this.#byLooseName;
    const index = new Map<string, CatalogTool[]>();
    for (const tool of this.tools) {
      const bare = looseName(tool.definition.name);
      const qualified = looseName(tool.server) + bare;
      const names = new Set([
        bare,
        qualified,
        `mcp${qualified}`,
        looseName(tool.scriptName),
        looseName(tool.gatewayName),
      ]);
      for (const name of names) if (name) remembered(index, name, () => []).push(tool);
    }
    return (this.#byLooseName = index);
  }
}
