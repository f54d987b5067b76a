import { randomUUID } from "node:crypto";
import { type CallOrigin, traceStart } from "../catalog/call-origin.ts";
import type { Catalogs } from "../catalog/catalogs.ts";
import type { SavedResults } from "../catalog/saved-results.ts";
import type { ToolCalls } from "../catalog/tool-calls.ts";
import { attempt, messageOf } from "../../domain/errors.ts";
import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { ModelParts } from "../ai-providers/model-access.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import type { Traces } from "../../traces/traces.ts";
import type { LearnedShapes } from "./learned-shapes.ts";
import type { Replay } from "./replay.ts";
import { ScriptModels } from "./script-models.ts";
import type { ScriptRunner } from "./script-runner.ts";
import { ScriptStore } from "./script-store.ts";
import type { ScriptEnvironment } from "./script.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";

const PROGRESS_GAP_MS = 1000;
const MAY_DRAW_RANDOM = /random/i;

interface CodemodeParts extends ModelParts, UpstreamParts<"store"> {
  runner: ScriptRunner;
  catalogs: Catalogs;
  calls: ToolCalls;
  traces: Traces;
  shapes: LearnedShapes;
  savedResults: SavedResults;
}

export interface ScriptOptions {
  args?: JsonObject;
  replay?: Replay;
  shownToModel?: ScriptEnvironment["shownToModel"];
  /** Told the trace's id before the script starts. */
  onStart?(traceId: number): void;
}

/** Runs a caller's scripts against their tools, their stored values and a trace. */
export class Codemode {
  readonly #parts: CodemodeParts;
  readonly #scriptStore: ScriptStore;

  constructor(parts: CodemodeParts) {
    this.#parts = parts;
    this.#scriptStore = new ScriptStore(parts.store);
    parts.calls.onResult(({ caller }, { tool, result }) => parts.shapes.learn(caller, tool, result));
  }

  /** A script's failure is a result with `isError`. */
  async run(origin: CallOrigin, code: string, options: ScriptOptions = {}): Promise<ToolResult> {
    const trace = this.#parts.traces.begin(traceStart("script", origin));
    options.onStart?.(trace.summary.id);
    try {
      return await this.runIn(trace, origin, code, options);
    } finally {
      const { failure } = trace.detail;
      trace.finish(!failure ? "ok" : failure.code === "cancelled" ? "cancelled" : "error");
    }
  }

  /** The same, in a trace that somebody else finishes. */
  async runIn(trace: OpenTrace, origin: CallOrigin, code: string, options: ScriptOptions): Promise<ToolResult> {
    const { args, replay } = options;
    const { detail } = trace;
    detail.source = code;
    detail.args = args;
    detail.replayOf = replay?.traceId;
    let usedModels: ScriptModels | undefined;
    const models = (): ScriptModels => (usedModels ??= new ScriptModels(this.#parts, { origin, trace, replay }));
    const environment = this.#environment(trace, origin, options, models);
    if (MAY_DRAW_RANDOM.test(code)) {
      const { cipher } = this.#parts.store;
      // The installation's secret may have changed since the recording. The script may not depend on its numbers.
      environment.seed = attempt(() => replay?.sealedSeed && cipher.open<string>(replay.sealedSeed)) ?? randomUUID();
      detail.sealedSeed = cipher.seal(environment.seed);
    }
    const { content, failure, stored } = await this.#parts.runner.run(code, environment, origin.context.signal);
    detail.failure = failure && { code: failure.kind, message: failure.message, line: failure.line };
    try {
      if (stored && !replay) await this.#scriptStore.save(origin, stored.name, stored.changes);
    } catch (error) {
      detail.failure = {
        code: "internal",
        message: `The script ran, but its stored values could not be saved: ${messageOf(error)}`,
      };
      content.push({ type: "text", text: detail.failure.message });
    }
    detail.output = usedModels?.withoutGeneratedImages(content) ?? content;
    return detail.failure ? { content, isError: true } : { content };
  }

  #environment(
    trace: OpenTrace,
    origin: CallOrigin,
    { args, replay, shownToModel }: ScriptOptions,
    models: () => ScriptModels,
  ): ScriptEnvironment {
    const { catalogs, calls, shapes, savedResults, masker } = this.#parts;
    const { caller, context } = origin;
    // Many calls report at once, so the client gets one rising count. It keeps the client's own timeout from firing.
    let [reports, reportedAt] = [0, trace.summary.startedAt];
    const onProgress = (progress?: { message?: string }): void => {
      if (!context.onProgress || Date.now() - reportedAt < PROGRESS_GAP_MS) return;
      reportedAt = Date.now();
      context.onProgress({ progress: ++reports, message: progress?.message });
    };
    return {
      owner: caller.person.id,
      args,
      shownToModel,
      models,
      onProgress,
      replay,
      onClock: (readings) => void (trace.detail.clock ??= []).push(...readings),
      onSleep(ms, line) {
        const sleep = trace.startCall({ kind: "sleep", name: "sleep", args: { ms }, line });
        return () => trace.endCall(sleep, "ok");
      },
      catalog: () => catalogs.view(caller).catalog,
      waitForServers: async (names) => void (await catalogs.waitForServers(caller, names)),
      serverProblem: (name) => catalogs.view(caller).server(name)?.connection.problem?.message,
      async search(query, { minShare = 0, ...options }) {
        const hits = await catalogs.search(caller, query, options);
        return hits.flatMap(({ tool, score }) => (score >= minShare * hits[0]!.score ? [tool] : []));
      },
      learnedResultType: (tool) => catalogs.view(caller).ownTool(tool)?.inScripts?.type ?? shapes.typeOf(caller, tool),
      mask: (text) => String(masker.of(caller.person.id).maskInPlace(text)),
      keepFullOutput: async (text) => origin.howToRead(await savedResults.save(caller, text)),
      loadStore: async (name) =>
        (trace.detail.store = replay?.storedValues() ?? (await this.#scriptStore.load(origin, name))),
      async call(call, signal) {
        if (replay) {
          const tool = catalogs.view(caller).find(call.name);
          return replay.answer(call, tool && { server: tool.server, tool: tool.definition.name }, trace);
        }
        const nested = {
          ...origin,
          context: { signal, client: context.client, meta: context.meta, onProgress },
          script: { trace, line: call.line },
        };
        const { value } = await calls.call(nested, call.name, call.args);
        onProgress();
        return value;
      },
      onLookup({ startedAt, ...lookup }) {
        const traced = trace.startCall({ kind: "lookup", ...lookup, startMs: trace.elapsed(startedAt) });
        trace.endCall(traced, Array.isArray(lookup.result) && lookup.result.length === 0 ? "empty" : "ok");
      },
    };
  }
}
