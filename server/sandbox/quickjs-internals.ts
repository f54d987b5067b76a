// Everything that depends on how this exact QuickJS build lays out its memory.
// docs/quickjs.md lists the assumptions, and says how to upgrade.
import { randomFillSync } from "node:crypto";
import {
  type EitherFFI,
  type EitherModule,
  type JSContextPointer,
  type JSContextPointerPointer,
  type JSRuntimePointer,
  type JSValueConstPointer,
  type JSValuePointer,
  type JSVoidPointer,
  Lifetime,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSRuntime,
  type QuickJSWASMModule,
} from "quickjs-emscripten";
import { MIB } from "./sandbox-limits.ts";

/** Memory is static data, then this much stack, then the heap. The stack is empty between slices. */
const STACK_BYTES = 5 * MIB;
/** Covers whatever was allocated before our first look at the heap. */
const HEAP_START_SLACK_BYTES = 4_096;
const BREAK_PROBE_BYTES = 64 * 1024;
const INITIAL_GC_THRESHOLD = 256 * 1024;
const STRUCT_SEARCH_BYTES = 1_024;
/** The binary format's version, no atoms, and the tag of a string. */
const BINARY_STRING_HEADER = [5, 0, 7];
const JOBS_PER_BATCH = 256;

function check(holds: boolean, what: string): void {
  if (!holds)
    throw new Error(
      `QuickJS self-check: ${what} is not as expected. Install the pinned quickjs-emscripten, or see docs/quickjs.md.`,
    );
}

function only(candidates: number[], what: string): number {
  check(candidates.length === 1, what);
  return candidates[0]!;
}

function addresses(from: number, to: number, step: number, matches: (address: number) => boolean): number[] {
  const found: number[] = [];
  for (let address = from; address < to; address += step) if (matches(address)) found.push(address);
  return found;
}

function xorshift(state: bigint): bigint {
  state ^= state >> 12n;
  state = BigInt.asUintN(64, state ^ (state << 25n));
  return state ^ (state >> 27n);
}

/** One QuickJS context, with the raw access that the library's API does not give. */
export class QuickJSInternals {
  readonly context: QuickJSContext;
  /** The last attempt to grow the memory failed. */
  exhausted = false;
  /** All state lies below `staticEnd`, or from `heapStart` to `heapTop`. */
  readonly staticEnd: number;
  readonly heapStart: number;
  readonly #memory: WebAssembly.Memory;
  readonly #module: EitherModule;
  readonly #ffi: EitherFFI;
  readonly #runtime: JSRuntimePointer;
  readonly #pointer: JSContextPointer;
  readonly #breakAddress: number;
  readonly #randomAddress: number;
  readonly #jobContext: JSContextPointerPointer;

  constructor(quickjs: QuickJSWASMModule, memory: WebAssembly.Memory) {
    this.#memory = memory;
    this.#module = quickjs["module"];
    this.#ffi = quickjs.getFFI();
    this.#jobContext = this.#module._malloc(4) as JSContextPointerPointer;
    this.staticEnd = this.#jobContext - STACK_BYTES;
    this.heapStart = this.#jobContext - HEAP_START_SLACK_BYTES;
    const unusedStack = Buffer.from(memory.buffer, this.staticEnd, MIB);
    check(this.staticEnd > 0 && unusedStack.equals(Buffer.alloc(MIB)), "the stack");
    this.#breakAddress = this.#findBreak();

    const runtime = quickjs.newRuntime();
    this.#runtime = runtime["rt"].value;
    this.#collectCyclesOnGrowth();
    this.context = runtime.newContext();
    this.#pointer = this.context["ctx"].value;
    this.#randomAddress = this.#findRandomState();
    this.#checkStrings();
  }

  get memoryBytes(): number {
    return this.#memory.buffer.byteLength;
  }

  get heapTop(): number {
    return this.#word(this.#breakAddress);
  }

  /** Growth detaches a view, so none may be kept. */
  get bytes(): Uint8Array {
    return this.#module.HEAPU8;
  }

  /** Scribbles on the heap. Emscripten must do the growing, or its own views of the memory go stale. */
  growTo(bytes: number): void {
    while (bytes > this.memoryBytes) this.#allocate(Math.min(MIB, bytes - this.heapTop));
  }

  /** Without this, every script would draw the snapshot's random numbers. */
  reseed(state?: Uint8Array): void {
    if (state) this.bytes.set(state.subarray(0, 8), this.#randomAddress);
    else randomFillSync(this.bytes, this.#randomAddress, 8);
  }

  /** Copies a string in whole. The library's `newString` cuts at NUL, is slow, and ignores a failed allocation. */
  newString(text: string): QuickJSHandle {
    const wide = /[^\0-\xff]/.test(text);
    const header = [...BINARY_STRING_HEADER];
    for (let rest = text.length * 2 + Number(wide); ; rest >>>= 7) {
      header.push(rest < 0x80 ? rest : (rest & 0x7f) | 0x80);
      if (rest < 0x80) break;
    }
    const size = header.length + text.length * (wide ? 2 : 1);
    const address = this.#allocate(size);
    const target = Buffer.from(this.#memory.buffer, address, size);
    target.set(header);
    target.write(text, header.length, wide ? "utf16le" : "latin1");
    const buffer = this.#ffi.QTS_NewArrayBuffer(this.#pointer, address as JSVoidPointer, size);
    const value = this.#ffi.QTS_bjson_decode(this.#pointer, buffer);
    this.#free(buffer);
    if (this.#ffi.QTS_ResolveException(this.#pointer, value)) throw new Error("QuickJS did not accept a string.");
    return new Lifetime<JSValuePointer, JSValuePointer, QuickJSRuntime>(
      value,
      undefined,
      (pointer) => this.#free(pointer),
      this.context.runtime,
    );
  }

  /** The context's only host function. The library's own dispatch takes several times as long as a short call. */
  newBridge(cross: (operation: number, id: number, text: string) => string | undefined): QuickJSHandle {
    const [ffi, context] = [this.#ffi, this.#pointer];
    this.context["cToHostCallbacks"].callFunction = (
      _context: unknown,
      _this: unknown,
      _count: number,
      args: JSValueConstPointer,
    ) => {
      const argument = (index: number): JSValueConstPointer => ffi.QTS_ArgvGetJSValueConstPointer(args, index);
      try {
        const characters = ffi.QTS_GetString(context, argument(2));
        if (!characters) throw new Error("QuickJS is out of memory.");
        const rest = Buffer.from(this.#memory.buffer, characters);
        const text = rest.toString("utf8", 0, rest.indexOf(0));
        ffi.QTS_FreeCString(context, characters);
        const answer = cross(ffi.QTS_GetFloat64(context, argument(0)), ffi.QTS_GetFloat64(context, argument(1)), text);
        // The caller takes over the value, and reads a null pointer as `undefined`.
        return (answer === undefined ? 0 : this.newString(answer).value) as JSValuePointer;
      } catch (error) {
        return this.context.newError(error as Error).consume(({ value }) => ffi.QTS_Throw(context, value));
      }
    };
    return this.context.newFunction("bridge", () => {});
  }

  /** Runs a batch of promise jobs. The library's method misreads its result when the memory grows meanwhile. */
  runJobs(): void {
    this.#free(this.#ffi.QTS_ExecutePendingJob(this.#runtime, JOBS_PER_BATCH, this.#jobContext));
  }

  #free(value: JSValuePointer): void {
    this.#ffi.QTS_FreeValuePointer(this.#pointer, value);
  }

  #allocate(size: number): number {
    const address = this.#module._malloc(size);
    if (address === 0) throw new Error("QuickJS is out of memory.");
    return address;
  }

  #word(address: number): number {
    return new DataView(this.#memory.buffer).getUint32(address, true);
  }

  /** The top of the heap is the word that moves to just past a large allocation, and stays there once it is freed. */
  #findBreak(): number {
    const before = new Uint32Array(this.#memory.buffer.slice(0, this.staticEnd));
    const block = this.#allocate(BREAK_PROBE_BYTES);
    const end = block + BREAK_PROBE_BYTES;
    this.#module._free(block);
    const words = new Uint32Array(this.#memory.buffer);
    const isPastBlock = (address: number): boolean =>
      words[address / 4] !== before[address / 4] &&
      words[address / 4]! >= end &&
      words[address / 4]! < end + BREAK_PROBE_BYTES;
    return only(addresses(0, this.staticEnd, 4, isPastBlock), "the top of the heap");
  }

  #findRandomState(): number {
    const before = new DataView(this.#memory.buffer.slice(this.#pointer, this.#pointer + STRUCT_SEARCH_BYTES));
    this.context.unwrapResult(this.context.evalCode("Math.random()")).dispose();
    const after = new DataView(this.#memory.buffer, this.#pointer);
    const advanced = (offset: number): boolean => {
      const state = before.getBigUint64(offset, true);
      return state !== 0n && xorshift(state) === after.getBigUint64(offset, true);
    };
    return this.#pointer + only(addresses(0, STRUCT_SEARCH_BYTES, 8, advanced), "the random state");
  }

  /** This build's collector counts allocations and not their size, so garbage in cycles could fill the memory. */
  #collectCyclesOnGrowth(): void {
    const isThreshold = (address: number): boolean => this.#word(address) === INITIAL_GC_THRESHOLD;
    const threshold = only(
      addresses(this.#runtime, this.#runtime + STRUCT_SEARCH_BYTES, 4, isThreshold),
      "the GC threshold",
    );
    const grow = this.#memory.grow.bind(this.#memory);
    this.#memory.grow = (pages: number): number => {
      new DataView(this.#memory.buffer).setUint32(threshold, 0, true);
      this.exhausted = true;
      const previousPages = grow(pages);
      this.exhausted = false;
      return previousPages;
    };
  }

  #checkStrings(): void {
    for (const sample of ["café".repeat(40), "5 €"]) {
      const copy = this.newString(sample).consume((handle) => this.context.getString(handle));
      check(copy === sample, "the binary string format");
    }
  }
}
