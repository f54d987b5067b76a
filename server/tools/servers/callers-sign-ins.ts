import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import { usesClientCredentials, usesOAuth } from "../../domain/server-entry.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import type { Connection } from "../../upstream/connection.ts";
import type { Launcher } from "../../upstream/launcher.ts";
import type { OAuth, ServerSignInStatus } from "../../upstream/oauth/oauth.ts";
import type { Bearer, ServerSignInFlow } from "../../upstream/oauth/server-sign-in-flow.ts";
import { serverSignInId, type ServerSignInTarget, signInTarget } from "../../upstream/oauth/target.ts";
import type { Catalogs } from "../catalog/catalogs.ts";

export interface CallersSignInParts extends UpstreamParts<"oauth" | "connections" | "launcher" | "reach"> {
  catalogs: Catalogs;
}

/** A caller's sign-ins to remote servers, by the names that those have in their scope. */
export class CallersSignIns {
  readonly #parts: CallersSignInParts;

  constructor(parts: CallersSignInParts) {
    this.#parts = parts;
  }

  list(caller: Caller): Promise<(ServerSignInStatus & { server: string })[]> {
    const { oauth } = this.#parts;
    return Promise.all(this.#targetsOf(caller).map(async (it) => ({ server: it.name, ...(await oauth.status(it)) })));
  }

  targetOf(caller: Caller, name: string): ServerSignInTarget {
    return signInTarget(caller.person, this.#serverOf(caller, name));
  }

  bearerOf({ person }: Caller): Bearer {
    return { person, resolve: (scopeId, name) => this.#resolve({ person, scopeId }, name) };
  }

  async start(
    caller: Caller,
    name: string,
    options: Parameters<ServerSignInFlow["start"]>[1],
  ): ReturnType<ServerSignInFlow["start"]> {
    await this.#assertMayChange(caller, this.targetOf(caller, name));
    // The server's refusal says where its metadata is, and which scopes it wants.
    await this.#parts.catalogs.view(caller).server(name)?.connection.warm();
    return this.#parts.oauth.flow.start(await this.#resolve(caller, name), options);
  }

  async signOut(caller: Caller, name: string): ReturnType<OAuth["signOut"]> {
    const target = this.targetOf(caller, name);
    await this.#assertMayChange(caller, target);
    const using = (): Connection[] =>
      this.#parts.connections
        .all()
        .filter(
          ({ state, target: { person, server } }) =>
            state !== "stopped" &&
            usesOAuth(server.entry) &&
            serverSignInId(signInTarget(person, server)) === serverSignInId(target),
        );
    // Sessions are ended while the token still opens the door.
    const live = using();
    await Promise.all(live.map((connection) => connection.stop()));
    const result = await this.#parts.oauth.signOut(target, () => this.#resolve(caller, name));
    await Promise.all([...new Set([...live, ...using()])].map((connection) => connection.reconnect()));
    return result;
  }

  #targetsOf(caller: Caller): ServerSignInTarget[] {
    const servers = this.#parts.reach.serversOf(caller).filter(({ entry }) => usesOAuth(entry));
    return servers.map((server) => signInTarget(caller.person, server));
  }

  #resolve(caller: Caller, name: string): ReturnType<Launcher["oauthTarget"]> {
    return this.#parts.launcher.oauthTarget(this.#parts.connections.targetOf(caller, this.#serverOf(caller, name)));
  }

  #serverOf(caller: Caller, name: string): ReachedServer {
    const server = this.#parts.reach.require(caller, name);
    const { entry } = server;
    if (usesOAuth(entry)) return server;
    const why = entry.auth
      ? `it uses the credential of Pi's provider "${entry.auth.provider}"`
      : usesClientCredentials(entry)
        ? "it signs in by itself, with client credentials"
        : entry.url
          ? "it has an Authorization header"
          : "it is a local server";
    const what = usesClientCredentials(entry) ? "takes no person's sign-in" : "does not use OAuth";
    throw new ToolyardError("conflict", `"${name}" ${what}: ${why}.`);
  }

  /** Scopes share a sign-in by name and URL, so a project's key could otherwise replace or end a personal one. */
  async #assertMayChange({ person, projectOnly }: Caller, target: ServerSignInTarget): Promise<void> {
    if (projectOnly && (await this.#parts.oauth.isWithheld(target, this.#targetsOf({ person, scopeId: person.id }))))
      throw new ToolyardError(
        "forbidden",
        `A project's key cannot change its holder's sign-in to "${target.name}", which may be in use elsewhere. Use the browser.`,
      );
  }
}
