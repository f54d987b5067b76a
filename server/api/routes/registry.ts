import { z } from "zod";
import { requireServer } from "../../team/scopes/server-editor.ts";
import { registryServer, searchRegistry } from "../../upstream/registry/registry.ts";
import { checkForUpdate } from "../../upstream/registry/updates.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const search = z.object({
  query: z.string().trim().min(1, "Enter a word to look for.").max(200),
  cursor: z.string().optional(),
});

export function registryRoutes(parts: RouteParts<"settings" | "outbound" | "secrets">) {
  const { allow } = parts;
  return router()
    .get(
      "/scopes/:scope/registry",
      allow("editor", "Search the MCP registry"),
      input("query", search),
      async (context) => {
        const { query, cursor } = context.req.valid("query");
        return context.json(await searchRegistry(parts, context.var.caller, query, cursor));
      },
    )
    .get(
      "/scopes/:scope/registry/server",
      allow("editor", "The latest version of one server in the MCP registry"),
      input("query", z.object({ name: z.string() })),
      async (context) => context.json(await registryServer(parts, context.var.caller, context.req.valid("query").name)),
    )
    .get(
      "/scopes/:scope/servers/:name/update",
      allow("editor", "Whether the registry has a newer version of a server, and the patch that leads to it"),
      async (context) => {
        const { caller, scope } = context.var;
        return context.json(await checkForUpdate(parts, caller, requireServer(scope, context.req.param("name"))));
      },
    );
}
