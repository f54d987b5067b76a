import type { JsonObject } from "../../../domain/tools.ts";
import type { Outcome, TraceDetail, TraceKind } from "../../../domain/traces.ts";
import type { NativeServers } from "./native-servers.ts";

/** Where one agent logs its work on this machine, and how to read that. */
export interface LogFormat {
  folders(): Promise<LogFolder[]>;
  /** Reads what a file has gained, and resolves to its next cursor. It may hand over work that it gave before. */
  read(file: LogFile, cursor: Cursor | undefined, reading: Reading): Promise<Cursor | undefined>;
  /** The agent's own lists of server entries for a folder, each by name. A later list wins. */
  entries(folder: string, ownFiles: readonly string[]): Promise<unknown[]>;
  extension?: LogExtension;
}

export const ANY_NAME = /^.+$/;
export const JSON_LINES = /^.+\.jsonl$/;

export interface LogFolder {
  path: string;
  /** The names at each depth. The last level names the log, by the part of a changed file's name that it matches. */
  levels: readonly RegExp[];
}

export interface LogFile {
  path: string;
  inode: number;
  size: number;
  changedAt: number;
}

/** How far a file has been read, in its format's own terms. */
export type Cursor = JsonObject;

export interface Reading {
  /** Earlier work is not wanted. */
  since: number;
  signal: AbortSignal;
  onWork(work: readonly LoggedWork[]): Promise<void>;
  onLongLine(): void;
}

/** A script, a search or a call that has ended. */
export interface LoggedWork {
  /** With `key` and `position` it tells this work from all other, so a fork must copy the three unchanged. */
  at: number;
  key: string;
  position?: number;
  folder: string;
  session?: string;
  /** Undefined for what the gateway has traced, and for what proves to be no MCP call. */
  describe(servers: NativeServers): LoggedTrace | undefined;
}

export interface LoggedTrace {
  kind: TraceKind;
  outcome: Outcome;
  /** Where it is known better than by `at`. */
  startedAt?: number;
  durationMs?: number;
  detail: TraceDetail<unknown>;
}

/** `different` is another version's copy, or an edited one. */
export type ExtensionState = "absent" | "installed" | "different";

/** A file of ours that the agent loads, and that writes a fuller record than the agent's log to a spool folder. */
export interface LogExtension {
  readonly path: string;
  readonly spool: string;
  state(): Promise<ExtensionState>;
  install(): Promise<void>;
  remove(): Promise<void>;
  openSpool(): Promise<void>;
  removeSpool(): Promise<void>;
  /** Hands over each finished record, then deletes it. */
  drain(reading: Reading): Promise<void>;
}
