import type { Host, Settings } from "./messages.ts";

export interface Store {
  /** Takes the stored values, as JSON text by key. */
  fill(values: unknown): void;
  store(key: unknown, value: unknown): void;
  load(key: unknown): unknown;
  changesJson(): string;
}

export function createStore(host: Host, { storeValueChars, storeTotalChars }: Settings): Store {
  const { parse, stringify } = JSON;
  // Bare objects, not Maps: the limits must hold even for a script that replaces built-in methods.
  const values: Record<string, string | undefined> = Object.create(null);
  const changed: Record<string, true> = Object.create(null);
  const advice = "Store ids and summaries, not bulk data.";
  let totalChars: number | undefined;

  const sizeOf = (key: string, json: string | undefined): number => (json === undefined ? 0 : key.length + json.length);

  function fill(stored: unknown): void {
    totalChars = 0;
    for (const [key, json] of Object.entries(stored as Record<string, string>)) {
      values[key] = json;
      totalChars += sizeOf(key, json);
    }
  }

  function open(action: string, key: unknown): asserts key is string {
    if (typeof key !== "string") throw new TypeError(`${action}() needs a string as its key.`);
    if (totalChars === undefined) fill(host.ask("store"));
  }

  return {
    fill,
    store(key, value) {
      open("store", key);
      const json = host.toJson(value, true);
      if (json === undefined && value !== undefined)
        throw new TypeError(`store() keeps JSON values, not a ${typeof value}.`);
      if (json !== undefined && json.length > storeValueChars) {
        throw new RangeError(
          `This value is ${json.length} characters of JSON, and store() takes ${storeValueChars}. ${advice}`,
        );
      }
      const nextTotal = totalChars! - sizeOf(key, values[key]) + sizeOf(key, json);
      if (nextTotal > storeTotalChars && nextTotal > totalChars!) {
        throw new RangeError(
          `The store is full at ${storeTotalChars} characters. store(key, undefined) frees a key. ${advice}`,
        );
      }
      totalChars = nextTotal;
      values[key] = json;
      changed[key] = true;
    },
    load(key) {
      open("load", key);
      const json = values[key];
      return json === undefined ? undefined : parse(json);
    },
    changesJson() {
      let pairs = "";
      for (const key in changed) pairs += `${pairs && ","}[${stringify(key)},${stringify(values[key] ?? null)}]`;
      return `[${pairs}]`;
    },
  };
}
