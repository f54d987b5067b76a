import { z } from "zod";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const change = z.strictObject({ enabled: z.boolean().optional(), extension: z.boolean().optional() });

export function agentLogRoutes({ allow, agentLogs }: RouteParts<"agentLogs">) {
  return router()
    .get("/agent-logs", allow("owner", "Which agents' own logs become traces"), async (context) =>
      context.json({ agents: await agentLogs.status() }),
    )
    .patch(
      "/agent-logs/:agent",
      allow(
        "owner",
        "Turn the reading of an agent's logs on or off, and install or remove its extension",
        "Changed/change how the logs of the agent {agent} become traces[: {fields}]",
      ),
      input("json", change),
      async (context) => context.json(await agentLogs.change(context.req.param("agent"), context.req.valid("json"))),
    );
}
