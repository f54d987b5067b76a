import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { createScratch, type Scratch } from "../support/scratch.ts";
import { everythingServer, filesystemServer, memoryServer, playwrightServer } from "../support/servers.ts";
import { startToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";
import { atLeast, atMost, check, cpuMs, interleaved, medianTime, memoryMb, table } from "./measure.ts";

const CALLS = 1500;
const BARE = { command: process.execPath, args: [join(import.meta.dirname, "bare-server.js")] };
const STDIO = { command: process.execPath, args: [TOOLYARD_BIN, "stdio"] };

interface Entry {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** Does what an agent does at its start: runs the program, shakes hands and lists the tools. */
async function open(scratch: Scratch, { command, args, env }: Entry) {
  const child = spawn(command, args, { cwd: scratch.shop, env: { ...scratch.env, ...env }, stdio: "pipe" });
  const exited = once(child, "exit");
  const waiting = new Map<number, (answer: any) => void>();
  let lastId = 0;
  child.stderr.resume();
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (!message.method) waiting.get(message.id)?.(message);
  });
  void exited.then(() => waiting.forEach((resolve) => resolve({ error: `${args[0]} ended` })));
  const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function rpc(method: string, params: object = {}) {
    const id = ++lastId;
    const answer = await new Promise<any>((resolve) => (waiting.set(id, resolve), send({ id, method, params })));
    waiting.delete(id);
    check(answer.result !== undefined && !answer.result.isError, answer);
    return answer.result;
  }
  await rpc("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  send({ method: "notifications/initialized" });
  const tools: { name: string; description?: string }[] = (await rpc("tools/list")).tools;
  return {
    pid: child.pid!,
    tools,
    call: async (name: string, args: object): Promise<string> =>
      (await rpc("tools/call", { name, arguments: args })).content.at(-1).text,
    close: () => (child.stdin.end(), exited),
  };
}

type Opened = Awaited<ReturnType<typeof open>>;

/** The time until the agent has its tools, and has done `work` with them. */
async function startUp(scratch: Scratch, entries: Entry[], work: (servers: Opened[]) => unknown) {
  const began = performance.now();
  const servers = await Promise.all(entries.map((entry) => open(scratch, entry)));
  await work(servers);
  const ms = performance.now() - began;
  // An agent that left at once would have Toolyard start servers after it had gone, which the next round would find warm.
  await sleep(200);
  await Promise.all(servers.map(({ close }) => close()));
  return ms;
}

/** What Toolyard starts in the background must not slow the next contender. */
async function untilQuiet(pid: number) {
  for (let before = -Infinity; cpuMs(pid) - before > 5; await sleep(1500)) before = cpuMs(pid);
}

async function withSixServers() {
  const scratch = createScratch();
  const servers: Record<string, Entry> = {
    files: filesystemServer(scratch.shop),
    tests: filesystemServer(join(scratch.shop, "test")),
    memory: memoryServer(join(scratch.root, "memory.jsonl")),
    notes: memoryServer(join(scratch.root, "notes.jsonl")),
    everything: everythingServer(),
    browser: playwrightServer("chromium"),
  };
  const listed = (opened: Opened[]) =>
    check(
      opened.every(({ tools }) => tools.length > 0),
      opened,
    );
  const named = ([{ tools }]: Opened[]) =>
    check(
      Object.keys(servers).every((name) => tools[0].description!.includes(name)),
      tools,
    );
  const code = "return (await tools.mcp__files__list_allowed_directories({})).content[0].text";
  const inShop = (text: string) => check(text.includes(scratch.shop), text);
  const cases = [
    ["Has its tools", listed, named],
    [
      "Has its first result",
      async ([files]: Opened[]) => inShop(await files.call("list_allowed_directories", {})),
      async ([gateway]: Opened[]) => inShop(await gateway.call("codemode", { code })),
    ],
  ] as const;

  const row = table("An agent starts with six real local servers", [
    "Case",
    "Toolyard is",
    "Natively, ms",
    "Through toolyard stdio, ms",
    "Ratio",
    "Target",
  ]);
  const toolyard = await startToolyard(scratch);
  for (const [name, entry] of Object.entries(servers)) await toolyard.addServer(name, entry);
  await startUp(scratch, [STDIO], ([gateway]) => gateway.call("codemode", { code: 'return api("browser", "click")' }));
  for (const state of ["running", "stopped"]) {
    if (state === "stopped") await toolyard.stop();
    for (const [index, [label, natively, through]] of cases.entries()) {
      const { native, stdio } = await interleaved({
        native: () => startUp(scratch, Object.values(servers), natively),
        async stdio() {
          const ms = await startUp(scratch, [STDIO], through);
          if (state === "running") await untilQuiet(toolyard.child.pid!);
          return ms;
        },
      });
      const [ratio, target] = atLeast(native / stdio, 2);
      row(label, state, native, stdio, ratio, index === 0 ? target : "");
    }
  }
  scratch.remove();
}

async function besideBareServer() {
  const scratch = createScratch({ mcpServers: { bare: { ...BARE, exposure: "direct" } } });
  const toolyard = await startToolyard(scratch);
  const row = table("toolyard stdio beside a running Toolyard", [
    "Case",
    "A bare Node server",
    "toolyard stdio",
    "Times that",
    "Target",
  ]);
  const compare = (label: string, { bare, stdio }: { bare: number; stdio: number }, target: number) =>
    row(label, bare, stdio, stdio / bare, atMost(stdio / bare, target, "×"));

  const hasEcho = ([{ tools }]: Opened[]) => check(tools[0].name.endsWith("echo"), tools);
  await startUp(scratch, [STDIO], hasEcho);
  const toList = (entry: Entry) => () => startUp(scratch, [entry], hasEcho);
  compare("Time to the tool list, ms", await interleaved({ bare: toList(BARE), stdio: toList(STDIO) }), 2.5);

  const memory = new Map<Entry, number>();
  const oneCall = (entry: Entry) => async () => {
    const { pid, tools, call, close } = await open(scratch, entry);
    const ms = await medianTime(CALLS, async (index) => {
      const echoed = await call(tools[0].name, { text: `call ${index}` });
      check(echoed === `call ${index}`, echoed);
    });
    memory.set(entry, Math.max(memory.get(entry) ?? 0, memoryMb(pid)));
    await close();
    return ms;
  };
  compare("One call, ms", await interleaved({ bare: oneCall(BARE), stdio: oneCall(STDIO) }), 10);
  compare("Memory after 1,500 calls, MB", { bare: memory.get(BARE)!, stdio: memory.get(STDIO)! }, 1.3);
  await toolyard.stop();
  scratch.remove();
}

/** What an agent pays, and gains, by starting `toolyard stdio` in place of its servers. */
export async function benchStdio() {
  await withSixServers();
  await besideBareServer();
}
