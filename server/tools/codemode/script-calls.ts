import { setMaxListeners } from "node:events";
import { ToolyardError } from "../../domain/errors.ts";
import { plural, shorten } from "../../domain/text.ts";
import { isJsonObject, textOf, type ToolResult } from "../../domain/tools.ts";
import { SETTINGS } from "./guest/messages.ts";
import type { ScriptGuesses } from "./script-guesses.ts";
import type { ScriptCall, ScriptEnvironment } from "./script.ts";

/** Waiting is free of the default deadline, so this is what ends a loop that polls a tool for ever. */
const MAX_CALLS = 100_000;
const LISTED_CALLS = 20;
const NAME_MAX_CHARS = 100;
const ERROR_MAX_CHARS = 300;

/** What models look for in `tools` although it is not there. The nearest tool's name would lead them further astray. */
const NOT_TOOLS = new Map<string, string>([
  ["codemode", "A script cannot start another script. Put that code in this one."],
  ["tool_search", 'In a script, search with api("what you need").'],
  ["tool_call", "In a script, call the tool itself: await tools.<name>({ ... })."],
  ...SETTINGS.lookups.map((name) => [name, `${name} is a global, not a tool: write ${name}(...).`] as const),
]);

interface CallRecord {
  name: string;
  status: "ok" | "error" | "cancelled";
}

/** The tool and model calls of one script. */
export class ScriptCalls {
  readonly #environment: ScriptEnvironment;
  readonly #guesses: ScriptGuesses;
  readonly #listed: CallRecord[] = [];
  readonly #unfinished = new Set<ScriptCall>();
  #controller: AbortController | undefined;
  #count = 0;
  #lastErrorResult: { name: string; result: ToolResult } | undefined;

  constructor(environment: ScriptEnvironment, guesses: ScriptGuesses) {
    this.#guesses = guesses;
    this.#environment = environment;
  }

  async call(call: ScriptCall, callee: Pick<ScriptEnvironment, "call"> = this.#environment): Promise<unknown> {
    const instead = NOT_TOOLS.get(call.name);
    if (instead && !this.#environment.catalog().find(call.name)) throw new ToolyardError("forbidden", instead);
    if (this.#count >= MAX_CALLS)
      throw new ToolyardError("limit_exceeded", `A script may make ${plural(MAX_CALLS, "tool call")}.`);
    const record: CallRecord = { name: shorten(call.name, NAME_MAX_CHARS), status: "cancelled" };
    if (++this.#count <= LISTED_CALLS) this.#listed.push(record);
    this.#unfinished.add(call);
    try {
      const result = await callee.call(call, this.#signal());
      record.status = "ok";
      if (!isToolResult(result)) return result;
      if (result.isError === true) {
        record.status = "error";
        this.#lastErrorResult = { name: record.name, result };
      } else this.#guesses.got(call.name, result);
      return result;
    } catch (error) {
      record.status = "error";
      if (error instanceof ToolyardError && error.code === "unknown_tool") this.#guesses.missed(call.name);
      throw error;
    } finally {
      this.#unfinished.delete(call);
    }
  }

  /** Cancels what is still running. Returns what the model should know about the calls, if anything. */
  end(failed: boolean): string | undefined {
    const report = failed ? this.#summary() : this.#unfinishedNote();
    if (this.#unfinished.size > 0)
      this.#controller?.abort(new ToolyardError("cancelled", "The script ended before this call did."));
    return report;
  }

  #signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      setMaxListeners(0, this.#controller.signal);
    }
    return this.#controller.signal;
  }

  #summary(): string {
    if (this.#count === 0) return "No tool calls were made.";
    const alike = Map.groupBy(this.#listed, ({ name, status }) => `${name} (${status})`);
    const calls = [...alike].map(([call, { length }]) => (length > 1 ? `${length} × ${call}` : call));
    if (this.#count > LISTED_CALLS) calls.push(`and ${this.#count - LISTED_CALLS} more`);
    const summary = `Tool calls so far, which stay done: ${calls.join(", ")}`;
    if (!this.#lastErrorResult) return summary;
    // A script often fails by parsing an error's text as if it were data.
    const { name, result } = this.#lastErrorResult;
    const message = shorten(this.#environment.mask(textOf(result)), ERROR_MAX_CHARS);
    return `${summary}\n${name} resolved with isError: ${message}`;
  }

  #unfinishedNote(): string | undefined {
    const [first] = this.#unfinished;
    if (!first) return undefined;
    const where = `${shorten(first.name, NAME_MAX_CHARS)}${first.line ? ` on line ${first.line}` : ""}`;
    return `Note: the script ended with ${plural(this.#unfinished.size, "unfinished call")}, now cancelled (${where}). Is an await missing?`;
  }
}

function isToolResult(value: unknown): value is ToolResult {
  return isJsonObject(value) && Array.isArray(value.content);
}
