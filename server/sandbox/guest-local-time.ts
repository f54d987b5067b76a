// `mendLocalTime` is sent into the VM as source text, so it can use nothing from outside its own body.
import type { Service } from "./guest-web-globals.ts";

/** Takes the time that QuickJS made of these arguments, for a new date or for a setter of one, and gives the right one. */
export type LocalTime = (time: number, args: unknown[], setter?: string, from?: number) => number;

/**
 * QuickJS looks up the offset of a local time as if that time were in UTC, so for some hours around a change of the
 * clocks it is an hour out. There the worker's Node answers. This mends `Date.parse` and the setters.
 */
export function mendLocalTime(service: Service): LocalTime {
  const DAY_MS = 86_400_000;
  const NativeDate = Date;
  const { parse, prototype } = Date;
  const { apply } = Reflect;
  const offsetAt = (time: number): number => new NativeDate(time).getTimezoneOffset();

  const localTime: LocalTime = (time, args, setter, from) => {
    const isText = !setter && args.length === 1;
    if (isText && `${args[0]}`.endsWith("Z")) return time;
    if (!(offsetAt(time - DAY_MS) - offsetAt(time + DAY_MS))) return time;
    // Null for a text that only QuickJS can read.
    return service<number | null>("localTime", isText ? [`${args[0]}`] : args.map(Number), setter, `${from}`) ?? time;
  };

  NativeDate.parse = (text) => localTime(parse(text), [text]);
  for (const part of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"] as const) {
    const name = `set${part}` as const;
    const set = prototype[name];
    prototype[name] = function (this: Date, ...args: unknown[]) {
      const from = this.getTime();
      return this.setTime(localTime(apply(set, this, args), args, name, from));
    };
  }
  return localTime;
}
