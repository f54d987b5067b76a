import {
  type OAuthSettings,
  type ServerEntry,
  transportKind,
  type TransportKind,
} from "../../../../server/domain/server-entry.ts";
import { typedNumber } from "../../../client/format.ts";
import { toLine, fromLine } from "../../../client/one-line.ts";

export type Pair = [name: string, value: string];

/** A server's transport as its form holds it. Fields of the other kinds are kept, in case the person switches back. */
export interface TransportValues {
  kind: TransportKind;
  command: string;
  /** One to a line. */
  args: string;
  cwd: string;
  env: Pair[];
  url: string;
  openapi: string;
  headers: Pair[];
  oauth: { [Field in keyof OAuthSettings]?: string | number };
}

export function toValues(entry: ServerEntry): TransportValues {
  const { command = "", args = [], cwd = "", env = {}, url = "", headers = {}, oauth = {} } = entry;
  return {
    kind: transportKind(entry),
    command,
    args: args.map(toLine).join("\n"),
    cwd,
    env: toPairs(env),
    url,
    openapi: entry.openapi ?? "",
    headers: toPairs(headers),
    oauth,
  };
}

function filled<Value>(pairs: [string, Value][]): Record<string, Value> | undefined {
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function toPairs(values: Record<string, string>): Pair[] {
  return Object.entries(values).map(([name, value]) => [name, value && toLine(value)]);
}

function toRecord(pairs: Pair[]): Record<string, string> | undefined {
  return filled(pairs.filter(([name, value]) => name || value).map(([name, value]) => [name.trim(), fromLine(value)]));
}

export function toEntry(values: TransportValues): ServerEntry {
  const args = values.args
    .split("\n")
    .filter((line) => line.trim() !== "")
    .map(fromLine);
  const oauth = Object.entries(values.oauth)
    .filter(([, value]) => value !== "")
    .map(([field, value]): [string, unknown] => [field, field === "callbackPort" ? typedNumber(String(value)) : value]);
  const entry: ServerEntry =
    values.kind === "stdio"
      ? {
          command: values.command.trim(),
          args: args.length > 0 ? args : undefined,
          cwd: values.cwd.trim() || undefined,
          env: toRecord(values.env),
        }
      : {
          type: values.kind === "http" ? undefined : values.kind,
          url: values.url.trim(),
          openapi: values.kind === "openapi" ? values.openapi.trim() : undefined,
          headers: toRecord(values.headers),
          oauth: filled(oauth),
        };
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined));
}

/** An entry keeps one value for a name, so the API could not notice a repeat. Tells whether the form has one. */
export function focusRepeatedName(): boolean {
  const input = document.querySelector<HTMLElement>('[data-repeated="true"]');
  input?.focus();
  return input !== null;
}
