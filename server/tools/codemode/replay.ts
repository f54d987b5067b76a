import { isDeepStrictEqual } from "node:util";
import { ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import { shorten } from "../../domain/text.ts";
import type { Payload, StoredTrace, TracedCall } from "../../domain/traces.ts";
import type { OpenTrace } from "../../traces/open-trace.ts";
import { PayloadWriter } from "../../traces/payloads.ts";
import type { StoredValues } from "./script-store.ts";
import type { ScriptCall, ScriptReplay } from "./script.ts";

const ARGUMENTS_QUOTED_CHARS = 300;

/** Answers a script's calls from an earlier trace. It reaches no server. */
export class Replay implements ScriptReplay {
  readonly traceId: number;
  readonly time: ScriptReplay["time"];
  readonly sealedSeed: string | undefined;
  readonly #recorded: StoredTrace["detail"];
  readonly #unused: Set<TracedCall>;
  readonly #held = new Set<{ endMs: number; release(): void }>();
  readonly #masker: Masker;

  constructor({ item, detail }: StoredTrace, masker: Masker) {
    this.traceId = item.id;
    this.time = { startedAt: item.startedAt, clock: detail.clock ?? [] };
    this.sealedSeed = detail.sealedSeed;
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
  async answer(
    { name, args, line }: ScriptCall,
    resolved: { server: string; tool: string } | undefined,
    trace: OpenTrace,
  ): Promise<unknown> {
    const traced = trace.startCall({ kind: "tool", name, args, line, ...resolved });
    // The recording is masked, so the arguments are compared masked too. A source makes the limits a script's.
    const given = new PayloadWriter(this.#masker).detail({ source: "", calls: [traced] }).calls[0]?.args;
    // Arguments that were cut may have differed in the part that is gone.
    const isGiven = (recorded: Payload | undefined): boolean =>
      !recorded?.cut &&
      !given?.cut &&
      isDeepStrictEqual(recorded?.value ?? {}, given?.value ?? {}, { skipPrototype: true });
    const isSameTool = (call: TracedCall): boolean =>
      call.name === name || (resolved !== undefined && call.server === resolved.server && call.tool === resolved.tool);
    const candidates = [...this.#unused].filter(isSameTool);
    const match =
      candidates.find((call) => isGiven(call.args) || (call.repaired && isGiven(call.repaired))) ??
      // The trace holds only what the hook made of them.
      candidates.find(({ hooks }) => hooks?.some(({ did }) => did === "rewrote-arguments"));
    if (match) this.#unused.delete(match);
    const endMs = (match?.startMs ?? 0) + (match?.durationMs ?? 0);
    await new Promise<void>((release) => this.#held.add({ endMs, release }));

    Object.assign(traced, match && { exposure: match.exposure, rule: match.rule, failure: match.failure });
    if (match?.result && !match.result.cut) traced.result = match.result.value;
    else
      traced.failure =
        match?.result || !match?.failure
          ? { code: "not_found", message: this.#whyNoAnswer(name, match, candidates) }
          : match.failure;
    const { result, failure } = traced;
    trace.endCall(traced, failure ? "error" : "ok");
    if (result === undefined) throw new Error(failure?.message);
    return result;
  }

  /** Calls end in their recorded order, so that parallel work draws the same times and random numbers. */
  answerNext(): boolean {
    if (this.#held.size === 0) return false;
    const next = this.#held.values().reduce((a, b) => (b.endMs < a.endMs ? b : a));
    this.#held.delete(next);
    next.release();
    return true;
  }

  #whyNoAnswer(name: string, match: TracedCall | undefined, candidates: TracedCall[]): string {
    if (match?.result) return `The result of ${name} was too large to record whole.`;
    if (match) return `The trace holds no result for this call of ${name}.`;
    const missing = `The trace holds no call of ${name} with these arguments.`;
    if (candidates.some(({ args }) => args?.cut)) return `${missing} Some arguments were too large to record whole.`;
    if (this.#recorded.omittedCalls) return `${missing} The script made too many calls to record them all.`;
    if (!candidates[0]) return missing;
    return `${missing} Its next one had ${shorten(JSON.stringify(candidates[0].args?.value ?? {}), ARGUMENTS_QUOTED_CHARS)}.`;
  }
}
