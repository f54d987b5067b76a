import type { Logger } from "pino";
import type { People } from "../../accounts/people.ts";
import type { Settings } from "../../model/settings.ts";
import type { Scopes } from "../../scopes/scopes.ts";
import type { Store } from "../../store/store.ts";
import type { Traces } from "../../traces/traces.ts";

export interface PiTracesParts {
  settings: Settings;
  store: Store;
  people: People;
  scopes: Scopes;
  traces: Traces;
  log: Logger;
  baseUrl(): string;
}

/** Turns the scripts and MCP calls that Pi ran by itself into traces. */
export class PiTraces {
  readonly parts: PiTracesParts;

  private constructor(parts: PiTracesParts) {
    this.parts = parts;
  }

  static async load(parts: PiTracesParts): Promise<PiTraces> {
    return new PiTraces(parts);
  }

  start(): void {}

  async close(): Promise<void> {}
}
