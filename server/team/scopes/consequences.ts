import type { Person } from "../../domain/people.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import { inWords, plural } from "../../domain/text.ts";
import { destinationOf, secretNamesIn, type Secrets } from "./secrets.ts";

export interface ProjectEdit {
  author: Person;
  project: Scope;
  /** Absent for a server that is brought back. */
  before: StoredServer | undefined;
  after: StoredServer;
  /** Whether saving grants the project's shared secrets to the new destination. */
  grantsShared: boolean;
}

/** For whom an edit would stop a project's server, and what would mend that, in sentences. */
export async function consequencesOf(
  { author, project, before, after, grantsShared }: ProjectEdit,
  secrets: Secrets,
  refusesAddress: (url: string) => Promise<boolean>,
): Promise<string[]> {
  const { name, entry, options } = after;
  if (before && destinationOf(before.entry) === destinationOf(entry)) return [];
  const isRefused = entry.url !== undefined && !options.reachesPrivate && (await refusesAddress(entry.url));
  const cause = "its address is private, which is allowed only while an admin has written all of its connection";
  const remedy = `${before ? "" : "revert its removal under History, or "}allow that host under Settings first`;
  const aboutAddress = isRefused
    ? [`${name} will fail for everyone at the gateway: ${cause}. Have an admin ${remedy}.`]
    : [];
  // Its grants come back with it.
  if (!before) return aboutAddress;

  const [needed, neededBefore] = [secretNamesIn(entry), secretNamesIn(before.entry)];
  const holds = (holderId: string, secret: string): boolean => secrets.get(holderId, secret) !== undefined;
  const others = options.shared ? [] : [...project.members.keys()].filter((id) => id !== author.id);
  const sentences: string[] = [];

  const shared = needed.filter((secret) => holds(project.id, secret));
  if (shared.length > 0 && !grantsShared && !secrets.isGranted(project.id, project, after))
    sentences.push(
      `${name} will not get the project's shared ${inWords(shared)}. It will fail for everyone who relies on that, until a manager grants it under Secrets.`,
    );

  // Only for what the server used before, so that no editor can probe for the names of other people's secrets.
  const kept = needed.filter((secret) => neededBefore.includes(secret));
  const losing = others.filter(
    (id) =>
      kept.some((secret) => holds(id, secret)) &&
      secrets.isGranted(id, project, before) &&
      !secrets.isGranted(id, project, after),
  );
  if (losing.length > 0)
    sentences.push(
      `${name} will fail for ${plural(losing.length, "other member")}, until they grant it their own secrets again under Secrets.`,
    );

  const added = needed.filter((secret) => !kept.includes(secret) && !shared.includes(secret));
  if (added.length > 0 && others.length > 0)
    sentences.push(
      `${name} will fail for each other member, until they store and grant ${inWords(added)} under Secrets.`,
    );

  return [...sentences, ...aboutAddress];
}
