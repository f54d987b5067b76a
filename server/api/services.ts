import type { Registry } from "prom-client";
import type { AgentsArea } from "../agents/assemble-agents.ts";
import type { LinksParts } from "../agents/sync/linked-file.ts";
import type { Foundation } from "../store/foundation.ts";
import type { TeamArea } from "../team/assemble-team.ts";
import type { ServerEditor } from "../team/scopes/server-editor.ts";
import type { Roster } from "../team/roster.ts";
import type { ToolsArea } from "../tools/assemble-tools.ts";
import type { Traces } from "../traces/traces.ts";
import type { UpstreamArea } from "../upstream/assemble-upstream.ts";

/** All the parts, as `host/assemble.ts` makes them. Pick from it what you use. */
export interface Services extends Foundation, TeamArea, UpstreamArea, ToolsArea, AgentsArea {
  traces: Traces;
  roster: Roster;
  editor: ServerEditor;
  toolsOf: LinksParts["toolsOf"];
  monitoring: { registry(): Promise<Registry> };
}
