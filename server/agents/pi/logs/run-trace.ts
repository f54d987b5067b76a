import { plural } from "../../../domain/text.ts";
import { namespaceOf } from "../../../domain/tool-names.ts";
import { objectOf, textOf } from "../../../domain/tools.ts";
import type { TracedCall, TraceFailure } from "../../../domain/traces.ts";
import type { LoggedTrace, LoggedWork } from "../../kit/logs/log-format.ts";
import { callTrace } from "../../kit/logs/logged-call.ts";
import { type NativeServers, splitMcpName } from "../../kit/logs/native-servers.ts";
import { isMcpTool, type PiNestedCall, type PiRun } from "./pi-run.ts";

const CALLS_KEPT_MAX = 2000;

/** The same from the session file, a fork of it and the extension. */
export function workOfRun(run: PiRun): LoggedWork {
  const { asked, result, recorded } = run;
  const convert = asked.name === "codemode" ? script : asked.name === "tool_search" ? search : directCall;
  return {
    ...{ at: asked.at, key: asked.entryId, position: asked.position, folder: run.cwd, session: run.session },
    describe(servers) {
      const trace = convert(run, servers);
      if (trace && !recorded) (trace.detail.notes ??= []).unshift("The time shown is when the model asked for it.");
      return trace && { ...trace, startedAt: recorded?.startedAt, durationMs: result.durationMs };
    },
  };
}

function search({ asked, result }: PiRun): LoggedTrace {
  const found = result.details?.loaded ?? [];
  const failure = result.isError ? ({ code: "tool_error", message: textOf(result) } as const) : undefined;
  return {
    kind: "search",
    outcome: failure ? "error" : found.length > 0 ? "ok" : "empty",
    detail: { source: asked.args.query, calls: [], output: found, failure },
  };
}

function directCall(
  { asked: { name, args }, result, recorded }: PiRun,
  servers: NativeServers,
): LoggedTrace | undefined {
  const { content, isError, details, durationMs } = result;
  const target = targetOf({ name, arguments: args, ...details }, servers);
  const notes = recorded?.whole ? [] : ["The result is what Pi gave the model, without any structured content."];
  if (servers.isGateway(target.server)) return undefined;
  return callTrace(
    { name, ...target, args, durationMs, result: recorded?.whole ?? { content, isError } },
    result,
    notes,
  );
}

function script(run: PiRun, servers: NativeServers): LoggedTrace {
  const { asked, result, recorded } = run;
  const all = nestedCallsOf(run);
  const kept = all.slice(0, CALLS_KEPT_MAX);
  const calls = kept.map((call) => nestedCall(call, servers));
  const mcpCalls = kept.filter(({ name }) => isMcpTool(name));
  const without = (field: "arguments" | "result"): PiNestedCall[] =>
    mcpCalls.filter((call) => call[field] === undefined);
  const unsaid = without("arguments").length;
  const tooLarge = recorded ? without("result").filter(({ status }) => status === "ok").length : 0;
  const pisOwn = kept.length - mcpCalls.length;
  const relayed = mcpCalls.filter((call) => servers.isGateway(targetOf(call, servers).server)).length;
  const notes = [
    recorded
      ? "Pi does not tell which line made a call, and lookups such as searchTools() leave no record."
      : "Pi kept no start times, results, source lines or lookups. The Pi extension records the first two, for replay.",
    unsaid && `The arguments of ${plural(unsaid, "call")} were not recorded.`,
    tooLarge && `The result of ${plural(tooLarge, "call")} was too large to record.`,
    pisOwn &&
      `${plural(pisOwn, "call")} went to Pi's own tools. Their arguments and results are never taken, so a replay stops there.`,
    relayed && `${plural(relayed, "call")} went through Toolyard, where each has a trace of its own.`,
  ].filter((note) => note !== 0);
  const failure = result.isError ? scriptFailure(textOf(result)) : undefined;
  const omittedCalls = all.length - kept.length + (recorded?.omittedCalls ?? 0) || undefined;
  return {
    kind: "script",
    outcome: !failure ? "ok" : failure.code === "cancelled" ? "cancelled" : "error",
    detail: {
      source: asked.args.code,
      calls,
      omittedCalls,
      output: result.content,
      failure,
      store: recorded?.store,
      notes,
    },
  };
}

/** Only `details` tells a cancelled call from a failed one, and only it goes on past Pi's limit on `nestedCalls`. */
function nestedCallsOf({ result: { details, nestedCalls }, recorded }: PiRun): PiNestedCall[] {
  const listed = details?.calls ?? [];
  const ended = new Set(listed.flatMap(({ id, status }) => (status === "cancelled" ? [] : [id])));
  const anyCancelled = ended.size < listed.length;
  const full = recorded?.calls ?? nestedCalls?.calls ?? [];
  const rest = recorded ? [] : listed.slice(full.length).map((call) => ({ ...call, name: call.name ?? "" }));
  return [
    ...full.map((call) => (anyCancelled && !ended.has(call.id) ? { ...call, status: "cancelled" } : call)),
    ...rest,
  ];
}

function nestedCall(call: PiNestedCall, servers: NativeServers): TracedCall<unknown> {
  const { name, status, startMs, durationMs, result } = call;
  const outcome = status === "ok" || status === "error" ? status : "cancelled";
  const timed = { kind: "tool", name, outcome, startMs, durationMs } as const;
  if (!isMcpTool(name)) return timed;
  const target = targetOf(call, servers);
  return {
    ...timed,
    // Without its tool a call is not counted in the usage, where the gateway has counted it already.
    ...(!servers.isGateway(target.server) && target),
    args: call.arguments,
    result,
    failure: outcome === "error" ? { code: "tool_error", message: call.error || "The call failed." } : undefined,
  };
}

function targetOf(
  call: Pick<PiNestedCall, "name" | "server" | "tool" | "arguments">,
  servers: NativeServers,
): { server?: string; tool: string } {
  const guess = servers.split(call.name, (server) => `${namespaceOf(server)}__`) ?? splitMcpName(call.name);
  // The resource tools take their server as an argument.
  const { server } = objectOf(call.arguments);
  const named = typeof server === "string" ? server : undefined;
  return { server: call.server ?? guess?.server ?? named, tool: call.tool ?? guess?.tool ?? call.name };
}

/** Pi records a script's failure only as the text that the model got. */
function scriptFailure(output: string): TraceFailure {
  const report = output.split("Script error:\n").at(-1) ?? output;
  const message = report.split(/\n {4}at |\n\n(?:No tool calls|Tool calls made)/, 1)[0] ?? report;
  const line = /codemode\.js:(\d+)/.exec(report)?.[1];
  const code = message.startsWith("Script aborted")
    ? "cancelled"
    : message.startsWith("Script timed out")
      ? "timeout"
      : "script";
  return { code, message, line: line === undefined ? undefined : Number(line) };
}
