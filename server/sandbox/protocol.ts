import type { NumberOrigins } from "./large-numbers.ts";
import type { GuestLimits } from "./sandbox-limits.ts";

/** The file name in a script's stack traces. */
export const SCRIPT_FILE = "codemode.js";
/** Stands before the script on its first line, so only that line's columns shift. */
export const SCRIPT_OPENING = "(async () => {";

/** Places in the memory that the host shares with a worker. */
export const MAIL_SIGNAL = 0;
export const STOP_SIGNAL = 1;
/** How long the slice must rest, as a percentage of the time that it runs. */
export const REST_SIGNAL = 2;

export interface WorkerSettings {
  wasm: WebAssembly.Module;
  signals: Int32Array;
  /** The source of a `Prelude` function. */
  prelude: string;
  limits: GuestLimits;
}

/** The answer to a request. `json` is a `ReplyBody`; long strings travel beside it in `texts`. */
export interface Reply {
  id: number;
  json: string;
  texts?: string[];
}

export interface ReplyBody {
  value?: unknown;
  error?: string;
  /** Where each of `texts` belongs, as keys from the body down. */
  lifted?: { path: string[]; text: number }[];
}

/** The pages of memory that a script changed, and where they belong. */
export interface ChangedPages {
  addresses: Uint32Array;
  pages: Uint8Array<ArrayBuffer>;
}

/** A parked script. */
export interface MemoryImage extends ChangedPages {
  numbers: NumberOrigins;
  seed: string | undefined;
}

/** One stretch of running: until the script ends or can only wait. */
export interface Slice {
  type: "slice";
  /** First hand back the script that is in the worker now. */
  park: boolean;
  start?: { code: string; input: string; seed?: string };
  image?: MemoryImage;
  replies: Reply[];
}

export type HostMessage = Slice | { type: "answer"; json: string };

export type GuestEvent =
  | { kind: "request"; id: number; json: string }
  | { kind: "pause"; id: number; json: string }
  | { kind: "ask"; json: string }
  | { kind: "output"; channel: number; text: string }
  | { kind: "finish"; json: string }
  | { kind: "limit" | "crash"; message: string };

export interface Report {
  type: "report";
  events: GuestEvent[];
  /** The VM's last attempt to get more memory failed. */
  exhausted: boolean;
  /** Present once the slice is over. */
  usage?: { imageBytes: number; memoryBytes: number };
}

export type WorkerMessage = { type: "ready"; layout: string } | { type: "parked"; image: MemoryImage } | Report;
