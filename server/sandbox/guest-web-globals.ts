// Each factory is sent into the VM as source text, so it can use nothing from outside its own body.

/** Calls one of the functions in web-services.ts. */
export type Service = <Result>(name: string, ...args: unknown[]) => Result;
type Pairs = [string, string][];

const structuredClone = () => (root: unknown) => {
  const copies = new Map<unknown, unknown>();
  function shell(value: object): object {
    if (value instanceof Date) return new Date(value);
    if (value instanceof RegExp) return new RegExp(value);
    if (value instanceof ArrayBuffer) return value.slice(0);
    if (value instanceof Map) return new Map();
    if (value instanceof Set) return new Set();
    if (value instanceof Error) {
      const kind =
        [TypeError, RangeError, SyntaxError, ReferenceError].find((known) => value instanceof known) ?? Error;
      return Object.assign(new kind(value.message), { stack: value.stack });
    }
    if (ArrayBuffer.isView(value)) {
      const View = value.constructor as new (buffer: unknown, offset: number, length: number) => object;
      return new View(clone(value.buffer), value.byteOffset, (value as Uint8Array).length ?? value.byteLength);
    }
    return Array.isArray(value) ? new Array(value.length) : {};
  }
  function clone(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
      const what = value instanceof Promise ? "promise" : typeof value;
      throw Object.assign(new Error(`A ${what} cannot be cloned.`), { name: "DataCloneError" });
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const copy = shell(value);
    copies.set(value, copy);
    if (value instanceof Map) for (const [key, item] of value) (copy as typeof value).set(clone(key), clone(item));
    else if (value instanceof Set) for (const item of value) (copy as typeof value).add(clone(item));
    else if (!ArrayBuffer.isView(value)) {
      for (const [key, item] of Object.entries(value)) {
        Object.defineProperty(copy, key, { value: clone(item), writable: true, enumerable: true, configurable: true });
      }
    }
    return copy;
  }
  return clone(root);
};

const textEncoder = (service: Service): unknown =>
  class TextEncoder {
    encoding = "utf-8";
    encode(text = ""): Uint8Array {
      return new Uint8Array(service<number[]>("encodeText", String(text)));
    }
  };

const textDecoder = (service: Service): unknown =>
  class TextDecoder {
    encoding: string;
    #options: TextDecoderOptions;
    constructor(label = "utf-8", options: TextDecoderOptions = {}) {
      this.encoding = service("encodingOf", label);
      this.#options = options;
    }
    decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), options?: TextDecodeOptions): string {
      if (options?.stream) throw new TypeError("TextDecoder cannot stream here. Join the bytes, then decode them.");
      const bytes = ArrayBuffer.isView(input)
        ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
        : new Uint8Array(input);
      let binary = "";
      for (let at = 0; at < bytes.length; at += 8192)
        binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + 8192));
      return service("decodeText", binary, this.encoding, this.#options);
    }
  };

const searchParams = (service: Service): unknown => {
  class Parameters {
    #query: string;
    /** Set by a URL, whose query these parameters then read and write. */
    #url: { search: string } | undefined;
    constructor(init: string | Iterable<string[]> | Record<string, string> = "", url?: { search: string }) {
      const pairs = typeof init !== "object" ? undefined : Symbol.iterator in init ? [...init] : Object.entries(init);
      this.#query = service("newQuery", pairs?.map((pair) => pair.map(String)) ?? String(init));
      this.#url = url;
    }
    #run<Result>(method: string, args: unknown[] = []): Result {
      const before = this.#url?.search ?? this.#query;
      const { result, query } = service<{ result: Result; query: string }>(
        "useQuery",
        before,
        method,
        args.map(String),
      );
      if (["append", "delete", "set", "sort"].includes(method)) {
        this.#query = query;
        if (this.#url) this.#url.search = query;
      }
      return result;
    }
    get size(): number {
      return this.#run<Pairs>("entries").length;
    }
    forEach(visit: (value: string, name: string, parameters: this) => void): void {
      for (const [name, value] of this.#run<Pairs>("entries")) visit(value, name, this);
    }
    [Symbol.iterator](): Iterator<string[]> {
      return this.#run<Pairs>("entries").values();
    }
    static define(method: string, iterates: boolean): void {
      Reflect.set(this.prototype, method, function (this: Parameters, ...args: unknown[]) {
        const result = this.#run<unknown[]>(method, args);
        return iterates ? result.values() : result;
      });
    }
  }
  for (const method of ["append", "delete", "get", "getAll", "has", "set", "sort", "toString"])
    Parameters.define(method, false);
  for (const method of ["entries", "keys", "values"]) Parameters.define(method, true);
  return Parameters;
};

const url = (service: Service): unknown =>
  class Address {
    declare href: string;
    declare searchParams: URLSearchParams;
    constructor(input: unknown, base?: unknown) {
      let parts = service<Record<string, string>>("parseUrl", String(input), base === undefined ? null : String(base));
      for (const part of Object.keys(parts)) {
        Object.defineProperty(this, part, {
          get: () => parts[part],
          set: (value) => (parts = service("changeUrl", parts.href, part, String(value))),
        });
      }
      let parameters: unknown;
      Object.defineProperty(this, "searchParams", {
        get: () => (parameters ??= Reflect.construct(URLSearchParams, ["", this])),
      });
    }
    static canParse(input: unknown, base?: unknown): boolean {
      return service("canParseUrl", String(input), base === undefined ? null : String(base));
    }
    toString(): string {
      return this.href;
    }
    toJSON(): string {
      return this.href;
    }
  };

/** The globals that QuickJS lacks and that scripts take for granted. */
export const WEB_GLOBALS: Record<string, (service: Service) => unknown> = {
  structuredClone,
  TextEncoder: textEncoder,
  TextDecoder: textDecoder,
  URLSearchParams: searchParams,
  URL: url,
  atob: (service) => (text: unknown) => service("atob", String(text)),
  btoa: (service) => (text: unknown) => service("btoa", String(text)),
  crypto: (service) => {
    let count = 0;
    return { randomUUID: () => service("randomUUID", count++) };
  },
  queueMicrotask: () => (task: () => void) => void Promise.resolve().then(() => task()),
  performance: () => {
    const timeOrigin = Date.now();
    return { timeOrigin, now: () => Date.now() - timeOrigin };
  },
};
