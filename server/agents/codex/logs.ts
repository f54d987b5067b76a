import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { ToolResult } from "../../domain/tools.ts";
import { type LineParser, lineReader, type LogHead, parseLine } from "../kit/logs/line-reader.ts";
import { JSON_LINES, type LogFormat, type LoggedWork } from "../kit/logs/log-format.ts";
import { loggedCall, resultOf } from "../kit/logs/logged-call.ts";
import { projectFiles, serversIn } from "../kit/logs/native-servers.ts";
import type { Machine } from "../kit/machine.ts";

const DIGITS = /^\d+$/;
const STOPPED = /^(?:user (?:rejected|cancelled)|MCP tool call cancelled)/;

/** A resumed session may go on in another folder, so each turn names its own. */
const context = z.object({
  type: z.enum(["session_meta", "turn_context"]),
  payload: z.object({ cwd: z.string() }),
});
const item = z.object({
  type: z.literal("McpToolCall"),
  id: z.string(),
  server: z.string(),
  tool: z.string(),
  arguments: z.unknown().optional(),
  result: z.looseObject({ content: z.unknown(), isError: z.boolean().nullish() }).nullish(),
  error: z.object({ message: z.string() }).nullish(),
  duration: z.object({ secs: z.number(), nanos: z.number() }).nullish(),
});
const completed = z.object({
  type: z.literal("event_msg"),
  payload: z.object({ type: z.literal("item_completed"), thread_id: z.string(), started_at_ms: z.int(), item }),
});

function resultIn({ result, error }: z.infer<typeof item>): ToolResult | undefined {
  if (!result) return error && !STOPPED.test(error.message) ? resultOf(error.message, true) : undefined;
  const { content, isError, ...more } = result;
  return resultOf(content, isError ?? false, more);
}

/** A call has one line once it has ended, also where Codex made it from a script of its own. */
function rollout(head: LogHead): LineParser {
  return {
    head,
    add(line): LoggedWork[] {
      if (line.includes('"session_meta"') || line.includes('"turn_context"'))
        head.cwd = parseLine(context, line)?.payload.cwd ?? head.cwd;
      const event = line.includes('"McpToolCall"') ? parseLine(completed, line)?.payload : undefined;
      if (!event || head.cwd === undefined) return [];
      const { id, server, tool, arguments: args, duration } = event.item;
      return [
        loggedCall({
          ...{ at: event.started_at_ms, key: id, folder: head.cwd, session: event.thread_id },
          ...{ name: `mcp__${server}__${tool}`, target: () => ({ server, tool }), args, result: resultIn(event.item) },
          durationMs: duration ? duration.secs * 1000 + Math.round(duration.nanos / 10_000) / 100 : undefined,
        }),
      ];
    },
  };
}

export function logFormat(machine: Machine): LogFormat {
  const path = machine.under("CODEX_HOME", ".codex");
  return {
    folders: async () => [{ path, levels: [/^sessions$/, DIGITS, DIGITS, DIGITS, JSON_LINES] }],
    read: lineReader(rollout),
    entries: (folder, ownFiles) =>
      serversIn([...ownFiles, ...projectFiles(folder, ".codex/config.toml")], "mcp_servers", parseToml),
  };
}
