import { pi } from "../../agents/pi/agent.ts";
import { z } from "zod";
import { agentCosts } from "../../agents/agent-costs.ts";
import { alwaysLoaded, scopeInstructions } from "../../gateway/scope-instructions.ts";
import { type AdviceParts, adviseOn } from "../../tools/cost/advice.ts";
import { draftCost, scopeCost } from "../../tools/cost/cost-reports.ts";
import { draftSchema, Meter, type MeterParts } from "../../tools/cost/meter.ts";
import { TokenCounter, TOKENIZER } from "../../tools/cost/token-counter.ts";
import { traceTokens } from "../../tools/cost/trace-tokens.ts";
import { noSuchTrace, seenTrace } from "../../team/trace-access.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";
import { scopeChanges } from "./projects.ts";

const costQuery = z.object({
  wait: z.stringbool().default(false),
  tools: z.stringbool().default(false),
  mode: scopeChanges.shape.mode,
  inlineBudget: z
    .string()
    .transform((text) => (text.trim() ? Number(text) : NaN))
    .pipe(scopeChanges.shape.inlineBudget.unwrap())
    .optional(),
});

export function costRoutes(parts: RouteParts<"store"> & MeterParts & AdviceParts) {
  const { allow, catalogs } = parts;
  const counter = new TokenCounter();
  const meter = new Meter(parts, counter, pi.requestModel);
  return router()
    .get(
      "/scopes/:scope/cost",
      allow(
        "viewer",
        "The tokens that the scope adds to each request. With wait, unknown servers are started first. mode and inlineBudget try settings that are not saved",
      ),
      input("query", costQuery),
      async (context) => {
        const { caller } = context.var;
        const { wait, tools, ...unsaved } = context.req.valid("query");
        if (wait) await meter.learn(caller);
        return context.json(await scopeCost(await meter.open(caller, unsaved), catalogs.view(caller), tools));
      },
    )
    .get(
      "/scopes/:scope/cost/agents",
      allow("viewer", "The tokens of each agent's first request, by itself and through Toolyard"),
      async (context) => {
        const { caller } = context.var;
        const agents = await agentCosts(counter, await meter.open(caller), {
          marked: alwaysLoaded,
          instructions: (declared) => scopeInstructions(catalogs.view(caller).catalog.servers, declared),
        });
        return context.json({ tokenizer: TOKENIZER, agents });
      },
    )
    .post(
      "/scopes/:scope/servers/:name/cost",
      allow("viewer", "The tokens of a server and its tools with changes that are not saved", false),
      // A draft may be a whole edit, of which only some fields bear on cost.
      input("json", draftSchema, { ignored: Object.keys(draftSchema.shape) }),
      async (context) => {
        const scope = await meter.open(context.var.caller);
        return context.json(await draftCost(scope, context.req.param("name"), context.req.valid("json")));
      },
    )
    .get("/scopes/:scope/advice", allow("viewer", "Changes that recent use speaks for"), async (context) => {
      const { caller } = context.var;
      return context.json({ tokenizer: TOKENIZER, advice: await adviseOn(parts, caller, await meter.open(caller)) });
    })
    .get(
      "/traces/:id/tokens",
      allow("manage", "The tokens that a trace's tools returned, and those that reached the model"),
      async (context) => {
        const { caller } = context.var;
        const { item, detail } = await seenTrace(parts, context.var.identity, context.req.param("id"));
        if (!detail) throw noSuchTrace();
        const view = catalogs.view({ ...caller, scopeId: item.scopeId });
        return context.json(
          await traceTokens(counter, { item, detail }, ({ server = "", tool = "" }) =>
            Boolean(view.server(server)?.byName.get(tool)?.definition.outputSchema),
          ),
        );
      },
    );
}
