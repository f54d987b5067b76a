import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Browser } from "@playwright/test";
import type { RunOptions } from "../../support/processes.ts";
import { createScratch } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { runToolyard, startToolyard } from "../../support/toolyard.ts";
import { leanClient } from "../lean-client.ts";
import { check, cpuMs, median } from "../measure.ts";
import { loadTime } from "../pages.ts";

const IS_CPU = process.env.CLOCK === "cpu";
export const UNIT = IS_CPU ? "CPU milliseconds of Toolyard and its commands" : "Milliseconds";
const ROUNDS = 3;
const PAUSE_MS = 10;
const PATIENCE_MS = 300_000;

export interface Feature {
  title: string;
  size(scale: number): string;
  run(stage: Stage): Promise<void>;
}

type Stage = Awaited<ReturnType<typeof openStage>>;

export const many = <T>(length: number, make: (n: number) => T) => Array.from({ length }, (_, n) => make(n));
export const counted = (count: number, what: string) => `${count.toLocaleString("en")} ${what}`;

export async function until(isDone: () => Promise<boolean>) {
  for (const began = performance.now(); !(await isDone()); await sleep(2 * PAUSE_MS))
    check(performance.now() - began < PATIENCE_MS, `Still not so: ${isDone}`);
}

/** Of the commands that have ended. Linux counts it in hundredths of a second. */
function commandsCpuMs() {
  const [user, system] = readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ").slice(13);
  return 10 * (Number(user) + Number(system));
}

/** A fresh Toolyard, with a browser that is signed in, and a client of another project whose calls may be held up. */
async function openStage(scale: number, browser: Browser, ending: AsyncDisposableStack) {
  const scratch = ending.adopt(createScratch(), ({ remove }) => remove());
  const toolyard = ending.adopt(await startToolyard(scratch), async ({ stop }) => void (await stop()));
  const { api, url } = toolyard;
  const pid = toolyard.child.pid!;
  const client = async (path: string, key: string) =>
    ending.adopt(await leanClient(url + path, { key }), ({ close }) => close());
  await api.post("/scopes", { slug: "other" });
  await toolyard.addServer("neighbour", { ...echoServer(), exposure: "direct" }, {}, "other");
  const neighbour = await client("/mcp/projects/other", await toolyard.createKey({}, "other"));
  const otherCall = async () => check((await neighbour.call("neighbour__echo", { text: "hi" })) === "hi", "no echo");
  await otherCall();
  const page = ending.use(await browser.newPage({ viewport: { width: 1440, height: 900 } }));
  await page.goto(toolyard.signInUrl);
  await page.waitForURL("**/s/**");
  await page.goto("about:blank");

  const now = () => (IS_CPU ? cpuMs(pid) + commandsCpuMs() : performance.now());
  const mainThreadNow = () =>
    IS_CPU ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8")) / 1e6 : performance.now();
  const figures = new Map<string, { ms: number; longestWait: number }>();

  async function sample(work: () => Promise<unknown>) {
    let [isDone, longestWait] = [false, 0];
    const calling = (async () => {
      do {
        await sleep(PAUSE_MS);
        const sent = mainThreadNow();
        await otherCall();
        longestWait = Math.max(longestWait, mainThreadNow() - sent);
      } while (!isDone);
    })();
    const began = now();
    await work().finally(() => (isDone = true));
    const ms = now() - began;
    await calling;
    return { ms, longestWait };
  }

  /** Gives the median, and the longest wait of all rounds. `prepare` is not timed. */
  async function time(
    name: string,
    work: (round: number) => Promise<unknown>,
    { rounds = ROUNDS, prepare = undefined as ((round: number) => unknown) | undefined } = {},
  ) {
    const samples = [];
    for (let round = 0; round < rounds; round++) {
      await prepare?.(round);
      samples.push(await sample(() => work(round)));
    }
    const longestWait = Math.max(...samples.map((each) => each.longestWait));
    figures.set(name, { ms: median(samples.map(({ ms }) => ms)), longestWait });
  }

  return {
    ...{ scale, scratch, toolyard, api, page, ending, figures, client, time },
    /** For what happens only the first time. */
    once: (name: string, work: () => Promise<unknown>) => time(name, work, { rounds: 1 }),
    /** What a command prints. It must succeed. */
    async command(words: string[], { on = scratch, ...options }: RunOptions & { on?: typeof scratch } = {}) {
      const ran = await runToolyard(on, words, options);
      check(ran.code === 0, { words, stderr: ran.stderr, stdout: ran.stdout });
      return ran.stdout;
    },
    /** A whole load, until an element shows the text. */
    async timePage(name: string, address: string, selector: string, text: string) {
      const shown = async () => {
        await Promise.race([
          loadTime(page, url + address, [selector, text]),
          sleep(PATIENCE_MS, 0, { ref: false }),
        ]).then((ms) => check(ms > 0, `${address} never showed ${text}`));
      };
      await time(`Page: ${name}`, shown, { prepare: () => page.goto("about:blank") });
      await page.goto("about:blank");
    },
  };
}

export async function figuresOf(run: Feature["run"], scale: number, browser: Browser) {
  await using ending = new AsyncDisposableStack();
  const stage = await openStage(scale, browser, ending);
  await run(stage);
  return stage.figures;
}
