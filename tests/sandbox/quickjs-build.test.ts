// One test for each thing that the sandbox assumes of its QuickJS build. If one fails after an upgrade, see docs/quickjs.md.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { DEBUG_SYNC, newQuickJSWASMModuleFromVariant, newVariant, RELEASE_SYNC } from "quickjs-emscripten";
import { expect, test } from "vitest";
import { QuickJSInternals } from "../../server/sandbox/quickjs-internals.ts";
import { Snapshot } from "../../server/sandbox/snapshot.ts";

const WASM = "@jitl/quickjs-wasmfile-release-sync/wasm";
const require = createRequire(import.meta.url);
const wasmModule = new WebAssembly.Module(readFileSync(require.resolve(WASM)));
/** Leaves atoms, shapes, a compiled pattern and a suspended function behind. */
const BUSY = `globalThis.kept = new Map(Array.from({ length: 5000 }, (_, n) => ["key" + n, { ["field" + n]: /a+/ }]));
  globalThis.counter = (function* () { for (let n = 1; ; n++) yield n })(); counter.next().value`;
const RESUMED = `[kept.get("key4999").field4999.test("aa"), counter.next().value]`;

async function open(variant = RELEASE_SYNC) {
  const wasmMemory = new WebAssembly.Memory({ initial: variant === RELEASE_SYNC ? 256 : 1024, maximum: 1024 });
  const options = { wasmMemory, ...(variant === RELEASE_SYNC && { wasmModule }) };
  const internals = new QuickJSInternals(
    await newQuickJSWASMModuleFromVariant(newVariant(variant, options)),
    wasmMemory,
  );
  const { context } = internals;
  const run = (code: string) => context.unwrapResult(context.evalCode(code)).consume(context.dump);
  return { internals, context, run };
}

test("the WebAssembly that workers load is the one that the library was built for", () => {
  expect(createRequire(require.resolve("quickjs-emscripten")).resolve(WASM)).toBe(require.resolve(WASM));
});

test("another build is refused at start, with what differs and where to read on", async () => {
  await expect(open(DEBUG_SYNC)).rejects.toThrow(/self-check: .+ is not as expected.*docs\/quickjs\.md/);
});

test("between calls, no state lies in the stack or above the top of the heap", async () => {
  const { internals, run } = await open();
  run(BUSY);
  internals.bytes.fill(0xa5, internals.staticEnd, internals.heapStart).fill(0xa5, internals.heapTop);
  expect(run(RESUMED)).toEqual([true, 2]);
});

test("no state lies outside the memory, so restoring it leaves nothing of a script", async () => {
  const { internals, run } = await open();
  const snapshot = new Snapshot(internals);
  const { heapTop } = internals;
  run(`${BUSY}; Array.prototype.map = null`);
  expect(internals.heapTop).toBeGreaterThan(heapTop);
  snapshot.restore();
  expect(internals.heapTop).toBe(heapTop);
  expect(run("[typeof kept, typeof [].map]")).toEqual(["undefined", "function"]);
});

test("two instances lay out their memory alike, so one resumes the other's image", async () => {
  const [first, second] = [await open(), await open()];
  const [from, to] = [new Snapshot(first.internals), new Snapshot(second.internals)];
  first.run(`globalThis.large = new Uint8Array(20e6).fill(7); ${BUSY}`);
  to.resume(from.capture());
  expect(second.run(`[...${RESUMED}, large.at(-1)]`)).toEqual([true, 2, 7]);
});

test("the eight bytes that are reseeded are all the state of Math.random", async () => {
  const { internals, run } = await open();
  const snapshot = new Snapshot(internals);
  const draw = (reseeds: boolean) => (snapshot.restore(), reseeds && internals.reseed(), run("Math.random()"));
  expect(draw(false)).toBe(draw(false));
  expect(draw(true)).not.toBe(draw(true));
});

test("clearing the collector's threshold frees cycles, so 120 MB of them fit in 64 MiB", async () => {
  const { run } = await open();
  const cycles = "for (let n = 0; n < 120; n++) { const cycle = { bytes: new Uint8Array(1e6) }; cycle.self = cycle }";
  expect(run(`${cycles}; "done"`)).toBe("done");
});

test("the memory grows through its `grow` method, which is how running out is seen", async () => {
  const { internals, run } = await open();
  expect(() => run("new Uint8Array(100e6)")).toThrow("out of memory");
  expect(internals.exhausted).toBe(true);
});

test.each(["", "a\0b", "café", "5 € 😀", "x".repeat(70_000)].map((text) => [text.slice(0, 9), text]))(
  "the binary string format carries %j",
  async (_, text) => {
    const { internals, context, run } = await open();
    context.setProp(context.global, "text", internals.newString(text));
    expect(run(`text === ${JSON.stringify(text)}`)).toBe(true);
  },
);

test("the library's private callback and job functions are called as the bridge expects", async () => {
  const { internals, context, run } = await open();
  const bridge = internals.newBridge((operation, id, text) => {
    if (operation === 0) throw new Error(text);
    return operation === 1 ? `${id} ${text}` : undefined;
  });
  context.setProp(context.global, "bridge", bridge);
  expect(run('[bridge(1, 2, "é"), typeof bridge(2, 0, "")]')).toEqual(["2 é", "undefined"]);
  expect(() => run('bridge(0, 0, "refused")')).toThrow("refused");
  run("Promise.resolve().then(() => (globalThis.ran = true)); 0");
  internals.runJobs();
  expect(run("ran")).toBe(true);
});
