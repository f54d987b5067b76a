import type { Context } from "hono";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { type Person, PROJECT_ROLES } from "../../domain/people.ts";
import { nameAndEmail } from "../../team/accounts/audit-log.ts";
import { type ApiEnv, type RouteParts, router } from "../access.ts";
import { displayName, emailAddress, newPassword } from "../account-fields.ts";
import { input } from "../input.ts";

const accountRole = z.enum(["member", "admin"]);
const newPerson = z.object({
  email: emailAddress,
  name: displayName.optional(),
  role: accountRole.default("member"),
  project: z.string().optional(),
  projectRole: z.enum(PROJECT_ROLES).default("viewer"),
});
const invitationToken = z.object({ token: z.string().max(100) });

export function peopleRoutes(parts: RouteParts<"roster" | "people" | "invitations" | "sessions">) {
  const { allow, roster } = parts;
  /** The person in the path, by id or email. */
  const subjectOf = (context: Context<ApiEnv>): Person => {
    const person = parts.people.require(context.req.param("person") ?? "");
    context.set("auditNote", { names: { person: nameAndEmail(person) } });
    if (person.role === "owner" && context.var.caller.person.role !== "owner")
      throw new ToolyardError("forbidden", "Only the owner can change the owner's account.");
    return person;
  };

  return router()
    .get("/people", allow("admin", "Everybody, with their projects and open links"), async (context) =>
      context.json({ people: await roster.list() }),
    )
    .post(
      "/people",
      allow(
        "admin",
        "Invite a person. The account exists at once, and the link lets them in",
        "Invited/invite[ {person}] to the team[ as {role}][, and to the project {project} as {projectRole}]",
      ),
      input("json", newPerson),
      async (context) => {
        const { project, ...invitation } = await roster.invite(context.var.caller.person, context.req.valid("json"));
        context.set("auditNote", { names: { person: nameAndEmail(invitation.person) }, scope: project });
        return context.json(invitation);
      },
    )
    .patch(
      "/people/:person",
      allow(
        "admin",
        "Change a person's role or email",
        "Changed/change the account of {person}[, making them {role}][, with the email {email}]",
      ),
      input("json", z.object({ role: accountRole, email: emailAddress }).partial()),
      async (context) => {
        const change = context.req.valid("json");
        return context.json({ person: await roster.change(subjectOf(context), change) });
      },
    )
    .delete(
      "/people/:person",
      allow(
        "admin",
        "Remove a person. Their servers, secrets and keys go with them",
        "Removed/remove {person} from the team",
      ),
      async (context) => {
        const person = subjectOf(context);
        const projects = await roster.remove(person, context.var.caller.person);
        context.set("auditNote", { ...context.var.auditNote, scope: projects });
        return context.json({ removed: person });
      },
    )
    .post(
      "/people/:person/link",
      allow(
        "admin",
        "Make a link that resets a person's password. It replaces their earlier link",
        "Made/make a link that lets {person} choose a password",
      ),
      async (context) => context.json(await roster.inviteAgain(subjectOf(context), context.var.identity)),
    )
    .delete(
      "/people/:person/link",
      allow(
        "admin",
        "Cancel a person's invitation or reset link",
        "Cancelled/cancel the link that let {person} choose a password",
      ),
      async (context) => {
        await parts.invitations.cancel(subjectOf(context).id);
        return context.json({ cancelled: true });
      },
    )
    .post(
      "/invitations/look",
      allow("anyone", "Whom an invitation or reset link is for"),
      input("json", invitationToken),
      async (context) => {
        const { kind, person } = await roster.findInvitation(context.req.valid("json").token);
        return context.json({ kind, name: person.name, email: person.email, projects: roster.projectsOf(person) });
      },
    )
    .post(
      "/invitations/accept",
      allow(
        "anyone",
        "Use an invitation or reset link. A reset revokes keys and machines unless told not to. Returns a one-time token that signs the browser in",
        "Accepted/accept their invitation",
      ),
      input(
        "json",
        invitationToken.extend({
          name: displayName.optional(),
          password: newPassword,
          revokeKeys: z.boolean().default(true),
        }),
      ),
      async (context) => {
        const { revokeKeys } = context.req.valid("json");
        const { kind, person } = await roster.acceptInvitation(context.req.valid("json"));
        const reset = `Reset their password, and ${revokeKeys ? "revoked" : "kept"} their keys and machines`;
        context.set("auditNote", { person, action: kind === "reset" ? reset : undefined });
        return context.json({ signInToken: await parts.sessions.createSignInToken(person.id) });
      },
    );
}
