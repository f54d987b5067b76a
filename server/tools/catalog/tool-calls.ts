import { credentialsIn } from "../../domain/credentials.ts";
import { asToolyardError, ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import { encodeHeaderValue, headerParamsOf, paramHeaderValues } from "../../domain/param-headers.ts";
import { definitionHash } from "../../domain/pins.ts";
import { forProgram } from "../../domain/program-values.ts";
import { MODERN_PROTOCOL } from "../../domain/server-entry.ts";
import { isJsonObject, type JsonObject, textOf, type ToolResult } from "../../domain/tools.ts";
import type { TracedCall } from "../../domain/traces.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import type { Traces } from "../../traces/traces.ts";
import type { Connection } from "../../upstream/connection.ts";
import { abortError, untilAborted } from "../../upstream/pending-request.ts";
import { checkArguments } from "./arguments.ts";
import { type CallGuard, GuardedCall } from "./call-guard.ts";
import { type CallOrigin, traceStart } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { Catalogs } from "./catalogs.ts";
import { type Operation, perform } from "./operation.ts";
import { note, spelled, unknownTool } from "./refusals.ts";
import type { ScopeView } from "./scope-view.ts";

export interface FinishedCall {
  tool: CatalogTool;
  result: ToolResult;
  /** What a script gets. */
  value: unknown;
  trace: OpenTrace;
}

/** What a model gets in place of a result that does not suit it. It is the trace's output, so the trace waits for it. */
type Fit = (call: FinishedCall) => Promise<ToolResult> | undefined;

/**
 * The one call path. Whether a call comes from a client, a script, the command line or the browser,
 * its exposure, arguments, hooks, approval, deadline, cancellation and trace are dealt with here.
 */
export class ToolCalls {
  readonly #catalogs: Catalogs;
  readonly #guard: CallGuard;
  readonly #traces: Traces;
  readonly #masker: Masker;
  readonly #listeners: ((origin: CallOrigin, call: FinishedCall) => void)[] = [];

  constructor(catalogs: Catalogs, guard: CallGuard, traces: Traces, masker: Masker) {
    this.#catalogs = catalogs;
    this.#guard = guard;
    this.#traces = traces;
    this.#masker = masker;
  }

  /** Told of each call to a server that succeeded. */
  onResult(listener: (origin: CallOrigin, call: FinishedCall) => void): void {
    this.#listeners.push(listener);
  }

  /** Rejects only with a `ToolyardError`. A result with `isError` resolves. */
  call(origin: CallOrigin, name: string, args: unknown, fit?: Fit): Promise<FinishedCall> {
    return this.#traced(origin, name, args, undefined, (trace, traced) =>
      this.#run(origin, name, args, trace, traced, fit),
    );
  }

  /** The same path for what is not a tool. */
  perform<Answer>(origin: CallOrigin, args: JsonObject, operation: Operation<Answer>): Promise<Answer> {
    const parts = { catalogs: this.#catalogs, guard: this.#guard };
    const recorded = operation.recorded?.args?.(args) ?? args;
    return this.#traced(origin, operation.tool.definition.name, recorded, operation.trace, (trace, traced) =>
      perform(parts, operation, args, { origin, trace, traced }),
    );
  }

  async #traced<Finished>(
    origin: CallOrigin,
    name: string,
    args: unknown,
    within: OpenTrace | undefined,
    run: (trace: OpenTrace, traced: TracedCall<unknown>) => Promise<Finished>,
  ): Promise<Finished> {
    const { caller, script } = origin;
    // Before the call, since the server may quote them in its log. A shared server's log is the project's.
    const credentials = credentialsIn(args);
    if (credentials.length > 0)
      for (const id of [caller.person.id, caller.scopeId]) this.#masker.of(id).notice(credentials);
    const outer = script?.trace ?? within;
    const trace = outer ?? this.#traces.begin(traceStart("call", origin));
    const traced = trace.startCall({ kind: "tool", name, args, line: script?.line });
    let outcome: TracedCall["outcome"] = "ok";
    try {
      const finished = await run(trace, traced);
      if (traced.failure) outcome = "error";
      return finished;
    } catch (thrown) {
      const error = asToolyardError(thrown);
      traced.failure = { code: error.code, message: error.message, stderr: error.stderr };
      outcome = error.code === "cancelled" ? "cancelled" : "error";
      throw error;
    } finally {
      trace.endCall(traced, outcome);
      if (!outer) trace.finish(outcome);
    }
  }

  async #run(
    origin: CallOrigin,
    name: string,
    given: unknown,
    trace: OpenTrace,
    traced: TracedCall<unknown>,
    fit: Fit | undefined,
  ): Promise<FinishedCall> {
    let view = this.#catalogs.view(origin.caller);
    let tool = find(view, origin, name);
    if (tool) note(traced, tool);
    const starting = this.#stillToConnect(view, origin, name, tool);
    if (starting.length > 0) {
      if (!tool && starting.length === 1) traced.server = starting[0]?.name;
      const attempts = await untilAborted(
        Promise.allSettled(starting.map((connection) => connection.ready())),
        origin.context.signal,
      );
      // The tool, its definition and its rule may all have changed meanwhile.
      view = this.#catalogs.view(origin.caller);
      tool = find(view, origin, name);
      const failed = attempts.find(
        (attempt, index) => attempt.status === "rejected" && (!tool || tool.server === starting[index]?.name),
      );
      if (failed?.status === "rejected" && (tool || origin.ownNames || view.catalog.serversNamedBy(name).length > 0))
        throw failed.reason;
    }
    if (!tool) throw unknownTool(view, origin, name, traced);
    note(traced, tool);
    const own = view.ownTool(tool);
    let args = checkArguments(tool, spelled(origin, tool), given, origin.script && own?.inScripts?.type);
    if (args !== (given ?? args)) traced.repaired = args;
    if (origin.context.signal?.aborted) throw abortError(origin.context.signal);

    if (own?.isScript && origin.script)
      throw new ToolyardError(
        "forbidden",
        `${name} is a saved script, and a script cannot start another. Call it outside codemode.`,
      );
    const guard = this.#guard;
    let guarded: GuardedCall | undefined;
    if (guard.appliesTo(origin.caller, tool)) {
      guarded = new GuardedCall(
        this.#catalogs,
        view,
        { origin, tool, trace, traced },
        origin.app ? (now) => find(now, origin, name) : undefined,
      );
      args = await guard.admit(guarded, args);
      view = guarded.view;
      // A relayed question would come back as a new call, to be approved again. The client's headers mirror its own arguments.
      origin = { ...origin, context: { ...origin.context, relay: undefined, headers: undefined } };
    }
    if (own?.isScript) trace.becomeScript(traced);
    const connection = view.server(tool.server)?.connection.usedBy(origin.caller.session);
    const firstLogLine = connection?.log.lastNumber ?? 0;
    let result = own
      ? await own.run(own.isScript ? args : forProgram(args), origin, trace)
      : await callServer(connection as Connection, tool, args, origin, () =>
          this.#checkAgain(origin, name, tool, traced),
        );
    if (guarded) result = await guard.release(guarded, args, result);
    const finished = {
      tool,
      result,
      trace,
      value: own?.inScripts && !result.isError ? own.inScripts.value(result) : result,
    };
    traced.result = origin.script ? finished.value : result;
    if (result.isError)
      traced.failure = {
        code: "tool_error",
        message: textOf(result) || "The tool reported an error.",
        stderr: connection?.log.stderrAfter(firstLogLine, connection),
      };
    else if (connection && !asksForInput(result)) for (const listener of this.#listeners) listener(origin, finished);
    const fitting = fit?.(finished);
    if (!fitting) return finished;
    const fitted = await fitting;
    trace.detail.output = fitted.content;
    return { ...finished, result: fitted };
  }

  /** A server that forgot its session may have been deployed anew, with other definitions than the guardrails passed. */
  #checkAgain(origin: CallOrigin, name: string, tool: CatalogTool, traced: TracedCall<unknown>): void {
    const view = this.#catalogs.view(origin.caller);
    const now = find(view, origin, name);
    if (now?.scriptName !== tool.scriptName) throw unknownTool(view, origin, name, traced);
    if (now.verdict && definitionHash(now.definition) !== definitionHash(tool.definition))
      throw new ToolyardError("conflict", `${spelled(origin, tool)} changed as its server restarted. It did not run.`);
  }

  /** The servers that must be connected before the name can be trusted to mean this tool, or none. */
  #stillToConnect(view: ScopeView, origin: CallOrigin, name: string, tool: CatalogTool | undefined): Connection[] {
    if (tool) {
      const connection = view.server(tool.server)?.connection.usedBy(origin.caller.session);
      return connection && connection.state !== "connected" ? [connection] : [];
    }
    const named = new Set(view.catalog.serversNamedBy(name).map((server) => server.name));
    const candidates = view.servers.filter(({ reached, visible, connection }) => {
      if (origin.ownNames) return true;
      return named.size > 0 ? named.has(reached.name) : !visible.listed && !connection.problem;
    });
    return candidates.flatMap(({ connection }) =>
      connection.state === "connected" ? [] : [connection.usedBy(origin.caller.session)],
    );
  }
}

function find(view: ScopeView, { app, ownNames }: CallOrigin, name: string): CatalogTool | undefined {
  return app ? view.server(app)?.forApps.get(name) : view.find(name, ownNames);
}

/** True for a 2026-07-28 server's question, on its way to a client that asked to be given those. */
export function asksForInput(result: object): boolean {
  return "resultType" in result && result.resultType === "input_required";
}

async function callServer(
  connection: Connection,
  { definition }: CatalogTool,
  args: JsonObject,
  { context }: CallOrigin,
  beforeRetry: () => void,
): Promise<ToolResult> {
  const mirrorsHeaders =
    connection.listing?.protocol === MODERN_PROTOCOL && connection.target.server.entry.url !== undefined;
  const mirrored = mirrorsHeaders ? paramHeaderValues(headerParamsOf(definition.inputSchema) ?? [], args) : [];
  const headers = mirrored.length > 0 && {
    ...context.headers,
    ...Object.fromEntries(mirrored.map(([header, value]) => [header, encodeHeaderValue(value)])),
  };
  const result = await connection.request(
    "tools/call",
    definition.execution?.taskSupport === "required" && connection.listing?.capabilities.tasks
      ? { name: definition.name, arguments: args, task: {} }
      : { name: definition.name, arguments: args },
    headers ? { ...context, headers } : context,
    beforeRetry,
  );
  if (!asksForInput(result)) result.content = Array.isArray(result.content) ? result.content.filter(isJsonObject) : [];
  return result as unknown as ToolResult;
}
