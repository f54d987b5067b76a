import { Argument, type Command } from "commander";
import { type AgentId, AGENT_IDS, agentOf } from "../agents/agents.ts";
import type { AgentFault, AgentStatus } from "../agents/connect/agent-status.ts";
import type { AgentChange } from "../agents/connect/connect-plan.ts";
import { folderVariables } from "../agents/kit/machine.ts";
import { changeLines } from "../domain/agent-change.ts";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { type ApiClient, withHomeBackend } from "./backend.ts";
import { indented, JSON_FLAG, note, print, printJson, printTable } from "./terminal.ts";

const SIGNS = { added: "+", removed: "-", same: " ", gap: " " };
const STATES = { connected: "connected", available: "not connected", absent: "not found" };

type Verb = "connect" | "disconnect";
type ChangeFlags = { all?: boolean; dryRun?: boolean; allowScripts?: boolean };

export async function listAgents(api: ApiClient): Promise<AgentStatus[]> {
  return (await answerOf(api.agents.$get({ query: folderVariables(process.env) }))).agents;
}

export function describeFault(id: AgentId, { kind, message }: AgentFault): string {
  return `${agentOf(id).label}: ${message}${kind === "blocked" || kind === "waiting" ? "" : ` Mend it with: toolyard connect ${id}`}`;
}

export function addAgentCommands(program: Command): void {
  const agents = new Argument("[agents...]").choices(AGENT_IDS);
  program
    .command("connect")
    .description("move an agent's servers into Toolyard, and put one entry in their place")
    .addArgument(agents)
    .option("--all", "every agent on this machine")
    .option("--dry-run", "show the changes, and make none")
    .option("--allow-scripts", "let the agent run scripts, and so every call inside them, without asking")
    .action((ids, flags) => changeAgents("connect", ids, flags));

  program
    .command("disconnect")
    .description("give an agent its own entries back; Toolyard keeps its servers")
    .addArgument(agents)
    .option("--all", "every agent that has Toolyard's entry")
    .option("--dry-run", "show the changes, and make none")
    .action((ids, flags) => changeAgents("disconnect", ids, flags));

  program
    .command("agents")
    .description("list the agents on this machine, and what has come apart")
    .option(...JSON_FLAG)
    .action(async (flags) => {
      const agents = await withHomeBackend(({ api }) => listAgents(api));
      if (flags.json) return printJson({ agents });
      printTable(agents.map(({ id, state, file }) => [id, STATES[state], state === "absent" ? "" : file]));
      for (const { id, faults } of agents) for (const fault of faults) print(describeFault(id, fault));
    });
}

/** One agent that fails does not hold up the others. */
async function changeAgents(verb: Verb, named: AgentId[], { all = false, ...flags }: ChangeFlags): Promise<void> {
  const isAmongAll = ({ id, state }: AgentStatus): boolean =>
    verb === "connect" ? state !== "absent" : state === "connected" && agentOf(id).config !== undefined;
  const json = verb === "connect" ? { ...flags, places: folderVariables(process.env) } : flags;
  if (all === named.length > 0)
    throw new ToolyardError("invalid_input", `Give either --all or some of: ${AGENT_IDS.join(", ")}.`);
  await withHomeBackend(async ({ api }) => {
    const ids = all ? (await listAgents(api)).filter(isAmongAll).map(({ id }) => id) : new Set(named);
    if (all && [...ids].length === 0) print("There is no such agent on this machine.");
    for (const agent of ids) {
      try {
        tell(agent, verb, await answerOf(api.agents[":agent"][verb].$post({ param: { agent }, json })), flags);
      } catch (error) {
        if (!(error instanceof ToolyardError)) throw error;
        note(error.message);
        process.exitCode = 1;
      }
    }
  });
}

function tell(id: AgentId, verb: Verb, change: AgentChange, { dryRun }: ChangeFlags): void {
  const { label } = agentOf(id);
  const done = dryRun ? `Would ${verb}` : { connect: "Connected", disconnect: "Disconnected" }[verb];
  print(`${done} ${label}.${!dryRun && change.files.length > 0 ? " Restart it to see the change." : ""}`);
  const lines = [
    ...changeLines(change, label, { isDone: !dryRun }),
    ...change.files.flatMap(({ path, diff }) =>
      dryRun ? [`${path}:`, ...diff.map(({ kind, text }) => `${SIGNS[kind]} ${text}`)] : `Changed ${path}.`,
    ),
    ...change.notes,
  ];
  print(indented(lines.join("\n")));
}
