/** What connecting an agent does to servers. It holds no secret. */
export interface ServerChanges {
  moves: { name: string; as: string; isNew: boolean }[];
  stays: { name: string; reason: string }[];
  rules: { server: string; rules: string[] }[];
  /** The names under which secrets are stored. */
  secrets: string[];
}

/** The same sentences for the command and the page. */
export function changeLines(
  { moves, stays, rules, secrets }: ServerChanges,
  agent: string,
  { isDone }: { isDone: boolean },
): string[] {
  return [
    ...moves.map(({ name, as, isNew }) => {
      const how = isNew ? (as === name ? "" : ` as ${as}`) : `, which has it already${as === name ? "" : ` as ${as}`}`;
      return isDone ? `${name} moved to Toolyard${how}.` : `${name} moves to Toolyard${how}, if it works there.`;
    }),
    ...stays.map(({ name, reason }) => `${name} stays in ${agent}. ${reason}`),
    ...rules.map(({ server, rules }) => `New rules for ${server}, for every agent: ${rules.join("; ")}.`),
    ...(secrets.length > 0 ? [`Kept among Toolyard's secrets: ${secrets.join(", ")}.`] : []),
  ];
}
