import type { Kernel, Prelude } from "../../../sandbox/guest-kernel.ts";
import { SCRIPT_FILE } from "../../../sandbox/protocol.ts";
import { createClock } from "./clock.ts";
import { readImage } from "./image.ts";
import { createLookups } from "./lookups.ts";
import { TEXT_WRAPPERS } from "../../../domain/result-shape.ts";
import { type Host, type Operation, type ScriptInput, SETTINGS, type Settings } from "./messages.ts";
import { createResults } from "./results.ts";
import { createStore } from "./store.ts";
import { createTools } from "./tools.ts";

const PARTS = { createTools, createResults, createLookups, createStore, createClock, readImage };

function defineGlobals(
  kernel: Kernel,
  settings: Settings,
  scriptFile: string,
  textWrappers: string[],
  parts: typeof PARTS,
): ReturnType<Prelude> {
  // Captured now: a script may replace any built-in.
  const { stringify } = JSON;
  const { defineProperty } = Object;
  const [NativeError, asText] = [Error, String];
  const { channels } = settings;
  const scriptFrame = new RegExp(`${scriptFile}:(\\d+)`);
  const clock = parts.createClock(settings, kernel.localTime);
  let isReplay = false;

  function encode(op: Operation, name = "", argsJson?: string, stack = ""): string {
    const line = +(scriptFrame.exec(stack)?.[1] ?? 0) || 0;
    return `{"op":"${op}","name":${stringify(name)},"line":${line}${clock.takeReadings()}${argsJson === undefined ? "" : `,"args":${argsJson}`}}`;
  }
  const results = parts.createResults(textWrappers);
  const host: Host = {
    toJson: kernel.toJson,
    request: (op, name, argsJson, stack = "") =>
      kernel.request(
        encode(op, name, argsJson, stack),
        stack,
        // A replay holds its answers back until the script can do nothing else.
        op === "sleep" || (isReplay && (op === "call" || op === "model")),
        op === "call" ? results.extend : undefined,
      ),
    ask: (op, name, argsJson, stack) => kernel.ask(encode(op, name, argsJson, stack)) as never,
  };
  const lookups = parts.createLookups(host);
  const { fill, store, load, changesJson } = parts.createStore(host, settings);

  function render(given: unknown): string {
    const value = lookups.resolve(given);
    return (typeof value === "object" ? stringify(value) : undefined) ?? asText(value);
  }

  function headOf(error: Error): string {
    // The error of `Promise.any` has no message.
    const message = error.message || (error instanceof AggregateError && error.errors.join("; "));
    return message ? `${error.name}: ${message}` : `${error.name}`;
  }

  /** Unlike `text()`, the console prints something for any value. */
  function inspect(value: unknown): string {
    if (value instanceof Promise) return "[a promise: missing await]";
    if (value instanceof NativeError) {
      return [
        headOf(value),
        ...asText(value.stack)
          .split("\n")
          .filter((frame) => frame.includes(scriptFile)),
      ].join("\n");
    }
    try {
      return render(value);
    } catch {
      return asText(value);
    }
  }

  const succeed = (): void =>
    kernel.finish(`{"stored":${changesJson()},"readData":${results.wasDataRead()}${clock.takeReadings()}}`);

  function fail(error: unknown): void {
    const quote = (text: unknown): string => stringify(asText(text).slice(0, settings.errorChars));
    let thrown = '"head":"The script threw a value that cannot be shown.","stack":""';
    try {
      const isError = error instanceof NativeError;
      thrown = `"head":${quote(isError ? headOf(error) : `Error: ${inspect(error)}`)},"stack":${quote(isError ? error.stack : "")}`;
    } finally {
      kernel.finish(`{"thrown":{${thrown}}${clock.takeReadings()}}`);
    }
  }

  /** The host may lay out the JSON of a value, but never changes a string. */
  const isValue = (value: unknown): boolean => typeof lookups.resolve(value) === "object";
  const log = (...values: unknown[]): void =>
    kernel.output(
      values.length === 1 && isValue(values[0]) ? channels.consoleValue : channels.console,
      values.map(inspect).join(" "),
    );
  const models: Record<string, unknown> = {};
  const addToModels = (op: Operation, name: string): void => {
    models[name] = (...args: unknown[]) => host.request(op, `models.${name}`, stringify(args), new NativeError().stack);
  };
  for (const name of settings.modelLookups) addToModels("lookup", name);
  for (const name of settings.modelCalls) addToModels("model", name);
  const globals: Record<string, unknown> = {
    models,
    tools: parts.createTools(host),
    console: { log, info: log, warn: log, error: log, debug: log, dir: log, table: log },
    text: (value: unknown) => kernel.output(isValue(value) ? channels.value : channels.text, render(value)),
    image: (value: unknown) => kernel.output(channels.image, `${parts.readImage(value)}`),
    store,
    load,
    exit() {
      succeed();
      throw new NativeError("exit() ended the script.");
    },
  };
  for (const name of settings.lookups) globals[name] = (...args: unknown[]) => lookups.start(name, args);
  for (const name in globals) defineProperty(globalThis, name, { value: globals[name], enumerable: true });
  // Writable, because scripts for Pi may bring a `sleep` of their own.
  Object.assign(globalThis, {
    sleep: (ms: unknown) => host.request("sleep", "", stringify(ms), new NativeError().stack),
  });
  let allTools: unknown;
  defineProperty(globalThis, "ALL_TOOLS", { get: () => (allTools ??= host.ask("allTools")), enumerable: true });

  return async (main, input) => {
    const { args, prepare, replay } = input as ScriptInput;
    isReplay = replay !== undefined;
    if (replay) clock.follow(replay);
    try {
      if (args) defineProperty(globalThis, "args", { value: args, writable: true });
      const stored = prepare && (await host.request("prepare"));
      if (stored) fill(stored);
      const json: string | undefined = stringify(await main());
      if (json !== undefined) kernel.output(channels.returned, json);
      succeed();
    } catch (error) {
      fail(error);
    }
  };
}

const partsSource = Object.entries(PARTS)
  .map(([name, part]) => `${name}: ${part}`)
  .join(",\n");

/** The source of the function that defines every global of a script. */
export const PRELUDE = `(kernel) => (${defineGlobals})(kernel, ${JSON.stringify(SETTINGS)}, "${SCRIPT_FILE}", ${JSON.stringify(TEXT_WRAPPERS)}, {${partsSource}})`;
