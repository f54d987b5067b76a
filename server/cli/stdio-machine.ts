import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { messageOf, systemCode } from "../domain/errors.ts";
import {
  MACHINE_FRAME,
  MACHINE_QUERY,
  machineFrame,
  type MachineVerb,
  readMachineFrame,
  type StartRequest,
} from "../domain/machine-frames.ts";
import { Masker } from "../domain/masker.ts";
import { parseMessage, withLargeIds } from "../domain/messages.ts";
import { LineSplitter } from "../upstream/line-splitter.ts";
import type { Fetch } from "../upstream/network/outbound.ts";
import type { Program } from "../upstream/process-group.ts";
import { StdioTransport } from "../upstream/stdio-transport.ts";
import { note } from "./terminal.ts";

const DATA = "data: ";
/** Frames go up together while they are small. A large one goes alone, so that it stays within a proxy's limit. */
const BATCH_MAX_CHARS = 256 * 1024;
const OPEN_MAX_MS = 20_000;

export interface MachineParts {
  endpoint: URL;
  headers: Record<string, string>;
  fetch: Fetch;
  /** Rejects unless the person has said yes to that server. The masker gets the secrets that it fills in. */
  programFor(request: StartRequest, masker: Masker): Promise<Program>;
}

/** One open channel, and the processes that were started through it. They end together. */
interface Channel {
  abort: AbortController;
  processes: Map<number, StdioTransport | "starting">;
  outbox: string[];
  isSending: boolean;
}

/** Runs a project's local servers on this machine for the team's Toolyard, which applies its rules to every call. */
export class MachineServers {
  readonly #parts: MachineParts;
  readonly #url: URL;
  readonly #masker = new Masker();
  readonly #stopping = new Set<Promise<void>>();
  #opened: Promise<void> | undefined;
  #channel: Channel | undefined;

  constructor(parts: MachineParts) {
    this.#parts = parts;
    this.#url = new URL(`?${MACHINE_QUERY}`, parts.endpoint);
  }

  /** Opens the channel unless it is open. It never rejects: the project's other servers work without it. */
  ready(): Promise<void> {
    return (this.#opened ??= this.#open());
  }

  async close(): Promise<void> {
    this.#channel?.abort.abort();
    await Promise.all(this.#stopping);
  }

  async #open(): Promise<void> {
    const channel: Channel = { abort: new AbortController(), processes: new Map(), outbox: [], isSending: false };
    const { abort, processes } = (this.#channel = channel);
    abort.signal.addEventListener("abort", () => {
      this.#opened = undefined;
      for (const number of [...processes.keys()]) this.#stop(channel, number);
    });
    const timer = setTimeout(() => abort.abort(), OPEN_MAX_MS);
    const response = await this.#request(channel, "GET");
    clearTimeout(timer);
    if (response?.body) void this.#read(channel, response.body).finally(() => abort.abort());
  }

  async #request({ abort }: Channel, method: string, body?: string): Promise<Response | undefined> {
    const headers = { ...this.#parts.headers, accept: "text/event-stream" };
    try {
      const response = await this.#parts.fetch(this.#url, {
        method,
        headers,
        body,
        signal: abort.signal,
        redirect: "error",
      });
      if (response.ok) return response;
      throw new Error(`it answered with HTTP ${response.status}`);
    } catch (error) {
      if (!abort.signal.aborted) note(`This machine's servers cannot be offered to Toolyard: ${messageOf(error)}`);
      abort.abort();
    }
  }

  async #read(channel: Channel, body: ReadableStream<Uint8Array>): Promise<void> {
    const lines = new LineSplitter(Infinity, {
      onLine: (line) =>
        line.toString("latin1", 0, DATA.length) === DATA && this.#take(channel, line.subarray(DATA.length)),
      onOversize() {},
    });
    try {
      for await (const chunk of body) lines.push(Buffer.from(chunk));
    } catch {
      // The client's next request opens another.
    }
  }

  #take(channel: Channel, line: Buffer): void {
    const { verb, process: number, json } = readMachineFrame(line);
    const process = channel.processes.get(number);
    if (verb === MACHINE_FRAME.start && !process)
      void this.#start(channel, number, JSON.parse(json.toString()) as StartRequest);
    else if (verb === MACHINE_FRAME.end) this.#stop(channel, number);
    else if (verb === MACHINE_FRAME.message && process instanceof StdioTransport)
      process.send(parseMessage(json.toString()) as JSONRPCMessage).catch(() => process.close());
  }

  async #start(channel: Channel, number: number, request: StartRequest): Promise<void> {
    const tell = (verb: MachineVerb, text: string): void =>
      this.#send(channel, machineFrame(verb, number, JSON.stringify(this.#masker.mask(text))));
    channel.processes.set(number, "starting");
    let program: Program | undefined;
    try {
      program = await this.#parts.programFor(request, this.#masker);
      if (!channel.processes.has(number)) return;
      const process = new StdioTransport(program, (_, line) => tell(MACHINE_FRAME.log, line));
      process.onmessage = (message) =>
        this.#send(channel, machineFrame(MACHINE_FRAME.message, number, withLargeIds(JSON.stringify(message))));
      process.onclose = () => tell(MACHINE_FRAME.end, process.exit ?? "was stopped");
      channel.processes.set(number, process);
      await process.start();
      tell(MACHINE_FRAME.start, "");
    } catch (error) {
      const cause =
        program && systemCode(error) === "ENOENT"
          ? `the program "${program.command}" or its folder was not found`
          : messageOf(error).replace(/\.$/, "");
      tell(MACHINE_FRAME.end, `cannot start on your machine: ${cause}`);
    }
  }

  #stop({ processes }: Channel, number: number): void {
    const process = processes.get(number);
    processes.delete(number);
    if (!(process instanceof StdioTransport)) return;
    const stopped = process.close().finally(() => this.#stopping.delete(stopped));
    this.#stopping.add(stopped);
  }

  #send(channel: Channel, frame: string): void {
    if (channel.abort.signal.aborted) return;
    channel.outbox.push(`${frame}\n`);
    if (!channel.isSending) void this.#flush(channel);
  }

  /** One request at a time, which keeps the order. */
  async #flush(channel: Channel): Promise<void> {
    const { outbox, abort } = channel;
    channel.isSending = true;
    while (outbox.length > 0 && !abort.signal.aborted) {
      let chars = 0;
      const beyond = outbox.findIndex((frame, index) => (chars += frame.length) > BATCH_MAX_CHARS && index > 0);
      await this.#request(channel, "PUT", outbox.splice(0, beyond < 0 ? outbox.length : beyond).join(""));
    }
    channel.isSending = false;
  }
}
