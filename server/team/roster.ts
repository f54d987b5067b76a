import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { type AccountRole, type Identity, mayRunPrograms, type Person, type ProjectRole } from "../domain/people.ts";
import type { Scope } from "../domain/scope.ts";
import type { Invitation } from "./accounts/invitations.ts";
import type { Addresses } from "./addresses.ts";
import type { TeamArea } from "./assemble-team.ts";
import type { Team } from "./team.ts";

export interface RosterParts extends Pick<TeamArea, AccountPart | "scopes"> {
  addresses: Addresses;
  team: Team;
}

type AccountPart =
  "people" | "keys" | "sessions" | "passwords" | "invitations" | "providers" | "machineLogins" | "clientGrants";

interface Membership {
  slug: string;
  name: string;
  role: ProjectRole;
}

export interface ListedPerson extends Person {
  joined: boolean;
  projects: Membership[];
  link: Pick<Invitation, "kind" | "expiresAt"> | null;
  askedEmail: string | null;
}

interface Holder {
  kind: Invitation["kind"];
  person: Person;
}

export interface MadeInvitation extends Holder {
  url: string;
  expiresAt: Date;
}

type Role = Exclude<AccountRole, "owner">;

/** The team's accounts: how people are invited, get in, and change their details. */
export class Roster {
  readonly #parts: RosterParts;

  constructor(parts: RosterParts) {
    this.#parts = parts;
  }

  async list(): Promise<ListedPerson[]> {
    const { invitations, people } = this.#parts;
    const [invited, asked] = await Promise.all([invitations.open(), people.askedEmails()]);
    const described = people.all().map(async (person) => {
      const open = invited.find(({ userId }) => userId === person.id);
      return {
        ...person,
        joined: await this.hasJoined(person),
        projects: this.projectsOf(person),
        link: open ? { kind: open.kind, expiresAt: open.expiresAt } : null,
        askedEmail: asked.get(person.id) ?? null,
      };
    });
    return Promise.all(described);
  }

  projectsOf({ id }: Person): Membership[] {
    return this.#parts.scopes.projects().flatMap(({ slug, name, members }) => {
      const role = members.get(id);
      return role && slug ? [{ slug, name, role }] : [];
    });
  }

  async hasJoined({ id, role }: Person): Promise<boolean> {
    const { passwords, providers } = this.#parts;
    return role === "owner" || (await passwords.has(id)) || (await providers.attachedTo(id)).length > 0;
  }

  /** The account exists at once, and the link lets its person in. */
  async invite(
    inviter: Person,
    wanted: { email: string; name?: string; role: Role; project?: string; projectRole: ProjectRole },
  ): Promise<MadeInvitation & { project?: Scope }> {
    const { scopes, people, team } = this.#parts;
    const { email, name = email.replace(/@.*/, ""), role } = wanted;
    const project = wanted.project === undefined ? undefined : scopes.resolve(inviter, wanted.project);
    if (project?.kind === "personal") throw invalidFields({ project: "Name a project." });
    const person = await people.add({ email, name, role });
    if (project) await team.setMember(project.id, person, wanted.projectRole);
    return { ...(await this.#makeInvitation("invitation", person, inviter)), project };
  }

  async change(person: Person, { role, email }: { role?: Role; email?: string }): Promise<Person> {
    const { people, team } = this.#parts;
    if (role && person.role === "owner") throw new ToolyardError("forbidden", "The owner stays the owner.");
    if (email) await people.update(person.id, { email });
    if (role) await team.setRole(person, role);
    return people.require(person.id);
  }

  async editOwn(person: Person, { name, email }: { name?: string; email?: string }): Promise<Person> {
    // No mail is sent, so nothing shows that an email is theirs. It would draw a later colleague's projects to them.
    const waits = email !== undefined && !mayRunPrograms(person);
    if (waits) await this.#parts.people.askForEmail(person, email);
    return this.#parts.people.update(person.id, { name, email: waits ? undefined : email });
  }

  /** Other browsers are signed out. */
  async setOwnPassword(
    { caller: { person }, sessionId }: Identity,
    { current, password }: { current: string; password: string },
  ): Promise<void> {
    const { passwords, invitations, sessions } = this.#parts;
    if (person.email === null) throw invalidFields({ password: "Save your email first: you sign in with both." });
    if ((await passwords.has(person.id)) && !(await passwords.confirm(person.id, current)))
      throw invalidFields({ current: "That is not your current password." });
    await passwords.set(person.id, password);
    await invitations.cancel(person.id);
    await sessions.endAll(person.id, { except: sessionId });
  }

  async inviteAgain(person: Person, { caller, via }: Identity): Promise<MadeInvitation> {
    // A key or an open browser must not be enough to take over its own account.
    if (person.id === caller.person.id && via !== "local")
      throw new ToolyardError("forbidden", "Change your own password under Account, or ask another admin for a link.");
    return this.#makeInvitation((await this.hasJoined(person)) ? "reset" : "invitation", person, caller.person);
  }

  async findInvitation(token: string, { useUp = false } = {}): Promise<Holder> {
    const found = await this.#parts.invitations.find(token, { useUp });
    if (!found)
      throw new ToolyardError("not_found", "This link was used, replaced or has expired. Ask an admin for a new one.");
    return found;
  }

  async acceptInvitation(answer: {
    token: string;
    name?: string;
    password: string;
    revokeKeys: boolean;
  }): Promise<Holder> {
    const { passwords, providers, sessions, machineLogins, clientGrants, keys, people } = this.#parts;
    const { kind, person } = await this.findInvitation(answer.token, { useUp: true });
    await passwords.set(person.id, answer.password);
    // Whoever had the account before may have linked an identity of their own.
    await providers.detach(person.id);
    await sessions.endAll(person.id);
    if (kind === "reset" && answer.revokeKeys) {
      await Promise.all([machineLogins.cancelApproved(person.id), clientGrants.cancelCodes(person.id)]);
      await keys.revokeAll(({ userId }) => userId === person.id);
    }
    return { kind, person: await people.update(person.id, { name: answer.name }) };
  }

  async #makeInvitation(kind: Invitation["kind"], person: Person, maker: Person): Promise<MadeInvitation> {
    const { token, expiresAt } = await this.#parts.invitations.create(kind, person.id, maker.id);
    return { person, kind, url: this.#parts.addresses.invitationUrl(token), expiresAt };
  }
}
