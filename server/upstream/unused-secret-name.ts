import type { Caller } from "../domain/people.ts";
import type { TeamParts } from "../team/assemble-team.ts";

/**
 * A name for a new server's secret that nothing has yet. The server's maker chose the wanted one, and with a name such
 * as GITHUB_TOKEN they would be sent a secret that was meant for somebody else.
 */
export function unusedSecretName(
  { secrets, settings }: TeamParts<"secrets" | "settings">,
  { person, scopeId }: Caller,
  wanted: string,
): string {
  const inHost = person.role === "owner" ? Object.keys(settings.environment) : [];
  const taken = new Set([...secrets.names(person.id), ...secrets.names(scopeId), ...inHost]);
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}_${count}`;
  return name;
}
