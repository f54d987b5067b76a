import type { ServerCapabilities } from "@modelcontextprotocol/server";
import type { CatalogServer, CatalogTool } from "../tools/catalog/catalog.ts";
import { sharesExtras, type ViewedServer } from "../tools/catalog/scope-view.ts";
import { asksForInput } from "../tools/catalog/tool-calls.ts";
import { APPS_CAPABILITY, isVisibleTo } from "../domain/apps.ts";
import { asToolyardError, ToolyardError } from "../domain/errors.ts";
import type { Caller } from "../domain/people.ts";
import { textOf, textResult, type ToolDefinition } from "../domain/tools.ts";
import { serverErrorOf } from "../upstream/failures.ts";
import { RpcError } from "../domain/rpc-error.ts";
import {
  asRpcError,
  type Answer,
  type ClientRequest,
  type Endpoint,
  methodNotFound,
  originOf,
  type Requester,
  textParam,
} from "./client-request.ts";
import { declaration, fitInstructions, isCut } from "../tools/presentation/fit-definition.ts";
import { errorResult, fitForModel, forClient } from "../tools/presentation/fit-result.ts";
import type { EndpointParts } from "./scope-endpoint.ts";
import { FIRST_LISTING_WAIT_MS, isWorthWaitingFor } from "./scope-prompts.ts";
import { remembered } from "../domain/objects.ts";

/** The methods that go to the server as they are, each with the capability that it needs, and its answer when that is missing. */
const PASSED_THROUGH = new Map<string, { needs: keyof ServerCapabilities; otherwise?: object }>([
  ["resources/list", { needs: "resources", otherwise: { resources: [] } }],
  ["resources/templates/list", { needs: "resources", otherwise: { resourceTemplates: [] } }],
  ["resources/read", { needs: "resources" }],
  ["prompts/list", { needs: "prompts", otherwise: { prompts: [] } }],
  ["prompts/get", { needs: "prompts" }],
  ["completion/complete", { needs: "completions", otherwise: { completion: { values: [] } } }],
]);

/** `/servers/<name>`: one server under its own tool names, with the same rules and traces, and no result cut. */
export class ServerEndpoint implements Endpoint {
  readonly #parts: EndpointParts;
  readonly #lists = new WeakMap<CatalogServer, string>();

  constructor(parts: EndpointParts) {
    this.#parts = parts;
  }

  async introduce(caller: Caller): ReturnType<Endpoint["introduce"]> {
    void this.#server(caller).connection.warm();
    await this.#parts.catalogs.listed(caller, FIRST_LISTING_WAIT_MS, isWorthWaitingFor);
    const server = this.#server(caller);
    const { listing } = server.connection;
    // A client reads the capabilities once, so a server that is not known yet is taken to have them all.
    const has = listing?.capabilities ?? { prompts: {}, resources: { subscribe: true }, completions: {} };
    const extras = {
      ...(has.prompts && { prompts: { listChanged: true } }),
      ...(has.resources && { resources: { listChanged: true, subscribe: has.resources.subscribe } }),
      ...(has.completions && { completions: {} }),
    };
    return {
      capabilities: {
        tools: { listChanged: true },
        logging: {},
        ...(caller.apps && { extensions: APPS_CAPABILITY }),
        ...(sharesExtras(server) && extras),
      },
      instructions: fitInstructions(server.visible),
    };
  }

  toolList(caller: Caller): string {
    const [server] = this.#parts.catalogs.view(caller).servers;
    if (!server) return '{"tools":[]}';
    const { visible, forApps } = server;
    const listOf = (tools: readonly CatalogTool[]): string =>
      JSON.stringify({ tools: tools.map((tool) => declaration(tool, tool.definition.name)) });
    if (caller.apps && forApps.size > 0)
      return listOf([
        ...visible.tools,
        ...forApps.values().filter(({ definition }) => !isVisibleTo("model", definition)),
      ]);
    return remembered(this.#lists, visible, () => listOf(visible.tools));
  }

  declaredTool(caller: Caller, name: string): ToolDefinition | undefined {
    const tool = this.#parts.catalogs.view(caller).find(name, true);
    return tool && (isCut(tool) ? declaration(tool, name) : tool.definition);
  }

  async watchResource(request: Requester, uri: string, onUpdate: () => void): Promise<() => void> {
    const server = this.#server(request.caller);
    if (!sharesExtras(server)) throw methodNotFound("resources/subscribe");
    return this.#parts.extras.watch(originOf(request), server, uri, onUpdate);
  }

  async answer(request: ClientRequest): Promise<Answer> {
    const { caller, method } = request;
    if (method === "tools/call") return this.#callTool(request);
    if (method === "tools/list") return this.#listTools(request);
    const passed = PASSED_THROUGH.get(method);
    if (!passed && method !== "logging/setLevel") throw methodNotFound(method);
    const server = this.#server(caller);
    const connection = method === "prompts/list" ? server.connection : server.connection.usedBy(caller.session);
    const { _meta, inputResponses, requestState, ...params } = request.params;
    if (!passed) {
      // We filter by level ourselves. Some servers log nothing until they are told one.
      if (connection.listing?.capabilities.logging) await connection.request(method, params).catch(() => {});
      return {};
    }
    await connection.ready();
    if (sharesExtras(server) && connection.listing?.capabilities[passed.needs])
      return this.#parts.extras
        .request(originOf(request), server, method, params)
        .catch((error: unknown) => this.#reject(caller, error));
    if (passed.otherwise) return passed.otherwise;
    throw methodNotFound(method);
  }

  #server(caller: Caller): ViewedServer {
    const [server] = this.#parts.catalogs.view(caller).servers;
    if (!server) throw new ToolyardError("not_found", `There is no enabled server called "${caller.server}" here.`);
    return server;
  }

  async #listTools({ caller, session }: ClientRequest): Promise<string> {
    await this.#parts.catalogs.listed(caller, FIRST_LISTING_WAIT_MS, isWorthWaitingFor);
    const { listing, failure } = this.#server(caller).connection;
    if (!listing && failure) throw failure;
    const list = this.toolList(caller);
    session?.listed(list);
    return list;
  }

  async #callTool(request: ClientRequest): Promise<Answer> {
    const { caller, params, modern } = request;
    const name = textParam(params, "name");
    const app = caller.apps && this.#parts.catalogs.view(caller).servers[0]?.forApps.get(name)?.server;
    const origin = { ...originOf(request), ownNames: true, app: app || undefined };
    try {
      const { result } = await this.#parts.calls.call(origin, name, params.arguments);
      return asksForInput(result) ? result : forClient(result, modern);
    } catch (thrown) {
      const error = asToolyardError(thrown);
      if (error.code === "unknown_tool" || serverErrorOf(error)) return this.#reject(caller, error);
      return errorResult({ code: error.code, message: await this.#fitted(caller, error.message) });
    }
  }

  async #reject(caller: Caller, thrown: unknown): Promise<never> {
    const { code, message, data, status } = asRpcError(thrown);
    throw new RpcError(code, await this.#fitted(caller, message), { data, status });
  }

  /** A client that cuts results itself, as Pi does, still gives its model an error's message whole. */
  async #fitted(caller: Caller, message: string): Promise<string> {
    const { savedResults, baseUrl } = this.#parts;
    const keep = async (whole: string | Buffer): Promise<string> =>
      `GET ${baseUrl()}/api/v1/results/${await savedResults.save(caller, whole)} with this gateway's key downloads it.`;
    return textOf(await fitForModel(textResult(message), { server: "", keep }));
  }
}
