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

export const toolResult = z.object({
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
export const piRun = z.object({
  cwd: z.string(),
  session: z.string().optional(),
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
