import type { ApprovalRecord } from "./approvals.ts";
import type { ErrorCode } from "./errors.ts";
import type { Exposure } from "./exposure.ts";
import { plural } from "./text.ts";
import type { Withheld } from "./withheld.ts";

export const TRACE_KINDS = ["script", "call", "search"] as const;
export type TraceKind = (typeof TRACE_KINDS)[number];

/** `empty` is a search that found nothing. `interrupted` was running when its process was killed. */
export const OUTCOMES = ["ok", "error", "cancelled", "interrupted", "empty", "running"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** A script that succeeded around a failed call shows as a failure too, in these words. */
export function failureWithin(outcome: Outcome, failedCalls: number): string | undefined {
  return outcome === "ok" && failedCalls > 0 ? `${plural(failedCalls, "call")} failed` : undefined;
}

/** What a list shows. It holds no argument and no result. */
export interface TraceSummary {
  /** Rises with the start time. */
  id: number;
  kind: TraceKind;
  userId: string;
  scopeId: string;
  client: string;
  /** Where the caller worked. */
  folder?: string;
  /** The id of the client's MCP session, or of the session in an agent's log. */
  session?: string;
  /** The label that the caller's key had. */
  keyLabel?: string;
  /** The name of the saved script that ran. */
  script?: string;
  /** The tools that were called, as `server/tool`, each once. */
  tools: string[];
  calls: number;
  failedCalls: number;
  outcome: Outcome;
  startedAt: number;
  /** Null when the source of an imported trace did not record it. */
  durationMs: number | null;
}

/** The summary, with the two lines that only the trace's caller sees. */
export interface TraceListItem extends TraceSummary {
  /** The start of the script, the arguments or the query. */
  preview?: string;
  /** The start of the cause of a failure. */
  problem?: string;
}

/** Where and how the caller worked stays theirs, also when they share a trace. */
export function withoutWhereabouts(item: TraceListItem): TraceListItem {
  return { ...item, folder: undefined, session: undefined, keyLabel: undefined };
}

/** What a project's managers may see of somebody else's trace. */
export function withoutPrivateParts(item: TraceListItem): TraceListItem {
  return { ...withoutWhereabouts(item), preview: undefined, problem: undefined };
}

/** A value as recorded: masked, and cut when it was too large. */
export interface Payload {
  value: unknown;
  /** The length of the whole value as JSON, about. */
  chars: number;
  cut?: true;
}

export interface TraceFailure {
  /** `tool_error` is a result with `isError`; the rest after `ErrorCode` end a script. */
  code: ErrorCode | "tool_error" | "script" | "timeout" | "memory" | "limit" | "sandbox";
  message: string;
  stderr?: string;
  line?: number;
}

export interface TracedCall<Value = Payload> {
  /** A lookup is `api()`, `searchTools()` and the like. `script` is the call that started a saved script. */
  kind: "tool" | "lookup" | "sleep" | "script";
  /** As the caller spelled it. */
  name: string;
  server?: string;
  tool?: string;
  exposure?: Exposure;
  /** The `toolExposure` key that decided the exposure. */
  rule?: string;
  withheld?: Withheld;
  approval?: ApprovalRecord;
  /** What hooks did. After a rewrite, `args` and `result` are the rewritten ones. */
  hooks?: { hook: string; did: "rewrote-arguments" | "rewrote-result" | "blocked" | "failed" }[];
  line?: number;
  /** From the start of the trace. Absent when the source of an imported trace did not record it. */
  startMs?: number;
  durationMs?: number;
  outcome: Outcome;
  args?: Value;
  /** The arguments as they went on, when `args` needed repair. */
  repaired?: Value;
  result?: Value;
  failure?: TraceFailure;
}

/** A time that a script read, and how often in a row. */
export type ClockReading = [time: number, count: number];

export interface TraceDetail<Value = Payload> {
  /** A script's source, or a search's query. */
  source?: Value;
  calls: TracedCall<Value>[];
  /** Calls past the limit of one trace: counted, not kept. */
  omittedCalls?: number;
  /** What reached the model. Absent for a call whose result reached it unchanged. */
  output?: Value;
  failure?: TraceFailure;
  /** The stored values that a script started from, as JSON text by key. */
  store?: Value;
  /** The `args` of a saved script. */
  args?: Value;
  clock?: ClockReading[];
  /** Decided the script's random numbers. It is encrypted, since a masked password may have been made from them. */
  sealedSeed?: string;
  replayOf?: number;
  /** Names the record in an agent's log that this was made from. */
  importedFrom?: string;
  /** What the reader should know about this record, such as what its source left out. */
  notes?: string[];
}

export interface StoredTrace {
  item: TraceListItem;
  detail: TraceDetail;
}

/** A number of traces, and the space that they take. */
export interface TraceAmount {
  traces: number;
  bytes: number;
}

export interface TraceFilter {
  scopeId?: string;
  kind?: TraceKind;
  client?: string;
  folder?: string;
  session?: string;
  keyLabel?: string;
  server?: string;
  tool?: string;
  outcome?: Outcome;
  text?: string;
  /** Only traces with a smaller id. */
  before?: number;
  limit: number;
}

/** The calls of one tool by one person in one hour. Toolyard's own tools have an empty `server`. */
export interface Usage {
  hour: number;
  userId: string;
  scopeId: string;
  server: string;
  tool: string;
  calls: number;
  errors: number;
  totalMs: number;
  /** Characters of results that went to a script and not to the model. */
  keptOutChars: number;
}
