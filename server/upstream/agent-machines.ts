import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { ToolyardError } from "../domain/errors.ts";
import { LARGE_JSON_BYTES } from "../domain/large-json.ts";
import { MACHINE_FRAME, machineFrame, readMachineFrame, type StartRequest } from "../domain/machine-frames.ts";
import { parseLargeMessage, parseMessage, withLargeIds } from "../domain/messages.ts";
import { shorten } from "../domain/text.ts";
import { isJsonObject } from "../domain/tools.ts";
import type { OutputLog } from "./stdio-transport.ts";

const REASON_MAX_CHARS = 1000;

interface Machine {
  /** False when the machine has gone. */
  send(frame: string): boolean;
  processes: Map<number, MachineTransport>;
}

/** The members' machines on which a `toolyard stdio` is ready to run a project's local servers, by its session. */
export class AgentMachines {
  readonly #machines = new Map<string, Machine>();
  readonly #listeners = new Set<(id: string) => void>();
  #lastProcess = 0;

  has(id: string | undefined): boolean {
    return id !== undefined && this.#machines.has(id);
  }

  /** Called when a machine has come or gone. */
  onChange(listener: (id: string) => void): void {
    this.#listeners.add(listener);
  }

  /** Returns the function to call when its stream closes. */
  attach(id: string, send: Machine["send"]): () => void {
    const machine: Machine = { send, processes: new Map() };
    this.#replace(id, machine);
    return () => this.#machines.get(id) === machine && this.#replace(id, undefined);
  }

  async receive(id: string, line: Buffer): Promise<void> {
    const { verb, process, json } = readMachineFrame(line);
    const value = json.length < LARGE_JSON_BYTES ? parseMessage(json.toString()) : await parseLargeMessage(json);
    this.#machines.get(id)?.processes.get(process)?.receive(verb, value);
  }

  transport(id: string, request: StartRequest, log: OutputLog): Transport {
    const machine = this.#machines.get(id) ?? { send: () => false, processes: new Map() };
    return new MachineTransport(machine, ++this.#lastProcess, request, log);
  }

  #replace(id: string, machine: Machine | undefined): void {
    const former = this.#machines.get(id);
    if (machine) this.#machines.set(id, machine);
    else this.#machines.delete(id);
    for (const process of former?.processes.values() ?? []) process.receive(MACHINE_FRAME.end, "lost its machine");
    for (const listener of this.#listeners) listener(id);
  }
}

/** One process on a member's machine. */
export class MachineTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** How the program ended, when it did so by itself. */
  exit?: string;
  readonly #machine: Machine;
  readonly #number: number;
  readonly #request: StartRequest;
  readonly #log: OutputLog;
  #starting: PromiseWithResolvers<void> | undefined;

  constructor(machine: Machine, number: number, request: StartRequest, log: OutputLog) {
    this.#machine = machine;
    this.#number = number;
    this.#request = request;
    this.#log = log;
  }

  start(): Promise<void> {
    const { promise } = (this.#starting = Promise.withResolvers());
    this.#machine.processes.set(this.#number, this);
    if (!this.#machine.send(machineFrame(MACHINE_FRAME.start, this.#number, JSON.stringify(this.#request))))
      this.receive(MACHINE_FRAME.end, "lost its machine");
    return promise;
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#machine.send(machineFrame(MACHINE_FRAME.message, this.#number, withLargeIds(JSON.stringify(message)))))
      throw this.#down("lost its machine");
  }

  async close(): Promise<void> {
    if (!this.#machine.processes.delete(this.#number)) return;
    this.#machine.send(machineFrame(MACHINE_FRAME.end, this.#number));
    this.#starting?.reject(this.#down("was stopped as it started"));
    this.onclose?.();
  }

  receive(verb: string, value: unknown): void {
    if (verb === MACHINE_FRAME.message && isJsonObject(value)) this.onmessage?.(value as JSONRPCMessage);
    else if (verb === MACHINE_FRAME.log) this.#log("stderr", String(value));
    else if (verb === MACHINE_FRAME.start) {
      this.#starting?.resolve();
      this.#starting = undefined;
    } else if (verb === MACHINE_FRAME.end) {
      const reason = shorten(String(value), REASON_MAX_CHARS);
      if (this.#starting) this.#starting.reject(this.#down(reason));
      else this.exit = reason;
      void this.close();
    }
  }

  #down(what: string): ToolyardError {
    return new ToolyardError("server_down", `Server "${this.#request.server}" ${what}.`);
  }
}
