import type { UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";
import type { TraceDetail, TracedCall } from "../../../server/domain/traces.ts";
import { type Answer, api } from "../../client/api.ts";
import { useApi } from "../../client/use-api.ts";

export const traceApi = api.traces[":id"];

export type Trace = Omit<Answer<typeof traceApi.$get>, "detail"> & { detail: TraceDetail | null };
export type ReadableTrace = Trace & { detail: TraceDetail };
export type Tokens = Answer<typeof traceApi.tokens.$get>;

export function isReadable(trace: Trace): trace is ReadableTrace {
  return trace.detail !== null;
}

/** A trace may be megabytes, and one's own no longer changes once it has ended, so news of others does not read it again. */
export function useTrace(id: string | number | undefined): UseQueryResult<Trace> {
  const [settledId, setSettledId] = useState<typeof id>();
  const param = { id: encodeURIComponent(String(id)) };
  const query = useApi(
    ["trace", param.id],
    settledId === id ? ["people"] : ["traces"],
    () => traceApi.$get({ param }),
    { enabled: id !== undefined },
  );
  if (query.data?.isOwn && query.data.outcome !== "running" && settledId !== id) setSettledId(id);
  return query as UseQueryResult<Trace>;
}

export function useTokens({ id, outcome, kind }: Trace): Tokens | undefined {
  const enabled = outcome !== "running" && kind !== "search";
  return useApi(["trace-tokens", id], [], () => traceApi.tokens.$get({ param: { id: String(id) } }), { enabled }).data;
}

/** The call that is shown until the person picks one: the first failure, or else the first call. */
export function firstOfInterest(calls: readonly TracedCall[]): number {
  return Math.max(
    0,
    calls.findIndex(({ kind, outcome }) => outcome === "error" && kind !== "script"),
  );
}

/** A script that does what the trace did. */
export function scriptOf({ kind, detail: { source, calls } }: ReadableTrace): string {
  const [call] = calls;
  if (kind === "search") return `return searchTools(${JSON.stringify(source?.value ?? "")});`;
  if (kind === "script" || !call) return String(source?.value ?? "");
  if (call.tool === "resources/read")
    return `return await tools.read_mcp_resource(${JSON.stringify({ server: call.server, ...(call.args?.value as object) }, null, 2)});`;
  const name = call.server && call.tool ? `mcp__${call.server}__${call.tool}` : call.name;
  return `return await tools.${name.replace(/\W/g, "_")}(${JSON.stringify(call.args?.value ?? {}, null, 2)});`;
}

/** A script can read a resource, but has no way to prompts, completions or subscriptions. */
export function isScriptable({ kind, detail: { calls } }: ReadableTrace): boolean {
  return (
    kind !== "call" || !["prompts/get", "completion/complete", "resources/subscribe"].includes(calls[0]?.tool ?? "")
  );
}
