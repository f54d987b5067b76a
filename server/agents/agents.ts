import { ToolyardError } from "../domain/errors.ts";
import { isLoopbackHost } from "../domain/server-entry.ts";
import type { Settings } from "../domain/settings.ts";
import type { Agent } from "./kit/agent.ts";
import { claudeCode } from "./claude-code/agent.ts";
import { claudeDesktop } from "./claude-desktop/agent.ts";
import { codex } from "./codex/agent.ts";
import { cursor } from "./cursor/agent.ts";
import type { Snippet } from "./kit/snippets.ts";
import { gemini } from "./gemini/agent.ts";
import { openCode } from "./opencode/agent.ts";
import { pi } from "./pi/agent.ts";
import { stdioProgram } from "./kit/program.ts";
import { vsCode } from "./vscode/agent.ts";
import { windsurf } from "./windsurf/agent.ts";
import { zed } from "./zed/agent.ts";

const KNOWN = [pi, claudeCode, claudeDesktop, cursor, vsCode, codex, openCode, gemini, windsurf, zed];

export type AgentId = (typeof KNOWN)[number]["id"];

export const AGENTS: readonly Agent<AgentId>[] = KNOWN;
export const AGENT_IDS = AGENTS.map(({ id }) => id);

export function agentOf(id: AgentId): Agent<AgentId> {
  return AGENTS[AGENT_IDS.indexOf(id)] as Agent<AgentId>;
}

export function agentNamed(name: string): Agent<AgentId> {
  const agent = AGENTS.find(({ id }) => id === name);
  if (agent) return agent;
  throw new ToolyardError("not_found", `There is no such agent. Choose one of ${AGENT_IDS.join(", ")}.`);
}

/** How to connect each agent to a gateway's URL. */
export function connectSnippets(
  url: string,
  key: string,
  settings: Settings,
): { client: AgentId; label: string; snippets: Snippet[] }[] {
  const gateway = { url, key, program: isLoopbackHost(new URL(url).hostname) ? stdioProgram(settings) : undefined };
  return AGENTS.map(({ id, label, snippets }) => ({ client: id, label, snippets: snippets(gateway) }));
}
