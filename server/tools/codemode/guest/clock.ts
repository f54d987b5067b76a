import type { LocalTime } from "../../../sandbox/guest-local-time.ts";
import type { ScriptInput, Settings } from "./messages.ts";

export interface Clock {
  /** From now on the time is what the recorded run read, in the same order. Past its end, the clock runs on from there. */
  follow(recorded: NonNullable<ScriptInput["replay"]>): void;
  /** What was read since the last call, as a JSON member with its comma, or nothing. */
  takeReadings(): string;
}

/** Takes over `Date`, so that a replay can be told the times that the script was told. */
export function createClock({ clockReadings }: Settings, localTime: LocalTime): Clock {
  const NativeDate = Date;
  const realNow = Date.now;
  const { construct, apply } = Reflect;
  const { toString } = Date.prototype;
  let read = realNow;
  let [readings, kept, last, repeats] = ["", 0, 0, 0];

  function closeRun(): void {
    if (repeats > 0 && kept++ < clockReadings) readings += `${readings && ","}[${last},${repeats}]`;
    repeats = 0;
  }

  function now(): number {
    const time = read();
    if (time !== last) closeRun();
    last = time;
    repeats++;
    return time;
  }

  function ClockDate(...args: unknown[]): unknown {
    if (!new.target) return apply(toString, new NativeDate(now()), []);
    if (args.length > 1 || typeof args[0] === "string") args = [localTime(+construct(NativeDate, args), args)];
    // The usual case, which is quicker without `construct`.
    if (args.length === 1 && new.target === ClockDate) return new NativeDate(args[0] as number);
    return construct(NativeDate, args.length > 0 ? args : [now()], new.target);
  }

  NativeDate.now = now;
  Object.defineProperties(ClockDate, Object.getOwnPropertyDescriptors(NativeDate));
  globalThis.Date = NativeDate.prototype.constructor = ClockDate as DateConstructor;

  return {
    follow({ startedAt, clock }) {
      let [at, used, ahead] = [0, 0, startedAt - realNow()];
      read = () => {
        if (at === clock.length) return realNow() + ahead;
        const time = clock[at]![0];
        ahead = time - realNow();
        if (++used === clock[at]![1]) [at, used] = [at + 1, 0];
        return time;
      };
    },
    takeReadings() {
      closeRun();
      const member = readings && `,"clock":[${readings}]`;
      readings = "";
      return member;
    },
  };
}
