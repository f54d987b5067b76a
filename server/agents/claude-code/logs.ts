import { z } from "zod";
import { isJsonObject } from "../../domain/tools.ts";
import { type LineParser, lineReader, parseLine } from "../kit/logs/line-reader.ts";
import { ANY_NAME, JSON_LINES, type LogFormat, type LoggedWork } from "../kit/logs/log-format.ts";
import { AS_THE_MODEL_GOT_IT, loggedCall, resultOf } from "../kit/logs/logged-call.ts";
import { peekAt, projectFiles, splitMcpName } from "../kit/logs/native-servers.ts";
import type { Machine } from "../kit/machine.ts";
import { prefixOf } from "./rules.ts";

const NOTES = [AS_THE_MODEL_GOT_IT, "The duration includes any wait for your permission."];
/** Such a result may go on with what the person typed. */
const STOPPED =
  /^(?:Error: )?(?:The user doesn't want to|User rejected|Permission for this tool use was denied|\[Request interrupted|\[Tool call skipped)/;

const blocks = z.array(z.unknown());
const toolUse = z.object({
  type: z.literal("tool_use"),
  id: z.string(),
  name: z.string().startsWith("mcp__"),
  input: z.unknown(),
});
const toolResult = z.object({ tool_use_id: z.string(), content: z.unknown(), is_error: z.boolean().optional() });
const question = z.object({
  type: z.literal("assistant"),
  timestamp: z.iso.datetime(),
  cwd: z.string(),
  sessionId: z.string(),
  /** In a fork's copy, the session that made the request. */
  requestSessionId: z.string().optional(),
  message: z.object({ id: z.string(), content: blocks }),
});
const answer = z.object({
  type: z.literal("user"),
  timestamp: z.iso.datetime(),
  message: z.object({ content: blocks }),
  /** The result without the advice that Claude Code adds for the model. A subagent's log may lack it. */
  toolUseResult: z.unknown().optional(),
  toolDenialKind: z.string().optional(),
  mcpMeta: z.object({ structuredContent: z.unknown().optional() }).optional(),
});

/** Each call of a turn has a line of its own, and so has each result. */
class Transcript implements LineParser {
  questions = 0;
  #turn: string | undefined;
  readonly waiting = new Map<string, { use: z.infer<typeof toolUse>; asked: z.infer<typeof question> }>();

  add(line: Buffer): LoggedWork[] {
    const asks = line.includes('"tool_use"') && (this.waiting.size > 0 || line.includes('"mcp__'));
    const asked = asks ? parseLine(question, line) : undefined;
    if (asked) this.#ask(asked);
    const answered = this.waiting.size > 0 && line.includes('"tool_result"') ? parseLine(answer, line) : undefined;
    return answered?.message.content.flatMap((block) => this.#answer(answered, block) ?? []) ?? [];
  }

  #ask(asked: z.infer<typeof question>): void {
    if (asked.message.id !== this.#turn) {
      // One turn's calls are answered before the next turn, so any that still wait were abandoned.
      this.waiting.clear();
      this.#turn = asked.message.id;
      this.questions++;
    }
    for (const block of asked.message.content) {
      const use = toolUse.safeParse(block).data;
      if (use) this.waiting.set(use.id, { use, asked });
    }
  }

  #answer(answered: z.infer<typeof answer>, block: unknown): LoggedWork | undefined {
    const result = toolResult.safeParse(block).data;
    const call = result && this.waiting.get(result.tool_use_id);
    if (!call) return undefined;
    const { use, asked } = call;
    this.waiting.delete(use.id);
    const { toolUseResult: own, toolDenialKind, mcpMeta } = answered;
    const isError = result.is_error ?? false;
    const isStopped = toolDenialKind !== undefined || (isError && STOPPED.test(String(result.content)));
    const content = typeof own === "string" || Array.isArray(own) ? own : result.content;
    const at = Date.parse(asked.timestamp);
    return loggedCall({
      ...{ at, key: use.id, folder: asked.cwd, session: asked.requestSessionId ?? asked.sessionId },
      ...{ name: use.name, args: use.input, durationMs: Date.parse(answered.timestamp) - at, notes: NOTES },
      target: (servers) => servers.split(use.name, prefixOf) ?? splitMcpName(use.name),
      result: isStopped ? undefined : resultOf(content, isError, mcpMeta),
    });
  }
}

export function logFormat(machine: Machine): LogFormat {
  const path = machine.under("CLAUDE_CONFIG_DIR", ".claude");
  const project = [/^projects$/, ANY_NAME];
  return {
    folders: async () => [
      { path, levels: [...project, JSON_LINES] },
      { path, levels: [...project, /^[^.]+$/, /^subagents$/, JSON_LINES] },
    ],
    read: lineReader(() => new Transcript()),
    async entries(folder, ownFiles) {
      const paths = [...ownFiles, ...projectFiles(folder, ".mcp.json")];
      const files = await Promise.all(paths.map((file) => peekAt(file, JSON.parse)));
      const { projects } = files[0] ?? {};
      const local = projectFiles(folder, "").map((above) => isJsonObject(projects) && projects[above]);
      return [...files, ...local].filter(isJsonObject).map(({ mcpServers }) => mcpServers);
    },
  };
}
