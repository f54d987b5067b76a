import type { Traces } from "../traces/traces.ts";
import type { UpstreamParts } from "../upstream/assemble-upstream.ts";
import { AgentLogs } from "./logs/agent-logs.ts";
import { Connector } from "./connect/connector.ts";
import { LINKS, type LinksParts } from "./sync/linked-file.ts";
import { Links } from "./sync/links.ts";

/** What Toolyard keeps in the agents' own files, and reads from them. */
export type AgentsArea = Awaited<ReturnType<typeof assembleAgents>>;

interface Needs extends Omit<LinksParts, "linkStates">, UpstreamParts<"reach" | "connections"> {
  traces: Traces;
  isOwnGateway(url: string): boolean;
}

export async function assembleAgents(needs: Needs) {
  const links = new Links({ ...needs, linkStates: await needs.store.cachedDocuments(LINKS) });
  // Pi's file names a read-only server's allowed tools, and a project's file may do so for a personal server.
  needs.connections.onListChanged(({ target: { server } }, kind) => {
    if (kind === "tools" && server.readOnly) for (const { scopeId } of links.all()) void links.sync(scopeId);
  });
  return { links, connector: new Connector({ ...needs, links }), agentLogs: await AgentLogs.load(needs) };
}
