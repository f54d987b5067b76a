import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Transport } from "@modelcontextprotocol/client";
import { attempt, ToolyardError } from "../domain/errors.ts";
import { mayRunPrograms } from "../domain/people.ts";
import { digestOf } from "../domain/pins.ts";
import { type ServerEntry, transportKind, transportOf } from "../domain/server-entry.ts";
import type { Settings } from "../domain/settings.ts";
import { secretNamesIn } from "../team/scopes/secrets.ts";
import { exchangeThrough } from "./network/download.ts";
import type { OAuth } from "./oauth/oauth.ts";
import type { Outbound } from "./network/outbound.ts";
import type { AgentMachines } from "./agent-machines.ts";
import { expandHome, isSafeRoot } from "./folders.ts";
import { legacySseTransport, streamableHttpTransport } from "./http-transport.ts";
import type { OAuthTarget } from "./oauth/target.ts";
import type { ApiDocuments, DocumentPlace } from "./openapi/api-documents.ts";
import type { Program } from "./process-group.ts";
import type { RootsPolicy } from "./server-requests.ts";
import { SharedSecrets } from "./shared-secrets.ts";
import { type OutputLog, StdioTransport } from "./stdio-transport.ts";
import type { Surroundings, Target } from "./surroundings.ts";
import type { ValueResolver } from "./value-resolver.ts";

export interface LauncherParts {
  settings: Settings;
  machines: AgentMachines;
  values: ValueResolver;
  oauth: OAuth;
  outbound: Outbound;
  surroundings: Surroundings;
  apiDocuments: ApiDocuments;
}

/** Whoever connects, a project's URL may have been written by any of its editors. */
function isGuarded({ person, server }: Target): boolean {
  return server.scope.kind === "personal" ? !mayRunPrograms(person) : !server.stored.options.reachesPrivate;
}

export function documentPlaceOf(target: Target): DocumentPlace {
  return { scope: target.server.scope, source: target.server.entry.openapi ?? "", guarded: isGuarded(target) };
}

/** Turns a server's settings into transports that are ready to start. */
export class Launcher {
  readonly #parts: LauncherParts;

  constructor(parts: LauncherParts) {
    this.#parts = parts;
  }

  /** Values are resolved once here, however many transports the connection then needs. */
  async prepare(target: Target, log: OutputLog, onTokenSent?: () => void): Promise<() => Transport> {
    const { name, entry } = target.server;
    if (entry.auth) {
      throw new ToolyardError(
        "server_down",
        `Server "${name}" uses the credential of Pi's provider "${entry.auth.provider}", so only Pi can connect to it.`,
      );
    }
    if (target.server.machine !== undefined) return this.#onMachine(target.server.machine, target, log);
    const notOwn = new SharedSecrets();
    if (transportKind(entry) === "stdio") {
      const program = await this.#program(target, notOwn, log);
      return () => notOwn.transport(log, (masked) => new StdioTransport(program, masked));
    }
    const access = await this.oauthTarget(target, notOwn);
    const { url, headers = {}, oauth } = access.entry;
    // A token that the project's secret earns is no more the caller's than that secret is.
    const onClientToken = notOwn.isIn(oauth?.clientSecret ?? "") ? (token: string) => notOwn.add(token) : () => {};
    const fetch = this.#parts.oauth.connectionClient(access, onClientToken, onTokenSent);
    if (entry.type === "openapi") {
      const { ApiTransport } = await import("./openapi/api-transport.ts");
      const document = this.#parts.apiDocuments.of(documentPlaceOf(target));
      const bare = this.#parts.outbound.exchange({ guarded: isGuarded(target) });
      const signedIn = oauth && exchangeThrough(fetch);
      return () => notOwn.transport(log, () => new ApiTransport(document, { url, headers, bare, signedIn }));
    }
    const newTransport = transportKind(entry) === "sse" ? legacySseTransport : streamableHttpTransport;
    return () => notOwn.transport(log, () => newTransport({ url, headers, fetch }));
  }

  /** For a remote server only. */
  async oauthTarget(target: Target, notOwn?: SharedSecrets): Promise<OAuthTarget> {
    const { person, server } = target;
    const entry = await this.#resolve(target, notOwn);
    return {
      person,
      scope: server.scope,
      name: server.name,
      entry: { ...entry, url: entry.url ?? "" },
      fetch: this.#parts.outbound.client({ guarded: isGuarded(target) }),
    };
  }

  rootsPolicy({ server, folder, roots }: Target): RootsPolicy | undefined {
    const isSafe = (path: string): boolean => isSafeRoot(path, this.#parts.settings);
    if (!roots && !server.stored.options.roots) return undefined;
    if (folder !== undefined)
      return isSafe(folder) ? { own: [{ uri: pathToFileURL(folder).href, name: basename(folder) }] } : undefined;
    if (transportKind(server.entry) === "stdio") return undefined;
    // A URL that names no local path is refused.
    return { allowFromClient: (uri) => attempt(() => isSafe(fileURLToPath(uri))) ?? false };
  }

  #onMachine(machine: string, { person, server }: Target, log: OutputLog): () => Transport {
    const granted = secretNamesIn(server.entry).filter(
      (name) => this.#parts.values.lookUp(person, server, name, { storedOnly: true }).state === "own",
    );
    const request = { server: server.name, digest: digestOf(transportOf(server.entry)), granted };
    return () => this.#parts.machines.transport(machine, request, log);
  }

  async #program(target: Target, notOwn: SharedSecrets, log: OutputLog): Promise<Program> {
    const { surroundings } = this.#parts;
    const base = surroundings.folderOf(target);
    const { command = "", args = [], cwd = "." } = target.server.entry;
    const folder = resolve(base, expandHome(cwd));
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new ToolyardError(
        "server_down",
        `Server "${target.server.name}" cannot start: its folder ${folder} does not exist.`,
      );
    }
    const { env = {} } = await this.#resolve(target, notOwn);
    const program = { command: expandHome(command), args: args.map(expandHome), cwd: folder, env };
    return surroundings.forServer(target, program, (message) => log("stderr", message));
  }

  #resolve(target: Target, notOwn?: SharedSecrets): Promise<ServerEntry> {
    const { values, surroundings } = this.#parts;
    return values.resolve(target.person, target.server, (shell) => surroundings.forValue(target, shell), notOwn);
  }
}
