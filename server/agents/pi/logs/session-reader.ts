import { createReadStream } from "node:fs";
import { z } from "zod";
import { type PiRun, PiSession } from "./pi-session.ts";
import { LineSplitter } from "../../../upstream/line-splitter.ts";
import { defineKind, type ValueOf } from "../../../store/kind.ts";

/** Parsing a longer line would hold up calls. */
const LINE_MAX_BYTES = 8 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;

/** How far a session file has been read. */
export const CURSORS = defineKind({
  name: "pi-session-cursor",
  schema: z.object({
    inode: z.number(),
    size: z.number(),
    /** The start of a line, at or before the first call that has no result yet. */
    offset: z.number(),
    cwd: z.string().optional(),
  }),
  version: 1,
  owner: "installation",
  topic: null,
  isDisposable: true,
});

type Cursor = ValueOf<typeof CURSORS>;

export interface SessionFile {
  path: string;
  inode: number;
  size: number;
}

interface Reading {
  onRuns(runs: PiRun[]): Promise<void>;
  onLongLine(): void;
  signal: AbortSignal;
}

/** Reads what was added to a session file, a chunk at a time. It may hand over a run that it gave before. */
export async function readSession(
  { path, inode, size }: SessionFile,
  cursor: Cursor | undefined,
  { onRuns, onLongLine, signal }: Reading,
): Promise<Cursor> {
  const kept = cursor?.inode === inode && cursor.size <= size && cursor.offset > 0 ? cursor : undefined;
  const session = new PiSession(kept?.cwd);
  const runs: PiRun[] = [];
  const lines = new LineSplitter(LINE_MAX_BYTES, {
    onLine(line) {
      const run = session.add(line);
      if (run) runs.push(run);
    },
    onOversize: ({ tail }) => tail !== undefined && onLongLine(),
  });
  let position = kept?.offset ?? 0;
  let lineStart = position;
  let beforeQuestion = position;
  const range = { start: position, end: size - 1, highWaterMark: CHUNK_BYTES, signal };
  for await (const chunk of position < size ? (createReadStream(path, range) as AsyncIterable<Buffer>) : []) {
    const { questions } = session;
    lines.push(chunk);
    if (session.questions > questions) beforeQuestion = lineStart;
    const lastBreak = chunk.lastIndexOf("\n");
    if (lastBreak !== -1) lineStart = position + lastBreak + 1;
    position += chunk.length;
    if (runs.length > 0) await onRuns(runs.splice(0));
  }
  return { inode, size, offset: session.awaitsResults ? beforeQuestion : lineStart, cwd: session.cwd };
}
