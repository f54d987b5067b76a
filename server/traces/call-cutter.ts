import { roomAfter } from "../domain/json-writer.ts";
import { parseJson } from "../domain/json.ts";
import type { Masker } from "../domain/masker.ts";
import type { Payload, TracedCall } from "../domain/traces.ts";
import { CutValue, DEPTH_MAX, PayloadWriter, TRACE_MAX_CHARS, valueRoom } from "./payloads.ts";

/**
 * Cuts the calls of one trace to size as they end, so that it never holds a whole large value.
 * What fits is left for masking when the trace is written, by when more secrets may be known.
 */
export class CallCutter {
  readonly #masker: Masker;
  #argsRoom = TRACE_MAX_CHARS;
  #resultsRoom = TRACE_MAX_CHARS;

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  cut(call: TracedCall<unknown>, { inScript }: { inScript: boolean }): void {
    this.#argsRoom -= this.#keep(call, "args", this.#argsRoom, inScript);
    this.#argsRoom -= this.#keep(call, "repaired", this.#argsRoom, inScript);
    this.#resultsRoom -= this.#keep(call, "result", this.#resultsRoom, inScript);
    const { failure } = call;
    if (failure) call.failure = detached(new PayloadWriter(this.#masker).detail({ calls: [], failure }).failure);
  }

  /** Returns how many characters it kept. */
  #keep(
    call: TracedCall<unknown>,
    field: "args" | "repaired" | "result",
    traceRoom: number,
    inScript: boolean,
  ): number {
    const value = call[field];
    if (value === undefined) return 0;
    const wholeRoom = valueRoom(traceRoom, inScript);
    const left = roomAfter(value, wholeRoom, DEPTH_MAX);
    if (left >= 0) {
      // A script's trace stays open, and even a short text can be a slice that keeps a long one alive.
      if (inScript) call[field] = detached(value);
      return wholeRoom - left;
    }
    // No replay can use a part, so the larger room is left to values that fit.
    const room = valueRoom(traceRoom);
    // Masked now, since a secret that the cut runs through could not be recognised later.
    const kept = new PayloadWriter(this.#masker, room).detail({ calls: [], output: value }).output as Payload;
    call[field] = kept.cut ? new CutValue(detached(kept.value), kept.chars) : detached(kept.value);
    return room;
  }
}

/** A copy that shares no memory with the value. */
function detached<T>(value: T): T {
  return parseJson<T>(JSON.stringify(value));
}
