import type { Writable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import type { Logger } from "pino";
import { createStream } from "rotating-file-stream";
import type { Masker } from "../domain/masker.ts";
import { shorten } from "../domain/text.ts";

const LINES_KEPT = 500;
/** A server that prints in a loop must not take the time of every other call. */
const LINES_PER_SECOND_MAX = 2000;
const STDERR_LINES_QUOTED = 20;
const LINE_MAX_CHARS = 8 * 1024;
/** Past this the disk is not keeping up with a chatty server, and lines are kept only in memory. */
const UNWRITTEN_MAX_BYTES = 8 * 1024 * 1024;
const REOPEN_AFTER_MS = 5000;

export interface LogLine {
  /** Rises by one with each line of a server. */
  number: number;
  at: string;
  level: string;
  /** `stderr`, `stdout`, `toolyard`, or the name that the server gave. */
  logger?: string;
  text: string;
}

/** `mcp.log` in the home folder, in Pi's line format. Past 5 MiB it becomes `mcp.log.1`. */
export class LogFile {
  readonly #home: string;
  readonly #log: Logger;
  #stream: Writable | undefined;
  #pausedUntil = 0;

  constructor(home: string, log: Logger) {
    this.#home = home;
    this.#log = log;
  }

  append(server: string, { at, level, logger, text }: LogLine): void {
    if (Date.now() < this.#pausedUntil) return;
    this.#stream ??= this.#open();
    if (!this.#stream.writable || this.#stream.writableLength > UNWRITTEN_MAX_BYTES) return;
    this.#stream.write(
      `${at} [${server}] ${level} ${logger ? `${logger}: ` : ""}${text.replace(/\r\n?|\n/g, "\n    ")}\n`,
    );
  }

  /** A stream that has failed takes no more, so another is opened in case the disk has room again. */
  #open(): Writable {
    const stream: Writable = createStream("mcp.log", { path: this.#home, size: "5M", rotate: 1, mode: 0o600 });
    return stream.on("error", (err) => {
      this.#log.warn({ err }, "mcp.log cannot be written");
      stream.destroy();
      this.#stream = undefined;
      this.#pausedUntil = Date.now() + REOPEN_AFTER_MS;
    });
  }

  close(): Promise<unknown> {
    return new Promise((resolve) =>
      this.#stream?.writable ? this.#stream.end(() => resolve(undefined)) : resolve(undefined),
    );
  }
}

/** The recent log of one server, masked. It outlives reconnections and edits. */
export class ServerLog {
  readonly #masker: Masker;
  readonly #onLine: (line: LogLine) => void;
  #lines: LogLine[] = [];
  /** Several processes of a server write here, and a failure quotes only its own. */
  readonly #writers = new WeakMap<LogLine, object | undefined>();
  #count = 0;
  #second = { endsAt: 0, lines: 0 };

  constructor(masker: Masker, onLine: (line: LogLine) => void) {
    this.#masker = masker;
    this.#onLine = onLine;
  }

  get lastNumber(): number {
    return this.#count;
  }

  add(level: string, logger: string | undefined, rawText: string, writer?: object): void {
    if (Date.now() >= this.#second.endsAt) this.#second = { endsAt: Date.now() + 1000, lines: 0 };
    const over = ++this.#second.lines - LINES_PER_SECOND_MAX;
    if (over <= 0) this.#keep(level, logger, rawText, writer);
    else if (over === 1)
      this.#keep(
        "warning",
        "toolyard",
        `Over ${LINES_PER_SECOND_MAX} lines came in a second. The rest of that second is left out.`,
      );
  }

  #keep(level: string, logger: string | undefined, rawText: string, writer?: object): void {
    const text = shorten(
      this.#masker.mask(stripVTControlCharacters(rawText.slice(0, 2 * LINE_MAX_CHARS))).trimEnd(),
      LINE_MAX_CHARS,
    );
    if (text === "") return;
    const word = (value: string): string => shorten(this.#masker.mask(value).replace(/\s+/g, " "), 80);
    const line = {
      number: ++this.#count,
      at: new Date().toISOString(),
      level: word(level),
      logger: logger && word(logger),
      text,
    };
    if (this.#lines.push(line) === 2 * LINES_KEPT) this.#lines = this.#lines.slice(LINES_KEPT);
    this.#writers.set(line, writer);
    this.#onLine(line);
  }

  linesAfter(number: number): LogLine[] {
    return this.#lines.slice(-LINES_KEPT).filter((line) => line.number > number);
  }

  stderrLinesAfter(number: number, writer: object): string[] {
    return this.linesAfter(number)
      .filter((line) => line.logger === "stderr" && this.#writers.get(line) === writer)
      .map(({ text }) => text);
  }

  stderrAfter(number: number, writer: object): string | undefined {
    if (number === this.#count) return undefined;
    const lines = this.stderrLinesAfter(number, writer).slice(-STDERR_LINES_QUOTED);
    return lines.map((text) => shorten(text, 500)).join("\n") || undefined;
  }
}
