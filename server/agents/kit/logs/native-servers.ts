import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { attempt } from "../../../domain/errors.ts";
import { mapValues } from "../../../domain/objects.ts";
import { secretsInEntry } from "../../../domain/secrets.ts";
import { isLoopbackHost } from "../../../domain/server-entry.ts";
import { KEY_PREFIX } from "../../../domain/settings.ts";
import { isJsonObject, type JsonObject, objectOf } from "../../../domain/tools.ts";
import { escapeValue, mapInterpolated } from "../../../domain/values.ts";
import { ENTRY_NAME } from "../snippets.ts";
import { isStdioCommand } from "../program.ts";

/** One of an agent's settings files, or nothing when it is missing or broken. */
export async function peekAt(path: string, parse: (text: string) => unknown = parseJsonc): Promise<JsonObject> {
  const text = await readFile(path, "utf8").catch(() => "");
  return objectOf(attempt(() => parse(text)));
}

/** These files in a folder and in each one above it, the outermost first. */
export function projectFiles(folder: string, ...names: string[]): string[] {
  const outer = dirname(folder) === folder ? [] : projectFiles(dirname(folder), ...names);
  return [...outer, ...names.map((name) => join(folder, name))];
}

/** What all agents' entries have in common, under whichever names. */
interface Transport {
  words: string[];
  url?: string;
  env: Record<string, string>;
  headers: Record<string, string>;
}

const REFERENCE = /\$\{|^(?:\w+ )?\$[A-Z_][A-Z\d_]*$/;

const textsIn = (value: unknown): Record<string, string> => mapValues(objectOf(value), String);

function transportOf(entry: JsonObject): Transport {
  return {
    words: [entry.command, entry.args].flat().filter((word) => typeof word === "string"),
    url: [entry.url, entry.httpUrl].find((url) => typeof url === "string"),
    env: textsIn(entry.env ?? entry.environment),
    headers: textsIn(entry.headers ?? entry.http_headers),
  };
}

/** The servers that an agent connects to by itself in one folder, and which of them are this Toolyard. */
export class NativeServers {
  readonly #transports = new Map<string, Transport>();
  readonly #names: string[];
  readonly #isOwnGateway: (url: string) => boolean;

  /** `ownNames` are Toolyard's servers, which the agent may have had when it wrote its log. */
  constructor(lists: readonly unknown[], ownNames: readonly string[], isOwnGateway: (url: string) => boolean) {
    for (const [name, entry] of lists.filter(isJsonObject).flatMap(Object.entries)) {
      const transport = transportOf(isJsonObject(entry) ? entry : {});
      // A project's entry without a transport only adjusts the person's own.
      if (transport.url || transport.words.length > 0) this.#transports.set(name, transport);
    }
    this.#names = [...this.#transports.keys(), ENTRY_NAME, ...ownNames].sort((a, b) => b.length - a.length);
    this.#isOwnGateway = isOwnGateway;
  }

  /** Those that are written into the entries. Only Pi gives a meaning to the `$` and `!` of a password. */
  secrets(): string[] {
    const literally = (value: string): string => (REFERENCE.test(value) ? value : escapeValue(value));
    return [...this.#transports.values()]
      .flatMap(({ words, ...rest }) => [{ ...rest, args: words }, mapInterpolated(rest, literally)])
      .flatMap(secretsInEntry);
  }

  isGateway(server: string | undefined): boolean {
    const transport = this.#transports.get(server ?? "");
    const hasOurName = server === ENTRY_NAME;
    // A log still holds the calls to an entry that was disconnected since.
    if (!transport) return hasOurName;
    const { words, headers } = transport;
    const url = URL.parse(transport.url ?? "");
    if (!url) return hasOurName || isStdioCommand(words);
    if (this.#isOwnGateway(url.href)) return true;
    // The port alone does not tell, since `toolyard stdio` may be standing in on a spare one.
    const looksOurs = hasOurName || Object.values(headers).some((value) => value.includes(KEY_PREFIX));
    return isLoopbackHost(url.hostname) && looksOurs;
  }

  /** Splits a tool's name after the prefix that the agent makes of a known server's name. */
  split(name: string, prefixOf: (server: string) => string): { server: string; tool: string } | undefined {
    const server = this.#names.find((known) => name.startsWith(prefixOf(known)));
    return server === undefined ? undefined : { server, tool: name.slice(prefixOf(server).length) };
  }
}

/** Splits `mcp__<server>__<tool>`, with the server as that name spells it. */
export function splitMcpName(name: string): { server: string; tool: string } | undefined {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  return server && tool ? { server, tool } : undefined;
}

/** The servers under `key` in each of these files. */
export function serversIn(paths: string[], key: string, parse?: (text: string) => unknown): Promise<unknown[]> {
  return Promise.all(paths.map(async (path) => (await peekAt(path, parse))[key]));
}
