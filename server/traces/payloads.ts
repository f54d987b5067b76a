import { credentialsIn, credentialsInSource, hideCredentials } from "../domain/credentials.ts";
import { isExactNumber, isJsonNumber } from "../domain/json.ts";
import type { Masker } from "../domain/masker.ts";
import { MASK, SECRET_MIN_CHARS } from "../domain/secrets.ts";
import { headOf } from "../domain/text.ts";
import { isJsonObject } from "../domain/tools.ts";
import type { Payload, TraceDetail, TraceFailure } from "../domain/traces.ts";

export const VALUE_MAX_CHARS = 256 * 1024;
/** For what a replay needs whole. Many tools send a result twice, as text and as structured content. */
const REPLAYED_MAX_CHARS = 2 * 1024 * 1024;
export const TRACE_MAX_CHARS = 4 * 1024 * 1024;
/** Left to every value once a trace is full, so that each call still shows its start. */
const VALUE_MIN_CHARS = 200;
export const DEPTH_MAX = 64;
/** The size of what is cut from a long list is estimated from this many of its items. */
const ITEMS_SAMPLED = 1000;
const FAILURE_MAX_CHARS = 8 * 1024;
const SMALLEST_SECRET_NUMBER = 10 ** (SECRET_MIN_CHARS - 1);

/** Under this prototype `__proto__` is an ordinary key. With none at all, V8 would make the copies slow to write. */
const NO_PROPERTIES: object = Object.create(null);

/** The start of a value that was cut while its trace was open, and the size of the whole. */
export class CutValue {
  readonly start: unknown;
  readonly chars: number;

  constructor(start: unknown, chars: number) {
    this.start = start;
    this.chars = chars;
  }
}

/** How much of one value is kept, when its trace has this much room left. */
export function valueRoom(traceRoom: number, forReplay = false): number {
  return Math.max(VALUE_MIN_CHARS, Math.min(forReplay ? REPLAYED_MAX_CHARS : VALUE_MAX_CHARS, traceRoom));
}

/** Turns the live values of one trace into what is kept: masked, and cut to size. */
export class PayloadWriter {
  #masker: Masker;
  #traceRoom: number;
  #room = 0;
  #chars = 0;
  #cut = false;

  constructor(masker: Masker, traceRoom = TRACE_MAX_CHARS) {
    this.#traceRoom = traceRoom;
    this.#masker = masker;
  }

  detail({ source, output, store, args, failure, calls, ...rest }: TraceDetail<unknown>): TraceDetail {
    // A credential in one call's arguments is a secret in the whole trace, also in the source that wrote it.
    const found = typeof source === "string" ? credentialsInSource(source) : [];
    const given = [args, ...calls.flatMap((call) => [call.args, call.repaired])];
    for (const value of given) found.push(...credentialsIn(value instanceof CutValue ? value.start : value));
    if (found.length > 0) this.#masker = this.#masker.with(found);
    const forReplay = source !== undefined;
    return {
      ...rest,
      source: this.#payload(source),
      output: this.#payload(Array.isArray(output) ? output.map((block) => this.#shortened(block)) : output),
      store: this.#payload(store, false, forReplay),
      args: this.#payload(args, true, forReplay),
      failure: this.#failure(failure),
      calls: calls.map((call) => ({
        ...call,
        name: this.#text(call.name, VALUE_MIN_CHARS),
        args: this.#payload(call.args, true, forReplay),
        repaired: this.#payload(call.repaired, true, forReplay),
        result: this.#payload(call.result, false, forReplay),
        failure: this.#failure(call.failure),
      })),
    };
  }

  #shortened(block: unknown): unknown {
    if (!isJsonObject(block) || typeof block.text !== "string" || block.text.length > VALUE_MAX_CHARS) return block;
    return { ...block, text: this.#masker.maskShortened(block.text) };
  }

  #failure(failure: TraceFailure | undefined): TraceFailure | undefined {
    if (!failure) return undefined;
    const { message, stderr } = failure;
    return { ...failure, message: this.#text(message, FAILURE_MAX_CHARS), stderr: stderr && this.#masker.mask(stderr) };
  }

  #payload(value: unknown, inArguments = false, forReplay = false): Payload | undefined {
    if (value === undefined) return undefined;
    if (value instanceof CutValue)
      return { value: this.#payload(value.start, inArguments)?.value, chars: value.chars, cut: true };
    const room = valueRoom(this.#traceRoom, forReplay);
    this.#room = room;
    this.#chars = 0;
    this.#cut = false;
    const kept = this.#copy(inArguments ? hideCredentials(value) : value, 0);
    this.#traceRoom -= room - Math.max(0, this.#room);
    return this.#cut ? { value: kept, chars: this.#chars, cut: true } : { value: kept, chars: this.#chars };
  }

  #text(text: string, maxChars: number): string {
    return this.#masker.mask(text, headOf(text, maxChars).length);
  }

  #spend(chars: number): void {
    this.#chars += chars;
    this.#room -= chars;
  }

  /** Once the room is used up it goes on counting, so that `chars` tells the whole size. */
  #copy(value: unknown, depth: number): unknown {
    if (typeof value === "string") {
      const room = Math.max(0, this.#room);
      this.#spend(value.length + 2);
      this.#cut ||= value.length > room;
      return room === 0 ? "" : this.#text(value, room);
    }
    if (typeof value !== "object" || value === null || isExactNumber(value)) {
      this.#spend(4);
      const maybeSecret = isJsonNumber(value) && +value >= SMALLEST_SECRET_NUMBER;
      return maybeSecret && this.#masker.mask(String(value)) === MASK ? MASK : value;
    }
    if (depth === DEPTH_MAX) {
      this.#cut = true;
      return null;
    }
    this.#spend(2);
    if (Array.isArray(value)) return this.#copyList(value, depth + 1);
    const kept: Record<string, unknown> = Object.create(NO_PROPERTIES);
    for (const key of Object.keys(value)) {
      const item = (value as Record<string, unknown>)[key];
      const fits = this.#room > 0;
      const keyRoom = Math.max(this.#room, VALUE_MIN_CHARS);
      this.#spend(key.length + 4);
      const copy = this.#copy(item, depth + 1);
      if (fits) kept[this.#text(key, keyRoom)] = copy;
      this.#cut ||= !fits || key.length > keyRoom;
    }
    return kept;
  }

  #copyList(items: unknown[], depth: number): unknown[] {
    const kept: unknown[] = [];
    for (let at = 0, step; at < items.length; at += step) {
      const fits = this.#room > 0;
      const charsBefore = this.#chars;
      step = fits ? 1 : Math.min(items.length - at, Math.ceil(items.length / ITEMS_SAMPLED));
      this.#spend(1);
      const copy = this.#copy(items[at], depth);
      this.#chars += (this.#chars - charsBefore) * (step - 1);
      if (fits) kept.push(copy);
      else this.#cut = true;
    }
    return kept;
  }
}
