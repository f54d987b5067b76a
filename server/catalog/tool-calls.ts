import { asToolyardError, ToolyardError } from "../model/errors.ts";
import { encodeHeaderValue, headerParamsOf, paramHeaderValues } from "../model/param-headers.ts";
import { MODERN_PROTOCOL } from "../model/server-entry.ts";
import { shorten } from "../model/text.ts";
import { isJsonObject, type JsonObject, textOf, type ToolResult } from "../model/tools.ts";
import type { TracedCall } from "../model/traces.ts";
import type { OpenTrace } from "../traces/open-trace.ts";
import type { Traces } from "../traces/traces.ts";
import type { Connection } from "../upstream/connection.ts";
import { abortError, untilAborted } from "../upstream/pending-request.ts";
import { checkArguments } from "./arguments.ts";
import type { CallOrigin } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import type { Catalogs } from "./catalogs.ts";
import type { ScopeView } from "./scope-view.ts";

const NAME_QUOTED_MAX_CHARS = 120;

export interface FinishedCall {
  tool: CatalogTool;
  result: ToolResult;
  /** What a script gets. */
  value: unknown;
  trace: OpenTrace;
}

/**
 * The one call path. Whether a call comes from a client, a script, the command line or the browser,
 * its exposure, arguments, deadline, cancellation and trace are dealt with here.
 */
export class ToolCalls {
  readonly #catalogs: Catalogs;
  readonly #traces: Traces;
  readonly #listeners: ((origin: CallOrigin, call: FinishedCall) => void)[] = [];

  constructor(catalogs: Catalogs, traces: Traces) {
    this.#catalogs = catalogs;
    this.#traces = traces;
  }

  /** Told of each call to a server that succeeded. */
  onResult(listener: (origin: CallOrigin, call: FinishedCall) => void): void {
    this.#listeners.push(listener);
  }

  /** Rejects only with a `ToolyardError`. A result with `isError` resolves. */
  async call(origin: CallOrigin, name: string, args: unknown): Promise<FinishedCall> {
    const { caller, client, script } = origin;
    const trace =
      script?.trace ?? this.#traces.begin({ kind: "call", userId: caller.person.id, scopeId: caller.scopeId, client });
    const traced = trace.startCall({ kind: "tool", name, args, line: script?.line });
    let outcome: TracedCall["outcome"] = "ok";
    try {
      const finished = await this.#run(origin, name, args, trace, traced);
      if (traced.failure) outcome = "error";
      return finished;
    } catch (thrown) {
      const error = asToolyardError(thrown);
      traced.failure = { code: error.code, message: error.message, stderr: error.stderr };
      outcome = error.code === "cancelled" ? "cancelled" : "error";
      throw error;
    } finally {
      trace.endCall(traced, outcome);
      if (!script) trace.finish(outcome);
    }
  }

  async #run(
    origin: CallOrigin,
    name: string,
    given: unknown,
    trace: OpenTrace,
    traced: TracedCall<unknown>,
  ): Promise<FinishedCall> {
    let view = this.#catalogs.view(origin.caller);
    let tool = view.find(name, origin.ownNames);
    const starting = this.#stillToConnect(view, origin, name, tool);
    if (starting.length > 0) {
      if (tool) note(traced, tool);
      else if (starting.length === 1) traced.server = starting[0]?.name;
      const attempts = await untilAborted(
        Promise.allSettled(starting.map((connection) => connection.ready())),
        origin.context.signal,
      );
      // The tool, its definition and its rule may all have changed meanwhile.
      view = this.#catalogs.view(origin.caller);
      tool = view.find(name, origin.ownNames);
      const failed = attempts.find(
        (attempt, index) => attempt.status === "rejected" && (!tool || tool.server === starting[index]?.name),
      );
      if (failed?.status === "rejected" && (tool || origin.ownNames || view.catalog.serversNamedBy(name).length > 0))
        throw failed.reason;
    }
    if (!tool) throw this.#unknown(view, origin, name, traced);
    note(traced, tool);
    const args = checkArguments(tool, spelled(origin, tool), given);
    if (origin.context.signal?.aborted) throw abortError(origin.context.signal);

    const own = view.ownTool(tool);
    if (own?.isScript && origin.script)
      throw new ToolyardError(
        "forbidden",
        `${name} is a saved script, and a script cannot start another. Call it outside codemode.`,
      );
    if (own?.isScript) trace.summary.kind = "script";
    const connection = view.server(tool.server)?.connection;
    const firstLogLine = connection?.log.lastNumber ?? 0;
    const result = own
      ? await own.run(args, origin, trace)
      : await callServer(connection as Connection, tool, args, origin);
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
        stderr: connection?.log.stderrAfter(firstLogLine),
      };
    else if (connection && !asksForInput(result)) for (const listener of this.#listeners) listener(origin, finished);
    return finished;
  }

  /** The servers that must be connected before the name can be trusted to mean this tool, or none. */
  #stillToConnect(view: ScopeView, origin: CallOrigin, name: string, tool: CatalogTool | undefined): Connection[] {
    if (tool) {
      const connection = view.server(tool.server)?.connection;
      return connection && connection.state !== "connected" ? [connection] : [];
    }
    const named = new Set(view.catalog.serversNamedBy(name).map((server) => server.name));
    const candidates = view.servers.filter(({ reached, visible, connection }) => {
      if (origin.ownNames) return true;
      return named.size > 0 ? named.has(reached.name) : !visible.listed && !connection.problem;
    });
    return candidates.map(({ connection }) => connection).filter(({ state }) => state !== "connected");
  }

  #unknown(view: ScopeView, origin: CallOrigin, name: string, traced: TracedCall<unknown>): ToolyardError {
    const hidden = view.findHidden(name);
    if (hidden) note(traced, hidden);
    const matches = origin.ownNames ? [] : view.catalog.matches(name);
    const quoted = `"${shorten(name, NAME_QUOTED_MAX_CHARS)}"`;
    const list = (tools: readonly CatalogTool[]): string =>
      tools
        .slice(0, 5)
        .map((tool) => spelled(origin, tool))
        .join(", ");
    if (matches.length > 1)
      return new ToolyardError(
        "unknown_tool",
        `${quoted} could mean several tools: ${list(matches)}. Use one of these names.`,
      );
    const nearest = view.catalog.nearest(name);
    const advice =
      nearest.length > 0
        ? ` Nearest names: ${list(nearest)}.`
        : origin.script
          ? ' Find tools with api("what you need").'
          : "";
    return new ToolyardError("unknown_tool", `Unknown tool ${quoted}.${advice}`);
  }
}

/** True for a 2026-07-28 server's question, on its way to a client that asked to be given those. */
export function asksForInput(result: object): boolean {
  return "resultType" in result && result.resultType === "input_required";
}

function note(traced: TracedCall<unknown>, { server, definition, exposure, rule }: CatalogTool): void {
  traced.server = server;
  traced.tool = definition.name;
  traced.exposure = exposure;
  traced.rule = rule;
}

function spelled({ ownNames, script }: CallOrigin, tool: CatalogTool): string {
  return ownNames ? tool.definition.name : script ? tool.scriptName : tool.gatewayName;
}

async function callServer(
  connection: Connection,
  { definition }: CatalogTool,
  args: JsonObject,
  { context }: CallOrigin,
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
    { name: definition.name, arguments: args },
    headers ? { ...context, headers } : context,
  );
  if (!asksForInput(result)) result.content = Array.isArray(result.content) ? result.content.filter(isJsonObject) : [];
  return result as unknown as ToolResult;
}
