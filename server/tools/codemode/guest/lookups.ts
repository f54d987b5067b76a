import type { Host, LookupName } from "./messages.ts";

export interface Lookups {
  start(name: LookupName, args: unknown[]): object;
  /** The answer, if the value is a lookup that was not awaited. Otherwise the value itself. */
  resolve(value: unknown): unknown;
}

/** A lookup is a promise to a script that awaits it, and the answer itself to one that forgets to. Only the latter blocks. */
export function createLookups(host: Host): Lookups {
  const { stringify } = JSON;
  const answers = new WeakMap<object, () => unknown>();

  function start(name: LookupName, args: unknown[]): object {
    const json = stringify(args);
    const { stack } = new Error();
    const target = name === "searchTools" ? [] : {};
    let promise: Promise<unknown> | undefined;
    let answered: { value: unknown } | undefined;

    function answer(): unknown {
      if (answered) return answered.value;
      const value = host.ask("lookup", name, json, stack);
      answered = { value: typeof value === "object" ? Object.assign(target, value) : value };
      return answered.value;
    }
    const filled = (): object => (answer(), target);

    const lookup = new Proxy(target, {
      get(_, key) {
        if (key === "then" || key === "catch" || key === "finally") {
          promise ??= answered ? Promise.resolve(answered.value) : host.request("lookup", name, json, stack);
          return promise[key].bind(promise);
        }
        if (key === "toJSON") return answer;
        if (key === Symbol.toPrimitive) return () => String(answer());
        const value = answer() as Record<string | symbol, unknown>;
        const member = value[key];
        return typeof member === "function" && key !== "constructor" ? member.bind(value) : member;
      },
      has: (_, key) => key in filled(),
      ownKeys: () => Reflect.ownKeys(filled()),
      getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(filled(), key),
    });
    answers.set(lookup, answer);
    return lookup;
  }

  return { start, resolve: (value) => (answers.has(value as object) ? answers.get(value as object)!() : value) };
}
