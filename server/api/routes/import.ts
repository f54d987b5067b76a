import { z } from "zod";
import { exportConfig } from "../../agents/formats/export-config.ts";
import { importServers, importSource, otherClientsFiles, previewImport } from "../../agents/import-servers.ts";
import { acceptedField } from "../edit-fields.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const choices = importSource.extend({
  /** The servers to take, each under the name to give it. Without it: all that are new. */
  servers: z.array(z.object({ name: z.string(), as: z.string().optional() })).optional(),
  replace: z.boolean().default(false),
  ...acceptedField,
});

export function importRoutes(parts: RouteParts<"editor" | "scopes" | "settings" | "addresses">) {
  const { allow, settings } = parts;
  return router()
    .get("/client-files", allow("owner", "Other clients' config files on the host"), (context) =>
      context.json({ files: otherClientsFiles(settings) }),
    )
    .post(
      "/scopes/:scope/import/preview",
      allow("editor", "Read a config, a command line or a URL. Nothing is run or saved", false),
      input("json", importSource),
      async (context) => context.json(await previewImport(parts, context.var.caller, context.req.valid("json"))),
    )
    .post(
      "/scopes/:scope/import",
      allow(
        "editor",
        "Add the servers of a config. One that cannot be added does not lose the rest",
        "Imported/import servers into {scope}[: {added}]",
      ),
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
