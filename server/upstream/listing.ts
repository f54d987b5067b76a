import { unescape } from "node:querystring";
import { isSpecType, type ServerCapabilities, type Transport } from "@modelcontextprotocol/client";
import { z } from "zod";
import { rounded } from "../domain/json.ts";
import { inTurns } from "../domain/large-json.ts";
import { filterValues } from "../domain/objects.ts";
import { headerParamsOf } from "../domain/param-headers.ts";
import { type ServerEntry, transportKind } from "../domain/server-entry.ts";
import { isJsonObject, type JsonObject, listOf, objectOf, type ToolDefinition } from "../domain/tools.ts";
import { isRefusal } from "./failures.ts";
import { anyObject } from "../store/kind.ts";
import type { UpstreamSession } from "./upstream-session.ts";

const PAGES_MAX = 1000;
const ITEMS_MAX = 20_000;
const SCHEMA_DEPTH_MAX = 100;
const OPEN = { type: "object" };

/** What a server offers, as it last told us. */
export const listingSchema = z.object({
  tools: z.array(anyObject<ToolDefinition>()),
  capabilities: anyObject<ServerCapabilities>(),
  instructions: z.string().optional(),
  serverInfo: anyObject<{ name: string; version: string }>().optional(),
  protocol: z.string().optional(),
  /** See `InProcessTransport.catchUp`. */
  edition: z.string().optional(),
  /** Tools that were left out or repaired, and why. */
  warnings: z.array(z.string()),
});

export type Listing = z.input<typeof listingSchema>;

/** A transport of ours that answers by itself, with no MCP server behind it. */
export interface InProcessTransport extends Transport {
  /** What was left out of the tools that it last listed, and why. */
  readonly warnings: string[];
  /** Takes in any change to its tools. It resolves to the same text for as long as they stay the same. */
  catchUp(): Promise<string>;
  /** Calls go by that change only from here on. Until then, rules and pins were checked against the earlier tools. */
  adopt(): void;
}

export function inProcess(transport: Transport): InProcessTransport | undefined {
  return "catchUp" in transport ? (transport as InProcessTransport) : undefined;
}

/** Follows a list to its end. A cursor that comes round again ends it, and an item that comes again is dropped. */
export async function allPages(
  fetchPage: (params: JsonObject) => Promise<JsonObject>,
  field: string,
  key: string,
): Promise<{ items: JsonObject[]; cut: boolean }> {
  const items = new Map<unknown, JsonObject>();
  const cursors = new Set<string>();
  let params: JsonObject = {};
  while (cursors.size < PAGES_MAX && items.size <= ITEMS_MAX) {
    const { [field]: page, nextCursor } = await fetchPage(params).catch((error: unknown): JsonObject => {
      // The empty string is a cursor, but some servers write it for "no more" and refuse it.
      if (params.cursor === "" && isRefusal(error)) return {};
      throw error;
    });
    for (const item of listOf(page).filter(isJsonObject))
      if (typeof item[key] === "string" && !items.has(item[key])) items.set(item[key], item);
    if (typeof nextCursor !== "string" || cursors.has(nextCursor))
      return { items: [...items.values()].slice(0, ITEMS_MAX), cut: items.size > ITEMS_MAX };
    cursors.add(nextCursor);
    params = { cursor: nextCursor };
  }
  return { items: [...items.values()].slice(0, ITEMS_MAX), cut: true };
}

export async function listTools(
  fetchPage: (params: JsonObject) => Promise<JsonObject>,
  { mirrorsHeaders }: { mirrorsHeaders: boolean },
): Promise<Pick<Listing, "tools" | "warnings">> {
  const { items, cut } = await allPages(fetchPage, "tools", "name");
  const warnings = cut ? [`The tool list was cut at ${PAGES_MAX} pages or ${ITEMS_MAX} tools.`] : [];
  const tools: ToolDefinition[] = [];
  for await (const some of inTurns(items))
    for (const item of some) {
      const tool = wellFormed(item, (problem) => warnings.push(`Tool "${String(item.name)}" ${problem}.`));
      if (!mirrorsHeaders || headerParamsOf(tool.inputSchema)) tools.push(tool);
      else warnings.push(`Tool "${tool.name}" misuses x-mcp-header, so it is left out.`);
    }
  return { tools, warnings };
}

/** Clients reject a whole list over one bad tool, so each fault is confined to its tool here. */
function wellFormed(item: JsonObject, warn: (problem: string) => void): ToolDefinition {
  const { inputSchema, outputSchema, ...rest } = filterValues(item, (value) => value !== null && isShallow(value, 0));
  const name = item.name as string;
  const input = isJsonObject(inputSchema) ? { ...OPEN, ...inputSchema } : OPEN;
  const outputIsUsable = isJsonObject(outputSchema) && referencesResolve(outputSchema, outputSchema);
  if (outputSchema !== undefined && !outputIsUsable)
    warn("has an output schema that cannot be resolved, which is left out");
  const tool = { name, ...rest, inputSchema: input, ...(outputIsUsable && { outputSchema }) };
  if (isSpecType.Tool(tool as unknown) || isSpecType.Tool(rounded(tool))) return tool;
  warn("has a malformed definition, so only its valid parts are kept");
  const isValid = (fields: JsonObject): boolean => isSpecType.Tool(rounded({ name, inputSchema: OPEN, ...fields }));
  // Servers write null for a `required` or a hint that they do not have, which must not cost the tool the others.
  const validPart = (field: string, around?: JsonObject): JsonObject =>
    filterValues(objectOf((tool as JsonObject)[field]), (value, key) =>
      isValid({ [field]: { ...around, [key]: value } }),
    );
  return {
    ...filterValues(tool, (value, field) => isValid({ [field]: value })),
    ...(isJsonObject(rest.annotations) && { annotations: validPart("annotations") }),
    inputSchema: { ...OPEN, ...validPart("inputSchema", OPEN) },
  };
}

function isShallow(value: unknown, depth: number): boolean {
  return (
    typeof value !== "object" ||
    value === null ||
    (depth < SCHEMA_DEPTH_MAX && Object.values(value).every((inner) => isShallow(inner, depth + 1)))
  );
}

function referencesResolve(node: unknown, root: JsonObject): boolean {
  if (typeof node !== "object" || node === null) return true;
  if ("$ref" in node && typeof node.$ref === "string") {
    // A reference is a URI, so a name such as `Page<Item>` comes percent-encoded.
    const [start, ...steps] = node.$ref
      .split("/")
      .map((step) => unescape(step).replaceAll("~1", "/").replaceAll("~0", "~"));
    if (
      start !== "#" ||
      steps.reduce<unknown>((inner, step) => (inner as JsonObject | undefined)?.[step], root) === undefined
    )
      return false;
  }
  return Object.values(node).every((inner) => referencesResolve(inner, root));
}

/** All that an open session's server offers. Undefined when an in-process transport says that `known` still holds. */
export async function listingOf(
  session: UpstreamSession,
  entry: ServerEntry,
  known?: Listing,
): Promise<Listing | undefined> {
  const { client, modern, transport } = session;
  const own = inProcess(transport);
  const edition = own && (await own.catchUp());
  if (edition && edition === known?.edition) return undefined;
  const capabilities = client.getServerCapabilities() ?? {};
  const mirrorsHeaders = modern && transportKind(entry) === "http";
  const { tools = [], warnings = [] } = capabilities.tools
    ? await listTools((params) => session.request("tools/list", params), { mirrorsHeaders })
    : {};
  return {
    tools,
    warnings: [...warnings, ...(own?.warnings ?? [])],
    capabilities,
    instructions: client.getInstructions(),
    serverInfo: client.getServerVersion(),
    protocol: client.getNegotiatedProtocolVersion(),
    edition,
  };
}
