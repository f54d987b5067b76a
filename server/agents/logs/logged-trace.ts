import { hash } from "node:crypto";
import type { TraceSummary } from "../../domain/traces.ts";
import type { TraceRecord } from "../../traces/open-trace.ts";
import { importedId } from "../../traces/traces.ts";
import type { LoggedWork } from "../kit/logs/log-format.ts";
import type { NativeServers } from "../kit/logs/native-servers.ts";

/** The same work gives the same trace, whichever log or fork of a log it was read from. */
export function traceOfWork(
  work: LoggedWork,
  servers: NativeServers,
  agentLabel: string,
  owner: Pick<TraceSummary, "userId" | "scopeId">,
): TraceRecord | undefined {
  const described = work.describe(servers);
  if (!described) return undefined;
  const { at, key, position = 0, folder, session } = work;
  const { kind, outcome, startedAt = at, durationMs = null, detail } = described;
  const digest = hash("sha256", key, "buffer");
  return {
    summary: {
      id: importedId(at, digest.readUInt32BE() + position),
      ...{ kind, outcome, ...owner, client: `${agentLabel} by itself`, folder, session, startedAt, durationMs },
      tools: [],
      calls: detail.calls.length + (detail.omittedCalls ?? 0),
      failedCalls: detail.calls.filter((call) => call.outcome === "error").length,
    },
    detail: {
      ...detail,
      importedFrom: `${digest.toString("base64url", 0, 9)} ${position}`,
      notes: [`${agentLabel} ran this by itself in ${folder}.`, ...(detail.notes ?? [])],
    },
  };
}
