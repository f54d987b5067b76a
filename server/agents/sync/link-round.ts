import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { McpFile } from "../pi/mcp-file.ts";
import { readTextFile } from "../../files/text-file.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { type Scope, slugOf } from "../../domain/scope.ts";
import { type ServerEntry, withTransportOf } from "../../domain/server-entry.ts";
import type { ServerEdit, ServerEdits } from "../../team/scopes/identity.ts";
import { secretNamesIn } from "../../team/scopes/secrets.ts";
import { editFor, fileChanges, type FileView, giveWay, needsChoice } from "./file-changes.ts";
import { gatewayEntryName, nativeEntry, planFile, type WantedOutput } from "./file-plan.ts";
import { fileSideOf } from "./file-side.ts";
import { type Machine, syncAuth } from "./link-keys.ts";
import { failedReport, type LinkReport, reportOf } from "./link-report.ts";
import { agreedFor, type LinkState } from "./link-state.ts";
import { causeOf } from "./link-undo.ts";
import type { HostSides, LinkedFile } from "./linked-file.ts";
import { type Entries, mergeEntry, reconcile } from "./reconcile.ts";
import { launchFor, type Speller, spellerFor } from "./secret-commands.ts";

/** How long another program may leave the file empty or away while it saves. */
const SAVE_MAX_MS = 200;

export interface RoundOptions {
  /** A person asked for it: write whatever is due. */
  write?: boolean;
  /** Also replace a lost or broken file, and broken entries of servers that the scope has. */
  rewrite?: boolean;
  /** Put back the native entries. */
  unlinking?: boolean;
}

/**
 * One round for a file on the host. The owner's own file is written from their first edit on.
 * A project's file is written only for what a person has done since the last round, so a checkout never causes a write.
 */
export async function runRound(link: LinkedFile, options: RoundOptions): Promise<LinkReport> {
  const { parts, scopeId, path } = link;
  const scope = parts.scopes.require(scopeId);
  const inProject = scope.kind === "project";
  const fingerprint = fingerprintOf(link, scope);
  const isQuiet = !options.write && link.state.untouched === fingerprint;
  if (!isQuiet) await link.remember({ untouched: undefined });
  let launch: LinkState["launch"];
  const speller = spellerFor(
    (name) => !inProject && parts.secrets.get(scopeId, name) !== undefined,
    () => (launch ??= launchFor(parts.settings, link.state.launch)).command,
  );
  let sides: HostSides | undefined;
  try {
    const result = await reconcile<HostSides>({
      ...{ path, inProject, rewrite: options.rewrite },
      recall: (file) => ({ ...link.state, agreed: agreedFor(file, link.state) }),
      remember: (memory) =>
        link.remember({ ...memory, launch, withheld: undefined, spellings: undefined, derived: undefined }),
      sides: async (file, agreed) => (sides = await hostSides(link, file, agreed, speller, options)),
      mayWrite: () => !isQuiet,
      async beforeWrite(sides, file, after) {
        await syncKeys(link, sides.outputs, { keepsOthers: true });
        await link.record(file.text, after, causeOf(sides, file, after, link.last));
      },
    });
    if (inProject) await link.remember({ untouched: fingerprint });
    if (result.loss !== undefined) {
      if (!inProject && !(await rememberLoss(link, result.file))) return await runRound(link, options);
      return failedReport(result.file.problem ? "unreadable" : "missing", result.loss, true);
    }
    if (result.state === "written") await link.remember({ writes: link.state.writes + 1 });
    if (result.state !== "behind") result.sides.notices.push(...(await syncKeys(link, result.sides.outputs)));
    link.last = result.sides;
    if (!inProject && isQuiet) await link.remember({ untouched: fingerprintOf(link, result.sides.view.scope) });
    return reportOf(path, result.sides, result.state === "behind");
  } catch (error) {
    if (!sides || !(error instanceof ToolyardError)) throw error;
    const report = reportOf(path, sides, false);
    const problem = `${messageOf(error)} Your change is saved in Toolyard, which keeps trying to write it.`;
    return { ...report, condition: "unwritable", problems: [...report.problems, problem] };
  }
}

/** Gives Pi a key for each of these entries, and revokes the others. Resolves to what is worth telling. */
export async function syncKeys(
  link: LinkedFile,
  outputs: WantedOutput[],
  { keepsOthers = false } = {},
): Promise<string[]> {
  const { keys, people, settings } = link.parts;
  const holder = { userId: people.owner.id, scopeId: link.scopeId };
  const machine: Machine<WantedOutput> = {
    ...{ agentDir: settings.agentDir, handed: link.state.outputs, keepsOthers },
    list: async () => keys.list(holder.userId),
    async create({ name, server }) {
      const { key, secret } = await keys.create({ ...holder, server, label: `Pi's entry "${name}"` });
      return { id: key.id, secret };
    },
    revoke: (id) => keys.revoke(id),
    save: (outputs) => link.remember({ outputs }),
  };
  return (await syncAuth(machine, outputs)).notices;
}

export function fingerprintOf({ parts, state }: LinkedFile, scope: Scope): string {
  const servers = scope.servers.map(({ name, revision }) => `${name} ${revision}`).sort();
  if (scope.kind === "personal") return hash("sha256", JSON.stringify([servers, parts.secrets.names(scope.id)]));
  const granted = scope.servers.map((server) => parts.secrets.isGranted(parts.people.owner.id, scope, server));
  const pointsHere = state.mode === "gateway" || scope.servers.some(({ options }) => goesThroughToolyard(options));
  return hash("sha256", JSON.stringify([servers, granted, pointsHere && parts.addresses.baseUrl]));
}

/**
 * `pi mcp add` would start a lost file afresh, and all that it then lacks must not count as removed.
 * Resolves to false when the file was only caught in the middle of a save.
 */
async function rememberLoss(link: LinkedFile, { text, problem }: McpFile): Promise<boolean> {
  const withheld = link.state.agreed.map(([name]) => name);
  const isMistyped = problem !== undefined && Boolean(text?.trim());
  if (isMistyped || withheld.every((name) => link.state.withheld?.includes(name))) return true;
  await sleep(SAVE_MAX_MS);
  if (readTextFile(link.path) !== text) return false;
  await link.remember({ withheld });
  return true;
}

/** The owner's own file is trusted, so its changes go straight into the scope. Those of a project's file wait. */
async function hostSides(
  link: LinkedFile,
  file: McpFile,
  agreed: Entries,
  speller: Speller,
  options: RoundOptions,
): Promise<HostSides> {
  const { scopes, secrets, people, settings, addresses, toolsOf } = link.parts;
  let scope = scopes.require(link.scopeId);
  const hasArrivals = file.entries.keys().some((name) => !agreed.has(name));
  const reading = {
    ...{ scope, agreed, mode: link.state.mode, departed: hasArrivals ? await scopes.departed(scope.id) : [] },
    gatewayUrl: options.unlinking ? undefined : addresses.gatewayUrl(slugOf(scope)),
  };
  const side = fileSideOf(file, reading, link.state.outputs, (url) => addresses.isOwnGateway(url));
  for (const { name } of options.rewrite ? scope.servers : []) if (side.left.delete(name)) agreed.delete(name);
  const known = (name: string): ServerEntry[] => [side.found, agreed].flatMap((entries) => entries.get(name) ?? []);
  const gateway = gatewayEntryName(scope);
  const viewOf = (scope: Scope): FileView => ({
    ...{ ...reading, scope, side, speller, known },
    gatewayEntry: known(gateway).find((entry) => side.isOutput(gateway, entry)),
    toolsOf: ({ name }) => toolsOf(people.owner, scope, name),
    isGranted: (server) => secrets.isGranted(people.owner.id, scope, server),
  });
  const takeIn = (scope: Scope): ServerEdits => {
    const edits = new Map<string, ServerEdit | null>();
    for (const change of fileChanges(viewOf(scope)).filter(needsChoice))
      edits.set(change.from, null).set(change.server, editFor(change, change.merged.ours) ?? null);
    return edits;
  };
  if (scope.kind === "personal") scope = await scopes.editServers(scope.id, "mcp.json", takeIn, { fromFile: true });

  const view = viewOf(scope);
  const changes = fileChanges(view);
  const differences = changes.filter(needsChoice);
  // While a branch has no gateway entry, its native entries are all that Pi has.
  if (!differences.some(({ ends }) => ends === "gateway"))
    for (const change of changes) if (!needsChoice(change)) giveWay(agreed, change);
  const plan = planFile(view);
  const wanted = new Map([...plan.wanted].map(([name, entry]) => [name, speller.written(entry)]));
  const isNative = (name: string): boolean => wanted.has(name) && !plan.outputs.some((it) => it.name === name);
  for (const { server: name, versions, inFile } of differences) {
    const [server, was] = [scope.servers.find((it) => it.name === name), agreed.get(name)];
    // The file keeps its native entry until somebody has chosen, so that entry must go on getting the server's rules.
    if (server && was && inFile && versions[0] && !isNative(name) && !side.isOutput(name, inFile))
      wanted.set(name, withTransportOf(was, nativeEntry(view, server)));
  }
  const isOnlyHere = (secret: string): boolean =>
    !settings.environment[secret] && [scope.id, people.owner.id].some((id) => secrets.get(id, secret) !== undefined);
  const advice = "Export it in the shell that starts Pi, or switch on Through Toolyard for that server.";
  for (const { name, entry } of scope.kind === "personal" ? [] : scope.servers.filter(({ name }) => isNative(name)))
    for (const secret of secretNamesIn(entry).filter(isOnlyHere))
      plan.notices.unshift(`Pi needs the variable ${secret} for "${name}". ${advice}`);
  const names = new Set([...wanted.keys(), ...file.entries.keys(), ...agreed.keys()]).difference(side.left);
  const outcomes = new Map(
    [...names].map((name) => [name, mergeEntry([agreed.get(name), wanted.get(name), side.found.get(name)])]),
  );
  const outputs = plan.outputs.filter(({ name }) => names.has(name));
  const open = differences.filter(({ server, inFile }) => inFile || wanted.has(server));
  return { ...plan, wanted, outputs, outcomes, view, differences: open };
}
