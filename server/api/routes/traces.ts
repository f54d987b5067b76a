import { z } from "zod";
import { AGENTS } from "../../agents/agents.ts";
import { OWN_SCOPE, slugOf } from "../../domain/scope.ts";
import { OUTCOMES, TRACE_KINDS, type TraceListItem } from "../../domain/traces.ts";
import { deleteTrace, listTraces, seenTrace, shareTrace } from "../../team/trace-access.ts";
import { type RouteParts, router } from "../access.ts";
import { input, pageLimit } from "../input.ts";

const text = z.string().max(500).optional();
const traceQuery = z.object({
  scope: text,
  client: text,
  folder: z.string().max(4096).optional(),
  session: text,
  keyLabel: text,
  server: text,
  tool: text,
  text,
  kind: z.enum(TRACE_KINDS).optional(),
  outcome: z.enum(OUTCOMES).optional(),
  before: z.coerce.number().int().positive().optional(),
  limit: pageLimit(50, 500),
});

export function traceRoutes(parts: RouteParts<"traces" | "scopes" | "people" | "credentials" | "store">) {
  const { allow, traces, scopes, people, credentials } = parts;
  const describe = (item: TraceListItem) => {
    const scope = scopes.get(item.scopeId);
    return {
      ...item,
      agent: AGENTS.find(({ clientName }) => clientName === item.client)?.label,
      person: people.get(item.userId)?.name ?? "removed account",
      scope: item.scopeId === item.userId ? OWN_SCOPE : slugOf(scope),
    };
  };

  return router()
    .get("/traces", allow("manage", "List traces, newest first"), input("query", traceQuery), async (context) => {
      const { caller, identity } = context.var;
      const { scope, ...filter } = context.req.valid("query");
      const scopeId =
        scope !== undefined || caller.key ? credentials.inScope(identity, scope ?? OWN_SCOPE).scope.id : undefined;
      const items = await listTraces(parts, caller.person, { ...filter, scopeId });
      return context.json({ traces: items.map(describe), ...traces.health });
    })
    .get(
      "/traces/:id",
      allow("manage", "A trace. Its detail is there for its caller, and for the project once shared"),
      async (context) => {
        const { item, ...seen } = await seenTrace(parts, context.var.identity, context.req.param("id"));
        return context.json({ ...describe(item), ...seen });
      },
    )
    .delete(
      "/traces/:id",
      allow(
        "manage",
        "Delete one of the caller's traces",
        "Deleted/delete the trace {id}[ of a {kind}][ that used {tools}]",
      ),
      async (context) => {
        const item = await deleteTrace(parts, context.var.identity, context.req.param("id"));
        // A project's managers see its traces, so they should see that one went.
        const names = { kind: item.kind, tools: item.tools.join(", ") };
        context.set("auditNote", { names, scope: scopes.get(item.scopeId) });
        return context.json({ deleted: true });
      },
    )
    .put(
      "/traces/:id/shared",
      allow("manage", "Let the trace's project read it, or stop that", "Shared/share the trace {id} with its project"),
      input("json", z.object({ shared: z.boolean() })),
      async (context) => {
        const { shared } = context.req.valid("json");
        await shareTrace(parts, context.var.identity, context.req.param("id"), shared);
        if (!shared) context.set("auditNote", { action: `Stopped sharing the trace ${context.req.param("id")}` });
        return context.json({ shared });
      },
    )
    .get(
      "/scopes/:scope/usage",
      allow("viewer", "The caller's calls, by tool and hour"),
      input("query", z.object({ hours: pageLimit(24, 90 * 24) })),
      async (context) => {
        const { caller, scope } = context.var;
        return context.json({
          usage: await traces.usage({ userId: caller.person.id, scopeId: scope.id, ...context.req.valid("query") }),
        });
      },
    );
}
