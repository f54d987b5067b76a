import { once } from "node:events";
import { text as readText } from "node:stream/consumers";
import { ToolyardError } from "../domain/errors.ts";
import type { Person } from "../domain/people.ts";
import { hideAll, isSecretName, secretsInCommand, secretsInEntry, secretsInText } from "../domain/secrets.ts";
import type { ServerEntry } from "../domain/server-entry.ts";
import { commandOf, interpolate, interpolatedValues, storedSecretOf, variablesIn } from "../domain/values.ts";
import type { TeamParts } from "../team/assemble-team.ts";
import type { ReachedServer } from "../team/scopes/reach.ts";
import { ProcessGroup, type Program } from "./process-group.ts";
import type { SharedSecrets } from "./shared-secrets.ts";
import { type ShellCommand, valueShell } from "./shells.ts";

const COMMAND_MAX_MS = 10_000;
const COMMAND_OUTPUT_MAX_BYTES = 1024 * 1024;

/** Where a name's value would come from for one person, or why it has none. */
export type NamedValue =
  { state: "own" | "shared" | "environment"; value: string } | { state: "withheld" | "missing"; value?: undefined };

type Hold = (secrets: string[], whose?: { isPersons?: boolean }) => void;
/** Gives a `!command` its folder, its environment and its confinement. */
type Shell = (program: ShellCommand) => Promise<Program>;

/** Fills in `${NAME}` and `!command` values as Pi does, under the trust rules. */
export class ValueResolver {
  readonly #parts: TeamParts<"secrets" | "masker" | "settings">;

  constructor(parts: TeamParts<"secrets" | "masker" | "settings">) {
    this.#parts = parts;
  }

  /** The host's variables are the owner's secrets. A shared connection carries nobody's own. */
  lookUp(person: Person, { scope, stored }: ReachedServer, name: string, { storedOnly = false } = {}): NamedValue {
    const { secrets, settings } = this.#parts;
    const personal = !(scope.kind === "project" && stored.options.shared);
    const onOwnersMachine =
      person.role === "owner" && (scope.kind === "personal" || scope.settings.folder !== undefined);
    const variable =
      personal && onOwnersMachine && !storedOnly && Object.hasOwn(settings.environment, name)
        ? settings.environment[name]
        : undefined;
    const candidates = [
      { state: "environment", holderId: person.id, value: variable },
      { state: "own", holderId: person.id, value: personal ? secrets.get(person.id, name) : undefined },
      {
        state: "shared",
        holderId: scope.id,
        value: scope.kind === "personal" ? undefined : secrets.get(scope.id, name),
      },
    ] as const;
    const found = candidates.find(({ value }) => value);
    if (!found?.value) return { state: "missing" };
    return secrets.isGranted(found.holderId, scope, stored)
      ? { state: found.state, value: found.value }
      : { state: "withheld" };
  }

  /**
   * `notOwn` gets the secrets that the server will hold and this person may not read: the project's, by any route.
   */
  async resolve(person: Person, server: ReachedServer, shell: Shell, notOwn?: SharedSecrets): Promise<ServerEntry> {
    const { entry, scope, stored } = server;
    // Only admins define a shared connection, and all of its project reads its log.
    const masker = stored.options.shared ? this.#parts.masker : this.#parts.masker.of(person.id);
    const hold: Hold = (secrets, { isPersons = false } = {}) => {
      masker.add(...secrets);
      if (scope.kind === "project" && !isPersons) notOwn?.add(...secrets);
    };
    this.#assertNotSteered(person, server);
    hold(secretsInEntry(entry));
    const resolveAll = async (group: string, values: Record<string, string>): Promise<Record<string, string>> => {
      const resolved: [string, string][] = [];
      for (const [name, value] of Object.entries(values))
        resolved.push([name, await this.#resolveValue(person, server, `${group}.${name}`, value, shell, hold)]);
      return Object.fromEntries(resolved);
    };
    if (entry.url === undefined) return { ...entry, env: await resolveAll("env", entry.env ?? {}) };
    const clientSecret = entry.oauth?.clientSecret;
    const oauth =
      clientSecret === undefined ? entry.oauth : { ...entry.oauth, ...(await resolveAll("oauth", { clientSecret })) };
    return { ...entry, headers: await resolveAll("headers", entry.headers ?? {}), oauth };
  }

  /** A member who replaced a setting of the project's, such as an address, would choose where its other secrets go. */
  #assertNotSteered(person: Person, server: ReachedServer): void {
    if (server.scope.kind === "personal" || person.role === "owner") return;
    const uses = interpolatedValues(server.entry).flatMap(({ field, value }) =>
      [storedSecretOf(value) ?? variablesIn(value)]
        .flat()
        .map((name) => ({ field, name, state: this.lookUp(person, server, name).state })),
    );
    const shared = uses.find(({ state }) => state === "shared");
    const replaced = uses.find(
      ({ field, name, state }) =>
        state === "own" && !isSecretName(field) && this.#parts.secrets.get(server.scope.id, name),
    );
    if (!replaced || (!shared && secretsInEntry(server.entry).length === 0)) return;
    throw new ToolyardError(
      "server_down",
      `Server "${server.name}" cannot start: your own ${replaced.name} replaces the project's, and could send the project's ${shared?.name ?? "secret"} elsewhere. Under Secrets, delete your ${replaced.name}${shared ? ` or store your own ${shared.name}` : ""}.`,
    );
  }

  async #resolveValue(
    person: Person,
    server: ReachedServer,
    field: string,
    value: string,
    shell: Shell,
    hold: Hold,
  ): Promise<string> {
    const fail = (problem: string): ToolyardError =>
      new ToolyardError("server_down", `Server "${server.name}" cannot start: ${field} ${problem}`);
    const named = (name: string, storedOnly = false): string => {
      const { state, value } = this.lookUp(person, server, name, { storedOnly });
      if (state === "withheld")
        throw fail(`needs ${name}, which has not been granted to this server as it is now. Review it under Secrets.`);
      if (value === undefined) {
        const inShell =
          person.role === "owner" && !storedOnly ? "Export it before starting Toolyard, or store it" : "Store it";
        throw fail(
          `needs ${name}, which is unset or empty. ${inShell} under Secrets, or with: toolyard secret set ${name}`,
        );
      }
      // A variable such as HOME is no secret, and masking it would make every path unreadable.
      const isSecret = state !== "environment" || isSecretName(field);
      hold(isSecret ? withInnerSecrets(value) : secretsInText(value, name), { isPersons: state !== "shared" });
      return value;
    };
    const storedSecret = storedSecretOf(value);
    if (storedSecret) return named(storedSecret, true);
    const command = commandOf(value);
    if (command === undefined) return interpolate(value, named);
    const output = await runCommand(command, shell, (problem) =>
      fail(`comes from \`${hideAll(command, secretsInText(command))}\`, which ${problem}.`),
    );
    hold(withInnerSecrets(output));
    return output;
  }
}

/** A server may show only the password of a secret that is a whole URL. */
function withInnerSecrets(secret: string): string[] {
  return [secret, ...secretsInText(secret, "token"), ...secretsInCommand(secret, isSecretName)];
}

export async function runCommand(command: string, surround: Shell, fail: (problem: string) => Error): Promise<string> {
  const group = new ProcessGroup(await surround(valueShell(command)));
  const { child } = group;
  const giveUp = Promise.withResolvers<never>();
  const timer = setTimeout(() => giveUp.reject(fail(`took over ${COMMAND_MAX_MS / 1000} s`)), COMMAND_MAX_MS);
  let bytes = 0;
  child.stdin.end();
  child.stderr.resume();
  const output = readText(child.stdout);
  child.stdout.on(
    "data",
    (chunk: Buffer) => (bytes += chunk.length) > COMMAND_OUTPUT_MAX_BYTES && giveUp.reject(fail("printed over 1 MiB")),
  );
  try {
    const [printed, [code]] = await Promise.race([Promise.all([output, once(child, "exit")]), giveUp.promise]);
    if (code !== 0) throw fail(`exited with code ${code}`);
    if (printed.trim() === "") throw fail("printed nothing");
    return printed.trim();
  } finally {
    clearTimeout(timer);
    void group.stop();
  }
}
