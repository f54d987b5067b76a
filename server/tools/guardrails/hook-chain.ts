import { z } from "zod";
import { slugOf } from "../../domain/scope.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import { checkArguments } from "../catalog/arguments.ts";
import type { GuardedCall } from "../catalog/call-guard.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Hooks, ToolCallEvent } from "../../domain/hooks.ts";
import { forProgram, fromProgram } from "../../domain/program-values.ts";
import type { JsonObject, ToolResult } from "../../domain/tools.ts";
import type { TracedCall } from "../../domain/traces.ts";
import { abortError, TIMER_MAX_MS, untilAborted } from "../../upstream/pending-request.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

const block = z.object({ block: z.literal(true), reason: z.string().optional() });
const toolResult = z.looseObject({ content: z.array(z.looseObject({ type: z.string() })) });

/** What each kind of hook may replace, and what a block means by then. */
const STAGES = {
  tool_call: {
    field: "arguments",
    answer: z.union([block, z.strictObject({ arguments: z.looseObject({}) })]),
    consequence: "It did not run.",
  },
  tool_result: {
    field: "result",
    answer: z.union([block, z.strictObject({ result: toolResult })]),
    consequence: "It did run, but its result is withheld.",
  },
} as const;

interface Named {
  name: string;
  hooks: Hooks;
}

export function assertHooks({ tool_call, tool_result, timeoutMs = DEFAULT_TIMEOUT_MS }: Hooks): void {
  const given = [tool_call, tool_result].filter((hook) => hook !== undefined);
  if (given.length === 0 || given.some((hook) => typeof hook !== "function"))
    throw new ToolyardError("invalid_input", "Hooks are a tool_call function, a tool_result function, or both.");
  if (!(timeoutMs > 0 && timeoutMs <= TIMER_MAX_MS))
    throw new ToolyardError("invalid_input", "timeoutMs must be a positive number of milliseconds.");
}

/** The owner's hooks, run in the order that they were added. Whatever goes wrong in one blocks the call. */
export class HookChain {
  readonly #parts: TeamParts<"scopes" | "masker" | "log">;
  #chain: readonly Named[] = [];

  constructor(parts: TeamParts<"scopes" | "masker" | "log">) {
    this.#parts = parts;
  }

  get isEmpty(): boolean {
    return this.#chain.length === 0;
  }

  /** Returns the function that removes them. */
  add(name: string, hooks: Hooks): () => void {
    assertHooks(hooks);
    const added = { name, hooks };
    this.#chain = [...this.#chain, added];
    return () => void (this.#chain = this.#chain.filter((other) => other !== added));
  }

  async beforeCall(call: GuardedCall, given: JsonObject): Promise<JsonObject> {
    let args = given;
    for (const named of this.#chain) {
      if (!named.hooks.tool_call) continue;
      const rewritten = await this.#run(call, named, "tool_call", { arguments: args });
      if (rewritten === undefined) continue;
      noteHook(call.traced, named, "rewrote-arguments");
      call.traced.args = rewritten;
      args = checkArguments(call.tool, call.name, rewritten);
      Object.assign(call.traced, { args, repaired: undefined });
    }
    return args;
  }

  async afterCall(call: GuardedCall, args: JsonObject, given: ToolResult): Promise<ToolResult> {
    let result = given;
    for (const named of this.#chain) {
      if (!named.hooks.tool_result) continue;
      const rewritten = await this.#run(call, named, "tool_result", { arguments: args, result });
      if (rewritten === undefined) continue;
      noteHook(call.traced, named, "rewrote-result");
      result = rewritten as ToolResult;
    }
    return result;
  }

  /**
   * Resolves to the new arguments or result, if the hook returned or changed them.
   * The hook works on a copy and we keep another, so that it cannot change what was approved afterwards.
   */
  async #run(
    call: GuardedCall,
    named: Named,
    stage: keyof typeof STAGES,
    values: { arguments: JsonObject; result?: ToolResult },
  ): Promise<unknown> {
    const { field, answer, consequence } = STAGES[stage];
    const { hooks, name } = named;
    const { timeoutMs = DEFAULT_TIMEOUT_MS } = hooks;
    const cancelled = call.origin.context.signal;
    const deadline = new AbortController();
    const timer = setTimeout(
      () => deadline.abort(new ToolyardError("timed_out", `no answer within ${timeoutMs} ms`)),
      timeoutMs,
    );
    const signal = cancelled ? AbortSignal.any([cancelled, deadline.signal]) : deadline.signal;
    let reason: string | undefined;
    try {
      const event = { ...structuredClone(this.#about(call)), ...forProgram(values), signal };
      const returned = await untilAborted(Promise.resolve(hooks[stage]?.(event as Required<typeof event>)), signal);
      const proposed: unknown = returned === undefined ? { [field]: event[field] } : returned;
      const parsed = answer.safeParse(proposed);
      if (!parsed.success) throw new Error(`it must return nothing, { block: true, reason } or { ${field} }`);
      if (!("block" in parsed.data)) {
        const left = fromProgram((proposed as JsonObject)[field], values[field]);
        return JSON.stringify(left) === JSON.stringify(values[field]) ? undefined : left;
      }
      reason = parsed.data.reason;
    } catch (err) {
      if (cancelled?.aborted) throw abortError(cancelled);
      noteHook(call.traced, named, "failed");
      this.#parts.log.warn({ err }, `The ${stage} hook of ${name} failed`);
      const cause = this.#parts.masker.mask(messageOf(err));
      throw new ToolyardError(
        "forbidden",
        `${call.name} was blocked, because the hook ${name} failed (${cause}). ${consequence}`,
      );
    } finally {
      clearTimeout(timer);
    }
    noteHook(call.traced, named, "blocked");
    throw new ToolyardError(
      "forbidden",
      `${call.name} was blocked by a hook. ${consequence}${reason ? ` Reason: ${reason}` : ""}`,
    );
  }

  #about({
    origin: { caller, client, script },
    tool,
    trace,
  }: GuardedCall): Omit<ToolCallEvent, "arguments" | "signal"> {
    return {
      server: tool.server,
      tool: tool.definition.name,
      annotations: tool.definition.annotations ?? {},
      person: caller.person,
      project: slugOf(this.#parts.scopes.get(caller.scopeId)),
      client,
      traceId: trace.summary.id,
      ...(script && { script: { source: String(script.trace.detail.source), line: script.line } }),
    };
  }
}

function noteHook(
  traced: TracedCall<unknown>,
  { name }: Named,
  did: NonNullable<TracedCall["hooks"]>[number]["did"],
): void {
  (traced.hooks ??= []).push({ hook: name, did });
}
