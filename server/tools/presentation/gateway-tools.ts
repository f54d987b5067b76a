import type { Catalog, CatalogTool } from "../catalog/catalog.ts";
import { READ_SAVED_RESULT, toolId } from "../catalog/saved-results.ts";
import { inlineDeclarations } from "../codemode/tool-declarations.ts";
import type { Exposure } from "../../domain/exposure.ts";
import { hasPlainParameters } from "../../domain/parameter-names.ts";
import type { ScopeSettings } from "../../domain/scope.ts";
import { shorten } from "../../domain/text.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import { WORKSPACE_SUMMARY } from "../workspace/definitions.ts";
import {
  codemodeDescription,
  DESCRIPTION_MAX_CHARS,
  fittingUsualTools,
  serverLine,
  type UsualTool,
} from "./codemode-description.ts";
import { declaration, isCut } from "./fit-definition.ts";

export const CODEMODE = "codemode";
export const TOOL_SEARCH = "tool_search";
export const TOOL_CALL = "tool_call";

const SEARCH_TEXT = "Find MCP tools by what they do.";
const MATCHES_MAX_BYTES = 18_000;
const BRIEF_MATCH_CHARS = 120;
const PROBLEM_MAX_CHARS = 1000;

/** What decides the tool list. It holds no connection, so the cost meter can ask about settings that are not saved yet. */
export interface Offer {
  settings: ScopeSettings;
  catalog: Pick<Catalog, "tools">;
  servers: readonly { name: string; description?: string; exposures: ReadonlySet<Exposure> }[];
  usual?: readonly UsualTool[];
}

/** The tools that a client of a scope's URL is given. */
export function declaredTools(offer: Offer): ToolDefinition[] {
  const direct = directOutsideScripts(offer).filter(isDeclarable);
  return [...discoveryTools(offer), ...direct.map((tool) => declaration(tool))];
}

/** Those that lead to the undeclared tools: `codemode`, and the search pair. */
export function discoveryTools(offer: Offer): ToolDefinition[] {
  const { settings, catalog, servers } = offer;
  const ownExposures = new Set(catalog.tools.filter(({ server }) => server === "").map(({ exposure }) => exposure));
  const isOffered = (wanted: Exposure): boolean =>
    offers(settings, ownExposures, wanted) || servers.some(({ exposures }) => offers(settings, exposures, wanted));
  const undeclared = namedServers(offer);

  const tools: ToolDefinition[] = [];
  if (isOffered("codemode")) {
    const description =
      codemodeDescription(undeclared, offer.usual ?? [], workspaceLine(offer)) + inlinedDeclarations(offer);
    tools.push({
      name: CODEMODE,
      description,
      inputSchema: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
    });
  }
  // The rest of a definition that was cut must be within reach.
  const needsReader = tools.length === 0 && directOutsideScripts(offer).some(isCut);
  if (isOffered("deferred") || leftToSearch(offer).length > 0 || needsReader) {
    tools.push(
      {
        name: TOOL_SEARCH,
        description:
          SEARCH_TEXT + (tools.length > 0 ? "" : serverLine(undeclared, DESCRIPTION_MAX_CHARS - SEARCH_TEXT.length)),
        inputSchema: {
          type: "object",
          properties: { query: { type: "string" }, limit: { type: "integer" } },
          required: ["query"],
        },
        annotations: { readOnlyHint: true },
      },
      {
        name: TOOL_CALL,
        description: "Call a tool that tool_search found.",
        inputSchema: {
          type: "object",
          properties: { name: { type: "string" }, arguments: { type: "object", additionalProperties: true } },
          required: ["name"],
        },
      },
    );
  }
  return tools;
}

export function usualToolsThatFit(offer: Offer, candidates: readonly UsualTool[]): UsualTool[] {
  return fittingUsualTools(namedServers(offer), candidates, workspaceLine(offer));
}

function workspaceLine({ catalog }: Offer): string {
  return catalog.tools.some(({ scriptName }) => scriptName === "bash") ? `\n${WORKSPACE_SUMMARY}` : "";
}

/** The servers that a model would not know of unless the discovery tools named them. */
export function namedServers(offer: Offer): Offer["servers"] {
  const searched = new Set(leftToSearch(offer).map(({ server }) => server));
  return offer.servers.filter(
    ({ name, exposures }) =>
      offers(offer.settings, exposures, "codemode") || exposures.has("deferred") || searched.has(name),
  );
}

/** A tool that would make the model's provider refuse every request is left to `tool_call`. */
export function isDeclarable({ definition }: CatalogTool): boolean {
  return hasPlainParameters(definition.inputSchema);
}

function leftToSearch(offer: Offer): CatalogTool[] {
  return directOutsideScripts(offer).filter((tool) => !isDeclarable(tool));
}

function offers({ mode }: ScopeSettings, exposures: ReadonlySet<Exposure>, wanted: Exposure): boolean {
  return exposures.has(wanted) || (wanted === "codemode" && mode === "only" && exposures.has("direct"));
}

/** In the mode `only`, direct tools are described inside `codemode`. No script can start a saved one, so those stay out. */
export function directOutsideScripts({ catalog, settings }: Offer): CatalogTool[] {
  return catalog.tools.filter(
    ({ exposure, isScript }) => exposure === "direct" && (settings.mode !== "only" || isScript),
  );
}

function inlinedDeclarations({ catalog, settings: { mode, inlineBudget } }: Offer): string {
  const direct =
    mode === "only" ? catalog.tools.filter(({ exposure, isScript }) => exposure === "direct" && !isScript) : [];
  const others = inlineBudget
    ? catalog.tools.filter(({ server, exposure }) => server !== "" && exposure === "codemode")
    : [];
  return inlineDeclarations(direct, Infinity) + inlineDeclarations(others, inlineBudget ?? 0);
}

/** What `tool_search` answers with. The best matches are whole, and those that would make it too long are only named. */
export function searchAnswer(tools: readonly CatalogTool[], problems: readonly string[]): string {
  const briefs = tools.map((tool) =>
    JSON.stringify({
      name: tool.gatewayName,
      description: shorten(tool.definition.description ?? "", BRIEF_MATCH_CHARS),
      whole: toolId(tool),
    }),
  );
  let left = MATCHES_MAX_BYTES - Buffer.byteLength(briefs.join("\n"));
  const matches = tools.map(({ gatewayName, definition: { description, inputSchema } }, index) => {
    const { $schema, ...schema } = inputSchema;
    const [brief = "", whole] = [
      briefs[index],
      JSON.stringify({ name: gatewayName, description, inputSchema: schema }),
    ];
    const more = Buffer.byteLength(whole) - Buffer.byteLength(brief);
    if (more > left) return brief;
    left -= more;
    return whole;
  });
  const found =
    matches.length > 0
      ? [`Call one with ${TOOL_CALL}, or by name once it is declared:`, ...matches]
      : ["No tool matches. Try other words, or a server's name."];
  if (matches.some((match, index) => match === briefs[index]))
    found.push(
      `For a match without a schema: ${TOOL_CALL} {"name":"${READ_SAVED_RESULT}","arguments":{"id":<its "whole">}}`,
    );
  return [...found, ...problems.map((problem) => `Not searched: ${shorten(problem, PROBLEM_MAX_CHARS)}`)].join("\n");
}
