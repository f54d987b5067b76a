import { ToolyardError } from "../../domain/errors.ts";
import { parseJson } from "../../domain/json.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { ApiAnswers } from "./api-answer.ts";
import type { LookupName, ScriptFinish, ScriptInput, ScriptRequest } from "./guest/messages.ts";
import { ScriptCalls } from "./script-calls.ts";
import { explainStop, explainThrown } from "./script-error.ts";
import { ScriptGuesses } from "./script-guesses.ts";
import { ScriptLookups } from "./script-lookups.ts";
import { ScriptOutput } from "./script-output.ts";
import { ScriptSleeps } from "./script-sleeps.ts";
import { parseScriptSource, type ScriptOptions } from "./script-source.ts";
import type { ScriptEnvironment, ScriptOutcome } from "./script.ts";

const TOOL_NAME_MAX_CHARS = 1_000;
// These only decide what is awaited before the start. A script that they miss still gets its answer.
const USES_STORE = /\b(?:store|load)\s*[(<]/;
const LISTS_TOOLS = /\bALL_TOOLS\b|\bin tools\b|\b(?:keys|entries|getOwnPropertyNames)\(tools\b/;

type Verdict = Pick<ScriptOutcome, "failure" | "stored"> & { readData?: boolean };

/** One script from its source to its outcome. */
export class ScriptRun {
  readonly #environment: ScriptEnvironment;
  readonly #startedAt = performance.now();
  readonly #output: ScriptOutput;
  readonly #guesses: ScriptGuesses;
  readonly #calls: ScriptCalls;
  readonly #lookups: ScriptLookups;
  #sleeps: ScriptSleeps | undefined;
  #options: ScriptOptions = {};
  #needs = { store: false, toolList: false };
  #stored: Promise<Record<string, string>> | undefined;

  constructor(environment: ScriptEnvironment) {
    this.#environment = environment;
    const answers = new ApiAnswers(environment);
    this.#output = new ScriptOutput(environment.shownToModel !== undefined);
    this.#guesses = new ScriptGuesses(environment, answers, this.#output);
    this.#calls = new ScriptCalls(environment, this.#guesses);
    this.#lookups = new ScriptLookups(environment, answers);
  }

  async run(sandbox: Sandbox, source: string, signal: AbortSignal | undefined): Promise<ScriptOutcome> {
    const { failure, stored, readData = false } = await this.#execute(sandbox, source, signal).catch(refusal);
    this.#lookups.end();
    this.#sleeps?.end();
    const calls = this.#calls.end(failure !== undefined);
    const ending = failure ? `Script error:\n${failure.message}\n\n${calls}` : calls;
    const help = this.#guesses.needHelp(failure, readData) && (await this.#guesses.help(failure !== undefined));
    const content = await this.#output.layOut(
      {
        failed: failure !== undefined,
        wallMs: performance.now() - this.#startedAt,
        lastWords: [ending, help].filter(Boolean).join("\n"),
        maxTokens: this.#options.max_output_tokens,
      },
      this.#environment,
    );
    return failure ? { content, failure } : { content, stored };
  }

  async #execute(sandbox: Sandbox, source: string, signal: AbortSignal | undefined): Promise<Verdict> {
    const { code, options } = parseScriptSource(source);
    this.#options = options;
    this.#needs = { store: USES_STORE.test(code), toolList: LISTS_TOOLS.test(code) };
    const { args, seed, replay } = this.#environment;
    const input: ScriptInput = { args, prepare: this.#needs.store || this.#needs.toolList, replay: replay?.time };
    const end = await sandbox.run({
      owner: this.#environment.owner,
      code,
      input,
      seed,
      timeoutMs: options.timeout_ms,
      signal,
      onRequest: (json) => this.#answer(json),
      onOutput: (channel, text) => this.#output.add(channel, text),
      onIdle: () => replay?.answerNext() || this.#sleeps?.onIdle(),
    });
    if (end.kind !== "finished") return { failure: explainStop(end.kind, end.message) };
    const finish: ScriptFinish = JSON.parse(end.json);
    if (finish.clock) this.#environment.onClock(finish.clock);
    if ("thrown" in finish) return { failure: explainThrown(finish.thrown, code, end.exhausted, this.#environment) };
    const { stored, readData } = finish;
    return {
      readData,
      ...(stored.length > 0 && { stored: { name: options.store, changes: Object.fromEntries(stored) } }),
    };
  }

  async #answer(json: string): Promise<unknown> {
    const request = parseJson<ScriptRequest>(json);
    const { name, args } = request;
    const line = request.line || undefined;
    if (request.clock) this.#environment.onClock(request.clock);
    if (name.length > TOOL_NAME_MAX_CHARS) throw new ToolyardError("unknown_tool", "No tool has so long a name.");
    switch (request.op) {
      case "call":
        return this.#calls.call({ name, args, line });
      case "sleep":
        this.#sleeps ??= new ScriptSleeps(this.#environment, this.#startedAt, this.#options.timeout_ms !== undefined);
        return this.#sleeps.sleep(args, line);
      case "model":
        return this.#calls.call({ name, args, line }, this.#environment.models());
      case "lookup":
        return this.#lookups.lookUp(name as LookupName, args as unknown[], line);
      case "prepare":
        if (this.#needs.toolList) await this.#environment.waitForServers();
        return this.#needs.store && this.#loadStore();
      case "store":
        return this.#loadStore();
      case "allTools":
        return this.#lookups.allTools();
      case "hasTool":
        return this.#lookups.hasTool(name);
      case "toolNames":
        return this.#lookups.toolNames(name);
    }
  }

  #loadStore(): Promise<Record<string, string>> {
    return (this.#stored ??= this.#environment.loadStore(this.#options.store));
  }
}

function refusal(error: unknown): Verdict {
  if (!(error instanceof ToolyardError)) return { failure: explainStop("sandbox", String(error)) };
  return { failure: { kind: error.code === "limit_exceeded" ? "limit" : "script", message: error.message } };
}
