import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { invalidFields, ToolyardError } from "../domain/errors.ts";
import { type Identity, mayRunPrograms } from "../domain/people.ts";
import { addressOf, type Scope, slugOf } from "../domain/scope.ts";
import type { Key, NewKey } from "./accounts/keys.ts";
import type { TeamArea } from "./assemble-team.ts";

type KeyParts = Pick<TeamArea, "keys" | "people" | "scopes" | "reach">;

/** Admins see everybody's. A key sees only those of its own holder and scope, and a machine itself and those it made. */
export function visibleKeys({ keys, scopes }: KeyParts, { caller: { person, key, scopeId }, via }: Identity): Key[] {
  return keys.list(mayRunPrograms(person) && !key ? undefined : person.id).filter((other) => {
    if (via === "machine") return other.id === key?.id || other.parentId === key?.id;
    return key ? other.scopeId === scopeId : other.scopeId === other.userId || scopes.get(other.scopeId);
  });
}

/** Makes a key for the caller, or for the person whose email `user` is. */
export async function issueKey(
  { keys, people, scopes, reach }: KeyParts,
  { caller, via }: Identity,
  within: Scope,
  { user, ...wanted }: Pick<NewKey, "label" | "server" | "folder" | "manage"> & { user?: string },
): Promise<{ key: Key; secret: string }> {
  const { folder, server, manage } = wanted;
  if (user !== undefined && via !== "local")
    throw new ToolyardError(
      "forbidden",
      "Only the owner can make a key for someone else, from a terminal on the host.",
    );
  if (folder !== undefined && (caller.person.role !== "owner" || caller.key))
    throw new ToolyardError("forbidden", "Only the owner can give a key a folder.");
  if (folder !== undefined && !(isAbsolute(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory()))
    throw invalidFields({ folder: "Enter the full path of a folder that exists on the host." });
  if (manage && via === "machine") throw new ToolyardError("forbidden", "A machine makes only keys that call tools.");
  const person = user === undefined ? caller.person : people.require(user);
  const scope = scopes.resolve(person, addressOf(within));
  if (server !== undefined && manage) throw invalidFields({ manage: "A key for one server only calls its tools." });
  const reached = reach.serversOf({ person, scopeId: scope.id, projectOnly: scope.kind === "project", server });
  if (server !== undefined && reached.length === 0)
    throw invalidFields({ server: `There is no server called "${server}" in ${slugOf(scope) ?? "your own servers"}.` });
  const parentId = via === "machine" ? caller.key?.id : undefined;
  return keys.create({ ...wanted, userId: person.id, scopeId: scope.id, parentId });
}
