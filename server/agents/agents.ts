import { ToolyardError } from "../domain/errors.ts";
import type { Agent } from "./agent.ts";
import { claudeCode } from "./claude-code/agent.ts";
import { claudeDesktop } from "./claude-desktop/agent.ts";
import { codex } from "./codex/agent.ts";
import { cursor } from "./cursor/agent.ts";
import type { Gateway, Snippet } from "./formats/snippets.ts";
import { gemini } from "./gemini/agent.ts";
import { openCode } from "./opencode/agent.ts";
import { pi } from "./pi/agent.ts";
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
export function connectSnippets(gateway: Gateway): { client: AgentId; label: string; snippets: Snippet[] }[] {
  return AGENTS.map(({ id, label, snippets }) => ({ client: id, label, snippets: snippets(gateway) }));
}
