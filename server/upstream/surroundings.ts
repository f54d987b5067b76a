import { join } from "node:path";
import { ANY_HOST, confinementOf } from "../domain/confinement.ts";
import { ToolyardError } from "../domain/errors.ts";
import type { Person } from "../domain/people.ts";
import { addressOf } from "../domain/scope.ts";
import { commandOf, variablesIn } from "../domain/values.ts";
import type { TeamParts } from "../team/assemble-team.ts";
import type { ReachedServer } from "../team/scopes/reach.ts";
import type { Confinement } from "./confinement/confine.ts";
import { expandHome } from "./folders.ts";
import type { Program } from "./process-group.ts";
import { networkVariables, safeEnvironment } from "./safe-environment.ts";
import { ownFolder } from "./server-folders.ts";

/** One person's use of one server, in one folder. */
export interface Target {
  person: Person;
  server: ReachedServer;
  folder?: string;
  /** It is told its folder, as it would be by the agent that it follows. */
  roots?: boolean;
  /** The server is told that the client shows MCP Apps. */
  apps?: boolean;
}

export interface SurroundingsParts extends TeamParts<"settings" | "preferences"> {
  /** Lets a later start find the children of this run. */
  runMark: Record<string, string>;
}

type Command = Pick<Program, "command" | "args">;

/** What a program on the host starts with: its folder, its environment and its confinement. */
export class Surroundings {
  readonly #parts: SurroundingsParts;

  constructor(parts: SurroundingsParts) {
    this.#parts = parts;
  }

  /** Changes when a running program would have to be confined differently. */
  fingerprint(target: Target): unknown {
    const { confine } = target.server.stored.options;
    return isConfined(target) && [confine, this.#parts.preferences.get("confinedPaths")];
  }

  /** Without a folder a server gets one of its own, never the one that Toolyard was started in. */
  folderOf(target: Target): string {
    const { person, server, folder } = target;
    // Every program and every `!command` value passes here, whether for a connection or a sign-in.
    if (!server.runsHere) {
      throw new ToolyardError(
        "server_down",
        `Server "${server.name}" runs on each agent's own machine, so the gateway does not start it. Get it with toolyard sync, or ask an admin to run it on the host.`,
      );
    }
    if (folder !== undefined) return folder;
    const { settings } = this.#parts;
    const steps = [addressOf(server.scope), server.name];
    const formerly = join(settings.home, "folders", server.stored.options.shared ? "shared" : person.id, ...steps);
    return ownFolder(settings, [holderOf(target), ...steps], formerly);
  }

  /** `program` has only the variables of the entry's `env`. */
  async forServer(target: Target, program: Program, note: (message: string) => void): Promise<Program> {
    if (!isConfined(target)) return { ...program, env: { ...this.#inherited(target), ...program.env } };
    const { server, folder } = target;
    const { confine: chosen } = server.stored.options;
    const { PATH = "" } = this.#parts.settings.environment;
    const inherited = chosen
      ? { PATH, ...networkVariables(this.#parts.settings.environment), ...this.#parts.runMark }
      : this.#inherited(target);
    // In a project each member fills in ${NAME} with a secret of their own, which must not open a path.
    const written = Object.entries(server.entry.env ?? {}).filter(
      ([, value]) => commandOf(value) === undefined && variablesIn(value).length === 0,
    );
    return this.#confine(
      { ...program, env: { ...inherited, ...program.env } },
      {
        ...this.#confinementOf(target),
        naming: server.scope.kind === "personal" ? program.env : Object.fromEntries(written),
        folders: [...(folder === undefined || chosen ? [] : [folder]), ...(server.entry.cwd ? [program.cwd] : [])],
        note,
      },
    );
  }

  /** For a `!command` value. The owner's own are not confined, since they fetch the owner's credentials. */
  async forValue(target: Target, shell: Command): Promise<Program> {
    const program = { ...shell, cwd: this.folderOf(target), env: this.#inherited(target) };
    if (!isConfined(target)) return program;
    // Not in a folder where the confined server may have left something for it to run.
    if (isOwnersOwn(target)) return { ...program, cwd: ownFolder(this.#parts.settings, ["commands"]) };
    const folders = target.folder === undefined ? [] : [target.folder];
    return this.#confine(program, { ...this.#confinementOf(target), naming: {}, folders, note: () => {} });
  }

  /** For the workspace's `bash`. Its command is a model's, so what it names opens nothing. */
  async forWorkspace(person: Person, scopeId: string, folder: string, shell: Command): Promise<Program> {
    const { settings, runMark } = this.#parts;
    const isOwner = person.role === "owner";
    const inherited =
      isOwner && scopeId === person.id ? settings.environment : safeEnvironment(settings.environment, false);
    const where = { command: shell.command, args: [], cwd: folder, env: { ...inherited, ...runMark } };
    const program = isOwner
      ? where
      : await this.#confine(where, {
          ...{ subject: "The workspace's bash", naming: {}, folders: [], granted: [folder], hosts: [ANY_HOST] },
          ...{ own: [ownFolder(settings, ["homes", person.id, scopeId, ".workspace"])], guardsCode: false },
          note: () => {},
        });
    return { ...program, args: [...program.args, ...shell.args] };
  }

  #inherited(target: Target): Record<string, string> {
    const { settings, runMark } = this.#parts;
    const servesOnlyOwner = target.person.role === "owner" && !target.server.stored.options.shared;
    const inherited = isOwnersOwn(target)
      ? settings.environment
      : safeEnvironment(settings.environment, servesOnlyOwner);
    return { ...inherited, ...runMark };
  }

  #confinementOf(target: Target): Pick<Confinement, "subject" | "granted" | "own" | "hosts" | "guardsCode"> {
    const { name, scope, stored } = target.server;
    const { folders = [], hosts = [] } = stored.options.confine || { hosts: [ANY_HOST] };
    const home = ownFolder(this.#parts.settings, ["homes", holderOf(target), scope.id, name]);
    return {
      subject: `Server "${name}"`,
      granted: folders.map(expandHome),
      own: target.folder === undefined ? [home, this.folderOf(target)] : [home],
      hosts,
      guardsCode: true,
    };
  }

  async #confine(program: Program, confinement: Omit<Confinement, "listed" | "runMark">): Promise<Program> {
    const { settings, preferences, runMark } = this.#parts;
    const { confine } = await import("./confinement/confine.ts");
    return confine(
      program,
      { ...confinement, listed: preferences.get("confinedPaths").map(expandHome), runMark },
      settings,
    );
  }
}

function isConfined({ person, server }: Target): boolean {
  return ["default", "chosen"].includes(confinementOf(person, server.scope.kind === "project", server.stored.options));
}

const isOwnersOwn = ({ person, server }: Target): boolean =>
  person.role === "owner" && server.scope.kind === "personal";

function holderOf({ person, server: { scope, stored } }: Target): string {
  return scope.kind === "project" && stored.options.shared && stored.options.runsOn === "host" ? "shared" : person.id;
}
