import { isJsonObject, type JsonObject, textOf, type ToolResult } from "../../../domain/tools.ts";
import type { TracedCall } from "../../../domain/traces.ts";
import type { LoggedTrace, LoggedWork } from "./log-format.ts";
import type { NativeServers } from "./native-servers.ts";

export interface LoggedCall extends Omit<LoggedWork, "describe"> {
  /** As the model spelled it. */
  name: string;
  target(servers: NativeServers): { server: string; tool: string } | undefined;
  args: unknown;
  /** Undefined for a call that was refused or stopped, where a log may quote what the person said. */
  result: ToolResult | undefined;
  durationMs?: number;
  /** What the log left out. */
  notes?: string[];
}

export const AS_THE_MODEL_GOT_IT =
  "The result is what the agent gave the model, which may not be all that the server sent.";

/** Takes a text or content blocks. */
export function resultOf(content: unknown, isError: boolean, more: JsonObject = {}): ToolResult {
  const blocks = Array.isArray(content)
    ? content.filter(isJsonObject)
    : [{ type: "text", text: String(content ?? "") }];
  return { content: blocks, ...more, ...(isError && { isError }) } as ToolResult;
}

/** One MCP call that the model made directly. */
export function loggedCall({ name, target, args, result, durationMs, notes, ...work }: LoggedCall): LoggedWork {
  return {
    ...work,
    describe(servers) {
      const called = target(servers);
      if (!called || servers.isGateway(called.server)) return undefined;
      const said = result ? notes : ["The call was refused or stopped in the agent."];
      return callTrace({ name, ...called, args, durationMs, result }, result, said);
    },
  };
}

/** `answer` is what the model got. Without one, the call was cancelled. */
export function callTrace(
  about: Omit<TracedCall<unknown>, "kind" | "outcome">,
  answer?: ToolResult,
  notes?: string[],
): LoggedTrace {
  const outcome = !answer ? "cancelled" : answer.isError ? "error" : "ok";
  const failure = answer?.isError ? ({ code: "tool_error", message: textOf(answer) } as const) : undefined;
  const call = { kind: "tool", ...about, outcome, startMs: 0, failure } as const;
  return { kind: "call", outcome, durationMs: about.durationMs, detail: { calls: [call], notes } };
}
