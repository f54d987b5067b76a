import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle, RELEASE_SYNC } from "quickjs-emscripten";
import { compileScript } from "./compile-script.ts";
import { LOCALE_METHODS } from "./guest-intl.ts";
import { createExactJson } from "./guest-json.ts";
import { BRIDGE, createKernel } from "./guest-kernel.ts";
import { mendLocalTime } from "./guest-local-time.ts";
import { WEB_GLOBALS } from "./guest-web-globals.ts";
import { markIntegers, mayBeRounded, mayHoldLargeNumber, noteNumbers, type NumberOrigins } from "./large-numbers.ts";
import type { GuestEvent, MemoryImage, Reply, WorkerSettings } from "./protocol.ts";
import { QuickJSInternals } from "./quickjs-internals.ts";
import { SCRIPT_MEMORY_BYTES } from "./sandbox-limits.ts";
import { bytesFrom, uuidFrom } from "./seeded-random.ts";
import { Snapshot } from "./snapshot.ts";
import { PURE_SERVICES, runService, type Services } from "./web-services.ts";

const PAGE_BYTES = 65_536;
/** The least that this build links with. */
const INITIAL_PAGES = 256;
/** Small enough that QuickJS notices a deep recursion before the worker's own stack runs out. */
const GUEST_STACK_BYTES = 384 * 1024;

export interface MachineHost {
  emit(event: GuestEvent): void;
  /** Blocks until the host has answered. */
  ask(json: string): string;
  /** Polled while the script runs. */
  shouldStop(): boolean;
}

/** A QuickJS instance that returns to one snapshot between scripts. Nothing is disposed of, only overwritten. */
export class VirtualMachine {
  readonly internals: QuickJSInternals;
  readonly snapshot: Snapshot;
  /** Equal in instances that can resume each other's images. */
  readonly layout: string;
  readonly #host: MachineHost;
  readonly #start: QuickJSHandle;
  readonly #settle: QuickJSHandle;
  readonly #services: Services = {
    ...PURE_SERVICES,
    mayBeRounded: (value: number) => mayBeRounded(value, this.#numbers),
    randomUUID: (count: number) => uuidFrom(this.#seed, count),
  };
  #seed: string | undefined;
  #numbers: NumberOrigins = new Map();

  static async create(settings: WorkerSettings, host: MachineHost): Promise<VirtualMachine> {
    // The maximum is the real memory limit: in this build `setMemoryLimit` does not count bytes.
    const wasmMemory = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: SCRIPT_MEMORY_BYTES / PAGE_BYTES });
    const quickjs = await newQuickJSWASMModuleFromVariant(
      newVariant(RELEASE_SYNC, { wasmModule: settings.wasm, wasmMemory }),
    );
    return new VirtualMachine(new QuickJSInternals(quickjs, wasmMemory), settings, host);
  }

  constructor(internals: QuickJSInternals, { prelude, limits }: WorkerSettings, host: MachineHost) {
    this.internals = internals;
    this.#host = host;
    const { context } = internals;
    context.runtime.setMaxStackSize(GUEST_STACK_BYTES);
    const bridge = internals.newBridge((operation, id, text) => this.#cross(operation, id, text));
    const settings = JSON.stringify({
      operations: BRIDGE,
      limits,
      lazyGlobals: Object.keys(WEB_GLOBALS),
      localeMethods: LOCALE_METHODS,
    });
    // QuickJS keeps the source of every function, in every image.
    const source =
      `"use strict"; (bridge) => (${createKernel})(bridge, ${settings}, ${createExactJson}, ${mendLocalTime}, ${prelude})`.replace(
        /^\s+(\/\/.*|\/\*\*.*\*\/$)?/gm,
        "",
      );
    const boot = context.unwrapResult(context.evalCode(source, "prelude.js", { type: "global" }));
    const entries = context.unwrapResult(context.callFunction(boot, context.undefined, bridge));
    this.#start = context.getProp(entries, "start");
    this.#settle = context.getProp(entries, "settle");
    context.runtime.setInterruptHandler(() => host.shouldStop());
    this.snapshot = new Snapshot(internals);
    this.layout = [bridge.value, this.#start.value, this.#settle.value, internals.heapTop].join();
  }

  start(code: string, input: string, seed?: string): void {
    const { context } = this.internals;
    this.#seed = seed;
    this.internals.reseed(seed === undefined ? undefined : bytesFrom(seed, "Math.random"));
    this.#numbers = new Map();
    noteNumbers(code, this.#numbers);
    const { handle, failed } = compileScript(context, code);
    this.#call(this.#start, [
      handle,
      failed ? context.true : context.false,
      this.internals.newString(this.#admit(input)),
    ]);
  }

  capture(): MemoryImage {
    return { ...this.snapshot.capture(), numbers: this.#numbers, seed: this.#seed };
  }

  resume(image: MemoryImage): void {
    this.snapshot.resume(image);
    this.#numbers = image.numbers;
    this.#seed = image.seed;
  }

  deliver({ id, json, texts = [] }: Reply): void {
    for (const text of texts) noteNumbers(text, this.#numbers);
    const strings = [this.#admit(json), ...texts].map((text) => this.internals.newString(text));
    this.#call(this.#settle, [this.internals.context.newNumber(id), ...strings]);
  }

  /** Runs the script until it can only wait. */
  drain(): void {
    while (this.internals.context.runtime.hasPendingJob() && !this.#host.shouldStop()) this.internals.runJobs();
  }

  /** JSON as the kernel's `parseMarked` takes it. */
  #admit(json: string): string {
    return noteNumbers(json, this.#numbers) ? markIntegers(json) : json;
  }

  #call(entry: QuickJSHandle, args: QuickJSHandle[]): void {
    const { context } = this.internals;
    const result = context.callFunction(entry, context.undefined, args);
    if (result.error && !this.#host.shouldStop()) throw new Error("The script broke the sandbox's own code.");
    for (const handle of [result, ...args]) handle.dispose();
  }

  #cross(operation: number, id: number, json: string): string | undefined {
    if (operation === BRIDGE.ask) return this.#admit(this.#host.ask(json));
    if (operation === BRIDGE.service) return runService(this.#services, json);
    if (operation === BRIDGE.scanIncoming) return noteNumbers(json, this.#numbers) ? "" : undefined;
    if (operation === BRIDGE.scanOutgoing) return mayHoldLargeNumber(json) ? "" : undefined;
    if (operation === BRIDGE.request) this.#host.emit({ kind: "request", id, json });
    else if (operation === BRIDGE.pause) this.#host.emit({ kind: "pause", id, json });
    else if (operation === BRIDGE.output) this.#host.emit({ kind: "output", channel: id, text: JSON.parse(json) });
    else if (operation === BRIDGE.limit) this.#host.emit({ kind: "limit", message: JSON.parse(json) });
    else this.#host.emit({ kind: "finish", json });
    return undefined;
  }
}
