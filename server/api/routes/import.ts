import { Hono } from "hono";
import { z } from "zod";
import { AGENT_IDS } from "../../agents/agents.ts";
import { exportConfig } from "../../agents/formats/export-config.ts";
import { importServers, otherClientsFiles, previewImport } from "../../agents/import-servers.ts";
import { acceptedField } from "../../domain/conflicts.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { input } from "../input.ts";

const source = z.object({
  text: z.string().optional(),
  /** One of the files that `/client-files` lists. */ file: z.string().optional(),
  from: z.enum(AGENT_IDS).optional(),
});
const choices = source.extend({
  /** The servers to take, each under the name to give it. Without it: all that are new. */
  servers: z.array(z.object({ name: z.string(), as: z.string().optional() })).optional(),
  replace: z.boolean().default(false),
  ...acceptedField,
});

export function importRoutes(parts: RouteParts<"editor" | "scopes" | "settings" | "addresses">) {
  const { allow, settings } = parts;
  return new Hono<ApiEnv>()
    .get("/client-files", allow("owner", "Other clients' config files on the host"), (context) =>
      context.json({ files: otherClientsFiles(settings) }),
    )
    .post(
      "/scopes/:scope/import/preview",
      allow("editor", "Read a config, a command line or a URL. Nothing is run or saved", { audit: false }),
      input("json", source),
      async (context) => context.json(await previewImport(parts, context.var.caller, context.req.valid("json"))),
    )
    .post(
      "/scopes/:scope/import",
      allow("editor", "Add the servers of a config. One that cannot be added does not lose the rest", {
        audit: "Imported/import servers into {scope}[: {added}]",
      }),
      input("json", choices),
      async (context) => {
        const outcome = await importServers(parts, context.var.caller, context.req.valid("json"));
        context.set("auditNote", { names: { added: outcome.added.join(", ") || "none were added" } });
        return context.json(outcome);
      },
    )
    .get(
      "/scopes/:scope/export",
      allow("viewer", "The scope's servers as mcpServers JSON, without secrets"),
      (context) => context.json(exportConfig(context.var.scope.servers)),
    );
}
