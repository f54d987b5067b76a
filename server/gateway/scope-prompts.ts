import { setTimeout as sleep } from "node:timers/promises";
import type { Catalogs } from "../tools/catalog/catalogs.ts";
import { sharesExtras, type ViewedServer } from "../tools/catalog/scope-view.ts";
import type { ServerExtras } from "../tools/catalog/server-extras.ts";
import type { JsonObject } from "../domain/tools.ts";
import { allPages } from "../upstream/listing.ts";
import { INVALID_PARAMS, RpcError } from "../domain/rpc-error.ts";
import { type ClientRequest, objectAt, originOf, textParam } from "./client-request.ts";

export const FIRST_LISTING_WAIT_MS = 10_000;

/** A server that hangs costs the wait once, and not again with every listing. */
export function isWorthWaitingFor({ connection }: ViewedServer): boolean {
  return connection.connectingMs < FIRST_LISTING_WAIT_MS;
}

/** The prompts of all of a scope's servers, each as `<server>__<prompt>`. */
export class ScopePrompts {
  readonly #catalogs: Catalogs;
  readonly #extras: ServerExtras;

  constructor(catalogs: Catalogs, extras: ServerExtras) {
    this.#catalogs = catalogs;
    this.#extras = extras;
  }

  /** A server that is down or slow is left out, and holds up no other. */
  async list({ caller, client, context }: ClientRequest): Promise<JsonObject> {
    const origin = originOf({ caller, client, context: { signal: context.signal, meta: context.meta } });
    const tooSlow = sleep(FIRST_LISTING_WAIT_MS, [], { ref: false });
    const promptsOf = async (server: ViewedServer): Promise<JsonObject[]> => {
      const { connection } = server;
      if (!isWorthWaitingFor(server)) return [];
      if (!connection.listing && !connection.problem) await connection.warm();
      if (!connection.listing?.capabilities.prompts) return [];
      const { items } = await allPages(
        (params) => this.#extras.request(origin, server, "prompts/list", params),
        "prompts",
        "name",
      );
      return items.map((prompt) => ({ ...prompt, name: `${connection.name}__${String(prompt.name)}` }));
    };
    const servers = this.#catalogs.view(caller).servers.filter(sharesExtras);
    return {
      prompts: (
        await Promise.all(servers.map((server) => Promise.race([promptsOf(server).catch(() => []), tooSlow])))
      ).flat(),
    };
  }

  get(request: ClientRequest): Promise<JsonObject> {
    const { params } = request;
    const { server, name } = this.#split(request, textParam(params, "name"));
    return this.#extras.request(originOf(request), server, "prompts/get", { name, arguments: params.arguments });
  }

  async complete(request: ClientRequest): Promise<JsonObject> {
    const { argument, context } = request.params;
    const ref = objectAt(request.params, "ref");
    const target = ref.type === "ref/prompt" ? this.#split(request, textParam(ref, "name")) : undefined;
    const connection = target?.server.connection.usedBy(request.caller.session);
    await connection?.ready();
    if (!target || !connection?.listing?.capabilities.completions) return { completion: { values: [] } };
    return this.#extras.request(originOf(request), target.server, "completion/complete", {
      ref: { ...ref, name: target.name },
      argument,
      context,
    });
  }

  #split({ caller }: ClientRequest, fullName: string): { server: ViewedServer; name: string } {
    const named = this.#catalogs
      .view(caller)
      .servers.filter((server) => sharesExtras(server) && fullName.startsWith(`${server.reached.name}__`));
    const [server] = named.sort((a, b) => b.reached.name.length - a.reached.name.length);
    if (!server) throw new RpcError(INVALID_PARAMS, `Unknown prompt "${fullName}".`);
    return { server, name: fullName.slice(server.reached.name.length + 2) };
  }
}
