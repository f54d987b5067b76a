// `createIntl` is sent into the VM as source text, so it can use nothing from outside its own body.
import type { Service } from "./guest-web-globals.ts";
import type { IntlShape, Packed, Recipe } from "./intl-services.ts";

/** The methods of built-ins that depend on a locale, by type. */
export const LOCALE_METHODS = {
  Date: ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"],
  Number: ["toLocaleString"],
  BigInt: ["toLocaleString"],
  String: ["localeCompare", "toLocaleLowerCase", "toLocaleUpperCase"],
  Array: ["toLocaleString"],
};

export interface GuestIntl {
  Intl: object;
  localeMethod(type: string, name: string, self: unknown, args: unknown[]): unknown;
}

type Compare = (a: string, b: string) => number;
type Method = (this: object, ...args: unknown[]) => unknown;

/** `Intl` and the `toLocale` methods. Each object holds only its constructor's arguments, and the worker's Node answers. */
export function createIntl(service: Service): GuestIntl {
  const RANKED_TEXT_MAX_CHARS = 500;
  const RANKED_MAX_CHARS = 6_000_000;
  const recipes = new WeakMap<object, Recipe>();
  const comparers = new Map<string, Compare>();
  const intl: Record<string, unknown> = Object.create(Object.prototype, { [Symbol.toStringTag]: { value: "Intl" } });

  function pack(value: unknown): Packed {
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (value === undefined) return ["undefined"];
    if (typeof value === "number") return ["number", Object.is(value, -0) ? "-0" : `${value}`];
    if (typeof value === "bigint") return ["bigint", `${value}`];
    if (value instanceof Date) return ["date", `${value.getTime()}`];
    if (typeof value !== "object" || recipes.get(value)?.[0] === "Locale") return `${value}`;
    const primitive: unknown = value.valueOf?.();
    if (primitive !== undefined && typeof primitive !== "object") return pack(primitive);
    if (Symbol.iterator in value) return ["list", Array.from(value as Iterable<unknown>, pack)];
    const entries: [string, Packed][] = [];
    for (const key in value) entries.push([key, pack(Reflect.get(value, key))]);
    return ["object", entries];
  }

  function recipeOf(object: object): Recipe {
    const recipe = recipes.get(object);
    if (!recipe) throw new TypeError("An Intl method was called without its object.");
    return recipe;
  }

  /** A sort meets each text many times, so now and then the worker ranks all that were met, and is asked no more. */
  function newComparer(recipe: Recipe): Compare {
    const ranks = new Map<string, number>();
    let [asked, chars, unranked] = [0, 0, false];
    function meet(text: string): void {
      if (ranks.has(text) || text.length > RANKED_TEXT_MAX_CHARS || chars > RANKED_MAX_CHARS) return;
      unranked = true;
      ranks.set(text, -1);
      chars += JSON.stringify(text).length + 1;
    }
    return (a, b) => {
      const first = ranks.get(a)!;
      const second = ranks.get(b)!;
      if (first >= 0 && second >= 0) return first < second ? -1 : first > second ? 1 : 0;
      meet(a);
      meet(b);
      if (unranked && ++asked > 64 + ranks.size / 2) {
        const texts = [...ranks.keys()];
        service<number[]>("intlRanks", recipe, texts).forEach((rank, index) => ranks.set(texts[index]!, rank));
        [asked, unranked] = [0, false];
      }
      return service("intlMember", recipe, "compare", [a, b]);
    };
  }

  function comparerFor(locales: unknown, options: unknown): Compare {
    const key = `${locales} ${options === undefined ? "" : JSON.stringify(options)}`;
    if (!comparers.has(key)) comparers.set(key, newComparer(["Collator", [pack(locales), pack(options)]]));
    return comparers.get(key)!;
  }

  function segmentsOf(recipe: Recipe, input: string): object {
    const byWord = service<{ granularity: string }>("intlMember", recipe, "resolvedOptions", []).granularity === "word";
    const lengths = service<number[]>("intlSegments", recipe, input);
    function* each(): Generator<Intl.SegmentData> {
      let index = 0;
      for (const length of lengths) {
        const segment = input.slice(index, index + Math.abs(length));
        yield byWord ? { segment, index, input, isWordLike: length < 0 } : { segment, index, input };
        index += segment.length;
      }
    }
    return Object.create({
      [Symbol.iterator]: each,
      containing(given: unknown): Intl.SegmentData | undefined {
        const at = Math.trunc(Number(given)) || 0;
        return each().find(({ index, segment }) => index <= at && at < index + segment.length);
      },
    });
  }

  /** The worker would format its own time, which a replay cannot repeat. */
  const orNow = ([kind]: Recipe, item: unknown): unknown =>
    kind === "DateTimeFormat" && item === undefined ? Date.now() : item;

  function methodFor(name: string): Method {
    return function (...args) {
      const recipe = recipeOf(this);
      if (name === "segment") return segmentsOf(recipe, `${args[0]}`);
      if (name === "formatToParts") args[0] = orNow(recipe, args[0]);
      const value = service("intlMember", recipe, name, args.map(pack));
      return name === "maximize" || name === "minimize" ? Reflect.construct(this.constructor, [value]) : value;
    };
  }

  /** `format` and `compare` are getters of bound functions, so that they can be passed to `map` and `sort`. */
  function getterFor(name: string): Method {
    return function () {
      const recipe = recipeOf(this);
      if (name !== "format" && name !== "compare") return service("intlMember", recipe, name, []);
      const compare = name === "compare" && newComparer(recipe);
      const value = compare
        ? (a: unknown, b: unknown) => compare(`${a}`, `${b}`)
        : (item: unknown) => service("intlMember", recipe, name, [pack(orNow(recipe, item))]);
      Object.defineProperty(this, name, { value, configurable: true });
      return value;
    };
  }

  const define = (holder: object, name: string, value: unknown): void =>
    void Object.defineProperty(holder, name, { value, writable: true, configurable: true });
  const defineFunction = (holder: object, kind: string | null, name: string): void =>
    define(holder, name, (...args: unknown[]) => service("intlFunction", kind, name, args.map(pack)));

  const { functions, classes } = service<IntlShape>("intlShape");
  for (const name of functions) defineFunction(intl, null, name);
  for (const { kind, statics, methods, getters } of classes) {
    // Not a class: the three oldest may be called without `new`.
    const Kind = function (this: object, ...args: unknown[]): object {
      if (!new.target && !["Collator", "DateTimeFormat", "NumberFormat"].includes(kind))
        throw new TypeError(`Constructor Intl.${kind} requires 'new'`);
      const recipe: Recipe = [kind, args.slice(0, 2).map(pack)];
      service("intlCheck", recipe);
      const object = new.target ? this : Object.create(Kind.prototype);
      recipes.set(object, recipe);
      return object;
    };
    Object.defineProperty(Kind, "name", { value: kind });
    Object.defineProperty(Kind.prototype, Symbol.toStringTag, { value: `Intl.${kind}` });
    for (const name of statics) defineFunction(Kind, kind, name);
    for (const name of methods) define(Kind.prototype, name, methodFor(name));
    for (const name of getters) Object.defineProperty(Kind.prototype, name, { get: getterFor(name) });
    define(intl, kind, Kind);
  }

  return {
    Intl: intl,
    localeMethod(type, name, self, args) {
      if (name === "localeCompare" && self !== undefined && self !== null)
        return comparerFor(args[1], args[2])(`${self}`, `${args[0]}`);
      if (type !== "Array") return service("toLocale", type, name, pack(self), args.slice(0, 2).map(pack));
      return Array.from(self as number[], (item) => item?.toLocaleString(...(args as []))).join();
    },
  };
}
