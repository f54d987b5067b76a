// The functions in this folder are sent into the VM as source text. They import only types, and get the rest as arguments.

import type { ClockReading } from "../../../domain/traces.ts";
import type { Kernel } from "../../../sandbox/guest-kernel.ts";

export const SETTINGS = {
  channels: { text: 0, console: 1, image: 2, returned: 3, value: 4, consoleValue: 5 },
  lookups: ["api", "searchTools", "describeTool", "describeNamespace"],
  modelLookups: ["getModelsOfType", "getAvailableOfType", "getModelOfType"],
  modelCalls: ["classify", "generateImages"],
  storeValueChars: 256 * 1024,
  storeTotalChars: 1024 * 1024,
  errorChars: 20_000,
  clockReadings: 4_000,
} as const;

export type Settings = typeof SETTINGS;
export type ModelLookup = Settings["modelLookups"][number];
export type LookupName = Settings["lookups"][number] | `models.${ModelLookup}`;

export interface ScriptInput {
  args?: unknown;
  /** The script needs something slow, which is better awaited before it starts than blocked on. */
  prepare: boolean;
  replay?: { startedAt: number; clock: ClockReading[] };
}

export type Operation =
  "call" | "sleep" | "model" | "lookup" | "prepare" | "store" | "allTools" | "hasTool" | "toolNames";

export interface ScriptRequest {
  op: Operation;
  name: string;
  /** 0 when no frame of the script is on the stack. */
  line: number;
  args?: unknown;
  /** What the script has read from the clock since its last request. */
  clock?: ClockReading[];
}

export interface Thrown {
  /** Such as `TypeError: not a function`. */
  head: string;
  stack: string;
}

export type ScriptFinish = Pick<ScriptRequest, "clock"> &
  ({ thrown: Thrown } | { stored: [string, string | null][]; readData: boolean });

/** How the globals reach the host. `stack` tells which line of the script is asking. */
export interface Host extends Pick<Kernel, "toJson"> {
  request(op: Operation, name?: string, argsJson?: string, stack?: string): Promise<unknown>;
  ask<Answer>(op: Operation, name?: string, argsJson?: string, stack?: string): Answer;
}
