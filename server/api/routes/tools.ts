import { z } from "zod";
import { summaryOf } from "../../domain/declarations.ts";
import { ToolyardError } from "../../domain/errors.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { sharesExtras } from "../../tools/catalog/scope-view.ts";
import { SEARCH_DEFAULT_LIMIT, SEARCH_MAX_LIMIT, tracedSearch } from "../../tools/catalog/traced-search.ts";
import { declareForScript } from "../../tools/codemode/tool-declarations.ts";
import { searchAnswer } from "../../tools/presentation/gateway-tools.ts";
import { type RouteParts, router } from "../access.ts";
import { described, largeJson } from "../answers.ts";
import { anyObject, input, pageLimit } from "../input.ts";
import { withOrigin } from "../panel-origin.ts";

const searchQuery = z.object({
  query: z.string(),
  limit: pageLimit(SEARCH_DEFAULT_LIMIT, SEARCH_MAX_LIMIT),
  server: z.string().optional(),
});
const browseRequest = z.object({
  method: z.enum([
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "prompts/list",
    "prompts/get",
    "completion/complete",
  ]),
  params: anyObject<JsonObject>().default({}),
});

export function toolRoutes(
  parts: RouteParts<"catalogs" | "calls" | "shapes" | "savedResults" | "extras" | "traces" | "activity" | "addresses">,
) {
  const { allow, catalogs, calls, shapes, savedResults } = parts;
  return router()
    .get(
      "/scopes/:scope/tools",
      allow("use", "The names of the tools that the caller can call, or those of one server by any spelling"),
      input("query", z.object({ server: z.string().optional() })),
      (context) => {
        const { catalog } = catalogs.view(context.var.caller);
        const { server: spelling } = context.req.valid("query");
        const tools = spelling === undefined ? catalog.tools : (catalog.findServer(spelling)?.tools ?? []);
        return context.json({
          tools: tools.map(({ server, definition, scriptName, exposure }) => ({
            server,
            name: definition.name,
            scriptName,
            exposure,
            summary: summaryOf(definition),
          })),
        });
      },
    )
    .get(
      "/scopes/:scope/tools/:name",
      allow("use", "One tool, by any spelling, with its TypeScript declaration"),
      (context) => {
        const { caller } = context.var;
        const tool = catalogs.view(caller).find(context.req.param("name"));
        if (!tool) throw new ToolyardError("unknown_tool", "There is no such tool.");
        const { server, definition, scriptName, gatewayName, exposure } = tool;
        return context.json({
          server,
          definition,
          scriptName,
          gatewayName,
          exposure,
          declaration: declareForScript(tool, "full", shapes.typeOf(caller, tool)),
        });
      },
    )
    .post(
      "/scopes/:scope/calls",
      allow("use", "Call a tool"),
      input("json", z.object({ name: z.string(), arguments: z.unknown().optional() }), { exact: "arguments" }),
      async (context) => {
        const { name, arguments: args } = context.req.valid("json");
        const { result, trace } = await withOrigin(parts, context, (origin) => calls.call(origin, name, args));
        return largeJson(context, { result, traceId: trace.summary.id });
      },
    )
    .get(
      "/scopes/:scope/search",
      allow("use", "What an agent would get for a query, and why each hit ranked"),
      input("query", searchQuery),
      async (context) => {
        const { caller, identity } = context.var;
        const { query, ...given } = context.req.valid("query");
        const options = { ...given, explain: true };
        // The page searches as a person types, and those are not searches that an agent made.
        const hits = await withOrigin(parts, context, (origin) =>
          identity.via === "browser"
            ? catalogs.search(caller, query, options)
            : tracedSearch(parts, origin, query, options),
        );
        const unsearched = catalogs.view(caller).unsearchable();
        return context.json({
          hits: hits.map(
            ({ tool: { server, definition, gatewayName, scriptName, exposure }, score, reasons = [] }) => ({
              ...{ server, tool: definition.name, name: gatewayName, scriptName, exposure, score, reasons },
              description: definition.description ?? "",
            }),
          ),
          unsearched,
          agentText: searchAnswer(
            hits.map(({ tool }) => tool),
            unsearched,
          ),
        });
      },
    )
    .post(
      "/scopes/:scope/servers/:name/browse",
      // Not for a key that only calls tools: it would get round the rules on `read_mcp_resource`.
      allow("viewer", "List or read a server's resources and prompts", false),
      input("json", browseRequest, { exact: "params" }),
      async (context) => {
        const server = catalogs.view(context.var.caller).server(context.req.param("name"));
        if (!server || !sharesExtras(server))
          throw new ToolyardError("not_found", "That server is unknown, turned off or hidden.");
        const { method, params } = context.req.valid("json");
        return largeJson(context, {
          result: await withOrigin(parts, context, (origin) => parts.extras.request(origin, server, method, params)),
        });
      },
    )
    .get("/results/:id", allow("key", "Download a result that was too long to send, or binary"), async (context) => {
      const id = context.req.param("id");
      const bytes = new Uint8Array(await savedResults.read(context.var.caller, id));
      const type = id.endsWith(".txt") ? "text/plain; charset=utf-8" : "application/octet-stream";
      const headers = { "content-type": type, "content-disposition": `attachment; filename="${id}"` };
      return described<"*/*">(context.body(bytes, 200, headers));
    });
}
