import { Hono } from "hono";
import { z } from "zod";
import { agentNamed } from "../../agents/agents.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { input } from "../input.ts";

const places = z.record(z.string(), z.string());
const undoing = z.strictObject({ dryRun: z.boolean().optional(), seen: z.string().optional() });
const connecting = undoing.extend({ allowScripts: z.boolean().optional(), places: places.optional() });

export function agentRoutes({ allow, connector }: RouteParts<"connector">) {
  return new Hono<ApiEnv>()
    .get(
      "/agents",
      allow(
        "owner",
        "The agents on the host, and what has come apart. The query may hold variables such as CODEX_HOME",
      ),
      input("query", places),
      async (context) => {
        const given = context.req.valid("query");
        const request = Object.keys(given).length > 0 ? { places: given } : {};
        return context.json({ agents: await connector.list(context.var.caller, request) });
      },
    )
    .post(
      "/agents/:agent/connect",
      allow("owner", "Connect an agent. Its servers move into Toolyard, and one entry takes their place", {
        audit: "Connected/connect the agent {agent}",
      }),
      input("json", connecting),
      async (context) => {
        const request = context.req.valid("json");
        if (request.dryRun)
          context.set("auditNote", { action: `Previewed connecting the agent ${context.req.param("agent")}` });
        return context.json(
          await connector.connect(context.var.caller, agentNamed(context.req.param("agent")).id, request),
        );
      },
    )
    .post(
      "/agents/:agent/disconnect",
      allow("owner", "Disconnect an agent. Its own entries come back", {
        audit: "Disconnected/disconnect the agent {agent}",
      }),
      input("json", undoing),
      async (context) => {
        const request = context.req.valid("json");
        if (request.dryRun)
          context.set("auditNote", { action: `Previewed disconnecting the agent ${context.req.param("agent")}` });
        return context.json(
          await connector.disconnect(context.var.caller, agentNamed(context.req.param("agent")).id, request),
        );
      },
    );
}
