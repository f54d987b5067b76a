import { agentNamed } from "../../agents/agents.ts";
import { agentRequest } from "../../agents/connect/connector.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

export function agentRoutes({ allow, connector }: RouteParts<"connector">) {
  return router()
    .get(
      "/agents",
      allow(
        "owner",
        "The agents on the host, and what has come apart. The query may hold variables such as CODEX_HOME",
      ),
      input("query", agentRequest.shape.places.unwrap()),
      async (context) => {
        const given = context.req.valid("query");
        const request = Object.keys(given).length > 0 ? { places: given } : {};
        return context.json({ agents: await connector.list(context.var.caller, request) });
      },
    )
    .post(
      "/agents/:agent/connect",
      allow(
        "owner",
        "Connect an agent. Its servers move into Toolyard, and one entry takes their place",
        "Connected/connect the agent {agent}",
      ),
      input("json", agentRequest),
      async (context) => {
        const [agent, request] = [context.req.param("agent"), context.req.valid("json")];
        if (request.dryRun) context.set("auditNote", { action: `Previewed connecting the agent ${agent}` });
        return context.json(await connector.connect(context.var.caller, agentNamed(agent).id, request));
      },
    )
    .post(
      "/agents/:agent/disconnect",
      allow("owner", "Disconnect an agent. Its own entries come back", "Disconnected/disconnect the agent {agent}"),
      input("json", agentRequest.pick({ dryRun: true, seen: true })),
      async (context) => {
        const [agent, request] = [context.req.param("agent"), context.req.valid("json")];
        if (request.dryRun) context.set("auditNote", { action: `Previewed disconnecting the agent ${agent}` });
        return context.json(await connector.disconnect(context.var.caller, agentNamed(agent).id, request));
      },
    );
}
