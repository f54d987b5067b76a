import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, startNode } from "../support/processes.ts";
import { createScratch, ROOT, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { startToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";
import { leanClient } from "./lean-client.ts";
import { atLeast, atMost, check, interleaved, median, medianTime, memoryMb, table, timed } from "./measure.ts";

const PEER = join(ROOT, "node_modules/@ivotoby/openapi-mcp-server/bin/mcp-server.js");
const CALLERS = 32;
const BURST_CALLS = 2000;
export const API = `require("node:http").createServer(({ url }, response) => url === "/openapi.json"
  ? require("node:fs").createReadStream(process.argv[1]).pipe(response)
  : response.setHeader("content-type", "application/json").end(JSON.stringify({ url })),
).listen(0, "127.0.0.1", function () { console.log("http://127.0.0.1:" + this.address().port) })`;

/** Each operation has a type of its own, of described fields, which also holds one that it shares with others. */
export function documentOf(operations: number, fieldCount = 40) {
  const field = (n: number) => [`field_${n}`, { type: "string", description: `What field ${n} holds. `.repeat(10) }];
  const fields = Object.fromEntries(Array.from({ length: fieldCount }, (_, n) => field(n)));
  const ref = (n: number) => ({ $ref: `#/components/schemas/Type${n}` });
  const all = Array.from({ length: operations }, (_, n) => n);
  const types = all.map((n) => [
    `Type${n}`,
    { type: "object", properties: { ...fields, ...(n > 9 && { owner: ref(n % 10) }) } },
  ]);
  const paths = all.map((n) => {
    const content = { "application/json": { schema: ref(n) } };
    const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }];
    const operation = {
      operationId: n ? `thing${n}` : "first",
      parameters,
      responses: { 200: { description: "It", content } },
    };
    return [`/things${n}/{id}`, n % 2 ? { put: { ...operation, requestBody: { content } } } : { get: operation }];
  });
  const [info, components] = [{ title: "Stock", version: "1" }, { schemas: Object.fromEntries(types) }];
  return JSON.stringify({ openapi: "3.0.3", info, paths: Object.fromEntries(paths), components });
}

async function setUp(operations: number) {
  const scratch = createScratch();
  const file = join(scratch.root, "openapi.json");
  writeFile(file, documentOf(operations));
  const api = startNode(scratch, ["-e", API, file]);
  const [base] = await api.printed(/http\S+(?=\n)/);
  const document = `${base}/openapi.json`;

  /** Adds the API to a running Toolyard, while another server is called. */
  async function add(home = createScratch()) {
    const toolyard = await startToolyard(home);
    await toolyard.addServer("echo", { ...echoServer(), exposure: "direct" });
    const key = await toolyard.createKey();
    const neighbour = await leanClient(`${toolyard.url}/mcp`, { key });
    await neighbour.call("echo__echo", { text: "" });
    await sleep(1000);
    const { pid } = toolyard.child;
    const before = memoryMb(pid!);
    let [isReady, longestWait] = [false, 0];
    const calling = (async () => {
      for (; !isReady; await sleep(10))
        longestWait = Math.max(longestWait, await timed(() => neighbour.call("echo__echo", { text: "" })));
    })();
    const ms = await timed(async () => {
      const { entry } = await toolyard.api.post("/scopes/me/openapi", { document });
      await toolyard.addServer("stock", { ...entry, url: base });
      const { result } = await toolyard.api.post("/scopes/me/calls", { name: "stock__first", arguments: { id: "a" } });
      check(result.structuredContent.url === "/things0/a", result);
    });
    isReady = true;
    await calling;
    const grownMb = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1024 - before;
    neighbour.close();
    await toolyard.api.delete("/scopes/me/servers/echo");
    await toolyard.stop();
    if (home !== scratch) home.remove();
    return { key, ms, longestWait, grownMb };
  }
  const { key } = await add(scratch);

  async function launch(name: "peer" | "toolyard") {
    const port = String(await freePort());
    const flags = ["--api-base-url", base, "--openapi-spec", document, "--transport", "http", "--verbose", "false"];
    const began = performance.now();
    const program = name === "peer" ? [PEER, ...flags] : [TOOLYARD_BIN, "serve"];
    const { child, ended } = startNode(scratch, [...program, "--port", port]);
    const url = `http://127.0.0.1:${port}/mcp${name === "peer" ? "" : "/servers/stock"}`;
    const connect = () =>
      leanClient(url, { key }).catch((error) =>
        performance.now() - began > 60_000 ? Promise.reject(error) : sleep(5),
      );
    let client;
    while (!(client = await connect()));
    const callTool = name === "peer" ? await client.callsOverStream() : client.call;
    let calls = 0;
    const call = async () => {
      const id = `a${++calls}`;
      const text = await callTool("first", { id });
      check(text.includes(`/things0/${id}"`), text);
    };
    await call();
    const firstResultMs = performance.now() - began;
    async function burst() {
      let left = BURST_CALLS;
      const callOn = async () => {
        while (left-- > 0) await call();
      };
      const ms = await timed(() => Promise.all(Array.from({ length: CALLERS }, callOn)));
      return BURST_CALLS / (ms / 1000);
    }
    return { firstResultMs, call, burst, stop: () => (client.close(), child.kill("SIGKILL"), ended) };
  }
  return { add, launch, end: () => (api.child.kill(), api.ended.then(scratch.remove)) };
}

export async function benchRestApis() {
  const row = table("REST APIs", ["Case", "openapi-mcp-server", "Toolyard", "Ratio", "Target"]);
  const report = (label: string, { peer, toolyard }: Record<string, number>, ratio = peer / toolyard) =>
    row(label, peer, toolyard, ...atLeast(ratio, 2));
  for (const [label, operations] of [
    ["20 operations", 20],
    ["1,000 operations in 10 MB", 1000],
  ] as const) {
    const { add, launch, end } = await setUp(operations);
    const start = (name: "peer" | "toolyard") => async () => {
      const { firstResultMs, stop } = await launch(name);
      return stop().then(() => firstResultMs);
    };
    const adds: Awaited<ReturnType<typeof add>>[] = [];
    const added = () => add().then((figures) => (adds.push(figures), figures.ms));
    const starts = await interleaved({ peer: start("peer"), toolyard: start("toolyard"), added }, 5);
    report(`${label}: launch to first result, ms`, starts);
    report(`${label}: a new document to first result, ms`, { peer: starts.peer, toolyard: starts.added });
    const [grownMb, wait] = [median(adds.map((it) => it.grownMb)), median(adds.map((it) => it.longestWait))];
    row(`${label}: peak memory that it adds, MB`, "", grownMb, "", atMost(grownMb, 200, " MB"));
    row(`${label}: longest other call meanwhile, ms`, "", wait, "", "");

    const [peer, toolyard] = [await launch("peer"), await launch("toolyard")];
    for (const each of [peer, toolyard]) await each.burst();
    const single =
      ({ call }: typeof peer) =>
      () =>
        medianTime(200, call);
    report(
      `${label}: one call at a time, ms`,
      await interleaved({ peer: single(peer), toolyard: single(toolyard) }, 5),
    );
    const rates = await interleaved({ peer: peer.burst, toolyard: toolyard.burst }, 5);
    report(`${label}: calls a second at ${CALLERS} callers`, rates, rates.toolyard / rates.peer);
    await Promise.all([peer.stop(), toolyard.stop()]);
    await end();
  }
}
