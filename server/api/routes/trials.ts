import { stream } from "hono/streaming";
import { z } from "zod";
import { confineOption } from "../../domain/confinement-rules.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { prepareTrial, type TrialEvent, type TrialParts } from "../../tools/servers/trial.ts";
import { type RouteParts, router } from "../access.ts";
import { described } from "../answers.ts";
import { anyObject, input } from "../input.ts";

/** Past this the client is not keeping up with the log, and lines are skipped. */
const UNSENT_LOG_MAX_CHARS = 1024 * 1024;

export function trialRoutes(parts: RouteParts<"activity"> & TrialParts) {
  const { allow, activity } = parts;
  return router().post(
    "/scopes/:scope/trials",
    allow(
      "editor",
      "Connect to a server without saving it. The answer is JSON lines: its log, then the outcome",
      "Tested/test a server[ called {name}] without saving it",
    ),
    input("json", z.object({ name: z.string(), entry: anyObject<ServerEntry>(), confine: confineOption.optional() })),
    (context) => {
      const { caller } = context.var;
      const run = prepareTrial(parts, caller, context.req.valid("json"));
      context.header("content-type", "application/x-ndjson");
      context.header("x-accel-buffering", "no");
      const lines = stream(context, async (output) => {
        let unsentChars = 0;
        const send = async (event: TrialEvent): Promise<void> => {
          if ("log" in event && unsentChars > UNSENT_LOG_MAX_CHARS) return;
          const line = JSON.stringify(event);
          unsentChars += line.length;
          await output.writeln(line);
          unsentChars -= line.length;
        };
        await activity.run(caller, context.req.raw.signal, (signal) => run(signal, send));
      });
      return described<"application/x-ndjson", TrialEvent>(lines);
    },
  );
}
