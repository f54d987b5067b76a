import { stream } from "hono/streaming";
import { z } from "zod";
import { messageOf } from "../../domain/errors.ts";
import { savedScriptSchema } from "../../domain/saved-script.ts";
import type { JsonObject } from "../../domain/tools.ts";
import { refuseMask, requestedRun } from "../../tools/codemode/requested-run.ts";
import { asProjectScript } from "../../tools/codemode/saved-scripts.ts";
import { type RouteParts, router } from "../access.ts";
import { described } from "../answers.ts";
import { anyObject, input } from "../input.ts";
import { withOrigin } from "../panel-origin.ts";

/** Node's `fetch` and most proxies give up on an answer that stays silent, which would cancel the script. */
const HEARTBEAT_MS = 1000;

const newRun = z.object({
  /** Without it, the source of the trace. */
  code: z.string().optional(),
  args: anyObject<JsonObject>().optional(),
  traceId: z.int().optional(),
  /** Answer the calls from that trace, and reach no server. */
  replay: z.boolean().default(false),
  /** Name the trace in a `toolyard-trace-id` header as soon as the script starts. A later failure is then `{ error }`. */
  early: z.boolean().default(false),
});

const scriptEdit = savedScriptSchema.extend({
  revision: z.int().optional(),
  /** The name that the script has now, when `name` is to be its new one. */
  renames: z.string().max(100).optional(),
  /** Counts only for a new script, such as a removed one that is put back. */
  formerNames: z.array(z.string().max(100)).max(1000).optional(),
});

export function scriptRoutes(
  parts: RouteParts<"codemode" | "savedScripts" | "masker" | "store" | "traces" | "scopes" | "activity" | "addresses">,
) {
  const { allow, codemode, savedScripts, masker } = parts;
  return router()
    .post(
      "/scopes/:scope/runs",
      allow("use", "Run a script, or replay a trace. Closing the request stops it"),
      input("json", newRun, { exact: "args" }),
      async (context) => {
        const { early, ...request } = context.req.valid("json");
        const { code, isProjects, ...options } = await requestedRun(parts, context.var.identity, request);
        const started = Promise.withResolvers<number>();
        const running = withOrigin(parts, context, (origin) =>
          codemode.run(isProjects ? asProjectScript(origin) : origin, code, { ...options, onStart: started.resolve }),
        );
        const id = await Promise.race([started.promise, running.then(() => 0)]);
        const answer = running.then(({ content, isError = false }) => ({ traceId: id, isError, content }));
        if (!early) return context.json(await answer);
        context.header("content-type", "application/json");
        context.header("toolyard-trace-id", String(id));
        context.header("x-accel-buffering", "no");
        const body = answer.catch((error: unknown) => ({ error: masker.mask(messageOf(error)) }));
        const streamed = stream(context, async (output) => {
          // Headers wait for a first byte, and JSON may begin with a space.
          await output.write(" ");
          const heartbeat = setInterval(() => void output.write(" "), HEARTBEAT_MS);
          await output.write(JSON.stringify(await body.finally(() => clearInterval(heartbeat))));
        });
        return described<"json", Awaited<typeof body>>(streamed);
      },
    )
    .get("/scopes/:scope/scripts", allow("viewer", "List saved scripts"), (context) =>
      context.json({ scripts: savedScripts.list(context.var.scope.id) }),
    )
    .post(
      "/scopes/:scope/scripts",
      allow(
        "editor",
        "Save a script as a tool. With a revision, replace or rename it",
        "Saved/save a script[ called {name}][, which was called {renames}]",
      ),
      input("json", scriptEdit, { ignored: ["author", "savedAt"] }),
      async (context) => {
        const script = context.req.valid("json");
        refuseMask(script.code);
        return context.json(await savedScripts.save(context.var.caller.person, context.var.scope.id, script));
      },
    )
    .delete(
      "/scopes/:scope/scripts/:name",
      allow("editor", "Remove a saved script", "Removed/remove the saved script {name}"),
      async (context) => {
        await savedScripts.remove(context.var.scope.id, context.req.param("name"));
        return context.json({ removed: true });
      },
    );
}
