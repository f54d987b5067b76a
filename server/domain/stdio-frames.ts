/**
 * How `toolyard stdio` talks to the Toolyard of its home folder. It sends CONNECT to the one port, and then the
 * client's lines as they are. Each line that comes back is a frame, `<verb> <number> <text>`, whose number counts the
 * client's lines from 1. So the relay knows what is still open, and never has to read JSON.
 */
export const FRAME = {
  /** The first frame. Nothing has run before it. */
  ready: "R",
  /** The first frame instead, and the last. The text is the reason. */
  refused: "X",
  /** The text goes to the client. */
  send: "S",
  /** That line needs nothing more. The text, if any, is its answer. */
  done: "D",
  /** That line opened a stream, which nobody should wait for. */
  endless: "E",
  /** That line is the handshake, and is to be sent again on the next connection. */
  keep: "K",
  /** The text is for the person. */
  note: "N",
  /** Toolyard is stopping, and has read only that many lines. */
  left: "L",
} as const;

export type FrameVerb = (typeof FRAME)[keyof typeof FRAME];

/** 2026-07-28 has no sessions, but a client that starts `toolyard stdio` would natively have servers of its own. */
export const BRIDGE_HEADER = "toolyard-stdio-id";
/** A query string with `project`, `server`, and `resumes` when the first line is a handshake that was answered before. */
export const TARGET_HEADER = "toolyard-stdio-target";
