import { Hono } from "hono";
import { PRODUCT } from "../../model/product.ts";
import type { ApiEnv, RouteParts } from "../access.ts";

export function accountRoutes({ allow, addresses, sessions }: RouteParts) {
  return new Hono<ApiEnv>()
    .get("/me", allow("key", "Who is calling"), (context) => {
      const { caller, scope } = context.var;
      return context.json({
        person: caller.person,
        project: scope.slug,
        baseUrl: addresses.baseUrl,
        version: PRODUCT.version,
      });
    })
    .post("/sign-in-links", allow("local", "Make a one-time link that signs the owner in"), async (context) =>
      context.json({ url: addresses.signInLink(await sessions.createLinkToken(context.var.caller.person.id)) }),
    );
}
