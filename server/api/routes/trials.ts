import { Hono } from "hono";
import { stream } from "hono/streaming";
import { z } from "zod";
import { confineOption } from "../../domain/confinement-rules.ts";
import type { ErrorCode } from "../../domain/errors.ts";
import { mayRunPrograms } from "../../domain/people.ts";
import { unmaskEntry } from "../../domain/secrets.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { assertMaySave } from "../../team/scopes/server-rules.ts";
import { Connection } from "../../upstream/connection.ts";
import { type LogLine, ServerLog } from "../../upstream/server-log.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { anyObject, input } from "../input.ts";

const IDLE_MS = 60_000;
/** Past this the client is not keeping up with the log, and lines are skipped. */
const UNSENT_LOG_MAX_CHARS = 1024 * 1024;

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

export function trialRoutes({
  allow,
  scopes,
  launcher,
  masker,
  addresses,
  activity,
}: RouteParts<"scopes" | "launcher" | "masker" | "addresses" | "activity">) {
  return new Hono<ApiEnv>().post(
    "/scopes/:scope/trials",
    allow("editor", "Connect to a server without saving it. The answer is JSON lines: its log, then the outcome"),
    input("json", z.object({ name: z.string(), entry: anyObject<ServerEntry>(), confine: confineOption.optional() })),
    (context) => {
      const { caller, scope } = context.var;
      const { person } = caller;
      const { name, entry: given, confine } = context.req.valid("json");
      const entry = unmaskEntry(given, {});
      // It runs as one of the caller's own servers, so no secret of the project's can reach it.
      const own = { ...scopes.own(person), servers: [] };
      assertMaySave(person, own, { name, before: undefined, after: { entry, options: { confine } } }, (url) =>
        addresses.isOwnGateway(url),
      );
      const stored = { name, revision: 0, entry, options: { confine, reachesPrivate: mayRunPrograms(person) } };
      // A project's key must not reach its holder's secrets or sign-ins either, so it gets a project with no grants.
      const stranger = { ...scope, id: "trial", settings: own.settings, members: own.members, servers: [stored] };
      const server = { name, entry, stored, scope: caller.projectOnly ? stranger : own, enabled: true, runsHere: true };

      context.header("content-type", "application/x-ndjson");
      context.header("x-accel-buffering", "no");
      return stream(context, async (output) => {
        let unsentChars = 0;
        const send = async (event: TrialEvent): Promise<void> => {
          if ("log" in event && unsentChars > UNSENT_LOG_MAX_CHARS) return;
          const line = JSON.stringify(event);
          unsentChars += line.length;
          await output.writeln(line);
          unsentChars -= line.length;
        };
        const connection = new Connection(
          { person, server, folder: scope.settings.folder },
          undefined,
          Promise.resolve(),
          {
            launcher,
            masker: masker.of(person.id),
            log: new ServerLog(masker.of(person.id), (log) => void send({ log })),
            shared: false,
            idleMs: () => IDLE_MS,
            remember: (listing) => listing,
            onChange: () => {},
          },
        );
        await activity.run(caller, context.req.raw.signal, async (signal) => {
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
        });
      });
    },
  );
}
