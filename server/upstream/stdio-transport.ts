import { once } from "node:events";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import { LARGE_JSON_BYTES } from "../domain/large-json.ts";
import { parseLargeMessage, parseMessage, withLargeIds } from "../domain/messages.ts";
import { MESSAGE_MAX_BYTES } from "../domain/settings.ts";
import { isJsonObject } from "../domain/tools.ts";
import { asLine, LineSplitter } from "./line-splitter.ts";
import { oversizedId, localFailure, TOO_LARGE, TOO_LARGE_MESSAGE } from "./local-failures.ts";
import { ownTurn } from "./own-turn.ts";
import { ProcessGroup, type Program } from "./process-group.ts";

const STDERR_LINE_MAX_BYTES = 16 * 1024;
/** How long output may still arrive after the exit, when something else holds the pipes open. */
const DRAIN_MS = 200;
const UNREAD_MAX_BYTES = 2 * MESSAGE_MAX_BYTES;

/** Takes what a program prints that is not an MCP message. */
export type OutputLog = (stream: "stdout" | "stderr", line: string) => void;

/** The SDK's own transport closes the connection at 10 MiB and leaves grandchildren running. */
export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** How the program ended, when it did so by itself. */
  exit?: string;
  readonly program: Program;
  readonly #log: OutputLog;
  #group: ProcessGroup | undefined;
  #outbox = "";
  #closed = false;
  /** Settles when the large messages that have arrived are read. */
  #reading: Promise<unknown> = Promise.resolve();
  #largeUnread = 0;

  constructor(program: Program, log: OutputLog) {
    this.program = program;
    this.#log = log;
  }

  async start(): Promise<void> {
    await ownTurn();
    if (this.#closed) throw new ToolyardError("cancelled", "The server was stopped before it had started.");
    this.#group = new ProcessGroup(this.program);
    const { child } = this.#group;
    await once(child, "spawn");
    const messages = new LineSplitter(MESSAGE_MAX_BYTES, {
      onLine: (line) => this.#receive(line),
      onOversize: (edges) => {
        const id = oversizedId(edges, "answer");
        if (id !== undefined) this.onmessage?.(localFailure(id, TOO_LARGE));
        if (edges.tail === undefined) this.#log("stdout", `The server ${TOO_LARGE_MESSAGE}`);
      },
    });
    const stderr = new LineSplitter(STDERR_LINE_MAX_BYTES, {
      onLine: (line) => this.#log("stderr", line.toString()),
      onOversize: ({ head, tail }) => tail === undefined && this.#log("stderr", `${head}… (a very long line was cut)`),
    });
    child.stdout.on("data", (chunk: Buffer) => messages.push(chunk)).on("end", () => messages.end());
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.on("error", (error) => this.onerror?.(error));
    child.once("exit", (code, signal) => {
      if (!this.#closed) this.exit = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      const finish = (): void => {
        clearTimeout(timer);
        stderr.end();
        void this.#reading.then(() => this.close());
      };
      const timer = setTimeout(finish, DRAIN_MS).unref();
      child.once("close", finish);
    });
  }

  /** The messages of one turn of the event loop go out in one write. */
  async send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#group?.child.stdin;
    if (!stdin || stdin.writableLength > UNREAD_MAX_BYTES)
      throw new ToolyardError("server_down", "The server has stopped reading its input.");
    const line = asLine(withLargeIds(JSON.stringify(message)));
    if (this.#outbox === "") setImmediate(() => this.#flush());
    this.#outbox += line;
  }

  async close(): Promise<void> {
    if (!this.#closed) {
      this.#flush();
      this.#closed = true;
      this.onclose?.();
    }
    await this.#group?.stop();
  }

  #flush(): void {
    if (this.#outbox !== "" && !this.#closed) this.#group?.child.stdin.write(this.#outbox);
    this.#outbox = "";
  }

  #receive(line: Buffer): void {
    if (line.length >= LARGE_JSON_BYTES) return this.#receiveLarge(line);
    const text = line.toString();
    let parsed: unknown;
    try {
      // A byte-order mark counts as white space here.
      if (/^\s*[[{]/.test(text)) parsed = parseMessage(text.trimStart());
    } catch {
      // Banners and debug prints are common, and no reason to give up on a server.
    }
    this.#deliver(parsed, line);
  }

  /** Small answers pass the one that is being read. A second large one makes the server wait, or they would pile up. */
  #receiveLarge(line: Buffer): void {
    const stdout = this.#group?.child.stdout;
    if (++this.#largeUnread > 1) stdout?.pause();
    this.#reading = this.#reading.then(async () => {
      const parsed = await parseLargeMessage(line).catch(() => undefined);
      if (--this.#largeUnread <= 1) stdout?.resume();
      this.#deliver(parsed, line);
    });
  }

  #deliver(parsed: unknown, line: Buffer): void {
    const messages: unknown[] = Array.isArray(parsed) ? parsed : [parsed];
    if (!messages.every((message) => isJsonObject(message) && message.jsonrpc === "2.0"))
      return this.#log("stdout", line.toString());
    for (const message of messages) this.onmessage?.(message as JSONRPCMessage);
  }
}
