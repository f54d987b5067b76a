import { oneLine } from "../domain/declarations.ts";
import { headWithin } from "../domain/text.ts";
import type { ToolDefinition } from "../domain/tools.ts";
import type { CatalogServer } from "../tools/catalog/catalog.ts";
import { CODEMODE, TOOL_SEARCH } from "../tools/presentation/gateway-tools.ts";

/** Claude Code cuts a server's instructions at 2 KB, which is the lowest limit that a client is known to have. */
export const INSTRUCTIONS_MAX_BYTES = 2000;
const NAMES_MAX_BYTES = 1200;
/** Some clients send all of this with every request. */
const GIST_MAX_BYTES = 400;
/** A shorter one would say nothing. */
const GIST_MIN_BYTES = 40;
const TOOLS_NAMED_MAX = 6;

/** Claude Code would otherwise show the model only the tool's name. */
export function alwaysLoaded(tool: ToolDefinition): ToolDefinition {
  return { ...tool, _meta: { ...tool._meta, "anthropic/alwaysLoad": true } };
}

/**
 * What a scope's URL tells the model. A client that defers MCP tools shows nothing else of the servers, so the names
 * come first, and the gists share the room that is left.
 */
export function scopeInstructions(
  catalogServers: readonly CatalogServer[],
  declared: { has(name: string): boolean },
  notice?: string,
): string | undefined {
  const servers = catalogServers.filter(({ name }) => name !== "");
  if (servers.length === 0) return undefined;
  const way = declared.has(CODEMODE)
    ? ` To find and call their tools, use ${CODEMODE}.`
    : declared.has(TOOL_SEARCH)
      ? ` To find their tools, use ${TOOL_SEARCH}.`
      : "";
  const head = [`Toolyard gives you these MCP servers: ${namesOf(servers)}.${way}`, ...(notice ? [notice] : [])];
  const gists = servers.flatMap((server) => gistOf(server) || []);
  const room = INSTRUCTIONS_MAX_BYTES - Buffer.byteLength(head.join("\n"));
  return [...head, ...sharing(room, gists)].join("\n");
}

function namesOf(servers: readonly CatalogServer[]): string {
  let bytes = 0;
  const names = servers.flatMap(({ name }) => ((bytes += name.length + 2) <= NAMES_MAX_BYTES ? name : []));
  return names.join(", ") + (names.length < servers.length ? `, and ${servers.length - names.length} more` : "");
}

/** The person's words, then the server's. Where neither has any, some tools' names say what it is for. */
function gistOf({ name, description = "", instructions = "", tools }: CatalogServer): string {
  const prose = headWithin(instructions, INSTRUCTIONS_MAX_BYTES).replace(/^#.*/gm, "");
  const said = [description, prose].map(oneLine).filter(Boolean).join(" - ");
  const step = Math.ceil(tools.length / TOOLS_NAMED_MAX);
  const sample = tools.filter((_, index) => index % step === 0).map(({ definition }) => definition.name);
  const gist = said || (sample.length > 0 && `${step > 1 ? "tools such as" : "tools"} ${oneLine(sample.join(", "))}`);
  return gist ? `- ${name}: ${gist}` : "";
}

/** Cuts lines to fit in `room` bytes. What a short one does not need goes to the longer ones. */
function sharing(room: number, lines: readonly string[]): string[] {
  const kept = lines.slice(0, Math.max(0, Math.floor(room / GIST_MIN_BYTES)));
  const cut = new Map<string, string>();
  for (const line of kept.toSorted((a, b) => Buffer.byteLength(a) - Buffer.byteLength(b))) {
    const share = Math.min(GIST_MAX_BYTES, Math.floor(room / (kept.length - cut.size)) - "\n".length);
    const text = Buffer.byteLength(line) <= share ? line : `${headWithin(line, share - Buffer.byteLength("…"))}…`;
    cut.set(line, text);
    room -= Buffer.byteLength(`\n${text}`);
  }
  return kept.map((line) => cut.get(line) as string);
}
