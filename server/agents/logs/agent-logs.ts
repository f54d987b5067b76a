import pLimit from "p-limit";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Settings } from "../../domain/settings.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";
import type { Agent } from "../kit/agent.ts";
import { AGENTS } from "../agents.ts";
import { Machine } from "../kit/machine.ts";
import { type FollowerParts, LogFollower } from "./log-follower.ts";
import type { ExtensionState, LogFormat } from "../kit/logs/log-format.ts";
import { LOG_CURSORS, LOG_SWITCHES } from "./log-kinds.ts";

const LOGGING_AGENTS = AGENTS.filter(({ logs }) => logs);

type Needs = Omit<FollowerParts, "machine" | "cursors" | "inTurn" | "announce"> & { settings: Settings; store: Store };

export interface AgentLogStatus {
  agent: string;
  label: string;
  enabled: boolean;
  /** The folders that its logs are looked for in. */
  folders: string[];
  extension?: { state: ExtensionState; path: string };
  /** Why something could not be read. */
  problem?: string;
}

/** Follows the logs of each agent that the owner has chosen, for what it ran without Toolyard. */
export class AgentLogs {
  readonly #parts: FollowerParts;
  readonly #switches: CachedDocuments<typeof LOG_SWITCHES>;
  readonly #followers = new Map<string, LogFollower>();
  /** Starting, changing and closing take turns. */
  readonly #oneChange = pLimit(1);

  private constructor(parts: FollowerParts, switches: CachedDocuments<typeof LOG_SWITCHES>) {
    this.#parts = parts;
    this.#switches = switches;
  }

  static async load(needs: Needs): Promise<AgentLogs> {
    const { store, settings, people } = needs;
    const announce = (): void => store.changes.announce({ topic: "traces", userId: people.owner.id });
    const machine = new Machine({ ...settings.environment, PI_CODING_AGENT_DIR: settings.agentDir });
    return new AgentLogs(
      { ...needs, machine, cursors: await store.cachedDocuments(LOG_CURSORS), inTurn: pLimit(1), announce },
      await store.cachedDocuments(LOG_SWITCHES),
    );
  }

  start(): Promise<void> {
    return this.#oneChange(async () => {
      for (const { id } of LOGGING_AGENTS) if (this.#switches.get(id)) this.#follow(...(await this.#find(id)));
    });
  }

  status(): Promise<AgentLogStatus[]> {
    return Promise.all(LOGGING_AGENTS.map(({ id }) => this.#statusOf(id)));
  }

  change(id: string, { enabled, extension }: { enabled?: boolean; extension?: boolean }): Promise<AgentLogStatus> {
    return this.#oneChange(async () => {
      const [agent, format] = await this.#find(id);
      if (extension !== undefined && !format.extension)
        throw new ToolyardError("invalid_input", `Toolyard has no extension for ${agent.label}.`);
      try {
        if (extension !== undefined) await (extension ? format.extension?.install() : format.extension?.remove());
        if (enabled) await format.extension?.openSpool();
      } catch (cause) {
        const message = `${agent.label}'s folder could not be changed: ${messageOf(cause)}`;
        throw new ToolyardError("conflict", message, { cause });
      }
      if (enabled !== undefined) await this.#switches.put(id, enabled);
      if (enabled) this.#follow(agent, format);
      if (enabled === false) {
        await this.#unfollow(id);
        await format.extension?.removeSpool();
      }
      this.#parts.announce();
      return this.#statusOf(id);
    });
  }

  async close(): Promise<void> {
    await this.#oneChange(() => Promise.all(LOGGING_AGENTS.map(({ id }) => this.#unfollow(id))));
  }

  #follow(agent: Agent, format: LogFormat): void {
    if (!this.#followers.has(agent.id)) this.#followers.set(agent.id, new LogFollower(agent, format, this.#parts));
  }

  async #unfollow(id: string): Promise<void> {
    await this.#followers.get(id)?.close();
    this.#followers.delete(id);
  }

  async #statusOf(id: string): Promise<AgentLogStatus> {
    const [{ label }, format] = await this.#find(id);
    const { extension } = format;
    return {
      ...{ agent: id, label, enabled: this.#switches.get(id) ?? false, problem: this.#followers.get(id)?.problem },
      folders: [...new Set((await format.folders()).map(({ path }) => path))],
      extension: extension && { state: await extension.state(), path: extension.path },
    };
  }

  async #find(id: string): Promise<[Agent, LogFormat]> {
    const agent = LOGGING_AGENTS.find((each) => each.id === id);
    if (agent?.logs) return [agent, await agent.logs(this.#parts.machine)];
    const known = LOGGING_AGENTS.map((each) => each.id).join(", ");
    throw new ToolyardError("not_found", `Toolyard cannot read the logs of "${id}". It reads those of ${known}.`);
  }
}
