// `createExactJson` is sent into the VM as source text, so it can use nothing from outside its own body.
import type { Service } from "./guest-web-globals.ts";

type Visitor = (this: Record<string, unknown>, key: string, value: unknown) => unknown;

/** The quick tests of large-numbers.ts. They run in the worker, which reads text far faster than the VM. */
interface Scans {
  mayHoldLargeInteger(json: string): boolean;
  mayHoldLargeNumber(json: string): boolean;
}

export interface ExactJson {
  /** Parses JSON that the worker has passed through `markIntegers`, or that needs none. */
  parseMarked<Value>(text: string): Value;
  /**
   * The JSON of a value that others will act on. It throws for a number that may be a rounded id.
   * With `keepTypes`, a large double is written so that it is read back as a double.
   */
  toJson(value: unknown, keepTypes?: boolean): string | undefined;
}

/** Makes `JSON.parse` read an integer beyond 2^53 as a BigInt, and `JSON.stringify` write one as its digits. */
export function createExactJson(service: Service, scans: Scans): ExactJson {
  const { parse, stringify } = JSON;
  const { apply } = Reflect;
  const [toBigInt, toNumber] = [BigInt, Number];
  const SAFE = Number.MAX_SAFE_INTEGER;
  const messageOf = (error: unknown): unknown => (error as Error | undefined)?.message;

  // So that `(a, b) => a.id - b.id` goes on working. A sort that fails leaves its list as it was.
  for (const name of ["sort", "toSorted"] as const) {
    const sort: (compare?: (a: unknown, b: unknown) => number) => unknown = Array.prototype[name];
    Array.prototype[name] = function (this: unknown[], compare) {
      try {
        return apply(sort, this, [compare]) as never;
      } catch (error) {
        if (!compare || messageOf(error) !== "cannot convert bigint to number") throw error;
        return apply(sort, this, [(a, b) => toNumber(compare(a, b))]) as never;
      }
    };
  }

  function parseMarked<Value>(text: string, reviver?: Visitor): Value {
    if (text[0] !== "#") return parse(text, reviver);
    const mark = text.slice(0, text.indexOf(" "));
    return parse(text.slice(mark.length), function (key, value) {
      if (typeof value === "string" && value[0] === "#" && value.startsWith(mark))
        this[key] = value = toBigInt(value.slice(mark.length));
      return typeof reviver === "function" ? reviver.call(this, key, value) : value;
    });
  }

  /** `digitsOf` gives the digits to write for a value, or nothing to leave it to `stringify`. */
  function write(
    root: unknown,
    digitsOf: (value: unknown, key: string) => string | false,
    replacer?: Visitor,
    space?: string,
  ): string {
    let mark: string | undefined;
    const visit: Visitor = function (key, given) {
      const value = typeof replacer === "function" ? replacer.call(this, key, given) : given;
      const digits = digitsOf(value, key);
      return digits ? (mark ??= service<string>("newMark")) + digits : value;
    };
    const json = stringify(root, visit, space);
    if (!mark) return json;
    // A list of keys cannot be given together with a function.
    return service("unmarkNumbers", Array.isArray(replacer) ? stringify(parse(json), replacer, space) : json, mark);
  }

  const bigIntDigits = (value: unknown): string | false => typeof value === "bigint" && `${value}`;
  const isAboutBigInt = (error: unknown): boolean => messageOf(error) === "Do not know how to serialize a BigInt";

  Object.assign(JSON, {
    parse(given: unknown, reviver?: Visitor): unknown {
      const text = `${given}`;
      if (text.length < 16 || !scans.mayHoldLargeInteger(text)) return parse(text, reviver);
      // First as it is, so that a syntax error speaks of the script's own text.
      parse(text);
      return parseMarked(service("markIntegers", text), reviver);
    },
    stringify(value: unknown, replacer?: Visitor, space?: string): string {
      // A replacer may remember what it has met, as one that drops cycles does, so it must not run twice.
      if (typeof replacer === "function") return write(value, bigIntDigits, replacer, space);
      try {
        return stringify(value, replacer, space);
      } catch (error) {
        if (!isAboutBigInt(error)) throw error;
        return write(value, bigIntDigits, replacer, space);
      }
    },
  });

  return {
    parseMarked,
    toJson(root, keepTypes) {
      try {
        const json: string | undefined = stringify(root);
        if (json === undefined || !scans.mayHoldLargeNumber(json)) return json;
      } catch (error) {
        if (!isAboutBigInt(error)) throw error;
      }
      return write(root, (value, key) => {
        if (typeof value !== "number" || !(value > SAFE || value < -SAFE) || !isFinite(value))
          return bigIntDigits(value);
        if (!service("mayBeRounded", value)) return !!keepTypes && service("withExponent", value);
        throw new RangeError(
          `The number ${value}${key && ` at "${key}"`} is beyond 2^53 and may have lost digits, so it was not passed on. Keep an id as a string or a BigInt: BigInt(text), not Number(text). If this very value is meant, pass BigInt(value).`,
        );
      });
    },
  };
}
