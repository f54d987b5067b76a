import { resolve } from "node:path";
import { type Login, readState } from "../agents/sync/laptop/laptop-home.ts";
import { questionId } from "../agents/sync/laptop/team-file.ts";
import { projectFileIn } from "../agents/sync/project-folder.ts";
import { answerOf } from "../domain/api-answer.ts";
import type { StartRequest } from "../domain/machine-frames.ts";
import type { Masker } from "../domain/masker.ts";
import { digestOf } from "../domain/pins.ts";
import { isSecretName } from "../domain/secrets.ts";
import { type ServerEntry, transportOf } from "../domain/server-entry.ts";
import type { Settings } from "../domain/settings.ts";
import { commandOf, interpolate, storedSecretOf, variablesIn } from "../domain/values.ts";
import type { LinkedCheckout } from "../gateway/linked-checkout.ts";
import { expandHome } from "../upstream/folders.ts";
import type { Program } from "../upstream/process-group.ts";
import { safeEnvironment } from "../upstream/safe-environment.ts";
import { runCommand } from "../upstream/value-resolver.ts";
import { loginApi } from "./backend.ts";

/** The programs that this machine may run for a linked project: those of the entries that `toolyard sync` has had a yes for. */
export class AgreedPrograms {
  readonly #settings: Settings;
  readonly #login: Login;
  readonly #checkout: LinkedCheckout;

  constructor(settings: Settings, login: Login, checkout: LinkedCheckout) {
    this.#settings = settings;
    this.#login = login;
    this.#checkout = checkout;
  }

  /** Read each time, so that a yes counts at once. Never from the project's file, which anyone can change through git. */
  entries(): Map<string, ServerEntry> {
    const path = projectFileIn(this.#checkout.linked);
    const { agreed = [], mayRun = [] } = readState(this.#settings.home, this.#login.url).files[path] ?? {};
    return new Map(
      agreed.filter(([name, entry]) => entry.command === undefined || mayRun.includes(questionId(path, name, entry))),
    );
  }

  async programFor({ server, digest, granted }: StartRequest, masker: Masker): Promise<Program> {
    const entry = this.entries().get(server);
    if (entry?.command === undefined || digestOf(transportOf(entry)) !== digest)
      throw new Error("you have not said yes to its command as it is now. Run: toolyard sync, in a terminal");
    const { environment } = this.#settings;
    // What the server answers goes to the team's Toolyard, so it gets only the variables that the person was shown.
    const inherited = safeEnvironment(environment, true);
    const { folder } = this.#checkout;

    const valueOf = async (field: string, name: string, { storedOnly = false } = {}): Promise<string> => {
      const exported = !storedOnly && Object.hasOwn(environment, name) ? environment[name] : undefined;
      const value = exported || (granted.includes(name) && (await this.#storedSecret(name)));
      if (!value) throw new Error(`env.${field} needs ${name}. Export it, or store it and grant it under Secrets`);
      if (!exported || isSecretName(field) || isSecretName(name)) masker.add(value);
      return value;
    };
    const resolved = async (field: string, value: string): Promise<string> => {
      const [stored, command] = [storedSecretOf(value), commandOf(value)];
      if (stored) return valueOf(field, stored, { storedOnly: true });
      if (command === undefined) {
        const values = new Map<string, string>();
        for (const name of variablesIn(value)) values.set(name, await valueOf(field, name));
        return interpolate(value, (name) => values.get(name) ?? "");
      }
      const output = await runCommand(
        command,
        async (shell) => ({ ...shell, cwd: folder, env: { ...environment } }),
        (problem) => new Error(`the command of env.${field} ${problem}`),
      );
      masker.add(output);
      return output;
    };

    const env = { ...inherited };
    for (const [field, value] of Object.entries(entry.env ?? {})) env[field] = await resolved(field, value);
    const cwd = resolve(folder, expandHome(entry.cwd ?? "."));
    return { command: expandHome(entry.command), args: (entry.args ?? []).map(expandHome), cwd, env };
  }

  async #storedSecret(name: string): Promise<string> {
    return (await answerOf(loginApi(this.#login).secrets[":name"].$get({ param: { name } }))).value;
  }
}
