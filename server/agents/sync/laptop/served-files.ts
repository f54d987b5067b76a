import { readMcpFile } from "../../pi/mcp-file.ts";
import { messageOf, ToolyardError } from "../../../domain/errors.ts";
import { possibleExposures } from "../../../domain/exposure.ts";
import { sameValue } from "../../../domain/merge.ts";
import type { Person } from "../../../domain/people.ts";
import { identityOf, type Scope, slugOf, type StoredServer } from "../../../domain/scope.ts";
import { isOverride, type ServerEntry, usesOAuth, withChanges } from "../../../domain/server-entry.ts";
import type { ToolDefinition } from "../../../domain/tools.ts";
import type { Reach, ReachedServer } from "../../../team/scopes/reach.ts";
import { secretNamesIn } from "../../../team/scopes/secrets.ts";
import { runsProgram } from "../../../team/scopes/server-rules.ts";
import type { UpstreamArea } from "../../../upstream/assemble-upstream.ts";
import { signInTarget } from "../../../upstream/oauth/target.ts";
import { planFile } from "../file-plan.ts";
import type { AccessToken } from "../link-keys.ts";
import type { Link } from "../link.ts";
import type { LinksParts } from "../linked-file.ts";
import type { Links } from "../links.ts";
import type { MembersFile, TeamFile } from "./team-file.ts";

/** The host's side of `toolyard sync`, which says what the files on other machines should hold. */
export interface ServedFilesParts
  extends Pick<LinksParts, "addresses" | "people" | "secrets" | "toolsOf">, Pick<UpstreamArea, "oauth" | "launcher"> {
  links: Links;
  reach: Reach;
}

/** Planned as the host's own link plans it. Nothing in a project's file depends on who asks. */
export function teamFile(parts: ServedFilesParts, person: Person, scope: Scope): TeamFile {
  const { links, people, addresses, toolsOf } = parts;
  const link = scope.kind === "personal" ? undefined : links.get(scope.id);
  const toolsFor = ({ name, entry }: StoredServer): readonly ToolDefinition[] =>
    // An override's tools are those of the owner's own server, which only their own link may publish.
    isOverride(entry) && !link ? [] : toolsOf(scope.kind === "personal" ? person : people.owner, scope, name);
  const mode = link?.state.mode ?? "native";
  const gatewayUrl = addresses.gatewayUrl(slugOf(scope));
  const { wanted, ...plan } = planFile({ scope, mode, gatewayUrl, toolsOf: toolsFor });
  return { ...plan, entries: inHostsOrder(wanted, link) as TeamFile["entries"] };
}

/** Asking renews the tokens that are about to expire. */
export async function membersFile(parts: ServedFilesParts, person: Person, scope: Scope): Promise<MembersFile> {
  const { secrets, reach } = parts;
  const team = teamFile(parts, person, scope);
  const ownSecrets = secrets.names(person.id);
  const native = new Set(team.entries.map(([name]) => name)).difference(new Set(team.outputs.map(({ name }) => name)));
  const ungranted = scope.servers
    .filter(({ name, entry }) => native.has(name) && secretNamesIn(entry).some((it) => ownSecrets.includes(it)))
    .flatMap((server) => (secrets.isGranted(person.id, scope, server) ? [] : [server.name]));
  const caller = { person, scopeId: scope.id };
  const reached = reach.serversOf(caller).filter(({ name }) => native.has(name));
  const remote = reached.filter((server) => server.scope.id === scope.id && usesOAuth(server.entry));
  const signIns = await Promise.all(remote.map((server) => signInOf(parts, person, server)));
  const limits = reached
    .filter(hasOwnLimits)
    .map(({ name }) => `Your own limits on "${name}" do not apply in Pi, which follows the project's entry.`);
  return {
    ...{ ...team, ownSecrets, ungranted },
    notices: [...team.notices, ...limits, ...signIns.filter((it) => typeof it === "string")],
    tokens: signIns.filter((it) => typeof it === "object"),
    identities: scope.servers.map((server) => [server.name, identityOf(server)]),
    sharedSecrets: scope.kind === "personal" ? [] : secrets.names(scope.id),
  };
}

/** The person's access token, or why Pi gets none. */
async function signInOf(
  { oauth, launcher }: ServedFilesParts,
  person: Person,
  server: ReachedServer,
): Promise<AccessToken | string | undefined> {
  const { name, runsHere } = server;
  const url = server.entry.url ?? "";
  const lacks = (why: string): string => `Pi is not signed in to "${name}". ${why}`;
  const { signedIn, renews, problem } = await oauth.status(signInTarget(person, server));
  if (!signedIn) return problem && lacks(`${problem} Press Connect in Toolyard.`);
  // A refresh sends no headers, so none of their secrets or commands is needed.
  const entry = withChanges<ServerEntry>(server.entry, { headers: null });
  if (runsProgram(entry) && !runsHere) return lacks(`Sign in with: pi mcp login ${name}`);
  try {
    const access = await oauth.accessToken(await launcher.oauthTarget({ person, server: { ...server, entry } }));
    const next = renews ? "It cannot be renewed just now." : "Press Connect in Toolyard.";
    return access ? { name, url, ...access } : lacks(`The sign-in has expired. ${next}`);
  } catch (error) {
    if (!(error instanceof ToolyardError)) throw error;
    return lacks(messageOf(error));
  }
}

/** Whether the person has restrained a server in a way that the project's entry undoes in Pi. */
function hasOwnLimits({ narrowing, personal, entry, enabled }: ReachedServer): boolean {
  if (narrowing) return true;
  if (!personal) return false;
  const rules = ({ exposure, toolExposure }: ServerEntry): object => ({ exposure, toolExposure });
  const hides = possibleExposures(personal).has("hidden") && !sameValue(rules(personal), rules(entry));
  return hides || (!enabled && entry.enabled !== false);
}

/** The host's file keeps the order that its edits gave it, and the others are to match it byte for byte. */
function inHostsOrder(entries: ReadonlyMap<string, unknown>, link: Link | undefined): [string, unknown][] {
  const onHost = link && link.report.condition !== "unreadable" ? readMcpFile(link.path).entries : new Map();
  return [...new Set<string>([...onHost.keys(), ...entries.keys()])]
    .filter((name) => entries.has(name))
    .map((name) => [name, sameValue(onHost.get(name), entries.get(name)) ? onHost.get(name) : entries.get(name)]);
}
