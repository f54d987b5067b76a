import { z } from "zod";
import { hostPaths } from "../../domain/confinement-rules.ts";
import { MASK } from "../../domain/secrets.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const above0 = (max: number) =>
  z.number("Enter a number.").positive("Enter a number above 0.").max(max, `Enter at most ${max}.`);

const retention = z.object({ days: above0(3650), megabytes: above0(1_000_000) });
const changes = z
  .object({
    retention,
    idleMinutes: above0(10_080),
    sessionProcesses: above0(1000).int("Enter a whole number."),
    allowedHosts: z
      .array(
        z
          .string()
          .toLowerCase()
          .regex(/^([\w.-]+|\[[\da-f:.]+\])(:\d+)?$/, "Enter a host, such as wiki.internal or 10.0.0.5:8080."),
      )
      .max(1000),
    confinedPaths: hostPaths,
    embeddings: z
      .object({
        url: z.url({ protocol: /^https?$/, error: "Enter the endpoint's URL, such as http://localhost:11434/v1." }),
        model: z.string().trim().min(1, "Enter the model's name, such as nomic-embed-text."),
        apiKey: z.string().optional(),
      })
      .nullable(),
    dryRun: z.boolean(),
  })
  .partial();

export function preferenceRoutes({
  allow,
  preferences,
  search,
  traces,
  settings,
}: RouteParts<"preferences" | "search" | "traces" | "settings">) {
  return router()
    .get("/preferences", allow("admin", "The installation's settings"), async (context) => {
      const embeddings = preferences.get("embeddings");
      return context.json({
        retention: preferences.get("retention"),
        idleMinutes: preferences.get("idleMinutes"),
        sessionProcesses: preferences.get("sessionProcesses"),
        allowedHosts: preferences.get("allowedHosts"),
        confinedPaths: preferences.get("confinedPaths"),
        embeddings: embeddings && { ...embeddings, apiKey: embeddings.apiKey && MASK },
        embeddingsStatus: search.embeddingsStatus(),
        traceTotals: await traces.totals(),
        home: settings.home,
      });
    })
    .patch(
      "/preferences",
      allow(
        "admin",
        "Change the installation's settings. `deletes` is what the retention takes, and `dryRun` only asks that",
        "Changed/change the installation's settings[: {fields}]",
      ),
      input("json", changes),
      async (context) => {
        const { dryRun, ...values } = context.req.valid("json");
        if (values.embeddings) values.embeddings = preferences.withStoredKey(values.embeddings);
        const deletes = values.retention && (await traces.surplus(values.retention));
        if (dryRun) context.set("auditNote", { action: "Checked what new settings would delete" });
        if (dryRun) return context.json({ saved: false, deletes });
        await preferences.set(values);
        return context.json({ saved: true, deletes });
      },
    );
}
