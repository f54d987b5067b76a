import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { McpFile } from "../pi/mcp-file.ts";
import { readTextFile } from "../../files/text-file.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Scope } from "../../domain/scope.ts";
import type { WantedOutput } from "./file-plan.ts";
import { viewOf } from "./file-view.ts";
import { type HostSides, hostSides } from "./host-sides.ts";
import { type Machine, syncAuth } from "./link-keys.ts";
import { failedReport, type LinkReport, reportOf } from "./link-report.ts";
import { causeOf } from "./link-undo.ts";
import { agreedFor, type LinkedFile, type LinkState } from "./linked-file.ts";
import { reconcile } from "./reconcile.ts";
import { AS_TYPED, launchFor, spellerFor } from "./secret-commands.ts";

/** How long another program may leave the file empty or away while it saves. */
const SAVE_MAX_MS = 200;
/** What `agreedFor` has worked into the agreed entries. */
const USED_UP = { withheld: undefined, spellings: undefined, derived: undefined };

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
export async function runRound(link: LinkedFile & { last?: HostSides }, options: RoundOptions): Promise<LinkReport> {
  const { parts, scope, path, inProject, isNew } = link;
  const fingerprint = fingerprintOf(link, scope);
  const isHeld = !options.write && (isNew || link.state.untouched === fingerprint);
  await link.remember({ untouched: isHeld ? fingerprint : undefined });
  let launch: LinkState["launch"];
  const command = (): string => (launch ??= launchFor(parts.settings, link.state.launch)).command;
  const speller = inProject ? AS_TYPED : spellerFor((name) => parts.secrets.get(scope.id, name) !== undefined, command);
  let sides: HostSides | undefined;
  try {
    const result = await reconcile<HostSides>({
      ...{ path, inProject, rewrite: options.rewrite },
      recall: (file) => ({ ...link.state, agreed: agreedFor(file, link) }),
      remember: (memory) => link.remember({ ...memory, launch, ...USED_UP }),
      async sides(file, agreed) {
        const view = await viewOf(link, file, { ...options, agreed, speller });
        for (const { name } of options.rewrite ? view.scope.servers : [])
          if (view.left.delete(name)) agreed.delete(name);
        return (sides = { ...(await hostSides(link, file, view, link.last)), isHeld });
      },
      async write(replacement, sides, file) {
        await syncKeys(link, sides.outputs, { keepsOthers: true });
        return link.write(replacement, causeOf(sides, file, replacement.text, link.last));
      },
    });
    if (inProject) await link.remember({ untouched: fingerprint });
    if (result.loss !== undefined) {
      if (!inProject && !(await rememberLoss(link, result.file))) return await runRound(link, options);
      return failedReport(result.file.problem ? "unreadable" : "missing", result.loss, true);
    }
    if (result.state !== "behind") result.sides.notices.push(...(await syncKeys(link, result.sides.outputs)));
    link.last = result.sides;
    if (result.sides.carries && result.state !== "behind") return await runRound(link, { ...options, write: !isHeld });
    if (!inProject && isHeld) await link.remember({ untouched: fingerprintOf(link, result.sides.view.scope) });
    return reportOf(path, result.sides, result.state === "behind");
  } catch (error) {
    if (!sides || !(error instanceof ToolyardError)) throw error;
    const report = reportOf(path, sides, false);
    const problem = `${messageOf(error)} Your change is saved in Toolyard, which keeps trying to write it.`;
    return { ...report, condition: "unwritable", problems: [...report.problems, problem] };
  }
}

/** Gives Pi a key for each of these entries, and revokes the others. Resolves to what is worth telling. */
export async function syncKeys(link: LinkedFile, outputs: WantedOutput[], how?: Partial<Machine>): Promise<string[]> {
  const { keys, people, settings } = link.parts;
  const machine: Machine = {
    ...{ agentDir: settings.agentDir, handed: link.state.outputs, ...how },
    list: async () => keys.list(people.owner.id),
    create: ({ server }, label) => keys.create({ userId: people.owner.id, scopeId: link.scopeId, server, label }),
    revoke: (id) => keys.revoke(id),
    save: (outputs) => link.remember({ outputs }),
  };
  return (await syncAuth(machine, outputs)).notices;
}

function fingerprintOf({ parts, state }: LinkedFile, scope: Scope): string {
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
