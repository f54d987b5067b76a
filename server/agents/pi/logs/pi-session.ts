import { z } from "zod";
import { type LineParser, type LogHead, parseLine } from "../../kit/logs/line-reader.ts";
import type { LoggedWork } from "../../kit/logs/log-format.ts";
import { isMcpTool, type PiRun, piRun, toolResult } from "./pi-run.ts";
import { workOfRun } from "./run-trace.ts";

const header = z.object({ type: z.literal("session"), cwd: z.string(), id: z.string().optional() });
const toolCall = z.object({
  type: z.literal("toolCall"),
  id: z.string(),
  name: z.string().refine((name) => name === "codemode" || name === "tool_search" || isMcpTool(name)),
  arguments: piRun.shape.asked.shape.args,
});
const question = z.object({
  id: z.string(),
  timestamp: z.iso.datetime(),
  message: z.object({ role: z.literal("assistant"), content: z.array(z.unknown()) }),
});
const answer = z.object({ message: toolResult.extend({ toolCallId: z.string() }) });

/** Pairs the scripts, searches and MCP calls in a session file's lines with their results, and keeps nothing else. */
export class PiSession implements LineParser {
  head: LogHead;
  questions = 0;
  readonly waiting = new Map<string, PiRun["asked"]>();

  constructor(head: LogHead) {
    this.head = head;
  }

  add(line: Buffer): LoggedWork[] {
    const { cwd, session } = this.head;
    if (cwd === undefined) {
      const first = parseLine(header, line);
      this.head = { cwd: first?.cwd, session: first?.id };
      return [];
    }
    const entry = line.includes('"toolCall"') ? parseLine(question, line) : undefined;
    if (entry) this.#ask(entry);
    const message =
      this.waiting.size > 0 && line.includes('"toolResult"') ? parseLine(answer, line)?.message : undefined;
    const asked = message && this.waiting.get(message.toolCallId);
    if (!asked) return [];
    this.waiting.delete(message.toolCallId);
    return [workOfRun({ cwd, session, asked, result: message })];
  }

  #ask({ id: entryId, timestamp, message }: z.infer<typeof question>): void {
    // Pi answers one turn's calls before the next turn, so any that still wait were abandoned.
    this.waiting.clear();
    this.questions++;
    for (const [position, block] of message.content.entries()) {
      const call = toolCall.safeParse(block).data;
      if (call)
        this.waiting.set(call.id, {
          entryId,
          at: Date.parse(timestamp),
          position,
          name: call.name,
          args: call.arguments,
        });
    }
  }
}
