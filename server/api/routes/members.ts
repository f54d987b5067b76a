import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { PROJECT_ROLES } from "../../domain/people.ts";
import { slugOf } from "../../domain/scope.ts";
import { nameAndEmail } from "../../team/accounts/audit-log.ts";
import { type RouteParts, router } from "../access.ts";
import { input } from "../input.ts";

export function memberRoutes({ allow, people, scopes, roster }: RouteParts<"people" | "scopes" | "roster">) {
  return router()
    .get("/scopes/:scope/members", allow("viewer", "A project's members"), async (context) =>
      context.json({ members: await roster.membersOf(context.var.scope) }),
    )
    .put(
      "/scopes/:scope/members/:person",
      allow(
        "manager",
        "Add a member or change their role. The person is named by id or email. With isNew, only add",
        "Gave/give {person} a role in {scope}",
      ),
      input("json", z.object({ role: z.enum(PROJECT_ROLES), isNew: z.boolean().default(false) })),
      async (context) => {
        const person = people.require(context.req.param("person"));
        const { role, isNew } = context.req.valid("json");
        await roster.setMember(context.var.scope.id, person, role, { isNew });
        context.set("auditNote", {
          action: `Made ${nameAndEmail(person)} ${role === "editor" ? "an" : "a"} ${role} of the project ${slugOf(context.var.scope)}`,
        });
        return context.json({ person, role });
      },
    )
    .delete(
      "/scopes/:scope/members/:person",
      allow(
        "viewer",
        "Remove a member. Managers remove anybody, and others only themselves",
        "Removed/remove {person} from {scope}",
      ),
      async (context) => {
        const { caller, scope } = context.var;
        const named = context.req.param("person");
        const isLeaving = named === caller.person.id || named === caller.person.email;
        if (!isLeaving && scopes.roleOf(caller.person, scope) !== "manager")
          throw new ToolyardError("forbidden", "Only the project's managers can remove someone else.");
        const person = people.require(named);
        if (!scope.members.has(person.id))
          throw new ToolyardError("not_found", `${named} is not a member of ${scope.name}.`);
        await roster.setMember(scope.id, person, null);
        context.set("auditNote", { names: { person: nameAndEmail(person) } });
        return context.json({ removed: person });
      },
    );
}
