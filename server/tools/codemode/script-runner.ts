import { Catalog } from "../catalog/catalog.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxLimits } from "../../sandbox/sandbox-limits.ts";
import type { ScriptFinish, ScriptInput } from "./guest/messages.ts";
import { PRELUDE } from "./guest/prelude.ts";
import { explainThrown } from "./script-error.ts";
import { ScriptRun } from "./script-run.ts";
import { parseScriptSource } from "./script-source.ts";
import type { ScriptEnvironment, ScriptOutcome } from "./script.ts";

/** Runs codemode scripts. One runner serves every caller: each script brings its own environment. */
export class ScriptRunner {
  readonly sandbox: Sandbox;

  /** While `hasTeam` says so, each person gets only a share of the limits. */
  constructor(limits: Partial<SandboxLimits> = {}, hasTeam?: () => boolean) {
    this.sandbox = new Sandbox(PRELUDE, limits, hasTeam);
  }

  /** A script's failure is part of its outcome, never a rejection. */
  run(code: string, environment: ScriptEnvironment, signal?: AbortSignal): Promise<ScriptOutcome> {
    return new ScriptRun(environment).run(this.sandbox, code, signal);
  }

  /** Compiles a script as a run would, and runs none of it. Rejects with `invalid_input` when it could never start. */
  async checkSyntax(owner: string, source: string): Promise<void> {
    const { code } = parseScriptSource(source);
    const end = await this.sandbox.run({
      owner,
      code: `return;${code}`,
      input: { prepare: false } satisfies ScriptInput,
      onRequest: () => Promise.reject(new Error("The script is only being checked.")),
      onOutput() {},
    });
    if (end.kind !== "finished")
      throw new ToolyardError("limit_exceeded", `The script could not be checked. ${end.message}`);
    const finish: ScriptFinish = JSON.parse(end.json);
    // Only its author reads this error.
    const environment = { catalog: () => new Catalog([]), mask: String };
    if ("thrown" in finish)
      throw new ToolyardError("invalid_input", explainThrown(finish.thrown, code, false, environment).message);
  }
}
