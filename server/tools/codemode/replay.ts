import { isDeepStrictEqual } from "node:util";
import { ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { JsonObject } from "../../domain/tools.ts";
import type { StoredTrace, TracedCall } from "../../domain/traces.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import { PayloadWriter } from "../../traces/payloads.ts";
import type { StoredValues } from "./script-store.ts";
import type { ScriptCall } from "./script.ts";

/** Answers a script's calls from an earlier trace. It reaches no server. */
export class Replay {
  readonly traceId: number;
  readonly args: JsonObject | undefined;
  readonly #recorded: StoredTrace["detail"];
  readonly #unused: Set<TracedCall>;
  readonly #masker: Masker;

  constructor({ item, detail }: StoredTrace, masker: Masker) {
    this.traceId = item.id;
    this.args = detail.args?.value as JsonObject | undefined;
    this.#recorded = detail;
    this.#unused = new Set(detail.calls.filter(({ kind }) => kind === "tool"));
    this.#masker = masker;
  }

  storedValues(): StoredValues {
    if (this.#recorded.store?.cut)
      throw new ToolyardError(
        "limit_exceeded",
        "The stored values were too large to record, so this trace cannot be replayed.",
      );
    return (this.#recorded.store?.value ?? {}) as StoredValues;
  }

  /** `resolved` is the tool that the name means today, which lets an edited script spell it differently. */
  answer(
    { name, args, line }: ScriptCall,
    resolved: { server: string; tool: string } | undefined,
    trace: OpenTrace,
  ): unknown {
    const traced = trace.startCall({ kind: "tool", name, args, line, ...resolved });
    // The recording is masked, so the arguments are compared masked too.
    const asRecorded = new PayloadWriter(this.#masker).detail({ calls: [traced] }).calls[0]?.args;
    const isSameTool = (call: TracedCall): boolean =>
      call.name === name || (resolved !== undefined && call.server === resolved.server && call.tool === resolved.tool);
    // Arguments that were cut may have differed in the part that is gone.
    const hasSameArguments = (call: TracedCall): boolean =>
      !call.args?.cut &&
      !asRecorded?.cut &&
      isDeepStrictEqual(call.args?.value ?? {}, asRecorded?.value ?? {}, { skipPrototype: true });
    const match = this.#unused.values().find((call) => isSameTool(call) && hasSameArguments(call));
    if (match) this.#unused.delete(match);
    Object.assign(traced, match && { exposure: match.exposure, rule: match.rule, failure: match.failure });
    if (match?.result && !match.result.cut) traced.result = match.result.value;
    else
      traced.failure =
        match?.result || !match?.failure
          ? { code: "not_found", message: `${this.#whyNoAnswer(name, match, isSameTool)} Run the script live instead.` }
          : match.failure;
    const { result, failure } = traced;
    trace.endCall(traced, failure ? "error" : "ok");
    if (result === undefined) throw new Error(failure?.message);
    return result;
  }

  #whyNoAnswer(name: string, match: TracedCall | undefined, isSameTool: (call: TracedCall) => boolean): string {
    if (match?.result) return `The result of ${name} was too large to record whole.`;
    if (match) return `The trace holds no result for this call of ${name}.`;
    const missing = `The trace holds no call of ${name} with these arguments.`;
    if (this.#unused.values().some((call) => isSameTool(call) && call.args?.cut))
      return `${missing} Some arguments were too large to record whole.`;
    return this.#recorded.omittedCalls ? `${missing} The script made too many calls to record them all.` : missing;
  }
}
