import { createIntl } from "./guest-intl.ts";
import { WEB_GLOBALS } from "./guest-web-globals.ts";
import { INTL_SERVICES } from "./intl-services.ts";
import { newMark, unmarkNumbers } from "../domain/json.ts";
import { markIntegers } from "./large-numbers.ts";

const URL_PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;
const QUERY_METHODS = [
  "append",
  "delete",
  "get",
  "getAll",
  "has",
  "set",
  "sort",
  "toString",
  "entries",
  "keys",
  "values",
] as const;

function partsOf(url: URL): Record<string, string> {
  return Object.fromEntries(URL_PARTS.map((part) => [part, url[part]]));
}

/** Functions that the VM borrows from the worker's Node. Only JSON goes in and out. */
export type Services = Record<string, (...args: never[]) => unknown>;

export const PURE_SERVICES: Services = {
  ...INTL_SERVICES,
  newMark,
  markIntegers,
  unmarkNumbers,
  withExponent: (value: number) => value.toExponential(),
  localTime: (args: [number], setter: "setHours" | null, from: string) =>
    setter ? new Date(Number(from))[setter](...args) : new Date(...args).getTime(),
  sourceOf: (name: string) => String(name === "Intl" ? createIntl : WEB_GLOBALS[name]),
  atob: (text: string) => atob(text),
  btoa: (text: string) => btoa(text),
  encodeText: (text: string) => [...Buffer.from(text)],
  encodingOf: (label: string) => new TextDecoder(label).encoding,
  decodeText: (binary: string, encoding: string, options: TextDecoderOptions) =>
    new TextDecoder(encoding, options).decode(Buffer.from(binary, "latin1")),
  canParseUrl: (input: string, base: string | null) => URL.canParse(input, base ?? undefined),
  parseUrl: (input: string, base: string | null) => partsOf(new URL(input, base ?? undefined)),
  changeUrl(href: string, part: string, value: string) {
    const url = new URL(href);
    if (URL_PARTS.some((known) => known === part)) Reflect.set(url, part, value);
    return partsOf(url);
  },
  newQuery: (init: string | string[][]) => new URLSearchParams(init).toString(),
  useQuery(query: string, name: string, args: string[]) {
    const parameters = new URLSearchParams(query);
    const method = QUERY_METHODS.find((known) => known === name);
    const result: unknown = method && Reflect.apply(parameters[method], parameters, args);
    return {
      result: typeof result === "object" && result ? [...(result as Iterable<unknown>)] : result,
      query: parameters.toString(),
    };
  },
};

export function runService(services: Services, json: string): string {
  try {
    const { name, args } = JSON.parse(json) as { name: string; args: never[] };
    return JSON.stringify({ value: Object.hasOwn(services, name) ? services[name]?.(...args) : undefined });
  } catch (error) {
    const { name, message } = error as Error;
    return JSON.stringify({ error: { name, message } });
  }
}
