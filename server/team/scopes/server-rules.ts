import { nestsDeeperThan } from "../../domain/json-nesting.ts";
import { NESTING_MAX_LEVELS } from "../../files/config-syntax.ts";
import { entryProblems, serverNameProblem } from "../../domain/entry-rules.ts";
import { type FieldErrors, invalidFields, ToolyardError } from "../../domain/errors.ts";
import { sameValue } from "../../domain/merge.ts";
import { mayRunPrograms, type Person } from "../../domain/people.ts";
import type { Scope, StoredServer } from "../../domain/scope.ts";
import { sameServerName, type ServerConfig, type ServerEntry } from "../../domain/server-entry.ts";
import { secretExtrasOf, secretsInText } from "../../domain/secrets.ts";
import { typingSlips } from "../../domain/typing-slips.ts";
import { commandOf, interpolatedValues, storedSecretOf, variablesIn } from "../../domain/values.ts";
import { destinationOf } from "./secrets.ts";

/** In a linked file an entry lies two levels down. */
const ENTRY_MAX_LEVELS = NESTING_MAX_LEVELS - 2;

export interface EditedServer {
  name: string;
  before: StoredServer | undefined;
  /** What a server that comes back was when it left. Its options were allowed then. */
  departed?: StoredServer;
  after: ServerConfig;
  /** The server's known tools. A rule that names one exactly is never taken for a slip. */
  toolNames?: readonly string[];
}

/** Whether connecting to the entry runs a program on the machine that connects. */
export function runsProgram(entry: ServerEntry): boolean {
  const hasCommandValue = interpolatedValues(entry).some(
    ({ value }) => commandOf(value) !== undefined && !storedSecretOf(value),
  );
  return hasCommandValue || ["command", "args", "cwd", "env"].some((field) => field in entry);
}

/** Throws unless this person may save this server in this scope, by whichever route the edit came. */
export function assertMaySave(
  person: Person,
  scope: Scope,
  server: EditedServer,
  isOwnGateway: (url: string) => boolean,
): void {
  const { before, departed, after } = server;
  const problems = { ...nameProblems(scope, server), ...valueProblems(scope, server, isOwnGateway) };
  if (Object.keys(problems).length > 0) throw invalidFields(problems);
  if (nestsDeeperThan(JSON.stringify(after.entry), ENTRY_MAX_LEVELS))
    throw invalidFields({ "": `A server's settings may nest at most ${ENTRY_MAX_LEVELS} levels deep.` });
  if (after.options.confine && scope.kind === "project" && after.entry.command && after.options.runsOn !== "host")
    throw invalidFields({ "options.confine": "Toolyard can confine a project's server only if it runs on the host." });
  if (mayRunPrograms(person)) return;
  if (JSON.stringify(before?.options.confine) !== JSON.stringify(after.options.confine))
    throw new ToolyardError("forbidden", "Only the owner and admins can change how a server is confined.");
  const moved = !before || destinationOf(before.entry) !== destinationOf(after.entry);
  if (moved && runsProgram(after.entry)) {
    throw new ToolyardError(
      "forbidden",
      "Only the owner and admins can define a command, its arguments, folder or environment, or a !command value. Ask one of them, or add a server by URL.",
    );
  }
  if (
    (["runsOn", "shared", "roots", "followsAgent"] as const).some(
      (option) => (before ?? departed)?.options[option] !== after.options[option],
    )
  ) {
    throw new ToolyardError(
      "forbidden",
      "Only the owner and admins can choose where a server runs, share its connection or give it roots.",
    );
  }
}

function nameProblems(scope: Scope, { name, before }: EditedServer): FieldErrors {
  if (before?.name === name) return {};
  const twin = scope.servers.find((server) => server.name !== name && sameServerName(server.name, name));
  const problem =
    serverNameProblem(name) ?? (twin && `"${twin.name}" exists, and - and _ count as the same. Choose another name.`);
  return problem ? { name: problem } : {};
}

function valueProblems(
  scope: Scope,
  { before, after: { entry }, toolNames }: EditedServer,
  isOwnGateway: (url: string) => boolean,
): FieldErrors {
  const inProject = scope.kind === "project";
  const invalid = entryProblems(entry, { inProject });
  if (Object.keys(invalid).length > 0) return invalid;
  const problems = typingSlips(entry, before?.entry, toolNames);
  if (entry.url !== undefined && isOwnGateway(entry.url))
    problems.url = "This is Toolyard's own gateway, which would call itself. Enter the server's own URL.";
  const unchanged = new Map(interpolatedValues(before?.entry ?? {}).map(({ field, value }) => [field, value]));
  for (const { field, name, value } of inProject ? interpolatedValues(entry) : []) {
    const isLiteral = commandOf(value) === undefined && variablesIn(value).length === 0;
    if (isLiteral && unchanged.get(field) !== value && secretsInText(value, name).length > 0) {
      problems[field] =
        "This looks like a secret, and a project is shared. Write a reference such as ${API_TOKEN}, and give its value under Secrets.";
    }
  }
  for (const field of (inProject ? secretExtrasOf(entry) : []) as (keyof ServerEntry)[])
    if (!sameValue(entry[field], before?.entry[field]))
      problems[field] = "This looks like a secret, and a project is shared. Pi ignores this field, so remove it.";
  return problems;
}
