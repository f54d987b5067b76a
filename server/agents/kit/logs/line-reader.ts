import { createReadStream } from "node:fs";
import { z } from "zod";
import { attempt } from "../../../domain/errors.ts";
import { parseJson } from "../../../domain/json.ts";
import { LineSplitter } from "../../../upstream/line-splitter.ts";
import type { LogFormat, LoggedWork } from "./log-format.ts";

/** Parsing a longer line would hold up calls. */
const LINE_MAX_BYTES = 8 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;

const lineCursor = z.object({
  inode: z.number(),
  size: z.number(),
  /** The start of a line, at or before the first call that has no result yet. */
  offset: z.number(),
  cwd: z.string().optional(),
  session: z.string().optional(),
});

/** What a log's earlier lines said, for a parser that starts after them. */
export type LogHead = Pick<z.infer<typeof lineCursor>, "cwd" | "session">;

/** Finds the work in one log's lines. Most lines are conversation, and should be passed over without being parsed. */
export interface LineParser {
  head?: LogHead;
  /** For a log that has a call and its result on separate lines: a count of the turns that asked for calls. */
  questions?: number;
  /** The calls that have no result yet. */
  waiting?: ReadonlyMap<string, unknown>;
  add(line: Buffer): LoggedWork[];
}

/** Undefined for a line that is broken or of another shape. */
export function parseLine<T>(schema: z.ZodType<T>, line: Buffer | string): T | undefined {
  return attempt(() => schema.safeParse(parseJson(line.toString())).data);
}

/** Reads logs of JSON lines that grow at their end, a chunk at a time. */
export function lineReader(
  parserFor: (head: LogHead, path: string) => LineParser | Promise<LineParser>,
): LogFormat["read"] {
  return async ({ path, inode, size, changedAt }, stored, reading) => {
    const cursor = lineCursor.safeParse(stored).data;
    if (changedAt < reading.since || (cursor?.inode === inode && cursor.size === size)) return stored;
    const kept = cursor?.inode === inode && cursor.size < size && cursor.offset > 0 ? cursor : undefined;
    const parser = await parserFor({ cwd: kept?.cwd, session: kept?.session }, path);
    const work: LoggedWork[] = [];
    const lines = new LineSplitter(LINE_MAX_BYTES, {
      onLine: (line) => work.push(...parser.add(line)),
      onOversize: ({ tail }) => tail !== undefined && reading.onLongLine(),
    });
    let position = kept?.offset ?? 0;
    let lineStart = position;
    let beforeQuestion = position;
    const range = { start: position, end: size - 1, highWaterMark: CHUNK_BYTES, signal: reading.signal };
    for await (const chunk of position < size ? (createReadStream(path, range) as AsyncIterable<Buffer>) : []) {
      const { questions } = parser;
      lines.push(chunk);
      if (parser.questions !== questions) beforeQuestion = lineStart;
      const lastBreak = chunk.lastIndexOf("\n");
      if (lastBreak !== -1) lineStart = position + lastBreak + 1;
      position += chunk.length;
      if (work.length > 0) await reading.onWork(work.splice(0));
    }
    return { inode, size, offset: parser.waiting?.size ? beforeQuestion : lineStart, ...parser.head };
  };
}
