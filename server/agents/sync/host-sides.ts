import type { McpFile } from "../pi/mcp-file.ts";
import { identityOf, type Scope } from "../../domain/scope.ts";
import { withTransportOf } from "../../domain/server-entry.ts";
import type { ServerEdits } from "../../team/scopes/identity.ts";
import { secretNamesIn } from "../../team/scopes/secrets.ts";
import { editsFor, type FileChange, fileChanges, giveWay, needsChoice } from "./file-changes.ts";
import { type FilePlan, nativeEntry, planFile } from "./file-plan.ts";
import type { FileView } from "./file-view.ts";
import type { LinkedFile } from "./linked-file.ts";
import { mergeEntry, type Outcome, type Sides } from "./reconcile.ts";

export interface HostSides extends Sides, FilePlan {
  view: FileView;
  differences: FileChange[];
  /** An entry only moves to its server's new name, so another round is due. */
  carries: boolean;
}

/** The owner's own file is trusted, so its changes go straight into the scope. Those of a project's file wait. */
export async function hostSides(
  { parts, inProject }: LinkedFile,
  file: McpFile,
  view: FileView,
  last: HostSides | undefined,
): Promise<Omit<HostSides, "isHeld">> {
  const { scopes, secrets, people, settings } = parts;
  const { agreed, found } = view;
  const carried = new Map(last?.differences.flatMap(({ from }) => carriedAlong(from, last.view.scope, view)));
  const takeIn = (scope: Scope): ServerEdits => {
    const changes = fileChanges({ ...view, scope }).filter((it) => needsChoice(it) && !carried.has(it.from));
    return editsFor(changes, ({ merged }) => merged.ours);
  };
  if (!inProject) view.scope = await scopes.editServers(view.scope.id, "mcp.json", takeIn, { fromFile: true });

  const { scope } = view;
  const changes = fileChanges(view);
  const differences = changes.filter(needsChoice);
  // While a branch has no gateway entry, its native entries are all that Pi has.
  if (!differences.some(({ ends }) => ends === "gateway"))
    for (const change of changes) if (!needsChoice(change)) giveWay(agreed, change);
  const plan = planFile(view);
  const wanted = new Map([...plan.wanted].map(([name, entry]) => [name, view.speller.written(entry)]));
  const isNative = (name: string): boolean => wanted.has(name) && !plan.outputs.some((it) => it.name === name);
  for (const { server: name, versions, inFile } of differences) {
    const [server, was] = [scope.servers.find((it) => it.name === name), agreed.get(name)];
    // The file keeps its native entry until somebody has chosen, so that entry must go on getting the server's rules.
    if (server && was && inFile && versions[0] && !isNative(name) && !view.isOutput(name, inFile))
      wanted.set(name, withTransportOf(was, nativeEntry(view, server)));
  }
  const isOnlyHere = (secret: string): boolean =>
    !settings.environment[secret] && [scope.id, people.owner.id].some((id) => secrets.get(id, secret) !== undefined);
  const advice = "Export it in the shell that starts Pi, or switch on Through Toolyard for that server.";
  for (const { name, entry } of inProject ? scope.servers.filter(({ name }) => isNative(name)) : [])
    for (const secret of secretNamesIn(entry).filter(isOnlyHere))
      plan.notices.unshift(`Pi needs the variable ${secret} for "${name}". ${advice}`);
  const names = new Set([wanted, file.entries, agreed, carried].flatMap((it) => [...it.keys()])).difference(view.left);
  const merged = (name: string): Outcome => mergeEntry([agreed.get(name), wanted.get(name), found.get(name)]);
  const outcomes = new Map([...names].map((name) => [name, carried.get(name) ?? merged(name)]));
  const outputs = plan.outputs.filter(({ name }) => names.has(name));
  const open = differences.filter(({ server, inFile }) => inFile || wanted.has(server));
  return { ...plan, wanted, outputs, outcomes, view, differences: open, carries: carried.size > 0 };
}

/** An entry that waits for a choice goes along, as it is, when Toolyard renames its server. */
function carriedAlong(from: string, earlier: Scope, { scope, agreed, found, left }: FileView): [string, Outcome][] {
  const was = earlier.servers.find(({ name }) => name === from);
  const { name = from } = (was && scope.servers.find((it) => identityOf(it) === identityOf(was))) ?? {};
  if (name === from || left.has(from) || [agreed, found, left].some((it) => it.has(name))) return [];
  const moved = { entry: found.get(from), agreed: agreed.get(from) };
  return [from, name].map((it) => [it, it === name ? moved : {}]);
}
