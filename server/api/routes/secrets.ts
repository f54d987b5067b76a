import { Hono } from "hono";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { addressOf } from "../../domain/scope.ts";
import { maskEntry } from "../../domain/secrets.ts";
import { transportOf } from "../../domain/server-entry.ts";
import { destinationOf, secretNamesIn } from "../../team/scopes/secrets.ts";
import { requireServer } from "../../team/scopes/server-editor.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
import { input } from "../input.ts";

/** `destinationId` names the transport fields that the person saw: a grant is to those, and to no later ones. */
const grant = z.object({ destinationId: z.string(), shared: z.boolean().default(false) });

export function secretRoutes({
  allow,
  secrets,
  scopes,
  reach,
  values,
  links,
}: RouteParts<"secrets" | "scopes" | "reach" | "values" | "links">) {
  return new Hono<ApiEnv>()
    .get(
      "/scopes/:scope/secrets",
      allow("viewer", "The names of the scope's secrets, and what each server needs from the caller"),
      (context) => {
        const { caller, scope } = context.var;
        const needs = reach.serversOf(caller).flatMap((server) => {
          const needed = secretNamesIn(server.entry).map((name) => ({
            name,
            state: values.lookUp(caller.person, server, name).state,
          }));
          const { name, entry, enabled, runsHere } = server;
          const about = {
            server: name,
            definedIn: addressOf(server.scope),
            destinationId: destinationOf(entry),
            enabled,
            runsHere,
          };
          return needed.length > 0 ? [{ ...about, destination: maskEntry(transportOf(entry)), secrets: needed }] : [];
        });
        return context.json({ names: secrets.names(scope.id), needs });
      },
    )
    .put(
      "/scopes/:scope/secrets/:name",
      allow("secrets", "Store a secret: the caller's own, or one that a project shares"),
      input("json", z.object({ value: z.string() })),
      async (context) => {
        await secrets.set(context.var.scope.id, context.req.param("name"), context.req.valid("json").value);
        await links.sync(context.var.scope.id);
        return context.json({ saved: true });
      },
    )
    .delete("/scopes/:scope/secrets/:name", allow("secrets", "Delete a secret"), async (context) => {
      if (!(await secrets.remove(context.var.scope.id, context.req.param("name"))))
        throw new ToolyardError("not_found", "There is no secret of that name.");
      await links.sync(context.var.scope.id);
      return context.json({ deleted: true });
    })
    .get("/secrets/:name", allow("machine", "The value of one of the caller's own secrets"), (context) => {
      const name = context.req.param("name");
      const value = secrets.get(context.var.caller.person.id, name);
      if (value === undefined)
        throw new ToolyardError(
          "not_found",
          `You have no secret called ${name}. Store it with: toolyard secret set ${name}`,
        );
      return context.json({ value });
    })
    .post(
      "/scopes/:scope/servers/:name/grant",
      allow("viewer", "Let a project's server, as it is now, have the caller's secrets or the shared ones"),
      input("json", grant),
      async (context) => {
        const { caller, scope } = context.var;
        const { destinationId, shared } = context.req.valid("json");
        const server = requireServer(scope, context.req.param("name"));
        if (shared && scopes.roleOf(caller.person, scope) !== "manager")
          throw new ToolyardError("forbidden", "Only the project's managers can grant its shared secrets.");
        if (!shared && caller.key)
          throw new ToolyardError(
            "forbidden",
            "Your own secrets are granted by you, in the browser, and never by a key.",
          );
        if (destinationOf(server.entry) !== destinationId)
          throw new ToolyardError(
            "conflict",
            `"${server.name}" was changed a moment ago. Look at it again before you grant it anything.`,
          );
        await secrets.grant(shared ? scope.id : caller.person.id, scope, server);
        return context.json({ granted: true });
      },
    );
}
