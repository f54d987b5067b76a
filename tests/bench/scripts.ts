import { setTimeout as sleep } from "node:timers/promises";
import { CodemodeSandbox } from "@earendil-works/pi-codemode";
import { McpClient, StdioTransport } from "@earendil-works/pi-mcp";
import { createScratch } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { join } from "../support/team.ts";
import { startToolyard } from "../support/toolyard.ts";
import { leanClient } from "./lean-client.ts";
import { atLeast, atMost, check, interleaved, medianTime, memoryMb, table, timed } from "./measure.ts";

const WARM_UP_SCRIPTS = 300;
const EARLIER_RUNS = 3;
const PAUSE_MS = 30;
const waitFor = (ms: number) => `return (await tools.mcp__echo__sleep({ ms: ${ms}, text: "woke" })).content[0].text`;
const TRIVIAL = { code: "return 6 * 7", answer: "42" };

const CASES = [
  { name: "Trivial script, 14 tools", ...TRIVIAL, target: 25 },
  {
    name: "100 calls in parallel",
    code: `const results = await Promise.all(Array.from({ length: 100 }, (_, n) => tools.mcp__echo__echo({ text: String(n) })));
      return results.reduce((sum, result) => sum + Number(result.content[0].text), 0)`,
    answer: "4950",
    target: 5,
  },
  {
    name: "100 calls in sequence",
    code: `let sum = 0;
      for (let n = 0; n < 100; n++) sum += Number((await tools.mcp__echo__echo({ text: String(n) })).content[0].text);
      return sum`,
    answer: "4950",
    target: 2,
  },
  { name: "32 scripts at once on a 200 ms tool", code: waitFor(200), answer: "woke", target: 4, copies: 32 },
  {
    name: "A 5 MB result",
    code: "return (await tools.mcp__echo__big()).content[0].text.length",
    answer: "5000000",
    target: 1,
  },
];

const RUNAWAYS = {
  "An endless loop": "for (;;) {}",
  "An endless chain of promises": "for (;;) await null",
  "A regular expression that backtracks": '/^(a+)+$/.test("a".repeat(60) + "!")',
  "A built-in that never polls": '"a".repeat(2e7).indexOf("a".repeat(1e5) + "b")',
  "Filling the memory": "const kept = []; for (;;) kept.push(new Uint8Array(1e6).fill(1))",
};

/** Both sandboxes, each calling its own copy of the same stdio server. */
async function contenders(toolCount: number) {
  const scratch = createScratch({ mcpServers: { echo: echoServer(toolCount) } });
  const toolyard = await startToolyard(scratch);
  const gateway = await leanClient(`${toolyard.url}/mcp`, { key: await toolyard.createKey() });
  await gateway.call("echo__echo");
  const client = new McpClient({ name: "bench", version: "1" });
  await client.connect(new StdioTransport(echoServer(toolCount)));
  const tools = (await client.listTools()).map(({ name, description }) => ({
    name: `mcp__echo__${name}`,
    description,
    execute: (args: any) => client.callTool(name, args),
  }));
  const sandbox = new CodemodeSandbox({ tools, timeoutMs: 60_000 });
  return {
    pid: toolyard.child.pid!,
    ours: async (code: string) => (await gateway.call("codemode", { code })).trim().split("\n").at(-1),
    pis: (code: string) =>
      sandbox.execute(code).then((result) => String(result.ok ? result.value : result.error.message)),
    async close() {
      gateway.close();
      await Promise.all([sandbox.close(), client.close(), toolyard.stop()]);
      scratch.remove();
    },
  };
}

export async function benchScripts() {
  const row = table("Scripts", ["Case", "Pi, ms", "Toolyard, ms", "Ratio", "Target"]);
  async function compare(
    both: Awaited<ReturnType<typeof contenders>>,
    { name, code, answer, target, copies = 1 }: (typeof CASES)[number],
  ) {
    const once = (run: typeof both.ours) => () =>
      Promise.all(Array.from({ length: copies }, () => run(code).then((got) => check(got === answer, got))));
    const repeats = copies > 1 ? 1 : 7;
    const { pi, toolyard } = await interleaved({
      pi: () => medianTime(repeats, once(both.pis)),
      toolyard: () => medianTime(repeats, once(both.ours)),
    });
    row(name, pi, toolyard, ...atLeast(pi / toolyard, target));
  }
  async function warmed(toolCount: number) {
    const both = await contenders(toolCount);
    for (let count = 0; count < WARM_UP_SCRIPTS; count++) await both.ours(count % 10 ? TRIVIAL.code : CASES[1].code);
    for (let count = 0; count < WARM_UP_SCRIPTS / 10; count++) await both.pis(CASES[1].code);
    return both;
  }

  /** As an agent runs them: on sandboxes that have just started, each script after a pause. */
  async function compareCold({ name, code, answer }: (typeof CASES)[number], target: number) {
    const fourthRun = (side: "pis" | "ours") => async () => {
      const both = await contenders(14);
      const times = [];
      while (times.length <= EARLIER_RUNS) {
        await sleep(PAUSE_MS);
        times.push(await timed(() => both[side](code).then((got) => check(got === answer, got))));
      }
      await both.close();
      return times[EARLIER_RUNS];
    };
    const { pi, toolyard } = await interleaved({ pi: fourthRun("pis"), toolyard: fourthRun("ours") });
    row(`${name}, the fourth script after start-up`, pi, toolyard, ...atLeast(pi / toolyard, target));
  }

  await compareCold(CASES[0], 30);
  await compareCold(CASES[2], 3);
  const large = await warmed(5000);
  await compare(large, { ...CASES[0], name: "Trivial script, 5,000 tools" });
  await large.close();
  const small = await warmed(14);
  for (const scriptCase of CASES) await compare(small, scriptCase);
  await small.close();

  const { ours, pid, close } = await contenders(14);
  const limitRow = table("Scripts under load", ["Case", "Figure", "Target"]);
  await Promise.all(Array.from({ length: 20 }, () => ours(waitFor(10))));
  const before = memoryMb(pid);
  const waiting = Promise.all(Array.from({ length: 200 }, () => ours(waitFor(3000))));
  await sleep(2000);
  const added = memoryMb(pid) - before;
  for (const got of await waiting) check(got === "woke", got);
  limitRow("200 waiting scripts: added memory, MB", added, atMost(added, 100, " MB"));
  const settled = memoryMb(pid);
  for (const [name, code] of Object.entries(RUNAWAYS)) {
    const neighbours = Array.from({ length: 20 }, () =>
      timed(() => ours(waitFor(200)).then((got) => check(got === "woke", got))),
    );
    await sleep(100);
    await ours(`// @options: {"timeout_ms": 1000}\n${code}`);
    const late = Math.max(...(await Promise.all(neighbours))) - 200;
    limitRow(`${name}: the latest of 20 neighbours, ms late`, late, atMost(late, 100, " ms"));
    await sleep(500);
  }
  await sleep(2000);
  limitRow("Memory after the runaways, less that before, MB", memoryMb(pid) - settled, "");
  await close();
  const slowest = await slowestBesideLoops();
  limitRow("One person's 16 endless loops: another's slowest short script, ms", slowest, atMost(slowest, 250, " ms"));
}

/** From the moment that the loops arrive, while the pool grows, until well after it has settled. */
export async function slowestBesideLoops() {
  const scratch = createScratch({ mcpServers: { echo: echoServer() } });
  const toolyard = await startToolyard(scratch);
  const viewer = await join(toolyard, "viewer@example.com");
  const ours = await leanClient(`${toolyard.url}/mcp`, { key: await toolyard.createKey() });
  const short = () => ours.call("codemode", { code: waitFor(0) }).then((got) => check(got === "woke", got));
  await short();
  await sleep(1000);
  const loops = Array.from({ length: 16 }, () =>
    viewer.post("/scopes/me/runs", { code: '// @options: {"timeout_ms": 6000}\nfor (;;);' }),
  );
  const times = [];
  for (const end = performance.now() + 5000; performance.now() < end; await sleep(20)) times.push(await timed(short));
  for (const { content } of await Promise.all(loops)) check(content.at(-1).text.includes("timed out"), content);
  ours.close();
  await toolyard.stop();
  scratch.remove();
  return Math.max(...times);
}
