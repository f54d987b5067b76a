import { z } from "zod";
import { type RouteParts, router } from "../access.ts";
import { input, pageLimit, rowId } from "../input.ts";

const page = z.object({ before: rowId.optional(), limit: pageLimit(50, 500) });

export function auditRoutes({ allow, audit }: RouteParts<"audit">) {
  return router()
    .get("/audit", allow("admin", "The audit log, newest first"), input("query", page), async (context) =>
      context.json({ events: await audit.list(context.req.valid("query")) }),
    )
    .get(
      "/scopes/:scope/audit",
      allow("manager", "A project's part of the audit log"),
      input("query", page),
      async (context) =>
        context.json({ events: await audit.list({ ...context.req.valid("query"), scopeId: context.var.scope.id }) }),
    );
}
