import { Sandbox, type SandboxStats } from "../../sandbox/sandbox.ts";
import type { SandboxLimits } from "../../sandbox/sandbox-limits.ts";
import { PRELUDE } from "./guest/prelude.ts";
import { ScriptRun } from "./script-run.ts";
import type { ScriptEnvironment, ScriptOutcome } from "./script.ts";

/** Runs codemode scripts. One runner serves every caller: each script brings its own environment. */
export class ScriptRunner {
  readonly #sandbox: Sandbox;

  /** While `hasTeam` says so, each person gets only a share of the limits. */
  constructor(limits: Partial<SandboxLimits> = {}, hasTeam?: () => boolean) {
    this.#sandbox = new Sandbox(PRELUDE, limits, hasTeam);
  }

  get stats(): SandboxStats {
    return this.#sandbox.stats;
  }

  /** A script's failure is part of its outcome, never a rejection. */
  run(code: string, environment: ScriptEnvironment, signal?: AbortSignal): Promise<ScriptOutcome> {
    return new ScriptRun(environment).run(this.#sandbox, code, signal);
  }

  /** Starts the workers now, so that the first script does not wait for them. */
  warm(): void {
    this.#sandbox.warm();
  }

  /** Cancels every script and ends the workers. */
  close(): Promise<void> {
    return this.#sandbox.close();
  }
}
