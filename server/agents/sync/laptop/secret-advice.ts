import type { ServerEntry } from "../../../domain/server-entry.ts";
import { interpolatedValues, variablesIn } from "../../../domain/values.ts";
import type { MembersFile } from "./team-file.ts";

/** The variables that Pi reads for an entry from its own environment. */
export function variablesOf(entry: ServerEntry): string[] {
  return [...new Set(interpolatedValues(entry).flatMap(({ value }) => variablesIn(value)))];
}

interface AdviceInput {
  served: MembersFile;
  /** The file's valid entries, and the names of those whose transport fields are the server's. */
  entries: ReadonlyMap<string, ServerEntry>;
  current: ReadonlySet<string>;
  environment: Readonly<Record<string, string>>;
  launch(): string;
}

/** A project's file can only say `${NAME}`, which Pi takes from its environment. This says what to do for each. */
export function secretAdvice({ served, entries, current, environment, launch }: AdviceInput): string[] {
  const uses = [...entries].flatMap(([server, entry]) => variablesOf(entry).map((name) => ({ server, name })));
  return [...Map.groupBy(uses, ({ name }) => name)].flatMap(([name, users]) => {
    const list = (some: typeof users): string => some.map(({ server }) => `"${server}"`).join(", ");
    const isStored = served.ownSecrets.includes(name);
    // Every entry that names a variable gets it, so one without a grant is enough to withhold the advice.
    const ungranted = users.filter(({ server }) => !current.has(server) || served.ungranted.includes(server));
    if (isStored && ungranted.length > 0)
      return `If ${name} is exported, Pi gives it to ${list(ungranted)}, which you have not allowed. Check the entry, and Secrets in Toolyard.`;
    if (environment[name]) return [];
    const needs = `Pi needs the variable ${name} for ${list(users)}.`;
    if (isStored)
      return `${needs} In the shell that starts Pi, run: export ${name}="$(${launch()} secret get ${name})"`;
    const shared = served.sharedSecrets.includes(name)
      ? " The project's shared value reaches only servers that go through Toolyard."
      : "";
    return `${needs}${shared} Export your own in the shell that starts Pi, or store it with: toolyard secret set ${name}`;
  });
}
