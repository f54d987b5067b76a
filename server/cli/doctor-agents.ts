import { existsSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { AgentStatus } from "../agents/connect/agent-status.ts";
import type { Program } from "../agents/kit/program.ts";
import { messageOf } from "../domain/errors.ts";
import { PRODUCT } from "../domain/product.ts";
import type { Settings } from "../domain/settings.ts";
import { plural } from "../domain/text.ts";
import { causeIn } from "../upstream/stderr-cause.ts";
import { describeFault, listAgents } from "./agents.ts";
import { withHomeBackend } from "./backend.ts";
import type { Finding } from "./doctor-finding.ts";

/** Starts the entry as an agent would, without this command's TOOLYARD_ variables, and asks for its tools. */
async function useEntry(
  { label }: AgentStatus,
  program: Program,
  { environment, secret, databaseUrl }: Settings,
): Promise<Finding> {
  const env = {
    ...environment,
    ...(secret && { TOOLYARD_SECRET: secret }),
    ...(databaseUrl && { TOOLYARD_DATABASE_URL: databaseUrl }),
    ...program.env,
  };
  const transport = new StdioClientTransport({ ...program, env, stderr: "pipe" });
  const client = new Client({ name: "toolyard-doctor", version: PRODUCT.version });
  let stderr = "";
  transport.stderr?.on("data", (chunk) => (stderr += chunk));
  try {
    await client.connect(transport);
    const { tools } = await client.listTools();
    return { level: "ok", message: `${label}'s entry works, and offers ${plural(tools.length, "tool")}` };
  } catch (error) {
    const cause = causeIn(stderr.split("\n")) ?? messageOf(error);
    return { level: "problem", message: `${label}'s entry does not work: ${cause}` };
  } finally {
    await client.close();
  }
}

export async function checkAgents(settings: Settings): Promise<Finding[]> {
  if (!existsSync(settings.home)) return [];
  // A Toolyard that cannot be opened has been reported already. It is closed again before an entry starts its own.
  const agents = await withHomeBackend(({ api }) => listAgents(api)).catch(() => []);
  const findings: Finding[] = [];
  for (const agent of agents.filter(({ state }) => state === "connected")) {
    for (const fault of agent.faults)
      findings.push({
        level: ["added", "waiting"].includes(fault.kind) ? "note" : "problem",
        message: describeFault(agent, fault),
      });
    if (agent.program) findings.push(await useEntry(agent, agent.program, settings));
  }
  return findings;
}
