import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { grantSecrets, secretNeeds, type SecretParts } from "../../tools/servers/secret-needs.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

/** `destinationId` names the transport fields that the person saw: a grant is to those, and to no later ones. */
const grant = z.object({ destinationId: z.string(), shared: z.boolean().default(false) });

export function secretRoutes(parts: RouteParts<"links"> & SecretParts) {
  const { allow, secrets, links } = parts;
  return router()
    .get(
      "/scopes/:scope/secrets",
      allow("viewer", "The names of the scope's secrets, and what each server needs from the caller"),
      (context) => {
        const { caller, scope } = context.var;
        return context.json({ names: secrets.names(scope.id), needs: secretNeeds(parts, caller) });
      },
    )
    .put(
      "/scopes/:scope/secrets/:name",
      allow(
        "secrets",
        "Store a secret: the caller's own, or one that a project shares",
        "Stored/store the secret {name}",
      ),
      input("json", z.object({ value: z.string() })),
      async (context) => {
        await secrets.set(context.var.scope.id, context.req.param("name"), context.req.valid("json").value);
        await links.sync(context.var.scope.id);
        return context.json({ saved: true });
      },
    )
    .delete(
      "/scopes/:scope/secrets/:name",
      allow("secrets", "Delete a secret", "Deleted/delete the secret {name}"),
      async (context) => {
        if (!(await secrets.remove(context.var.scope.id, context.req.param("name"))))
          throw new ToolyardError("not_found", "There is no secret of that name.");
        await links.sync(context.var.scope.id);
        return context.json({ deleted: true });
      },
    )
    .get(
      "/secrets/:name",
      allow("machine", "The value of one of the caller's own secrets", "Read/read the value of their secret {name}"),
      (context) => {
        const name = context.req.param("name");
        const value = secrets.get(context.var.caller.person.id, name);
        if (value === undefined)
          throw new ToolyardError(
            "not_found",
            `You have no secret called ${name}. Store it with: toolyard secret set ${name}`,
          );
        return context.json({ value });
      },
    )
    .post(
      "/scopes/:scope/servers/:name/grant",
      allow(
        "viewer",
        "Let a project's server, as it is now, have the caller's secrets or the shared ones",
        "Granted/grant[ the project's shared{shared}] secrets to the server {name}",
      ),
      input("json", grant),
      async (context) => {
        await grantSecrets(parts, context.var.caller, context.req.param("name"), context.req.valid("json"));
        return context.json({ granted: true });
      },
    );
}
