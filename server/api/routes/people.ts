import { type Context, Hono } from "hono";
import { z } from "zod";
import { nameAndEmail } from "../../team/accounts/audit-log.ts";
import type { Invitation } from "../../team/accounts/invitations.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { type Person, PROJECT_ROLES } from "../../domain/people.ts";
import type { ApiEnv, RouteParts } from "../access.ts";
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

export function peopleRoutes(
  parts: RouteParts<
    | "addresses"
    | "people"
    | "scopes"
    | "team"
    | "sessions"
    | "passwords"
    | "invitations"
    | "providers"
    | "keys"
    | "machineLogins"
    | "clientGrants"
  >,
) {
  const { allow, addresses, people, scopes, team, sessions, passwords, invitations, providers } = parts;
  const { keys, machineLogins, clientGrants } = parts;
  const projectsOf = ({ id }: Person) =>
    scopes.projects().flatMap(({ slug, name, members }) => {
      const role = members.get(id);
      return role && slug ? [{ slug, name, role }] : [];
    });
  const hasJoined = async ({ id, role }: Person) =>
    role === "owner" || (await passwords.has(id)) || (await providers.attachedTo(id)).length > 0;
  const invite = async (kind: Invitation["kind"], person: Person, maker: Person) => {
    const { token, expiresAt } = await invitations.create(kind, person.id, maker.id);
    return { person, kind, url: addresses.invitationUrl(token), expiresAt };
  };
  /** The person in the path, by id or email. */
  const subjectOf = (context: Context<ApiEnv>, change?: object): Person => {
    const person = people.require(context.req.param("person") ?? "");
    const changes = Object.entries(change ?? {}).map(([field, value]) => `${field}: ${String(value)}`);
    context.set("auditNote", { detail: [nameAndEmail(person), ...changes].join(", ") });
    if (person.role === "owner" && context.var.caller.person.role !== "owner")
      throw new ToolyardError("forbidden", "Only the owner can change the owner's account.");
    return person;
  };
  const revokeAccess = async (userId: string): Promise<void> => {
    await Promise.all([machineLogins.cancelApproved(userId), clientGrants.cancelCodes(userId)]);
    await keys.revokeAll((key) => key.userId === userId);
  };
  const findInvitation = async (token: string, useUp: boolean) => {
    const found = await invitations.find(token, { useUp });
    if (!found)
      throw new ToolyardError("not_found", "This link was used, replaced or has expired. Ask an admin for a new one.");
    return found;
  };

  return new Hono<ApiEnv>()
    .get("/people", allow("admin", "Everybody, with their projects and open links"), async (context) => {
      const [invited, asked] = await Promise.all([invitations.open(), people.askedEmails()]);
      const described = people.all().map(async (person) => {
        const open = invited.find(({ userId }) => userId === person.id);
        return {
          ...person,
          joined: await hasJoined(person),
          projects: projectsOf(person),
          link: open ? { kind: open.kind, expiresAt: open.expiresAt } : null,
          askedEmail: asked.get(person.id) ?? null,
        };
      });
      return context.json({ people: await Promise.all(described) });
    })
    .post(
      "/people",
      allow("admin", "Invite a person. The account exists at once, and the link lets them in"),
      input("json", newPerson),
      async (context) => {
        const { person: inviter } = context.var.caller;
        const { email, name = email.replace(/@.*/, ""), role, project: slug, projectRole } = context.req.valid("json");
        const project = slug === undefined ? undefined : scopes.resolve(inviter, slug);
        if (project?.kind === "personal") throw invalidFields({ project: "Name a project." });
        const person = await people.add({ email, name, role });
        if (project) await team.setMember(project.id, person, projectRole);
        const detail = `${nameAndEmail(person)}, ${role}${project ? `, ${projectRole} of ${project.slug}` : ""}`;
        context.set("auditNote", { detail, scope: project });
        return context.json(await invite("invitation", person, inviter));
      },
    )
    .patch(
      "/people/:person",
      allow("admin", "Change a person's role or email"),
      input("json", z.object({ role: accountRole, email: emailAddress }).partial()),
      async (context) => {
        const { role, email } = context.req.valid("json");
        const person = subjectOf(context, context.req.valid("json"));
        if (role && person.role === "owner") throw new ToolyardError("forbidden", "The owner stays the owner.");
        if (email) await people.update(person.id, { email });
        if (role) await team.setRole(person, role);
        return context.json({ person: people.require(person.id) });
      },
    )
    .delete(
      "/people/:person",
      allow("admin", "Remove a person. Their servers, secrets and keys go with them"),
      async (context) => {
        const person = subjectOf(context);
        if (person.role === "owner") throw new ToolyardError("forbidden", "The owner cannot be removed.");
        await team.remove(person, context.var.caller.person);
        return context.json({ removed: person });
      },
    )
    .post(
      "/people/:person/link",
      allow("admin", "Make a link that resets a person's password. It replaces their earlier link"),
      async (context) => {
        const { caller, identity } = context.var;
        const person = subjectOf(context);
        // A key or an open browser must not be enough to take over its own account.
        if (person.id === caller.person.id && identity.via !== "local")
          throw new ToolyardError(
            "forbidden",
            "Change your own password under Account, or ask another admin for a link.",
          );
        return context.json(await invite((await hasJoined(person)) ? "reset" : "invitation", person, caller.person));
      },
    )
    .delete("/people/:person/link", allow("admin", "Cancel a person's invitation or reset link"), async (context) => {
      await invitations.cancel(subjectOf(context).id);
      return context.json({ cancelled: true });
    })
    .post(
      "/invitations/look",
      allow("anyone", "Whom an invitation or reset link is for"),
      input("json", invitationToken),
      async (context) => {
        const { kind, person } = await findInvitation(context.req.valid("json").token, false);
        return context.json({ kind, name: person.name, email: person.email, projects: projectsOf(person) });
      },
    )
    .post(
      "/invitations/accept",
      allow(
        "anyone",
        "Use an invitation or reset link. A reset revokes keys and machines unless told not to. Returns a one-time token that signs the browser in",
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
        const { token, name, password, revokeKeys } = context.req.valid("json");
        const {
          kind,
          person: { id },
        } = await findInvitation(token, true);
        await passwords.set(id, password);
        // Whoever had the account before may have linked an identity of their own.
        await providers.detach(id);
        await sessions.endAll(id);
        if (kind === "reset" && revokeKeys) await revokeAccess(id);
        const detail = kind === "reset" ? `reset, keys and machines ${revokeKeys ? "revoked" : "kept"}` : kind;
        context.set("auditNote", { person: await people.update(id, { name }), detail });
        return context.json({ signInToken: await sessions.createSignInToken(id) });
      },
    );
}
