import { setTimeout as sleep } from "node:timers/promises";
import { isSpecType } from "@modelcontextprotocol/client";
import { type ScopeView, sharesExtras, type ViewedServer } from "../tools/catalog/scope-view.ts";
import type { JsonObject } from "../domain/tools.ts";
import { allPages } from "../upstream/listing.ts";
import { INVALID_PARAMS, RpcError } from "../domain/rpc-error.ts";
import { type ClientRequest, objectAt, originOf, textParam } from "./client-request.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";

export const FIRST_LISTING_WAIT_MS = 10_000;

type PromptParts = ToolsParts<"catalogs" | "extras">;

/** A server that hangs costs the wait once, and not again with every listing. */
export function isWorthWaitingFor({ connection }: ViewedServer): boolean {
  return connection.connectingMs < FIRST_LISTING_WAIT_MS;
}

/** Every server's prompts, each as `<server>__<prompt>`. One that is down or slow is left out, and holds up no other. */
export async function listPrompts({ catalogs, extras }: PromptParts, request: ClientRequest): Promise<JsonObject> {
  const { caller, client, context } = request;
  const origin = originOf({ caller, client, context: { signal: context.signal, meta: context.meta } });
  const tooSlow = sleep(FIRST_LISTING_WAIT_MS, [], { ref: false });
  const promptsOf = async (server: ViewedServer): Promise<JsonObject[]> => {
    const { connection } = server;
    if (!isWorthWaitingFor(server)) return [];
    if (!connection.listing && !connection.problem) await connection.warm();
    if (!connection.listing?.capabilities.prompts) return [];
    const { items } = await allPages(
      (params) => extras.request(origin, server, "prompts/list", params),
      "prompts",
      "name",
    );
    return items.flatMap((prompt) => wellFormed({ ...prompt, name: `${connection.name}__${String(prompt.name)}` }));
  };
  const servers = catalogs.view(caller).servers.filter(sharesExtras);
  return {
    prompts: (
      await Promise.all(servers.map((server) => Promise.race([promptsOf(server).catch(() => []), tooSlow])))
    ).flat(),
  };
}

/** A client refuses the prompts of all servers over one that is malformed, as by a null for a missing description. */
function wellFormed(prompt: JsonObject): JsonObject[] {
  if (isSpecType.Prompt(prompt as unknown)) return [prompt];
  const withoutNulls: unknown = JSON.parse(JSON.stringify(prompt, (_, value: unknown) => value ?? undefined));
  return isSpecType.Prompt(withoutNulls) ? [withoutNulls] : [];
}

export function getPrompt({ catalogs, extras }: PromptParts, request: ClientRequest): Promise<JsonObject> {
  const { params } = request;
  const { server, name } = split(catalogs.view(request.caller), textParam(params, "name"));
  return extras.request(originOf(request), server, "prompts/get", { name, arguments: params.arguments });
}

export async function completePrompt({ catalogs, extras }: PromptParts, request: ClientRequest): Promise<JsonObject> {
  const { argument, context } = request.params;
  const ref = objectAt(request.params, "ref");
  const target = ref.type === "ref/prompt" ? split(catalogs.view(request.caller), textParam(ref, "name")) : undefined;
  const connection = target?.server.connection.usedBy(request.caller.session);
  await connection?.ready();
  if (!target || !connection?.listing?.capabilities.completions) return { completion: { values: [] } };
  return extras.request(originOf(request), target.server, "completion/complete", {
    ref: { ...ref, name: target.name },
    argument,
    context,
  });
}

function split({ servers }: ScopeView, fullName: string): { server: ViewedServer; name: string } {
  const named = servers.filter((server) => sharesExtras(server) && fullName.startsWith(`${server.reached.name}__`));
  const [server] = named.sort((a, b) => b.reached.name.length - a.reached.name.length);
  if (!server) throw new RpcError(INVALID_PARAMS, `Unknown prompt "${fullName}".`);
  return { server, name: fullName.slice(server.reached.name.length + 2) };
}
