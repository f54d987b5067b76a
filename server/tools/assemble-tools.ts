import { join } from "node:path";
import { openBlobs } from "../store/blobs.ts";
import type { Traces } from "../traces/traces.ts";
import type { UpstreamArea, UpstreamParts } from "../upstream/assemble-upstream.ts";
import type { ModelParts } from "./ai-providers/model-access.ts";
import { Catalogs } from "./catalog/catalogs.ts";
import { resourceTools } from "./catalog/resource-tools.ts";
import { SavedResults } from "./catalog/saved-results.ts";
import { followEmbeddingsPreference } from "./catalog/search-embeddings.ts";
import { ServerExtras } from "./catalog/server-extras.ts";
import { ToolCalls } from "./catalog/tool-calls.ts";
import { Codemode } from "./codemode/codemode.ts";
import { LearnedShapes } from "./codemode/learned-shapes.ts";
import { SavedScripts } from "./codemode/saved-scripts.ts";
import { ScriptRunner } from "./codemode/script-runner.ts";
import { Guardrails, type GuardrailsParts } from "./guardrails/guardrails.ts";
import { ToolSearch } from "./search/tool-search.ts";
import { ToolUsage } from "./usage/tool-usage.ts";
import { Workspaces, WORKSPACES, type WorkspacesParts } from "./workspace/workspaces.ts";
import type { TeamArea } from "../team/assemble-team.ts";
import type { Foundation } from "../store/foundation.ts";

/** Each caller's tools, the one path that calls them, and the scripts that use it. */
export type ToolsArea = Awaited<ReturnType<typeof assembleTools>>;

type SoFar = Foundation & TeamArea & UpstreamArea & ToolsArea & { traces: Traces };
export type ToolsParts<Name extends keyof SoFar> = Pick<SoFar, Name>;

interface Needs
  extends GuardrailsParts, ModelParts, WorkspacesParts, UpstreamParts<"preferences" | "connections" | "machines"> {
  traces: Traces;
}

export async function assembleTools(needs: Needs) {
  const { settings, store, masker, log, traces, people } = needs;
  const search = new ToolSearch();
  followEmbeddingsPreference(search, needs);
  const usage = await ToolUsage.load(store, log);
  const catalogs = new Catalogs({ ...needs, search, usage });
  const guardrails = await Guardrails.load(needs);
  const calls = new ToolCalls(catalogs, guardrails, traces, masker);
  calls.onResult(({ caller }, { tool, trace }) => usage.called(caller, tool, trace.summary.id));
  const extras = new ServerExtras(catalogs, calls);

  const blobs = openBlobs(store, join(settings.home, "results"));
  const savedResults = new SavedResults(blobs, masker, (caller) => catalogs.view(caller).catalog);
  const runner = new ScriptRunner({}, () => people.count > 1);
  const shapes = await LearnedShapes.load(store, log);
  const codemode = new Codemode({ ...needs, runner, catalogs, calls, shapes, savedResults });
  const savedScripts = await SavedScripts.load({ store, codemode, runner });
  const workspaces = new Workspaces(needs, await store.cachedDocuments(WORKSPACES));

  catalogs.addOwnTools((caller) => [savedResults.tool, ...savedScripts.toolsFor(caller)]);
  catalogs.addOwnTools((_, servers) => resourceTools(extras, servers));
  catalogs.addOwnTools((caller) => workspaces.toolsFor(caller));
  return {
    ...{ search, usage, catalogs, guardrails, calls, extras, workspaces },
    ...{ blobs, savedResults, runner, shapes, codemode, savedScripts },
  };
}
