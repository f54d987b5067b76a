import { Hono } from "hono";
import { z } from "zod";
import type { ApiEnv, RouteParts } from "../access.ts";
import { input } from "../input.ts";

const change = z.strictObject({ enabled: z.boolean().optional(), extension: z.boolean().optional() });

export function piTraceRoutes({ allow, piTraces }: RouteParts<"piTraces">) {
  return new Hono<ApiEnv>()
    .get("/pi-traces", allow("owner", "Whether what Pi runs by itself is traced"), async (context) =>
      context.json(await piTraces.status()),
    )
    .patch(
      "/pi-traces",
      allow("owner", "Turn Pi's own traces on or off, and install or remove the Pi extension"),
      input("json", change),
      async (context) => {
        await piTraces.change(context.req.valid("json"));
        return context.json(await piTraces.status());
      },
    );
}
