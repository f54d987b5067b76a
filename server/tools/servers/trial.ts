import { type ErrorCode, ToolyardError } from "../../domain/errors.ts";
import { type Caller, mayRunPrograms } from "../../domain/people.ts";
import { unmaskEntry } from "../../domain/secrets.ts";
import type { ServerEntry, ServerOptions } from "../../domain/server-entry.ts";
import { assertMaySave } from "../../team/scopes/server-rules.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import { Connection } from "../../upstream/connection.ts";
import { type LogLine, ServerLog } from "../../upstream/server-log.ts";

const IDLE_MS = 60_000;

/** One line of a trial's answer. The last is a `done`. */
export type TrialEvent =
  | { log: LogLine }
  | {
      done: {
        state: "connected" | "failed" | "needs-auth";
        tools: string[];
        problem?: { code: ErrorCode; message: string; stderr?: string };
      };
    };

export type TrialParts = UpstreamParts<"scopes" | "addresses" | "launcher" | "masker">;

/** Throws unless the caller could save that server. The function that it returns connects once, and saves nothing. */
export function prepareTrial(
  { scopes, launcher, masker, addresses }: TrialParts,
  { person, scopeId, projectOnly }: Caller,
  { name, entry: given, ...options }: { name: string; entry: ServerEntry } & Pick<ServerOptions, "confine">,
): (signal: AbortSignal, send: (event: TrialEvent) => Promise<void>) => Promise<void> {
  const scope = scopes.require(scopeId);
  const entry = unmaskEntry(given, {});
  if (entry.type === "openapi")
    throw new ToolyardError("invalid_input", "A REST API has no connection to test. Add it, and call a tool.");
  // It runs as one of the caller's own servers, so no secret of the project's can reach it.
  const own = { ...scopes.own(person), servers: [] };
  assertMaySave(person, own, { name, before: undefined, after: { entry, options } }, (url) =>
    addresses.isOwnGateway(url),
  );
  const stored = { name, revision: 0, entry, options: { ...options, reachesPrivate: mayRunPrograms(person) } };
  // A project's key must not reach its holder's secrets or sign-ins either, so it gets a project with no grants.
  const stranger = { ...scope, id: "trial", settings: own.settings, members: own.members, servers: [stored] };
  const server = { name, entry, stored, scope: projectOnly ? stranger : own, enabled: true, runsHere: true };

  return async (signal, send) => {
    const connection = new Connection({ person, server, folder: scope.settings.folder }, undefined, Promise.resolve(), {
      launcher,
      masker: masker.of(person.id),
      log: new ServerLog(masker.of(person.id), (log) => void send({ log })),
      shared: false,
      idleMs: () => IDLE_MS,
      remember: async (listing) => listing,
      onChange: () => {},
    });
    signal.addEventListener("abort", () => void connection.retire());
    await connection.warm();
    const { state, problem, listing } = connection;
    const tools = listing?.tools.map((tool) => tool.name) ?? [];
    await connection.retire();
    await send({
      done: {
        state: state === "connected" || state === "needs-auth" ? state : "failed",
        tools,
        problem: problem && { code: problem.code, message: problem.message, stderr: problem.stderr },
      },
    });
  };
}
