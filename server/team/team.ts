import { ToolyardError } from "../domain/errors.ts";
import type { Person, ProjectRole } from "../domain/people.ts";
import type { Scope } from "../domain/scope.ts";
import type { Store } from "../store/store.ts";
import type { Keys } from "./accounts/keys.ts";
import type { People } from "./accounts/people.ts";
import type { Scopes } from "./scopes/scopes.ts";

/** Changes to who belongs where. They take turns, so that two managers cannot each leave the project to the other. */
export class Team {
  readonly #people: People;
  readonly #keys: Keys;
  readonly #scopes: Scopes;
  readonly #inTurn: <T>(work: () => Promise<T>) => Promise<T>;

  constructor(store: Store, people: People, keys: Keys, scopes: Scopes) {
    this.#inTurn = (work) => store.withLock("team", work);
    this.#people = people;
    this.#keys = keys;
    this.#scopes = scopes;
  }

  /** Null removes the member. With `isNew`, someone who is a member already keeps their role. */
  setMember(projectId: string, person: Person, role: ProjectRole | null, { isNew = false } = {}): Promise<void> {
    return this.#inTurn(async () => {
      const project = this.#scopes.require(projectId);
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
      // Before as well as after, so that nothing left from an earlier membership comes back to life.
      await this.#revokeStrandedKeys(person.id);
      await this.#scopes.setMember(project.id, person.id, role);
      await this.#revokeStrandedKeys(person.id);
    });
  }

  setRole(person: Person, role: "member" | "admin"): Promise<void> {
    return this.#inTurn(async () => {
      await this.#revokeStrandedKeys(person.id);
      await this.#people.update(person.id, { role });
      await this.#revokeStrandedKeys(person.id);
    });
  }

  /** Resolves to the projects that they were in. One that they managed alone passes to whoever removes them. */
  remove(person: Person, remover: Person): Promise<Scope[]> {
    return this.#inTurn(async () => {
      if (person.role === "owner") throw new ToolyardError("forbidden", "The owner cannot be removed.");
      const projects = this.#scopes.projects().filter(({ members }) => members.has(person.id));
      const heir = remover.id === person.id ? this.#people.owner : remover;
      for (const project of projects)
        if (isOnlyManager(person, project)) await this.#scopes.setMember(project.id, heir.id, "manager");
      await this.#people.remove(person.id);
      for (const project of projects) await this.#scopes.setMember(project.id, person.id, null);
      await this.#keys.revokeAll(({ userId }) => userId === person.id);
      return projects;
    });
  }

  /** Revokes the person's keys for the projects that they do not reach. */
  #revokeStrandedKeys(id: string): Promise<void> {
    const person = this.#people.get(id);
    return this.#keys.revokeAll(({ userId, scopeId }) => {
      if (userId !== id || scopeId === id) return false;
      const project = this.#scopes.get(scopeId);
      return !person || !project || !this.#scopes.roleOf(person, project);
    });
  }
}

function isOnlyManager({ id }: Person, { members }: Scope): boolean {
  return members.get(id) === "manager" && [...members.values()].filter((role) => role === "manager").length === 1;
}
