/**
 * How a team's Toolyard uses the servers that run on a member's machine. That machine's `toolyard stdio` holds an event
 * stream open for what comes down, and sends what goes up with PUT. Each is lines of `<verb> <process> <JSON>`.
 */
export const MACHINE_FRAME = {
  /** Down, with a `StartRequest`. Up, it says that the process runs. */
  start: "S",
  /** Either way: one MCP message. */
  message: "M",
  /** Up: a line that the process printed. */
  log: "L",
  /** Down, it stops the process. Up, the process has ended or could not start, and the text says how. */
  end: "E",
} as const;

export type MachineVerb = (typeof MACHINE_FRAME)[keyof typeof MACHINE_FRAME];

/** On every request of a `toolyard stdio` that runs servers, so that the host never runs them in its place. */
export const MACHINE_HEADER = "toolyard-stdio-machine";
/** The query that turns a gateway URL into that channel. */
export const MACHINE_QUERY = "machine";

/** It holds no command. The machine runs its own copy of the entry, and only if that has this digest. */
export interface StartRequest {
  server: string;
  digest: string;
  /** The person's stored secrets that they have granted to the server. */
  granted: string[];
}

export function machineFrame(verb: MachineVerb, process: number, json = '""'): string {
  return `${verb} ${process} ${json}`;
}

export function readMachineFrame(line: Buffer): { verb: string; process: number; json: Buffer } {
  const numberEnd = line.indexOf(" ", 2);
  return {
    verb: line.toString("latin1", 0, 1),
    process: Number(line.toString("latin1", 2, numberEnd)),
    json: line.subarray(numberEnd + 1),
  };
}
