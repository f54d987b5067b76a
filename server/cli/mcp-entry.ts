import { resolve } from "node:path";
import { Command, Option } from "commander";
import { ToolyardError } from "../domain/errors.ts";
import { filterValues } from "../domain/objects.ts";
import { WAY_KINDS } from "../domain/registry.ts";
import { type OAuthSettings, type ServerEntry, type ServerOptions, usesOAuth } from "../domain/server-entry.ts";
import type { ApiClient } from "./backend.ts";
import { LOCAL_FLAG } from "./project-here.ts";
import { PROJECT_FLAG } from "./terminal.ts";

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The flags of `pi mcp add`, and ours. */
export const addCommand = new Command("add")
  .description("add a server, or replace the one of that name")
  .usage("<name> [options] (--url <url> | --openapi <file|url> | --registry <name> | -- <command> [args...])")
  .argument("<name>")
  .argument("[command...]")
  .option(...PROJECT_FLAG)
  .option(...LOCAL_FLAG)
  .option("--exposure <mode>", "codemode (the default), deferred, direct or hidden")
  .option("--description <text>", "what the server is for, in a sentence")
  .option("--read-only", "hide every tool that is not annotated as read-only")
  .option("--env <NAME=VALUE>", "a variable for the command; repeatable", repeated)
  .option("--cwd <folder>", "where the command runs")
  .addOption(new Option("--runs-on <machine>", "where a project's command runs").choices(["host", "agent"]))
  .option("--per-person", "one process for all your client sessions, in place of one each")
  .option("--confine", "let it reach only the paths that it names, and the folders and hosts given here")
  .option("--allow-folder <folder>", "with --confine: a folder that it may read and write; repeatable", repeated)
  .option("--allow-host <host>", "with --confine: a host that it may reach, or * for any; repeatable", repeated)
  .option("--no-confine", "run it unconfined, also for other people")
  .option("--url <url>", "a remote server, or the base URL of a REST API")
  .option("--openapi <file|url>", "a REST API, by its OpenAPI document")
  .option("--registry <name>", "a server of the MCP registry, by the name that mcp find shows")
  .addOption(new Option("--via <kind>", "with --registry: which of its packages").choices(WAY_KINDS))
  .option("--set <NAME=VALUE>", "with --registry: one of its settings; repeatable", repeated)
  .option("-y, --yes", "with --registry: do not ask")
  .option("--sse", "it speaks only legacy SSE")
  .option("--header <NAME=VALUE>", "a header to send; repeatable", repeated)
  .option("--bearer-token-env-var <NAME>", "send Authorization: Bearer ${NAME}")
  .option("--oauth-client-id <id>", "a registered OAuth client")
  .option("--oauth-client-secret <secret>", "its secret, a ${NAME} or a !command")
  .option("--oauth-callback-port <port>", "the port of its redirect URI")
  .option("--oauth-client-name <name>", "the name to register under")
  .option("--oauth-client-registration <mode>", "auto, dcr or cimd")
  .option("--oauth-grant-type <grant>", "client_credentials, for a client that acts as itself")
  .option("--oauth-scope <scopes>", "the scopes to ask for, with spaces between them")
  .option("--oauth-metadata-url <url>", "the authorization server's metadata, where discovery does not find it");

export type AddFlags = ReturnType<typeof addCommand.opts>;

/** Where `mcp add` gets a server from. `given` is what the flags say of its entry. */
export type AdditionSource = (
  api: ApiClient,
  param: { scope: string },
  flags: AddFlags,
  given: ServerEntry,
) => Promise<{
  entry: ServerEntry;
  options?: ServerOptions & { pinned: true };
  secrets?: Record<string, string>;
  /** `project` is the flag that names the server's project, if it has one. */
  nextSteps(name: string, project: string): string[];
}>;

export const plainAddition: AdditionSource = async (_api, _param, _flags, entry) => ({
  entry,
  nextSteps: (name, project) => [
    `Check it with: toolyard mcp list${usesOAuth(entry) ? `. If it needs a sign-in: toolyard mcp login ${name}` : ""}`,
    ...(project ? [`To hold later changes to its tools for review: toolyard mcp pin ${name}${project}`] : []),
  ],
});

const usage = (message: string): ToolyardError => new ToolyardError("invalid_input", message);

const flagOf = (option: string): string => `--${option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;

/** Builds the entry as Pi would write it. Its values are checked where every edit is. */
export function entryFromFlags(words: readonly string[], flags: AddFlags): ServerEntry {
  const { url, description } = flags;
  const exposure = flags.exposure as ServerEntry["exposure"];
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
    grantType: flags.oauthGrantType as OAuthSettings["grantType"],
    clientId: flags.oauthClientId,
    clientSecret: flags.oauthClientSecret,
    callbackPort: flags.oauthCallbackPort === undefined ? undefined : Number(flags.oauthCallbackPort),
    clientName: flags.oauthClientName,
    clientRegistration: flags.oauthClientRegistration as OAuthSettings["clientRegistration"],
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

export function confineFromFlags({ confine, allowFolder, allowHost }: AddFlags): ServerOptions["confine"] {
  if (!confine && (allowFolder || allowHost)) throw usage("--allow-folder and --allow-host need --confine.");
  const folders = allowFolder?.map((folder) => (/^~(\/|$)/.test(folder) ? folder : resolve(folder)));
  return confine && withoutEmpty({ folders, hosts: allowHost });
}

export function pairs(flag: string, given: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    given.map((pair) => {
      const at = pair.indexOf("=");
      // The value may be a secret, so it is not quoted. In curl's "Name: value", an equals sign is a part of that value.
      if (at <= 0 || (flag === "--header" && /^[\w-]+:/.test(pair)))
        throw usage(`${flag} takes NAME=VALUE, with an equals sign.`);
      return [pair.slice(0, at), pair.slice(at + 1)];
    }),
  );
}

function withoutEmpty<T extends object>(fields: T): T {
  return filterValues(
    fields,
    (value) => value !== undefined && (typeof value !== "object" || Object.keys(value as object).length > 0),
  );
}
