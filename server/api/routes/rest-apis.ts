import { z } from "zod";
import { offerApi, refreshApi } from "../../upstream/openapi/offers.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

export function restApiRoutes(parts: RouteParts<"apiDocuments" | "secrets" | "settings" | "connections" | "reach">) {
  const { allow, reach } = parts;
  return router()
    .post(
      "/scopes/:scope/openapi",
      allow("editor", "Read an OpenAPI document, given whole or as a URL. The answer has the entry to add", false),
      input("json", z.object({ document: z.string() })),
      async (context) => {
        const { caller, scope } = context.var;
        return context.json(await offerApi(parts, caller, scope, context.req.valid("json").document));
      },
    )
    .post(
      "/scopes/:scope/servers/:name/openapi",
      allow(
        "editor",
        "Fetch a REST API's document again",
        "Fetched/fetch the OpenAPI document of the server {name} again",
      ),
      async (context) => {
        const { caller } = context.var;
        return context.json(await refreshApi(parts, caller, reach.require(caller, context.req.param("name"))));
      },
    );
}
