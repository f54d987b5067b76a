import { Hono } from "hono";
import { stream } from "hono/streaming";
import { z } from "zod";
import { Replay } from "../../tools/codemode/replay.ts";
import { invalidFields, messageOf, ToolyardError } from "../../domain/errors.ts";
import { savedScriptSchema } from "../../domain/saved-script.ts";
import { MASK } from "../../domain/secrets.ts";
import type { JsonObject } from "../../domain/tools.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { anyObject, input } from "../input.ts";
import { withOrigin } from "../panel-origin.ts";
import { ownTrace } from "../../team/trace-access.ts";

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

/** A script that was copied from a trace would send the mask to a server in place of the secret. */
function refuseMask(text: string): void {
  if (text.includes(MASK))
    throw invalidFields({
      code: `${MASK} stands for a secret that was masked in a trace. Put its value back in the script or its arguments. If you mean the dots, write them as \\u2022 in the script.`,
    });
}

export function scriptRoutes(
  parts: RouteParts<"codemode" | "savedScripts" | "masker" | "store" | "traces" | "scopes" | "activity" | "addresses">,
) {
  const { allow, codemode, savedScripts, masker } = parts;
  return new Hono<ApiEnv>()
    .post(
      "/scopes/:scope/runs",
      allow("use", "Run a script, or replay a trace. Closing the request stops it"),
      input("json", newRun, { exact: "args" }),
      async (context) => {
        const { code: given, args, traceId, replay, early } = context.req.valid("json");
        const earlier = traceId === undefined ? undefined : await ownTrace(parts, context.var.identity, traceId);
        if (earlier && earlier.item.kind !== "script")
          throw new ToolyardError("conflict", "That trace is not a script's.");
        if (replay && !earlier) throw invalidFields({ traceId: "Name the trace to replay." });
        const source = earlier?.detail.source;
        const code = given ?? (source && !source.cut ? String(source.value) : undefined);
        if (code === undefined)
          throw invalidFields({
            code: earlier ? "That script was too long to record whole. Give its source." : "Give the script.",
          });
        const started = Promise.withResolvers<number>();
        const options = {
          args: args ?? (earlier?.detail.args?.value as JsonObject | undefined),
          replay: replay && earlier ? new Replay(earlier, masker.of(earlier.item.userId)) : undefined,
          onStart: started.resolve,
        };
        if (!replay) refuseMask(code + JSON.stringify(options.args));
        const running = withOrigin(parts, context, (origin) => codemode.run(origin, code, options));
        const id = await Promise.race([started.promise, running.then(() => 0)]);
        const answer = running.then(({ content, isError = false }) => ({ traceId: id, isError, content }));
        if (!early) return context.json(await answer);
        context.header("content-type", "application/json");
        context.header("toolyard-trace-id", String(id));
        context.header("x-accel-buffering", "no");
        const body = answer.catch((error: unknown) => ({ error: masker.mask(messageOf(error)) }));
        return stream(context, async (output) => {
          // Headers wait for a first byte, and JSON may begin with a space.
          await output.write(" ");
          await output.write(JSON.stringify(await body));
        }) as never;
      },
    )
    .get("/scopes/:scope/scripts", allow("viewer", "List saved scripts"), (context) =>
      context.json({ scripts: savedScripts.list(context.var.scope.id) }),
    )
    .post(
      "/scopes/:scope/scripts",
      allow("editor", "Save a script as a tool. With a revision, replace it"),
      input("json", savedScriptSchema.extend({ revision: z.int().optional() })),
      async (context) => {
        const { revision, ...script } = context.req.valid("json");
        refuseMask(script.code);
        return context.json(await savedScripts.save(context.var.caller.person, context.var.scope.id, script, revision));
      },
    )
    .delete("/scopes/:scope/scripts/:name", allow("editor", "Remove a saved script"), async (context) => {
      await savedScripts.remove(context.var.scope.id, context.req.param("name"));
      return context.json({ removed: true });
    });
}
