import { z } from "zod";
import { resolutionFields } from "../edit-fields.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { mergedScope } from "../../domain/merged-edits.ts";
import type { Person } from "../../domain/people.ts";
import { addressOf, type Scope, slugOf } from "../../domain/scope.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

const name = z.string().trim().min(1, "Enter a name.").max(100, "Use at most 100 characters.");
const BUDGET_MESSAGE = "Enter a whole number of tokens, from 0 to 100,000.";
export const scopeChanges = z
  .object({
    name,
    mode: z.enum(["on", "only"]),
    inlineBudget: z.int(BUDGET_MESSAGE).min(0, BUDGET_MESSAGE).max(100_000, BUDGET_MESSAGE),
  })
  .partial();

export function projectRoutes({
  allow,
  scopes,
  addresses,
  links,
  keys,
}: RouteParts<"scopes" | "addresses" | "links" | "keys">) {
  const describe = (person: Person, scope: Scope) => ({
    slug: addressOf(scope),
    name: scope.name,
    role: scopes.roleOf(person, scope),
    settings: scope.settings,
    serverCount: scope.servers.length,
    gatewayUrl: addresses.gatewayUrl(slugOf(scope)),
  });

  return router()
    .get("/scopes", allow("account", "The caller's own scope, then their projects"), (context) => {
      const { person } = context.var.caller;
      return context.json({ scopes: scopes.allOf(person).map((scope) => describe(person, scope)) });
    })
    .post(
      "/scopes",
      allow("account", "Create a project. Its creator manages it", "Created/create a project[ called {slug}]"),
      input("json", z.object({ slug: z.string(), name: name.optional() })),
      async (context) => {
        const { person } = context.var.caller;
        const { slug, name } = context.req.valid("json");
        const scope = await scopes.createProject(person, slug, name);
        context.set("auditNote", { scope });
        return context.json(describe(person, scope));
      },
    )
    .get("/scopes/:scope", allow("viewer", "A scope and its settings"), (context) =>
      context.json(describe(context.var.caller.person, context.var.scope)),
    )
    .patch(
      "/scopes/:scope",
      allow(
        "editor",
        "Rename a scope, or change how it presents codemode. With base, merge the change",
        "Changed/change the settings of {scope}[: {fields}]",
      ),
      input("json", scopeChanges.extend({ base: scopeChanges.optional(), ...resolutionFields })),
      async (context) => {
        const scope = await scopes.configure(context.var.scope.id, (now) =>
          mergedScope(now, context.req.valid("json")),
        );
        return context.json(describe(context.var.caller.person, scope));
      },
    )
    .delete(
      "/scopes/:scope",
      allow("manager", "Delete a project with its servers, keys and shared secrets", "Deleted/delete {scope}"),
      async (context) => {
        const { scope } = context.var;
        if (scope.kind === "personal") throw new ToolyardError("forbidden", "Your own scope cannot be deleted.");
        await links.unlink(scope);
        await scopes.removeProject(scope.id);
        await keys.revokeAll(({ scopeId }) => scopeId === scope.id);
        return context.json({ deleted: scope.slug });
      },
    );
}
