import type { CallOrigin } from "../tools/catalog/call-origin.ts";
import type { CatalogTool } from "../tools/catalog/catalog.ts";
import { READ_SAVED_RESULT } from "../tools/catalog/saved-results.ts";
import type { ScopeView } from "../tools/catalog/scope-view.ts";
import { asksForInput } from "../tools/catalog/tool-calls.ts";
import { SEARCH_DEFAULT_LIMIT, SEARCH_MAX_LIMIT, tracedSearch } from "../tools/catalog/traced-search.ts";
import { appUriOf, APPS_CAPABILITY } from "../domain/apps.ts";
import { asToolyardError, ToolyardError } from "../domain/errors.ts";
import { parseJson } from "../domain/json.ts";
import type { Caller } from "../domain/people.ts";
import { type JsonObject, textResult, type ToolDefinition, type ToolResult } from "../domain/tools.ts";
import { serverErrorOf, URL_ELICITATION_REQUIRED } from "../upstream/failures.ts";
import {
  type Answer,
  type ClientRequest,
  type Endpoint,
  methodNotFound,
  objectAt,
  textParam,
} from "./client-request.ts";
import { folderNotice } from "./client-folders.ts";
import type { ClientSession } from "./client-session.ts";
import { declaration } from "../tools/presentation/fit-definition.ts";
import {
  errorResult,
  fitForModel,
  fitsModel,
  forClient,
  type ResultFitting,
} from "../tools/presentation/fit-result.ts";
import {
  CODEMODE,
  declaredTools,
  isDeclarable,
  type Offer,
  searchAnswer,
  TOOL_CALL,
  TOOL_SEARCH,
} from "../tools/presentation/gateway-tools.ts";
import { type ConversationParts, Conversations } from "./conversations.ts";
import { connectUnlisted } from "./list-watchers.ts";
import { hasApps, listAppResources, listedForApps, readAppResource, toolCalledByApp } from "./scope-apps.ts";
import { alwaysLoaded, scopeInstructions } from "./scope-instructions.ts";
import { completePrompt, FIRST_LISTING_WAIT_MS, getPrompt, isWorthWaitingFor, listPrompts } from "./scope-prompts.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";
import { remembered } from "../domain/objects.ts";

/** A client lists its tools right after the handshake. Servers that were starting by then would hold that up. */
const WARM_AFTER_MS = 50;

export interface EndpointParts
  extends
    ConversationParts,
    ToolsParts<"catalogs" | "calls" | "extras" | "codemode" | "runner" | "traces" | "savedResults"> {
  baseUrl(): string;
}

interface Declared {
  byName: Map<string, ToolDefinition>;
  json: string;
}

function offerOf({ settings, catalog, servers }: ScopeView): Offer {
  return {
    settings,
    catalog,
    servers: servers.map(({ visible: { name, description }, exposures }) => ({ name, description, exposures })),
  };
}

function toolsOf(view: ScopeView, usual?: Offer["usual"]): ToolDefinition[] {
  return declaredTools({ ...offerOf(view), usual }).map(alwaysLoaded);
}

/** `/mcp` and `/mcp/projects/<slug>`: codemode, tool search, the direct tools and every server's prompts. */
export class ScopeEndpoint implements Endpoint {
  readonly #parts: EndpointParts;
  readonly #conversations: Conversations;
  readonly #declared = new WeakMap<ScopeView, Declared>();

  constructor(parts: EndpointParts) {
    this.#parts = parts;
    this.#conversations = new Conversations(parts);
  }

  async introduce(caller: Caller): ReturnType<Endpoint["introduce"]> {
    const { catalogs, runner } = this.#parts;
    const view = catalogs.view(caller);
    const { byName } = this.#declaredTo(caller);
    connectUnlisted(view);
    setTimeout(() => {
      catalogs.warm(caller);
      if (byName.has(CODEMODE)) runner.sandbox.warm();
    }, WARM_AFTER_MS).unref();
    // Declaring resources makes some clients give the model three more tools.
    const apps = caller.apps && { resources: {}, extensions: APPS_CAPABILITY };
    return {
      capabilities: { tools: { listChanged: true }, prompts: { listChanged: true }, completions: {}, ...apps },
      instructions: scopeInstructions(view.catalog.servers, byName, folderNotice(caller, view)),
    };
  }

  toolList(caller: Caller, session?: ClientSession): string {
    const { byName, json } = this.#declaredTo(caller);
    const view = this.#parts.catalogs.view(caller);
    // Looked up afresh each time, so a tool that was hidden since it was loaded is gone.
    const loaded = (session?.state.loadedTools ?? [])
      .flatMap((name) => view.find(name) ?? [])
      .filter((tool) => isLoadable(tool, byName));
    const showsApps = caller.apps && hasApps(view);
    const usual = this.#conversations.usualTools(caller, session, view, () => offerOf(view));
    if (loaded.length === 0 && usual.length === 0 && !showsApps) return json;
    const declared = usual.length > 0 ? toolsOf(view, usual) : byName.values();
    const tools = [...declared, ...loaded.map((tool) => declaration(tool))];
    return JSON.stringify({ tools: showsApps ? listedForApps(view, tools) : tools });
  }

  declaredTool(caller: Caller, name: string): ToolDefinition | undefined {
    return this.#declaredTo(caller).byName.get(name);
  }

  watchResource(): Promise<never> {
    return Promise.reject(methodNotFound("resources/subscribe"));
  }

  async answer(request: ClientRequest): Promise<Answer> {
    switch (request.method) {
      case "tools/call":
        return this.#callTool(request);
      case "tools/list":
        return this.#listTools(request);
      case "prompts/list":
        return listPrompts(this.#parts, request);
      case "prompts/get":
        return getPrompt(this.#parts, request);
      case "completion/complete":
        return completePrompt(this.#parts, request);
      case "logging/setLevel":
        return {};
      case "resources/read":
        return readAppResource(this.#parts, request);
      case "resources/list":
        if (request.caller.apps) return listAppResources(this.#parts, request);
        break;
      case "resources/templates/list":
        if (request.caller.apps) return { resourceTemplates: [] };
    }
    throw methodNotFound(request.method);
  }

  #declaredTo(caller: Caller): Declared {
    const view = this.#parts.catalogs.view(caller);
    return remembered(this.#declared, view, () => {
      const tools = toolsOf(view);
      return { byName: new Map(tools.map((tool) => [tool.name, tool])), json: JSON.stringify({ tools }) };
    });
  }

  async #listTools({ caller, session }: ClientRequest): Promise<string> {
    const { catalogs } = this.#parts;
    connectUnlisted(catalogs.view(caller));
    await catalogs.listed(
      caller,
      FIRST_LISTING_WAIT_MS,
      (server) => server.exposures.has("direct") && isWorthWaitingFor(server),
    );
    const list = this.toolList(caller, session);
    session?.listed(list);
    return list;
  }

  async #callTool(request: ClientRequest): Promise<ToolResult> {
    const { caller, client, context, params } = request;
    const name = textParam(params, "name");
    // The servers' logs belong on their pages: this URL does not declare logging.
    const origin: CallOrigin = {
      caller,
      client,
      context: { ...context, onLog: undefined },
      howToRead: (id) => this.#howToRead(request, id),
    };
    const args = objectAt(params, "arguments");
    try {
      if (name === CODEMODE)
        return await this.#parts.codemode.run(origin, required(CODEMODE, args, "code"), {
          shownToModel: this.#conversations.shownTools(caller, request.session),
        });
      if (name === TOOL_SEARCH) return await this.#search(request, origin, args);
      if (name === TOOL_CALL)
        return await this.#call(request, origin, required(name, args, "name"), argumentsIn(args), false);
      const app =
        caller.apps && !this.declaredTool(caller, name)
          ? toolCalledByApp(this.#parts.catalogs.view(caller), name)?.server
          : undefined;
      return await this.#call(request, app ? { ...origin, app } : origin, name, params.arguments, true);
    } catch (error) {
      // A client that can open the link does so itself, and calls again.
      const opensUrls = !request.modern && context.client?.capabilities.elicitation?.url;
      const failure = errorResult(asToolyardError(error));
      if (opensUrls && serverErrorOf(error)?.code === URL_ELICITATION_REQUIRED && fitsModel(failure)) throw error;
      return this.#fitted(request, failure, { server: "" });
    }
  }

  async #call(
    request: ClientRequest,
    origin: CallOrigin,
    name: string,
    args: unknown,
    isDeclared: boolean,
  ): Promise<ToolResult> {
    const { result } = await this.#parts.calls.call(origin, name, args, ({ tool, result }) =>
      origin.app || asksForInput(result) || fitsModel(result)
        ? undefined
        : this.#fitted(request, result, {
            server: tool.server,
            outputSchema: isDeclared ? declaration(tool).outputSchema : undefined,
            isForApp: isDeclared && origin.caller.apps && appUriOf(tool.definition) !== undefined,
          }),
    );
    return asksForInput(result) ? result : forClient(result, request.modern);
  }

  async #search(request: ClientRequest, origin: CallOrigin, args: JsonObject): Promise<ToolResult> {
    const limit = Math.min(Math.max(Math.floor(Number(args.limit)) || SEARCH_DEFAULT_LIMIT, 1), SEARCH_MAX_LIMIT);
    const hits = await tracedSearch(this.#parts, origin, required(TOOL_SEARCH, args, "query"), { limit });
    const tools = hits.map(({ tool }) => tool);
    const { byName } = this.#declaredTo(request.caller);
    await request.session?.declare(
      tools.filter((tool) => isLoadable(tool, byName)).map(({ gatewayName }) => gatewayName),
      request,
    );
    const answer = searchAnswer(tools, this.#parts.catalogs.view(request.caller).unsearchable());
    return this.#fitted(request, textResult(answer), { server: "" });
  }

  #fitted(request: ClientRequest, result: ToolResult, fitting: Omit<ResultFitting, "keep">): Promise<ToolResult> {
    const { caller, session } = request;
    return fitForModel(result, {
      ...fitting,
      keep: async (content) => {
        const id = await this.#parts.savedResults.save(caller, content);
        if (!this.#hasReader(caller)) await session?.declare([READ_SAVED_RESULT], request);
        return this.#howToRead(request, id);
      },
    });
  }

  #hasReader(caller: Caller): boolean {
    const { byName } = this.#declaredTo(caller);
    return byName.has(CODEMODE) || byName.has(TOOL_CALL);
  }

  /** Names only a way that this client has: it may be on another machine, and can call only what was declared to it. */
  #howToRead({ caller, session }: ClientRequest, id: string): string {
    const { byName } = this.#declaredTo(caller);
    const page = JSON.stringify({ id, offset: 0 });
    const ways = [
      byName.has(CODEMODE) &&
        `in codemode, await tools.${READ_SAVED_RESULT}(${JSON.stringify({ id })}) gives all of it as a string`,
      byName.has(TOOL_CALL) && `${TOOL_CALL} {"name":"${READ_SAVED_RESULT}","arguments":${page}} gives a page`,
      !this.#hasReader(caller) && session && `the ${READ_SAVED_RESULT} tool with ${page} gives a page`,
      `GET ${this.#parts.baseUrl()}/api/v1/results/${id} with this gateway's key downloads it`,
    ];
    return `To read it: ${ways.filter(Boolean).join("; or ")}.`;
  }
}

function isLoadable(tool: CatalogTool, declared: Declared["byName"]): boolean {
  return !declared.has(tool.gatewayName) && isDeclarable(tool);
}

function required(tool: string, args: JsonObject, field: string): string {
  const value = args[field];
  if (typeof value !== "string")
    throw new ToolyardError("invalid_arguments", `Invalid arguments for ${tool}: "${field}" is required, as a string.`);
  return value;
}

/** What a `tool_call` passes on. */
function argumentsIn({ name, arguments: value, ...misplaced }: JsonObject): unknown {
  // A tool whose arguments are optional would run without them, be one of them a filter or `dryRun`.
  if (!value && Object.keys(misplaced).length > 0)
    throw new ToolyardError(
      "invalid_arguments",
      `Invalid arguments for ${TOOL_CALL}: put the tool's own in "arguments", and not beside "name".`,
    );
  try {
    // Models often send a free-form object as JSON text.
    return typeof value === "string" ? parseJson(value) : value;
  } catch {
    return value;
  }
}
