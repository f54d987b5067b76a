import { closeSync, constants, openSync, writeSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { attempt, messageOf } from "../domain/errors.ts";
import { parseMessage } from "../domain/messages.ts";
import { INTERNAL_ERROR, INVALID_REQUEST, type RequestId, RpcError } from "../domain/rpc-error.ts";
import { FOLDER_HEADER } from "../domain/settings.ts";
import { BRIDGE_HEADER, FRAME, TARGET_HEADER } from "../domain/stdio-frames.ts";
import { isJsonObject } from "../domain/tools.ts";
import { readRunningServer, type RunningServer } from "../host/running-server.ts";
import { asLine, LineSplitter } from "../upstream/line-splitter.ts";
import type { Bridge, StdioFlags } from "./stdio-bridge.ts";

const NEWLINE = Buffer.from("\n");
const SPACE = 0x20;
/** Each try can lose a race with a Toolyard that is just stopping. */
const TRIES_MAX = 6;
/** Longer than a server takes to be stopped by force. */
const GOODBYE_MS = 5000;

/** One connection, with the client's lines that it has not settled, by their numbers. */
interface Link {
  socket: Socket;
  open: Map<number, Buffer>;
  endless: Set<number>;
  sent: number;
  /** How many lines a Toolyard that stopped in good order had read. */
  read?: number;
  /** Whether line 1 is the handshake of an earlier connection. */
  resumes: boolean;
}

/**
 * Passes a client's bytes to the Toolyard of this home folder, and starts one if none is running. When that Toolyard
 * goes, the client's next line finds or starts another.
 */
export class LocalRelay implements Bridge {
  readonly #home: string;
  readonly #flags: StdioFlags;
  readonly #key: string | undefined;
  readonly #folder = process.cwd();
  readonly #id = `${process.pid}-${performance.timeOrigin}`;
  #link: Link | undefined;
  /** The lines that have not been sent yet. */
  readonly #waiting: Buffer[] = [];
  #handshake: Buffer | undefined;
  #onIdle: (() => void) | undefined;
  #isLeaving = false;

  constructor(home: string, flags: StdioFlags, key?: string) {
    this.#home = home;
    this.#flags = flags;
    this.#key = key;
  }

  forward(line: Buffer): void {
    // A turn later, so that a connection that has just ended is seen to have.
    if (this.#waiting.push(line) === 1) setImmediate(() => void this.#flush());
  }

  async idle(): Promise<void> {
    if (!this.#isIdle()) await new Promise<void>((resolve) => (this.#onIdle = resolve));
  }

  async leave(): Promise<void> {
    this.#isLeaving = true;
    const socket = this.#link?.socket;
    if (socket) await new Promise((resolve) => (socket.end().once("close", resolve), setTimeout(resolve, GOODBYE_MS)));
  }

  async #flush(): Promise<void> {
    if (this.#isLeaving) return;
    try {
      const link = (this.#link ??= await this.#find());
      if (link.resumes && link.sent === 0) send(link, this.#handshake as Buffer);
      for (const line of this.#waiting.splice(0)) send(link, line);
    } catch (error) {
      const unreachable = new RpcError(INTERNAL_ERROR, `Toolyard cannot be reached: ${messageOf(error)}`);
      for (const line of this.#waiting.splice(0)) fail(line, error instanceof RpcError ? error : unreachable);
      this.#checkIdle();
    }
  }

  async #find(): Promise<Link> {
    let failure: unknown = new Error("it stopped as soon as it had started.");
    for (let tries = 0; tries < TRIES_MAX; tries++) {
      const running = readRunningServer(this.#home);
      try {
        if (running) return await this.#open(running);
      } catch (error) {
        failure = error;
        // A refusal stands, unless it came from a successor that has another token.
        if (error instanceof RpcError && readRunningServer(this.#home)?.token === running?.token) break;
      }
      await (await import("./stdio-host.ts")).startTemporaryHost();
    }
    throw failure;
  }

  #open({ url, token }: RunningServer): Promise<Link> {
    const { hostname, port } = new URL(url);
    const socket = connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port || 80), noDelay: true });
    const resumes = this.#handshake !== undefined;
    const link: Link = { socket, open: new Map(), endless: new Set(), sent: 0, resumes };
    const target = Object.entries({ ...this.#flags, resumes: resumes ? "" : undefined });
    const headers = [
      `host: ${hostname}`,
      `authorization: Bearer ${encodeURI(this.#key ?? token)}`,
      ...(this.#key ? [] : [`${FOLDER_HEADER}: ${encodeURIComponent(this.#folder)}`]),
      `${BRIDGE_HEADER}: ${this.#id}`,
      `${TARGET_HEADER}: ${new URLSearchParams(target.filter((pair): pair is [string, string] => pair[1] !== undefined))}`,
    ];
    socket.write(`CONNECT toolyard:0 HTTP/1.1\r\n${headers.join("\r\n")}\r\n\r\n`);
    return new Promise((resolve, reject) => {
      const frames = new LineSplitter(Infinity, {
        onLine: (line) => {
          const verb = String.fromCharCode(line[0] ?? 0);
          const numberEnd = line.indexOf(SPACE, 2);
          const text = line.subarray(numberEnd + 1);
          if (verb === FRAME.ready) resolve(link);
          else if (verb === FRAME.refused) reject(new RpcError(INVALID_REQUEST, String(JSON.parse(text.toString()))));
          else this.#take(link, verb, Number(line.toString("latin1", 2, numberEnd)), text);
        },
        onOversize() {},
      });
      const ended = (error?: Error): void => {
        reject(error ?? new Error("it closed the connection. If Toolyard was upgraded while it ran, restart it."));
        this.#lost(link);
      };
      socket
        .on("data", (chunk: Buffer) => frames.push(chunk))
        .on("error", ended)
        .on("end", ended);
    });
  }

  #take(link: Link, verb: string, number: number, text: Buffer): void {
    if (verb === FRAME.send || verb === FRAME.done) {
      if (text.length > 0) process.stdout.write(Buffer.concat([text, NEWLINE]));
      link.open.delete(number);
      link.endless.delete(number);
    } else if (verb === FRAME.endless) link.endless.add(number);
    else if (verb === FRAME.keep) this.#handshake = link.open.get(number);
    else if (verb === FRAME.left) link.read = number;
    else if (verb === FRAME.note) tellPerson(String(JSON.parse(text.toString())));
    this.#checkIdle();
  }

  /** A line that Toolyard says it never read is safe to send again. Any other may have had its effect. */
  #lost(link: Link): void {
    if (this.#link !== link) return;
    this.#link = undefined;
    if (link.resumes) link.open.delete(1);
    const stopped = new RpcError(INTERNAL_ERROR, "Toolyard stopped before it answered. The request may have run.");
    const unread: Buffer[] = [];
    for (const [number, line] of link.open)
      if (number > (link.read ?? Infinity)) unread.push(line);
      else fail(line, stopped);
    if (this.#waiting.length === 0 && unread.length > 0) setImmediate(() => void this.#flush());
    this.#waiting.unshift(...unread);
    this.#checkIdle();
  }

  #checkIdle(): void {
    if (this.#onIdle && this.#isIdle()) this.#onIdle();
  }

  #isIdle(): boolean {
    return this.#waiting.length === 0 && this.#link?.open.size === this.#link?.endless.size;
  }
}

function send(link: Link, line: Buffer): void {
  link.open.set(++link.sent, line);
  if (link.socket.writable) link.socket.write(Buffer.concat([line, NEWLINE]));
}

/** Only a request gets an answer. */
function fail(line: Buffer, error: RpcError): void {
  const message = attempt(() => parseMessage(line.toString().trimStart()));
  if (!isJsonObject(message) || message.method === undefined || message.id === undefined) return;
  console.error(error.message);
  process.stdout.write(asLine(error.json(message.id as RequestId)));
}

/** Most agents hide a server's standard error, so the line also goes to the terminal that the agent runs in. */
function tellPerson(text: string): void {
  console.error(text);
  if (process.stderr.isTTY) return;
  try {
    const terminal = openSync(process.platform === "win32" ? "\\\\.\\CONOUT$" : "/dev/tty", constants.O_WRONLY);
    writeSync(terminal, `\r\n${text.replaceAll("\n", "\r\n")}\r\n`);
    closeSync(terminal);
  } catch {
    // The agent has no terminal.
  }
}
