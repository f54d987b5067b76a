import { assembleAgents } from "../agents/assemble-agents.ts";
import { openPiCredentials } from "../agents/pi/pi-credentials.ts";
import type { Services } from "../api/services.ts";
import type { Settings } from "../domain/settings.ts";
import { openFoundation } from "../store/foundation.ts";
import { assembleTeam } from "../team/assemble-team.ts";
import { Roster } from "../team/roster.ts";
import { ServerEditor } from "../team/scopes/server-editor.ts";
import { assembleTools } from "../tools/assemble-tools.ts";
import { knownTools } from "../tools/servers/server-reports.ts";
import { Traces } from "../traces/traces.ts";
import { assembleUpstream } from "../upstream/assemble-upstream.ts";
import { Monitoring } from "./monitoring/monitoring.ts";

export interface Assembly {
  services: Services;
  /** Deletes what has expired. */
  tidy(): Promise<void>;
  close(graceMs: number): Promise<void>;
}

/** Builds the areas, each on those before it. It listens on nothing and starts no server. The caller holds the home folder's lock. */
export async function assemble(settings: Settings): Promise<Assembly> {
  const foundation = await openFoundation(settings);
  const { store, masker, log } = foundation;
  const traces = await Traces.load(store, masker, log);

  const team = await assembleTeam(foundation);
  const { addresses, people, scopes } = team;
  const baseUrl = (): string => addresses.baseUrl;
  const isOwnGateway = (url: string): boolean => addresses.isOwnGateway(url);
  const credentialFile = openPiCredentials(settings.agentDir);
  const upstream = await assembleUpstream({ ...foundation, ...team, credentialFile, baseUrl });
  const toolsOf: Services["toolsOf"] = (person, scope, name) =>
    knownTools({ reach: team.reach, connections: upstream.connections }, person, scope, name);
  // An edit is acknowledged once it is in the agents' files, and a change in those files is an edit.
  const editor: ServerEditor = new ServerEditor(team.scopes, team.secrets, {
    isOwnGateway,
    refusesAddress: (url) => upstream.outbound.wouldRefuse(url),
    syncFiles: (scopeId) => agents.links.sync(scopeId),
    toolNames: (person, scope, name) => toolsOf(person, scope, name).map((tool) => tool.name),
  });
  const below = { ...foundation, ...team, ...upstream, traces, editor, baseUrl, toolsOf };
  const tools = await assembleTools({
    ...below,
    hasInbox: () => addresses.isListening,
    hasPanel: () => addresses.isAtBaseUrl,
  });
  const agents = await assembleAgents({ ...below, isOwnGateway });
  const monitoring = await Monitoring.start(
    settings,
    { traces, connections: upstream.connections, sandbox: tools.runner.sandbox },
    log,
  );

  return {
    services: { ...below, ...tools, ...agents, monitoring, roster: new Roster(below) },
    async tidy() {
      await traces.prune(team.preferences.get("retention"));
      // Not at the removal itself: their last traces and log lines had still to be masked.
      masker.keepOnly((id) => people.get(id) !== undefined || scopes.get(id)?.kind === "project");
      await Promise.all([store.deleteExpired(), tools.blobs.prune(), upstream.known.forgetUnused()]);
      await Promise.all([team.audit.prune(), team.clientGrants.prune()]);
      await store.backUpDaily().catch((err: unknown) => log.error({ err }, "The daily backup could not be made"));
    },
    async close(graceMs) {
      await team.activity.drain(graceMs);
      await tools.guardrails.close();
      tools.search.close();
      await closeAll(agents.links, agents.agentLogs, tools.runner.sandbox, tools.workspaces, upstream.connections);
      await upstream.oauth.close();
      await Promise.all([upstream.leftovers.noneLeft(), closeAll(traces, upstream.outbound)]);
      await tools.usage.save();
      await monitoring.close();
      await store.close();
    },
  };
}

function closeAll(...parts: { close(): unknown }[]): Promise<unknown> {
  return Promise.all(parts.map((part) => part.close()));
}
