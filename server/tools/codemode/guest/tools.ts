import type { Host } from "./messages.ts";

/** `tools` holds no names: every path is callable, and the host says what it means. So its cost is that of one proxy. */
export function createTools(host: Host): object {
  const { setPrototypeOf } = Object;
  const [NativeError, NativePromise] = [Error, Promise];
  const known = new Set<string>();
  const origin = Symbol("origin");

  /** The error points at the call, where the await belongs. */
  function forgotAwait(promise: object, what: string): never {
    const error = new TypeError(
      `Missing await: ${what}. Write await before the call, or await Promise.all(list) for a list of calls.`,
    );
    error.stack = Reflect.get(promise, origin) ?? error.stack;
    throw error;
  }

  // The prototype of a call's promise. It turns `tools.x().content` from a silent undefined into an error.
  const guard = new Proxy(Promise.prototype, {
    get(target, key, receiver) {
      if (key === Symbol.toPrimitive) forgotAwait(receiver, "a tool call was used as text, but it is still a promise");
      if (key === Symbol.iterator) forgotAwait(receiver, "a tool call was used as a list, but it is still a promise");
      if (typeof key === "symbol" || key in target) return Reflect.get(target, key, receiver);
      return forgotAwait(receiver, `.${key} was read from a tool call, which is still a promise`);
    },
    getPrototypeOf: (target) => target,
  });
  const pendingCall = Object.create(guard, {
    constructor: { value: Promise },
    then: { value: Promise.prototype.then, writable: true },
  });
  void Object.defineProperty(Promise.prototype, "toJSON", {
    value(this: object) {
      forgotAwait(this, "a promise was used as a value");
    },
    writable: true,
    configurable: true,
  });

  function call(name: string, args: unknown): Promise<unknown> {
    let json: string | undefined;
    try {
      json = host.toJson(args);
    } catch (error) {
      return NativePromise.reject(error);
    }
    const { stack } = new NativeError();
    const promise: Promise<unknown> & { [origin]?: string } = host.request("call", name, json, stack);
    promise[origin] = stack;
    return setPrototypeOf(promise, pendingCall);
  }

  function member(path: string): object {
    const children: Record<string, object> = Object.create(null);
    const below = (key: string): string => (path ? `${path}.${key}` : key);
    const has = (key: string | symbol): boolean =>
      typeof key === "string" && (known.has(below(key)) || host.ask("hasTool", below(key)));
    const child = (key: string): object => (children[key] ??= member(below(key)));
    const target = path ? (args: unknown) => call(path, args) : {};
    return new Proxy(target, {
      get(_, key) {
        if (typeof key === "symbol" || key === "then" || key === "toJSON") return undefined;
        // `apply` or `name` is the function's own, unless a tool has that name.
        return key in target && !has(key) ? Reflect.get(target, key) : child(key);
      },
      has: (_, key) => has(key),
      ownKeys() {
        const names = host.ask<string[]>("toolNames", path);
        for (const name of names) known.add(below(name));
        return names;
      },
      getOwnPropertyDescriptor: (_, key) =>
        has(key) ? { value: child(key as string), enumerable: true, configurable: true } : undefined,
      set: () => false,
      defineProperty: () => false,
    });
  }

  return member("");
}
