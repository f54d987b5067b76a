import type { AgentId } from "../agents.ts";
import type { Program } from "../kit/program.ts";
import type { AgentRecord } from "./agent-record.ts";
import type { ConnectPlan } from "./connect-plan.ts";
import { hasMoved, isPlainEntry, programOf } from "./own-entry.ts";

/** Connecting again mends every kind but `blocked`. */
export interface AgentFault {
  kind: "lost" | "moved" | "variables" | "added" | "waiting" | "rules" | "blocked";
  message: string;
}

export interface AgentStatus {
  id: AgentId;
  label: string;
  state: "connected" | "available" | "absent";
  file: string;
  /** Whether `allowScripts` writes anything for it. */
  canAllowScripts: boolean;
  allowsScripts: boolean;
  /** By the agent's names for them. */
  moved: string[];
  /** What its file still holds, with the reason where it cannot move. */
  native: { name: string; reason?: string }[];
  faults: AgentFault[];
  /** What its entry runs. */
  program?: Program;
}

const names = (list: { name: string }[]): string => list.map(({ name }) => name).join(", ");

export function statusOfPlan(
  plan: ConnectPlan,
  record: AgentRecord | undefined,
  program: Program,
): Pick<AgentStatus, "file" | "native" | "faults" | "program" | "allowsScripts"> {
  const { agent, file, ours, servers } = plan.setup;
  const native = servers.map(({ name }) => plan.stays.find((it) => it.name === name) ?? { name });
  const faults: AgentFault[] = [];
  const fault = (kind: AgentFault["kind"], message: string): number => faults.push({ kind, message });
  for (const message of new Set([...plan.obstacles, ...plan.conflicts])) fault("blocked", message);
  const status = { file: file.path, native, faults, allowsScripts: plan.allowsScripts };
  if (!record) return status;

  const isPlain = ours && isPlainEntry(ours.raw);
  if (!ours) fault("lost", `${file.path} has lost Toolyard's entry. Every server is still in Toolyard.`);
  else if (isPlain && hasMoved(ours.raw, program))
    fault("moved", "The entry does not start this Toolyard. Its program or its home folder has moved.");
  else if (isPlain && plan.entryEdits.length > 0)
    fault("variables", "The entry does not pass on every variable that your servers need.");
  const moved = record.taken.filter(({ failure }) => !failure);
  if (plan.team && moved.length > 0)
    fault(
      "blocked",
      `The entry now serves ${plan.team}, and not what moved to this machine's Toolyard: ${names(moved)}. Disconnect and connect ${agent.label} to give it those back.`,
    );
  const movable = plan.moves.map(({ server }) => server);
  const waiting = record.taken.filter(({ name, failure }) => failure && movable.some((server) => server.name === name));
  const added = movable.filter(({ name }) => !waiting.some((server) => server.name === name));
  if (added.length > 0) fault("added", `Its file has servers that can move to Toolyard: ${names(added)}.`);
  for (const { name, failure } of waiting) fault("waiting", `${name} stays in ${agent.label}. ${failure}`);
  if (plan.tightened.length > 0)
    fault("rules", `${agent.label} has rules that Toolyard lacks, for ${names(plan.tightened)}.`);
  return { ...status, program: isPlain ? programOf(ours.raw) : undefined };
}
