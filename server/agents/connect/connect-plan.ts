import { isDeepStrictEqual } from "node:util";
import type { ServerChanges } from "../../domain/agent-change.ts";
import { interpolatedValues, variablesIn } from "../../domain/values.ts";
import type { DiffLine } from "../../files/masked-diff.ts";
import type { Program } from "../kit/program.ts";
import { digestOf } from "./agent-record.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { type ConfigFile, listAt, objectAt, readConfigFile, valueAt } from "../kit/settings/config-file.ts";
import { type Edit, editFile, type Undo } from "../kit/settings/file-edits.ts";
import { entryEdits, entryObstacle } from "./own-entry.ts";
import type { Limits } from "../kit/settings/restrictions.ts";
import { type Holdings, limitsOf, planMoves, type ServerMoves } from "./server-moves.ts";

const SCRIPT_WARNING = "Allowing a script allows every call inside it, so only Toolyard's own rules hold there.";

export interface ConnectPlan extends ServerMoves {
  setup: AgentSetup;
  team?: string;
  /** Why the agent cannot be connected as things are. */
  obstacles: string[];
  entryEdits: Edit[];
  permission?: { file: ConfigFile; edit: Edit };
  /** Whether the agent has that permission, once the plan is carried out. */
  allowsScripts: boolean;
  notes: string[];
}

/** What connecting or disconnecting does, or did. It holds no secret. */
export interface AgentChange extends ServerChanges {
  /** Stands for all of this. A request that sends it back is refused when something else would be done by then. */
  seen: string;
  files: { path: string; diff: DiffLine[] }[];
  notes: string[];
}

export const NO_CHANGE: AgentChange = { seen: "", files: [], moves: [], stays: [], rules: [], secrets: [], notes: [] };

interface Wishes {
  program: Program;
  /** Toolyard's own variables that hold a secret, and so cannot be written into the entry. */
  secretVariables: string[];
  allowsScripts: boolean;
}

function permissionOf({ config, machine, file: own }: AgentSetup): ConnectPlan["permission"] {
  const { file: path, ...edit } = config.scriptPermission?.(machine) ?? {};
  if (!("path" in edit)) return undefined;
  const file = path === undefined ? own : readConfigFile(path);
  const { item, value, path: keys } = edit;
  const isThere =
    item === undefined ? valueAt(file.document, ...keys) === value : listAt(file.document, ...keys).includes(item);
  return isThere ? undefined : { file, edit };
}

export function planConnect(
  setup: AgentSetup,
  holdings: Holdings,
  { program, secretVariables, allowsScripts }: Wishes,
): ConnectPlan {
  const { agent, config, ours } = setup;
  const moves = planMoves(setup, holdings);
  const entries = [...holdings.reachable, ...moves.moves.flatMap(({ added }) => added ?? [])].map(({ entry }) => entry);
  const variables = entries
    .flatMap(interpolatedValues)
    .flatMap(({ value }) => variablesIn(value))
    .filter((name) => holdings.secret(name) === undefined);
  const projects = config.serversOfProjects?.(setup.file.document) ?? [];
  const ofProjects = [...new Set(projects.flatMap(({ servers }) => Object.keys(objectAt(servers))))].join(", ");
  const missing = permissionOf(setup);
  const isAllowed = config.scriptPermission !== undefined && (allowsScripts || !missing);
  return {
    ...moves,
    setup,
    team: holdings.team,
    // With the entry in place, refusing would take nothing back.
    obstacles: [entryObstacle(setup, program) ?? [], ours ? [] : moves.conflicts].flat(),
    entryEdits: entryEdits(setup, program, [...new Set([...variables, ...secretVariables])].sort()),
    allowsScripts: isAllowed,
    permission: allowsScripts ? missing : undefined,
    notes: [
      ...(ours ? moves.conflicts : []),
      ...(config.withholdsVariables && moves.moves.some(({ added }) => added?.entry.command)
        ? [`A local server that moves gets all of Toolyard's environment, of which ${agent.label} withheld a part.`]
        : []),
      ...(ofProjects ? [`These belong to one project each, and stay in ${agent.label}: ${ofProjects}.`] : []),
      ...(holdings.team ? [`${agent.label}'s rules are not carried to ${holdings.team}. Set them again there.`] : []),
      isAllowed ? `${agent.label} runs scripts without asking.` : config.withoutPermission,
      ...(config.scriptPermission && !isAllowed
        ? ['To stop being asked, switch on "Allow scripts without asking" in the panel, or pass --allow-scripts.']
        : []),
      SCRIPT_WARNING,
      ...secretVariables.map(
        (name) => `The entry does not hold ${name}. Set it where ${agent.label} starts, or keep Toolyard running.`,
      ),
    ],
  };
}

export function editedFiles({
  setup,
  entryEdits,
  permission,
  moves,
}: ConnectPlan): (Undo & { file: ConfigFile; text: string })[] {
  const edits = [
    ...entryEdits.map((edit) => ({ file: setup.file, edit })),
    ...(permission ? [permission] : []),
    ...moves.map(({ server: { file, path } }) => ({ file, edit: { path } })),
  ];
  return [...Map.groupBy(edits, ({ file }) => file)].map(([file, own]) => ({
    file,
    ...editFile(
      file,
      own.map(({ edit }) => edit),
    ),
  }));
}

function newRules(after: Limits, before: Limits = {}): string[] {
  const exposures = Object.entries({
    ...after.toolExposure,
    ...(after.exposure !== before.exposure && { "*": after.exposure }),
  });
  return [
    ...exposures
      .filter(([tools, value]) => before.toolExposure?.[tools] !== value)
      .map(([tools, value]) => `${value === "hidden" ? "hide" : "show"} ${tools}`),
    ...(after.approvals ?? [])
      .filter((rule) => !before.approvals?.some((known) => isDeepStrictEqual(known, rule)))
      .map(
        ({ action, tools, when }) => `${action === "ask" ? "ask before" : action} ${tools}${when ? ` (${when})` : ""}`,
      ),
  ];
}

/** All but the diffs. Agents rewrite the rest of their files all the time, so `seen` covers only what the edits touch. */
export function describePlan({
  moves,
  stays,
  tightened,
  secrets,
  notes,
  entryEdits,
  permission,
  setup,
}: ConnectPlan): AgentChange {
  const rules = [
    ...moves.flatMap(({ as, added }) => (added ? { server: as, rules: newRules(limitsOf(added)) } : [])),
    ...tightened.map(({ name, project, limits, before }) => ({
      server: project ? `${name} in ${project.slug}` : name,
      rules: newRules(limits, before),
    })),
  ].filter(({ rules }) => rules.length > 0);
  return {
    seen: digestOf([
      setup.file.path,
      entryEdits,
      permission?.edit,
      rules,
      moves.map(({ server, as }) => [server.path, server.raw, as]),
    ]),
    files: [],
    moves: moves.map(({ server, as, added }) => ({ name: server.name, as, isNew: added !== undefined })),
    stays,
    rules,
    secrets: [...secrets.keys()],
    notes,
  };
}
