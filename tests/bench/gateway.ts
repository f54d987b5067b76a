import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, startNode } from "../support/processes.ts";
import { createScratch, readJson, ROOT } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { apiClient, runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";
import { type LeanClient, leanClient } from "./lean-client.ts";
import {
  atLeast,
  atMost,
  check,
  cpuMs,
  interleaved,
  median,
  medianTime,
  memoryMb,
  ROUNDS,
  table,
  timed,
} from "./measure.ts";

const NAMES = ["floor", "supergateway", "toolyard"] as const;
const CALLERS = 32;
const BURST_CALLS = 6000;
/** Longer than Toolyard holds traces back, so that writing them is counted. */
const TRACES_WRITTEN_MS = 400;

type Name = (typeof NAMES)[number];

/** Starts one gateway in front of the echo server, and times its first right answer. */
async function launch(name: Name, toolCount: number) {
  const echo = echoServer(toolCount);
  const scratch = createScratch({ mcpServers: { echo: { ...echo, exposure: "direct" } } });
  const port = String(await freePort());
  const key = name === "toolyard" ? (await runToolyard(scratch, ["key", "create"])).stdout.trim() : undefined;
  const program = {
    floor: [join(import.meta.dirname, "pass-through.js"), port, echo.command, ...echo.args],
    supergateway: [
      ...[
        "--import",
        join(ROOT, "tests/conformance/loopback-only.js"),
        join(ROOT, "node_modules/supergateway/dist/index.js"),
      ],
      ...[
        "--stdio",
        [echo.command, ...echo.args].join(" "),
        "--outputTransport",
        "streamableHttp",
        "--stateful",
        "--logLevel",
        "none",
        "--port",
        port,
      ],
    ],
    toolyard: [TOOLYARD_BIN, "serve", "--port", port],
  }[name];
  const url = `http://127.0.0.1:${port}`;
  const prefix = name === "toolyard" ? "echo__" : "";
  const began = performance.now();
  const { child, ended } = startNode(scratch, program);
  let client: LeanClient | undefined;
  while (
    !(client = await leanClient(`${url}/mcp`, { key }).catch((error) =>
      performance.now() - began > 30_000 ? Promise.reject(error) : undefined,
    ))
  )
    await sleep(5);
  let calls = 0;
  const echoOnce = async (through = client, tool = `${prefix}echo`) => {
    const text = `hello ${++calls}`;
    const got = await through.call(tool, { text });
    check(got === text, got);
  };
  await echoOnce();
  const firstResultMs = performance.now() - began;

  async function burst(through = client, tool?: string) {
    const [cpuBefore, startedAt] = [cpuMs(child.pid!), performance.now()];
    let left = BURST_CALLS;
    await Promise.all(
      Array.from({ length: CALLERS }, async () => {
        while (left-- > 0) await echoOnce(through, tool);
      }),
    );
    const perSecond = BURST_CALLS / ((performance.now() - startedAt) / 1000);
    await sleep(TRACES_WRITTEN_MS);
    return { perSecond, cpu: (cpuMs(child.pid!) - cpuBefore) / BURST_CALLS };
  }
  async function assertEveryCallTraced() {
    const { token } = readJson(join(scratch.toolyardHome, "server.json"));
    const { traceTotals } = await apiClient(url, token).get("/preferences");
    check(traceTotals.traces === calls, { calls, traceTotals });
  }
  async function stop() {
    client!.close();
    child.kill();
    await ended;
    scratch.remove();
  }
  return {
    url,
    key,
    client,
    firstResultMs,
    echoOnce,
    burst,
    assertEveryCallTraced,
    memory: () => memoryMb(child.pid!),
    stop,
  };
}

const forEach = <T>(make: (name: Name) => T) =>
  Object.fromEntries(NAMES.map((name) => [name, make(name)])) as Record<Name, T>;

async function launchAll(toolCount: number) {
  const all = {} as Record<Name, Awaited<ReturnType<typeof launch>>>;
  for (const name of NAMES) all[name] = await launch(name, toolCount);
  return all;
}

export async function benchGateway() {
  const row = table("Gateway", ["Case", "Pass-through", "supergateway", "Toolyard", "Ratio", "Target"]);
  const report = (
    label: string,
    figures: Record<Name, number>,
    target?: number,
    ratio = figures.supergateway / figures.toolyard,
  ) =>
    row(
      label,
      ...NAMES.map((name) => figures[name]),
      ...(target ? atLeast(ratio, target) : [atLeast(ratio, 0)[0], ""]),
    );

  const coldStart = (name: Name) => async () => {
    const gateway = await launch(name, 4);
    await gateway.stop();
    return gateway.firstResultMs;
  };
  report("Launch to first result, ms", await interleaved(forEach(coldStart)), 2);

  const all = await launchAll(4);
  await sleep(1000);
  const idle = forEach((name) => all[name].memory());
  row("Memory when idle, MB", ...NAMES.map((name) => idle[name]), "", atMost(idle.toolyard, 200, " MB"));
  const afterPause = (name: Name) => () => timed(() => all[name].echoOnce());
  report("One of the first calls, after a pause, ms", await interleaved(forEach(afterPause), 3 * ROUNDS));
  for (const name of NAMES) await all[name].burst();
  report(
    "One call at a time, ms",
    await interleaved(forEach((name) => () => medianTime(500, () => all[name].echoOnce()))),
  );
  const rates = forEach((): number[] => []);
  const cpu = await interleaved(
    forEach((name) => () => all[name].burst().then(({ cpu, perSecond }) => (rates[name].push(perSecond), cpu))),
  );
  const rate = forEach((name) => median(rates[name]));
  report(`CPU per call at ${CALLERS} callers, ms`, cpu, 3);
  report(`Calls a second at ${CALLERS} callers`, rate, 2.3, rate.toolyard / rate.supergateway);
  report(
    "Memory after that load, MB",
    forEach((name) => all[name].memory()),
    1,
  );

  const { url, key, burst, assertEveryCallTraced } = all.toolyard;
  const [stateless, single] = [
    await leanClient(`${url}/mcp`, { key, stateless: true }),
    await leanClient(`${url}/mcp/servers/echo`, { key }),
  ];
  const routes = await interleaved({
    stateful: () => burst().then(({ cpu }) => cpu),
    stateless: () => burst(stateless).then(({ cpu }) => cpu),
    single: () => burst(single, "echo").then(({ cpu }) => cpu),
  });
  await assertEveryCallTraced();
  // Toolyard's /mcp cuts a long result, so it is timed on the URL that cuts nothing.
  const big = (name: Name) => () =>
    medianTime(3, async () =>
      check((await (name === "toolyard" ? single : all[name].client).call("big")).length === 5_000_000, name),
    );
  report("A 5 MB result, ms", await interleaved(forEach(big)), 2);
  stateless.close();
  single.close();
  await Promise.all(NAMES.map((name) => all[name].stop()));

  const large = await launchAll(1000);
  const list = (name: Name) => () =>
    medianTime(15, async () => check((await large[name].client.rpc("tools/list")).tools.length === 1000, name));
  report("Listing 1,000 tools, ms", await interleaved(forEach(list)), 2);
  await Promise.all(NAMES.map((name) => large[name].stop()));

  const routeRow = table("Gateway routes", ["Route", "CPU per call, ms", "Against stateful", "Target"]);
  routeRow("Stateful `/mcp`", routes.stateful, "", "");
  for (const [label, cost] of [
    ["2026-07-28", routes.stateless],
    ["Single-server URL", routes.single],
  ] as const) {
    routeRow(label, cost, cost / routes.stateful, atMost(cost / routes.stateful, 1.5, "×"));
  }
}
