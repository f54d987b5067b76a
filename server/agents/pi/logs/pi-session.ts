import { z } from "zod";
import { type ContentBlock, isJsonObject } from "../../../domain/tools.ts";

const MCP_TOOL = /^(mcp__.+|list_mcp_resources|list_mcp_resource_templates|read_mcp_resource)$/;

export function isMcpTool(name: string): boolean {
  return MCP_TOOL.test(name);
}

const milliseconds = z.number().nonnegative().optional();
const rawNames = { server: z.string().optional(), tool: z.string().optional() };

/** A call that a script made. Only the extension records `startMs`, `result` and the raw names. */
const nestedCall = z.object({
  id: z.string(),
  name: z.string(),
  status: z.string(),
  arguments: z.unknown().optional(),
  error: z.string().optional(),
  durationMs: milliseconds,
  startMs: milliseconds,
  result: z.unknown().optional(),
  ...rawNames,
});

const toolResult = z.object({
  content: z.array(z.custom<ContentBlock>(isJsonObject)),
  isError: z.boolean().optional(),
  durationMs: milliseconds,
  details: z
    .object({
      ...rawNames,
      loaded: z.array(z.string()).optional(),
      /** Every call, but with its arguments cut short. */
      calls: z.array(nestedCall.partial({ name: true })).optional(),
    })
    .optional(),
  /** The first calls, with their arguments when those were small. */
  nestedCalls: z.object({ calls: z.array(nestedCall) }).optional(),
});

/** What the extension writes for each call of the model's. A session file gives the same without `recorded`. */
const piRun = z.object({
  cwd: z.string(),
  /** The entry that asked for the call, and the call's place in it. A fork copies these unchanged. */
  asked: z.object({
    entryId: z.string(),
    at: z.int().positive(),
    position: z.int().nonnegative(),
    name: z.string(),
    args: z.record(z.string(), z.unknown()),
  }),
  result: toolResult,
  recorded: z
    .object({
      startedAt: z.int().positive(),
      store: z.record(z.string(), z.string()).optional(),
      calls: z.array(nestedCall),
      omittedCalls: z.int().nonnegative(),
      /** The MCP result of a direct call. */
      whole: z.unknown().optional(),
    })
    .optional(),
});

export type PiRun = z.infer<typeof piRun>;
export type PiNestedCall = z.infer<typeof nestedCall>;

const header = z.object({ type: z.literal("session"), cwd: z.string() });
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

function read<T>(schema: z.ZodType<T>, json: Buffer): T | undefined {
  try {
    return schema.safeParse(JSON.parse(json.toString())).data;
  } catch {
    return undefined;
  }
}

export function parseSpooledRun(json: Buffer): PiRun | undefined {
  return read(piRun, json);
}

/** Pairs the scripts, searches and MCP calls in a session file's lines with their results, and keeps nothing else. */
export class PiSession {
  cwd: string | undefined;
  /** Counts the entries that asked for calls. */
  questions = 0;
  readonly #waiting = new Map<string, PiRun["asked"]>();

  /** `cwd` is from the header, for a reader that starts after it. */
  constructor(cwd?: string) {
    this.cwd = cwd;
  }

  get awaitsResults(): boolean {
    return this.#waiting.size > 0;
  }

  /** Most lines are conversation, and are passed over without being parsed. */
  add(line: Buffer): PiRun | undefined {
    if (this.cwd === undefined) return void (this.cwd = read(header, line)?.cwd);
    const entry = line.includes('"toolCall"') ? read(question, line) : undefined;
    if (entry) return void this.#ask(entry);
    const message = this.awaitsResults && line.includes('"toolResult"') ? read(answer, line)?.message : undefined;
    const asked = message && this.#waiting.get(message.toolCallId);
    if (!asked) return undefined;
    this.#waiting.delete(message.toolCallId);
    return { cwd: this.cwd, asked, result: message };
  }

  #ask({ id: entryId, timestamp, message }: z.infer<typeof question>): void {
    // Pi answers one turn's calls before the next turn, so any that still wait were abandoned.
    this.#waiting.clear();
    this.questions++;
    for (const [position, block] of message.content.entries()) {
      const call = toolCall.safeParse(block).data;
      if (call)
        this.#waiting.set(call.id, {
          entryId,
          at: Date.parse(timestamp),
          position,
          name: call.name,
          args: call.arguments,
        });
    }
  }
}
