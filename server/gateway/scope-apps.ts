import type { CatalogTool } from "../tools/catalog/catalog.ts";
import { type ScopeView, sharesExtras, type ViewedServer } from "../tools/catalog/scope-view.ts";
import { appUriOf, onlyFor, withAppUri } from "../domain/apps.ts";
import { ToolyardError } from "../domain/errors.ts";
import { isJsonObject, type JsonObject, type ToolDefinition } from "../domain/tools.ts";
import { allPages } from "../upstream/listing.ts";
import { RpcError } from "../domain/rpc-error.ts";
import { type ClientRequest, methodNotFound, originOf, textParam } from "./client-request.ts";
import { declaration } from "../tools/presentation/fit-definition.ts";
import type { ToolsParts } from "../tools/assemble-tools.ts";
import { remembered } from "../domain/objects.ts";

const RESOURCE_NOT_FOUND = -32002;

type AppParts = ToolsParts<"catalogs" | "extras">;

interface Page {
  server: ViewedServer;
  /** The server's own. */
  uri: string;
}

/** The pages of a view's apps, by the URI that clients are given. */
const pagesByView = new WeakMap<ScopeView, Map<string, Page>>();

function pagesOf(view: ScopeView): Map<string, Page> {
  return remembered(pagesByView, view, () => {
    const claims = view.servers.filter(sharesExtras).flatMap((server) => {
      const uris = new Set(server.visible.tools.flatMap(({ definition }) => appUriOf(definition) ?? []));
      return [...uris].map((uri) => ({ server, uri }));
    });
    // Servers built from one template use the same URI.
    return new Map(
      [...Map.groupBy(claims, ({ uri }) => uri)].flatMap(([uri, rivals]) =>
        rivals.map((page) => [rivals.length > 1 ? qualified(uri, page.server.reached.name) : uri, page] as const),
      ),
    );
  });
}

function qualified(uri: string, server: string): string {
  return `${uri}${uri.includes("?") ? "&" : "?"}server=${server}`;
}

function publicUri(view: ScopeView, server: string, uri: string): string {
  return pagesOf(view).has(qualified(uri, server)) ? qualified(uri, server) : uri;
}

function appServers(view: ScopeView): ViewedServer[] {
  return [...new Set([...pagesOf(view).values()].map(({ server }) => server))];
}

export function hasApps(view: ScopeView): boolean {
  return pagesOf(view).size > 0;
}

/**
 * The list for a client that shows apps. An app calls its server's tools by their own names, so those are added where
 * no model sees them. Every other server's tools, and the gateway's own, are marked as not for apps.
 */
export function listedForApps(view: ScopeView, declared: readonly ToolDefinition[]): ToolDefinition[] {
  const serverOf = ({ name }: ToolDefinition): string => view.find(name)?.server ?? "";
  const shown = new Set(declared.filter(appUriOf).map(serverOf));
  const withPublicUri = (definition: ToolDefinition, server: string): ToolDefinition => {
    const uri = appUriOf(definition);
    return uri ? withAppUri(definition, publicUri(view, server, uri)) : definition;
  };
  const taken = new Set(declared.map(({ name }) => name));
  const callable = appServers(view).flatMap(({ reached, forApps }) =>
    shown.has(reached.name) ? [...forApps.values()] : [],
  );
  const ownNames = callable.flatMap((tool) => {
    const { name } = tool.definition;
    if (taken.has(name)) return [];
    taken.add(name);
    return [onlyFor("app", withPublicUri(declaration(tool, name), tool.server))];
  });
  const forModel = declared.map((tool) =>
    shown.has(serverOf(tool)) ? withPublicUri(tool, serverOf(tool)) : onlyFor("model", tool),
  );
  return [...forModel, ...ownNames];
}

/** The tool that an app means by a name that was not declared to the model. */
export function toolCalledByApp(view: ScopeView, name: string): CatalogTool | undefined {
  const [tool, ...rivals] = appServers(view).flatMap(({ forApps }) => forApps.get(name) ?? []);
  if (!tool || rivals.length === 0) return tool;
  const servers = [tool, ...rivals].map(({ server }) => server).join(", ");
  throw new ToolyardError(
    "unknown_tool",
    `Several servers with apps have a tool called "${name}": ${servers}. Connect the client to each one's own URL, /mcp/servers/<name>.`,
  );
}

/**
 * A scope's URL has resources for apps alone, since models reach resources through tools.
 * A client may read a page's security settings from this list.
 */
export async function listAppResources({ catalogs, extras }: AppParts, request: ClientRequest): Promise<JsonObject> {
  const view = catalogs.view(request.caller);
  const pagesAt = async (server: ViewedServer): Promise<JsonObject[]> => {
    const { items } = await allPages(
      (params) => extras.request(originOf(request), server, "resources/list", params),
      "resources",
      "uri",
    );
    return items
      .filter(({ uri }) => String(uri).startsWith("ui://"))
      .map((item) => ({ ...item, uri: publicUri(view, server.reached.name, String(item.uri)) }));
  };
  return { resources: (await Promise.all(appServers(view).map((server) => pagesAt(server).catch(() => [])))).flat() };
}

export async function readAppResource({ catalogs, extras }: AppParts, request: ClientRequest): Promise<JsonObject> {
  const { caller, method, params } = request;
  if (!caller.apps && !String(params.uri).startsWith("ui://")) throw methodNotFound(method);
  const asked = textParam(params, "uri");
  const isKnown = pagesOf(catalogs.view(caller)).has(asked);
  const view = isKnown ? catalogs.view(caller) : await catalogs.waitForServers(caller);
  const page = pagesOf(view).get(asked);
  // An app also reads other resources of its server, and the request does not say which server that is.
  const candidates = page ? [page] : appServers(view).map((server) => ({ server, uri: asked }));
  let failure: unknown = new RpcError(RESOURCE_NOT_FOUND, `No app has the resource ${asked}.`);
  for (const { server, uri } of candidates) {
    try {
      const answer = await extras.request(originOf(request), server, method, { uri });
      if (uri === asked || !Array.isArray(answer.contents)) return answer;
      const contents = answer.contents.map((item) =>
        isJsonObject(item) && item.uri === uri ? { ...item, uri: asked } : item,
      );
      return { ...answer, contents };
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}
