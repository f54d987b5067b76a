import { Hono } from "hono";
import { TokenCounter } from "../../cost/token-counter.ts";
import { traceTokens } from "../../cost/trace-tokens.ts";
import { ToolyardError } from "../../model/errors.ts";
import type { Caller } from "../../model/people.ts";
import type { StoredTrace } from "../../traces/traces.ts";
import type { ApiEnv, RouteParts } from "../access.ts";

/** The caller's own trace, or one that was shared with a project of theirs. */
async function readableTrace(
  { traces, scopes, store }: RouteParts,
  { person, key, scopeId }: Caller,
  id: string,
): Promise<StoredTrace> {
  const trace = /^\d{1,16}$/.test(id) ? await traces.get(Number(id)) : undefined;
  if (trace && (!key || trace.item.scopeId === scopeId)) {
    if (trace.item.userId === person.id) return trace;
    const scope = scopes.get(trace.item.scopeId);
    const shared = await store.documents<true>("trace-share").get(String(trace.item.id));
    if (shared && scope && scopes.roleOf(person, scope)) return trace;
  }
  throw new ToolyardError("not_found", "There is no such trace, or its results are not yours to read.");
}

export function costRoutes(parts: RouteParts) {
  const { allow, catalogs } = parts;
  const counter = new TokenCounter();
  return new Hono<ApiEnv>().get(
    "/traces/:id/tokens",
    allow("manage", "The tokens that a trace's tools returned, and those that reached the model"),
    async (context) => {
      const { caller } = context.var;
      const trace = await readableTrace(parts, caller, context.req.param("id"));
      const view = catalogs.view({ ...caller, scopeId: trace.item.scopeId });
      return context.json(
        await traceTokens(counter, trace, ({ server = "", tool = "" }) =>
          Boolean(view.server(server)?.byName.get(tool)?.definition.outputSchema),
        ),
      );
    },
  );
}
