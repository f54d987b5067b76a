import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, expect, test } from "vitest";

const root = join(import.meta.dirname, "../../..");
const scratch = mkdtempSync(join(tmpdir(), "toolyard-bundle-"));
symlinkSync(join(root, "node_modules"), join(scratch, "node_modules"), "junction");
writeFileSync(join(scratch, "package.json"), '{"type": "module"}');
afterAll(() => rmSync(scratch, { recursive: true }));

/** Runs a program in its own process, which must exit without closing the runner. */
async function runProgram(body, { bundled = false, withWorker = true } = {}) {
  const main = join(scratch, "main.ts");
  const outdir = mkdtempSync(join(scratch, "dist-"));
  writeFileSync(
    main,
    `import { ScriptRunner } from ${JSON.stringify(join(root, "server/tools/codemode/script-runner.ts"))};
     import { createEnvironment, printed } from ${JSON.stringify(join(root, "tests/tools/codemode/script-environment.ts"))};
     const starts = [];
     let nextExit = Promise.withResolvers();
     process.on("worker", (worker) => {
       starts.push(new Promise((resolve) => worker.once("message", resolve).once("exit", resolve)));
       worker.once("exit", () => (nextExit.resolve(), (nextExit = Promise.withResolvers())));
     });
     const runner = new ScriptRunner({ busyMs: 600_000 });
     // Idle workers keep no process alive, so nothing else would while we wait for one.
     const until = (event, alive = setInterval(() => {}, 1000)) => event.finally(() => clearInterval(alive));
     const settledBytes = async () => {
       await until(new Promise(setImmediate).then(() => Promise.all(starts)));
       return process.memoryUsage.rss();
     };
     const show = async (code) => printed(await runner.run(code, createEnvironment()));
     ${body}`,
  );
  const entryPoints = { main, ...(withWorker && { "sandbox-worker": join(root, "server/sandbox/sandbox-worker.ts") }) };
  if (bundled)
    await build({ entryPoints, outdir, bundle: true, format: "esm", platform: "node", packages: "external" });
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--expose-gc", bundled ? join(outdir, "main.js") : main],
    {
      timeout: 50_000,
    },
  );
  return stdout.trim();
}

const EVERY_PART = `const n: number = (await tools.shop.add({ a: 1, b: 2 })).structuredContent.sum; store("n", n);
  const url = new URL("https://example.com"); url.searchParams.set("a", new TextDecoder().decode(new TextEncoder().encode("b")));
  image("data:;base64," + btoa("GIF89a"));
  return [load("n"), searchTools("add").length, structuredClone([url.search])]`;

test.each([false, true])("scripts run and idle workers let the process exit (bundled: %s)", async (bundled) => {
  const output = await runProgram(`runner.sandbox.warm(); console.log(await show(${JSON.stringify(EVERY_PART)}))`, {
    bundled,
  });
  expect(output).toBe('[image/gif]\n[3,1,["?a=b"]]');
});

test("a worker that cannot start fails the script with the cause", async () => {
  const output = await runProgram('console.log(await show("return 1"))', { bundled: true, withWorker: false });
  expect(output).toMatch(/No worker could start.*sandbox-worker/);
});

test("the memory of a runaway goes back to the system", async () => {
  const program = `await show("return 1");
    const before = await settledBytes();
    for (let round = 0; round < 3; round++) {
      const retired = nextExit.promise;
      if (!(await show("const all = []; for (;;) all.push(new Uint8Array(1e6).fill(1))")).includes("out of memory")) throw new Error();
      await until(retired);
    }
    console.log(((await settledBytes()) - before) / 1e6);`;
  expect(Number(await runProgram(program, { bundled: true }))).toBeLessThan(100);
});

test.each([
  ["results that it has read", "for (let n = 0; n < 300; n++) await tools.shop.large()"],
  ["formatters that it has made", 'for (let n = 0; n < 15000; n++) new Intl.DateTimeFormat("en", { n })'],
])("nothing holds a script's %s", async (_what, code) => {
  const program = `await show("return 1");
    const before = await settledBytes();
    let calls = 0;
    const large = async () => {
      // Left to itself, the collector falls behind on a busy machine, and garbage would count as held.
      if (++calls % 10 === 0) gc();
      return { content: [{ type: "text", text: Buffer.alloc(2e6, "x").toString() }] };
    };
    const { failure } = await runner.run(${JSON.stringify(code)}, createEnvironment({ handlers: { large } }));
    console.log(failure?.message ?? (process.resourceUsage().maxRSS * 1024 - before) / 1e6);`;
  expect(Number(await runProgram(program, { bundled: true }))).toBeLessThan(200);
});

test("local times near a change of the clocks are those of Node", async () => {
  const code = `const times = [];
    for (const [month, day] of [[2, 10], [2, 31], [3, 7], [9, 6], [9, 27], [10, 3]])
      for (let hour = -14; hour < 14; hour++) {
        const text = new Date(Date.UTC(2024, month, day, hour, 30)).toJSON();
        const stepped = new Date(2024, month, day - 2, hour, 30);
        times.push(+new Date(2024, month, day, hour, 30), +new Date(text.slice(0, 19)), Date.parse(text.slice(0, 19)));
        times.push(Date.parse(text), Date.parse(text.replace("Z", "+02:00")), +new Date(text.slice(0, 10)));
        times.push(stepped.setDate(stepped.getDate() + 2), +stepped, stepped.setHours(hour, 0), stepped.setMinutes(5));
      }
    return [times, +new Date("no date"), new Date(0).setHours(), new Date(NaN).setFullYear(2024, 9, 6)]`;
  const body = `for (process.env.TZ of ["America/Los_Angeles", "Europe/Madrid", "Australia/Sydney"]) {
    const zoned = new ScriptRunner();
    const code = ${JSON.stringify(code)};
    console.log(printed(await zoned.run(code, createEnvironment())) === JSON.stringify(new Function(code)()));
    await zoned.sandbox.close();
  }`;
  expect(await runProgram(body)).toBe("true\ntrue\ntrue");
});
