import { resolve } from "node:path";
import { ToolyardError } from "../domain/errors.ts";
import type { OAuthSettings, ServerEntry, ServerOptions } from "../domain/server-entry.ts";

/** The flags of `pi mcp add`. */
export interface EntryFlags {
  url?: string;
  openapi?: string;
  registry?: string;
  env?: string[];
  cwd?: string;
  header?: string[];
  bearerTokenEnvVar?: string;
  oauthGrantType?: OAuthSettings["grantType"];
  oauthScope?: string;
  oauthMetadataUrl?: string;
  oauthClientId?: string;
  oauthClientSecret?: string;
  oauthCallbackPort?: string;
  oauthClientName?: string;
  oauthClientRegistration?: OAuthSettings["clientRegistration"];
  exposure?: ServerEntry["exposure"];
  description?: string;
  sse?: boolean;
}

export interface ConfineFlags {
  confine?: boolean;
  allowFolder?: string[];
  allowHost?: string[];
}

const usage = (message: string): ToolyardError => new ToolyardError("invalid_input", message);

const flagOf = (option: string): string => `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;

/** Builds the entry as Pi would write it. Its values are checked where every edit is. */
export function entryFromFlags(words: readonly string[], flags: EntryFlags): ServerEntry {
  const { url, exposure, description } = flags;
  const stray = Object.keys(flags).find((flag) =>
    (flags.registry ? /^(url|openapi|env|cwd|header|bearer|oauth|sse)/ : /^(via|set)$/).test(flag),
  );
  if (stray) throw usage(`${flagOf(stray)} ${flags.registry ? "does not go with" : "needs"} --registry.`);
  if (flags.registry && words.length > 0) throw usage("With --registry, the command comes from the registry.");
  if (flags.registry) return withoutEmpty({ exposure, description });
  const isLocal = (url ?? flags.openapi) === undefined;
  if (isLocal === (words.length === 0)) throw usage("Give either a command after --, or --url, or --openapi.");
  if (flags.openapi && flags.sse) throw usage("--sse is not for a REST API.");
  if (/^https?:\/\//.test(words[0] ?? "")) throw usage("That is a URL, not a command. Put --url before it.");
  const misplaced = Object.keys(flags).find((flag) =>
    (isLocal ? /^(header|bearer|oauth|sse)/ : /^(env|cwd|confine)$/).test(flag),
  );
  if (misplaced) {
    throw usage(`${flagOf(misplaced)} is only for a server with ${isLocal ? "--url" : "a command"}.`);
  }
  const [command, ...args] = words;
  const bearer = flags.bearerTokenEnvVar && { Authorization: `Bearer \${${flags.bearerTokenEnvVar}}` };
  const oauth = withoutEmpty({
    grantType: flags.oauthGrantType,
    clientId: flags.oauthClientId,
    clientSecret: flags.oauthClientSecret,
    callbackPort: flags.oauthCallbackPort === undefined ? undefined : Number(flags.oauthCallbackPort),
    clientName: flags.oauthClientName,
    clientRegistration: flags.oauthClientRegistration,
    scope: flags.oauthScope,
    authServerMetadataUrl: flags.oauthMetadataUrl,
  });
  const headers = { ...pairs("--header", flags.header), ...bearer };
  return withoutEmpty({
    type: flags.sse ? "sse" : undefined,
    command,
    args,
    env: pairs("--env", flags.env),
    cwd: flags.cwd,
    url,
    headers,
    oauth,
    exposure,
    description,
  });
}

export function confineFromFlags({ confine, allowFolder, allowHost }: ConfineFlags): ServerOptions["confine"] {
  if (!confine && (allowFolder || allowHost)) throw usage("--allow-folder and --allow-host need --confine.");
  const folders = allowFolder?.map((folder) => (/^~(\/|$)/.test(folder) ? folder : resolve(folder)));
  return confine && withoutEmpty({ folders, hosts: allowHost });
}

export function pairs(flag: string, given: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    given.map((pair) => {
      const at = pair.indexOf("=");
      // The value may be a secret, so it is not quoted.
      if (at <= 0) throw usage(`${flag} takes NAME=VALUE, with an equals sign.`);
      return [pair.slice(0, at), pair.slice(at + 1)];
    }),
  );
}

function withoutEmpty<T extends object>(fields: T): T {
  return Object.fromEntries(
    Object.entries(fields).filter(
      ([, value]) => value !== undefined && (typeof value !== "object" || Object.keys(value).length > 0),
    ),
  ) as T;
}
