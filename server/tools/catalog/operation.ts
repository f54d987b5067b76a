import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { TracedCall } from "../../domain/traces.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import { type CallGuard, GuardedCall } from "./call-guard.ts";
import { type CallOrigin, withoutRelay } from "./call-origin.ts";
import type { CatalogTool } from "./catalog.ts";
import { note } from "./refusals.ts";
import type { ScopeView } from "./scope-view.ts";
import type { Catalogs } from "./catalogs.ts";

/** What takes the call path although no list of tools has it: reading a resource, getting a prompt, running a model. */
export interface Operation<Answer> {
  /** What rules, hooks and traces take it for. */
  tool: CatalogTool;
  /** The same after a wait, or nothing if it has been hidden. */
  toolIn(view: ScopeView): CatalogTool | undefined;
  send(args: JsonObject, origin: CallOrigin, view: ScopeView): Promise<Answer>;
  /** Hooks are written for tools, so they get the answer in the shape of a tool's result, and may rewrite that. */
  asResult(answer: Answer): ToolResult;
  fromResult(rewritten: ToolResult, answer: Answer): Answer;
  /** The cause, when an answer reports a failure. */
  failureIn?(answer: Answer): string | undefined;
  /** What the trace keeps of the arguments and of the answer, where that is not all. */
  recorded?: { args?(args: JsonObject): unknown; answer(answer: Answer): unknown };
  /** The trace of the tool on whose behalf it runs. */
  trace?: OpenTrace;
}

export async function perform<Answer>(
  { catalogs, guard }: { catalogs: Catalogs; guard: CallGuard },
  operation: Operation<Answer>,
  given: JsonObject,
  call: { origin: CallOrigin; trace: OpenTrace; traced: TracedCall<unknown> },
): Promise<Answer> {
  const { origin, traced } = call;
  const { tool, toolIn, recorded } = operation;
  const view = catalogs.view(origin.caller);
  note(traced, tool);
  let answer: Answer;
  if (guard.appliesTo(origin.caller, tool)) {
    const guarded = new GuardedCall(catalogs, view, { ...call, tool }, toolIn);
    const args = await guard.admit(guarded, given);
    traced.args = recorded?.args?.(args) ?? args;
    // A relayed question would come back as a new request, to be approved again.
    answer = await operation.send(args, withoutRelay(origin), guarded.view);
    const result = operation.asResult(answer);
    const released = await guard.release(guarded, args, result);
    if (released !== result) answer = operation.fromResult(released, answer);
  } else answer = await operation.send(given, origin, view);
  traced.result = recorded ? recorded.answer(answer) : answer;
  const message = operation.failureIn?.(answer);
  if (message !== undefined) traced.failure = { code: "tool_error", message };
  return answer;
}
