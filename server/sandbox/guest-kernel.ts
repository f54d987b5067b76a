// `createKernel` is sent into the VM as source text, so it can use nothing from outside its own body.
import type { GuestIntl } from "./guest-intl.ts";
import type { createExactJson, ExactJson } from "./guest-json.ts";
import type { LocalTime, mendLocalTime } from "./guest-local-time.ts";
import type { ReplyBody } from "./protocol.ts";
import type { GuestLimits } from "./sandbox-limits.ts";

/** The ways out of the VM. Only the prelude gets them, never the script. */
export interface Kernel extends Pick<ExactJson, "toJson"> {
  /**
   * A failure rejects with an `Error` that has the given stack. A pause costs the host nothing, so it never queues.
   * `prepare` gets the answer before the script does.
   */
  request(json: string, stack: string, isPause?: boolean, prepare?: (answer: unknown) => void): Promise<unknown>;
  /** A request that blocks the worker until the host has answered. */
  ask(json: string): unknown;
  localTime: LocalTime;
  output(channel: number, text: string): void;
  /** Ends the script. Whatever it does afterwards is dropped. */
  finish(json: string): void;
}

/** Runs once, before the snapshot, and defines the globals. What it returns starts each script. */
export type Prelude = (kernel: Kernel) => (main: () => Promise<unknown>, input: unknown) => void;

export const BRIDGE = {
  request: 0,
  ask: 1,
  output: 2,
  finish: 3,
  limit: 4,
  service: 5,
  scanIncoming: 6,
  scanOutgoing: 7,
  pause: 8,
} as const;
/** `text` is JSON wherever it must arrive whole, because the library's strings lose NULs and lone surrogates. */
type Bridge = (operation: number, id: number, text: string) => string;

interface KernelSettings {
  operations: typeof BRIDGE;
  limits: GuestLimits;
  lazyGlobals: string[];
  localeMethods: Record<string, string[]>;
}

interface KernelEntries {
  start(compiled: unknown, failed: boolean, input: string): void;
  settle(id: number, json: string, ...texts: string[]): void;
}

interface Pending {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  prepare?(answer: unknown): void;
  stack: string;
  chars: number;
}

export function createKernel(
  bridge: Bridge,
  settings: KernelSettings,
  exactJson: typeof createExactJson,
  mendTime: typeof mendLocalTime,
  prelude: Prelude,
): KernelEntries {
  const { operations, limits } = settings;
  // Captured now: a script may replace any built-in.
  const { parse, stringify } = JSON;
  const { defineProperty } = Object;
  const [NativeError, NativePromise, evaluate] = [Error, Promise, eval];
  const pending: Record<number, Pending> = Object.create(null);
  const used = { ids: 0, requests: 0, requestChars: 0, outputItems: 0, outputChars: 0 };
  let finished = false;

  function end(operation: number, json: string): void {
    if (!finished) bridge(operation, 0, json);
    finished = true;
  }

  function refuse(message: string): never {
    end(operations.limit, stringify(message));
    throw new NativeError(message);
  }

  function checkSize(json: string): void {
    if (finished) throw new NativeError("The script has ended.");
    if (json.length <= limits.requestChars) return;
    refuse(`One call's arguments are over the limit of ${limits.requestChars} characters. Send them in parts.`);
  }

  function borrow<Result>(json: string): Result {
    const { value, error } = parse(bridge(operations.service, 0, json));
    if (!error) return value;
    const Kind = error.name === "TypeError" ? TypeError : error.name === "RangeError" && RangeError;
    throw Kind ? new Kind(error.message) : Object.assign(new NativeError(), error);
  }

  function service<Result>(name: string, ...args: unknown[]): Result {
    const json = stringify({ name, args });
    checkSize(json);
    return borrow(json);
  }

  // Without the limit on size: JSON may be as long as the script's memory allows.
  const { parseMarked, toJson } = exactJson((name, ...args) => borrow(stringify({ name, args })), {
    mayHoldLargeInteger: (json) => bridge(operations.scanIncoming, 0, json) !== undefined,
    mayHoldLargeNumber: (json) => bridge(operations.scanOutgoing, 0, json) !== undefined,
  });

  function unpack(json: string, texts: string[], stack?: string): unknown {
    const body = parseMarked<ReplyBody>(json);
    if (body.error !== undefined) {
      const error = new NativeError(body.error);
      if (stack) error.stack = stack;
      // Enumerable, so that a printed `Promise.allSettled` shows why a call failed.
      throw defineProperty(error, "message", { enumerable: true });
    }
    for (const { path, text } of body.lifted ?? []) {
      let holder = body as Record<string, unknown>;
      for (let step = 0; step < path.length - 1; step++) holder = holder[path[step]!] as Record<string, unknown>;
      holder[path[path.length - 1]!] = texts[text];
    }
    return body.value;
  }

  const startScript = prelude({
    toJson,
    localTime: mendTime(service),
    request(json, stack, isPause, prepare) {
      checkSize(json);
      if (++used.requests > limits.pendingRequests || (used.requestChars += json.length) > limits.pendingRequestChars) {
        refuse(
          `A script may have ${limits.pendingRequests} unfinished calls, with ${limits.pendingRequestChars} characters of arguments in all. Await them in batches.`,
        );
      }
      const id = ++used.ids;
      bridge(isPause ? operations.pause : operations.request, id, json);
      return new NativePromise(
        (resolve, reject) => (pending[id] = { resolve, reject, prepare, stack, chars: json.length }),
      );
    },
    ask(json) {
      checkSize(json);
      return unpack(bridge(operations.ask, 0, json), []);
    },
    output(channel, text) {
      if (finished) return;
      if (++used.outputItems > limits.outputItems || (used.outputChars += text.length) > limits.outputChars) {
        refuse(
          `The output is over the limit of ${limits.outputChars} characters or ${limits.outputItems} items. Print less.`,
        );
      }
      bridge(operations.output, channel, stringify(text));
    },
    finish(json) {
      if (json.length <= limits.requestChars) end(operations.finish, json);
      else end(operations.limit, stringify(`What the script leaves behind is over ${limits.requestChars} characters.`));
    },
  });

  // Compiled on first use, which keeps them out of the snapshot and of every parked image.
  const load = (name: string): unknown => evaluate(`(${service("sourceOf", name)})`)(service);
  let loadedIntl: unknown;
  const intl = (): GuestIntl => (loadedIntl ??= load("Intl")) as GuestIntl;
  for (const name of [...settings.lazyGlobals, "Intl"]) {
    const set = (value: unknown): void => {
      defineProperty(globalThis, name, { value, writable: true, configurable: true });
    };
    const get = (): unknown => {
      const value = name === "Intl" ? intl().Intl : load(name);
      set(value);
      return value;
    };
    defineProperty(globalThis, name, { get, set, configurable: true });
  }

  for (const [type, names] of Object.entries(settings.localeMethods)) {
    for (const name of names) {
      defineProperty(Reflect.get(globalThis, type).prototype, name, {
        writable: true,
        configurable: true,
        value(...args: unknown[]) {
          return intl().localeMethod(type, name, this, args);
        },
      });
    }
  }
  defineProperty(Object.getPrototypeOf(Uint8Array.prototype), "toLocaleString", {
    value: Array.prototype.toLocaleString,
  });

  defineProperty(Array, "fromAsync", {
    writable: true,
    configurable: true,
    async value(items: Iterable<unknown>, map?: (item: unknown, index: number) => unknown) {
      const source = Object(items);
      const all: unknown[] = [];
      for await (const item of Symbol.asyncIterator in source ? source : Array.from(source)) {
        all.push(map ? await map(item, all.length) : item);
      }
      return all;
    },
  });

  return {
    start(compiled, failed, input) {
      startScript(async () => {
        if (failed) throw compiled;
        return await (compiled as () => Promise<unknown>)();
      }, parseMarked(input));
    },
    settle(id, json, ...texts) {
      const request = pending[id]!;
      delete pending[id];
      used.requests--;
      used.requestChars -= request.chars;
      try {
        const answer = unpack(json, texts, request.stack);
        request.prepare?.(answer);
        request.resolve(answer);
      } catch (error) {
        request.reject(error);
      }
    },
  };
}
