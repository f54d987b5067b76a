import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { type AccountRole, type Identity, mayRunPrograms, type Person, type ProjectRole } from "../domain/people.ts";
import type { Scope } from "../domain/scope.ts";
import type { Store } from "../store/store.ts";
import type { Invitation } from "./accounts/invitations.ts";
import type { Key } from "./accounts/keys.ts";
import type { TeamArea } from "./assemble-team.ts";

type RosterParts = TeamArea & { store: Store };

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

export interface Member extends Omit<Person, "role"> {
  accountRole: AccountRole;
  role: ProjectRole;
  joined: boolean;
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

/** The team's accounts: how people are invited, get in, change their details, and join or leave projects. */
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
        joined: await this.#hasJoined(person),
        projects: this.projectsOf(person),
        link: open ? { kind: open.kind, expiresAt: open.expiresAt } : null,
        askedEmail: asked.get(person.id) ?? null,
      };
    });
    return Promise.all(described);
  }

  membersOf({ members }: Scope): Promise<Member[]> {
    const described = [...members].flatMap(([id, role]) => {
      const person = this.#parts.people.get(id);
      return person
        ? this.#hasJoined(person).then((joined) => ({ ...person, accountRole: person.role, role, joined }))
        : [];
    });
    return Promise.all(described);
  }

  projectsOf({ id }: Person): Membership[] {
    return this.#parts.scopes.projects().flatMap(({ slug, name, members }) => {
      const role = members.get(id);
      return role && slug ? [{ slug, name, role }] : [];
    });
  }

  async #hasJoined({ id, role }: Person): Promise<boolean> {
    const { passwords, providers } = this.#parts;
    return role === "owner" || (await passwords.has(id)) || (await providers.wasEverAttached(id));
  }

  /** The account exists at once, and the link lets its person in. */
  async invite(
    inviter: Person,
    wanted: { email: string; name?: string; role: Role; project?: string; projectRole: ProjectRole },
  ): Promise<MadeInvitation & { project?: Scope }> {
    const { scopes, people } = this.#parts;
    const { email, name = email.replace(/@.*/, ""), role } = wanted;
    const project = wanted.project === undefined ? undefined : scopes.resolve(inviter, wanted.project);
    if (project?.kind === "personal") throw invalidFields({ project: "Name a project." });
    const person = await people.add({ email, name, role });
    if (project) await this.setMember(project.id, person, wanted.projectRole);
    return { ...(await this.#makeInvitation("invitation", person, inviter)), project };
  }

  async change(person: Person, { role, email }: { role?: Role; email?: string }): Promise<Person> {
    const { people } = this.#parts;
    if (role && person.role === "owner") throw new ToolyardError("forbidden", "The owner stays the owner.");
    if (email) await people.update(person.id, { email });
    if (role === "admin") await this.#parts.invitations.dropEnded();
    if (role) await this.#inTurn(() => this.#changeReach(person.id, () => people.update(person.id, { role })));
    return people.require(person.id);
  }

  async editOwn(person: Person, { name, email }: { name?: string; email?: string }): Promise<Person> {
    // No mail is sent, so nothing shows that an email is theirs. It would draw a later colleague's projects to them.
    const waits = email !== undefined && !mayRunPrograms(person);
    if (waits) await this.#parts.people.askForEmail(person, email);
    return this.#parts.people.update(person.id, { name, email: waits ? undefined : email });
  }

  /** The owner has no admin to ask for a reset. Their link comes from a shell on the host, which proves more. */
  async needsCurrentPassword({ caller: { person }, sessionId = "" }: Identity): Promise<boolean> {
    const { passwords, sessions } = this.#parts;
    if (person.role === "owner" && (await sessions.isFreshFromLink(sessionId))) return false;
    return passwords.has(person.id);
  }

  /** Other browsers are signed out. */
  async setOwnPassword(
    identity: Identity,
    { current, password }: { current: string; password: string },
  ): Promise<void> {
    const { passwords, invitations, sessions } = this.#parts;
    const { person } = identity.caller;
    if (person.email === null) throw invalidFields({ password: "Save your email first: you sign in with both." });
    if ((await this.needsCurrentPassword(identity)) && !(await passwords.confirm(person.id, current)))
      throw invalidFields({ current: "That is not your current password." });
    await passwords.set(person.id, password);
    await invitations.cancel(person.id);
    await sessions.endAll(person.id, { except: identity.sessionId });
  }

  async inviteAgain(person: Person, { caller, via }: Identity): Promise<MadeInvitation> {
    // A key or an open browser must not be enough to take over its own account.
    if (person.id === caller.person.id && via !== "local")
      throw new ToolyardError("forbidden", "Change your own password under Account, or ask another admin for a link.");
    return this.#makeInvitation((await this.#hasJoined(person)) ? "reset" : "invitation", person, caller.person);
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

  /** Null removes the member. With `isNew`, someone who is a member already keeps their role. */
  setMember(projectId: string, person: Person, role: ProjectRole | null, { isNew = false } = {}): Promise<void> {
    const { scopes } = this.#parts;
    return this.#inTurn(async () => {
      const project = scopes.require(projectId);
      if (project.kind === "personal")
        throw new ToolyardError("invalid_input", "Your own servers have no members. Create a project to share some.");
      const held = project.members.get(person.id);
      if (isNew && held)
        throw new ToolyardError(
          "conflict",
          `${person.name} is in ${project.slug} already, as ${held}. To give them another role, change it in the list of members.`,
        );
      if (role !== "manager" && isOnlyManager(person, project))
        throw new ToolyardError(
          "conflict",
          `${person.name} is the only manager of ${project.slug}. Make someone else a manager first.`,
        );
      await this.#changeReach(person.id, () => scopes.setMember(project.id, person.id, role));
    });
  }

  /** Resolves to the projects that they were in. One that they managed alone passes to whoever removes them. */
  remove(person: Person, remover: Person): Promise<Scope[]> {
    const { scopes } = this.#parts;
    return this.#inTurn(async () => {
      if (person.role === "owner") throw new ToolyardError("forbidden", "The owner cannot be removed.");
      const projects = scopes.projects().filter(({ members }) => members.has(person.id));
      const heir = remover.id === person.id ? this.#parts.people.owner : remover;
      for (const project of projects)
        if (isOnlyManager(person, project)) await scopes.setMember(project.id, heir.id, "manager");
      await this.#parts.people.remove(person.id);
      for (const project of projects) await scopes.setMember(project.id, person.id, null);
      await this.#parts.keys.revokeAll(({ userId }) => userId === person.id);
      return projects;
    });
  }

  /** Makes a change, and revokes the person's keys for the projects that they do not reach. */
  async #changeReach(id: string, change: () => Promise<unknown>): Promise<void> {
    const { scopes, people, keys } = this.#parts;
    const isStranded = ({ userId, scopeId }: Key): boolean => {
      if (userId !== id || scopeId === id) return false;
      const [person, project] = [people.get(id), scopes.get(scopeId)];
      return !person || !project || !scopes.roleOf(person, project);
    };
    // Before as well as after, so that nothing left from an earlier membership comes back to life.
    await keys.revokeAll(isStranded);
    await change();
    await keys.revokeAll(isStranded);
  }

  /** Changes to who belongs where take turns, so that two managers cannot each leave the project to the other. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#parts.store.withLock("team", work);
  }

  async #makeInvitation(kind: Invitation["kind"], person: Person, maker: Person): Promise<MadeInvitation> {
    const { token, expiresAt } = await this.#parts.invitations.create(kind, person.id, maker.id);
    return { person, kind, url: this.#parts.addresses.invitationUrl(token), expiresAt };
  }
}

function isOnlyManager({ id }: Person, { members }: Scope): boolean {
  return members.get(id) === "manager" && [...members.values()].filter((role) => role === "manager").length === 1;
}
