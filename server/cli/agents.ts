import { Argument, type Command } from "commander";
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

export function describeFault({ id, label }: AgentStatus, { kind, message }: AgentFault): string {
  return `${label}: ${message}${kind === "blocked" || kind === "waiting" ? "" : ` Mend it with: toolyard connect ${id}`}`;
}

export function addAgentCommands(program: Command): void {
  const agents = new Argument("[agents...]", "such as claude-code or codex; toolyard agents lists them all");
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
      for (const agent of agents) for (const fault of agent.faults) print(describeFault(agent, fault));
    });
}

/** One agent that fails does not hold up the others. */
async function changeAgents(verb: Verb, names: string[], { all = false, ...flags }: ChangeFlags): Promise<void> {
  // Loaded here, or every command would wait for all the agents' parsers.
  const { AGENT_IDS, agentNamed, agentOf } = await import("../agents/agents.ts");
  const named = names.map((name) => agentNamed(name).id);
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
        const change = await answerOf(api.agents[":agent"][verb].$post({ param: { agent }, json }));
        tell(agentOf(agent).label, verb, change, flags);
      } catch (error) {
        if (!(error instanceof ToolyardError)) throw error;
        note(error.message);
        process.exitCode = 1;
      }
    }
  });
}

function tell(label: string, verb: Verb, change: AgentChange, { dryRun }: ChangeFlags): void {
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
