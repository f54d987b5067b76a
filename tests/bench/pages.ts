import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Page } from "@playwright/test";
import { CHROMIUM, NO_CHROMIUM } from "../e2e/chromium.ts";
import { createScratch } from "../support/scratch.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { madeUpCatalog, serveCatalog } from "./catalogs.ts";
import { atMost, check, cpuMs, median, ROUNDS, table } from "./measure.ts";

const USABLE_TARGET_MS = 1000;
const GLOB_TARGET_MS = 100;
/** Long enough for the last glob's token count to come back. */
const TYPING_PAUSE_MS = 600;
const TRACES = 200;
/** The same 10,000 tools, spread evenly and in one heap. */
const SHAPES = [
  { servers: 100, toolsEach: 100 },
  { servers: 1, toolsEach: 10_000 },
];

/** In the page: calls back after the first painted frame in which an element has the text and nothing is loading. */
export function whenShown([selector, text]: string[]) {
  return new Promise<number>((resolve) => {
    const look = () => {
      const isThere = [...document.querySelectorAll(selector)].some((element) => element.textContent.includes(text));
      if (isThere && !document.querySelector("main .loading")) setTimeout(() => resolve(performance.now()));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  });
}

/** A whole load of the address, on the page's own clock, which starts with the navigation. */
export async function loadTime(page: Page, address: string, shown: string[]) {
  await page.goto(address, { waitUntil: "commit" });
  return page.evaluate(whenShown, shown);
}

/** From the key going down until its effect is painted. */
async function keyTime(page: Page, key: string, shown: string[]) {
  const pressed = await page.evaluateHandle(() => {
    const press = { at: 0 };
    addEventListener("keydown", ({ timeStamp }) => (press.at = timeStamp), { capture: true });
    return press;
  });
  const [shownAt] = await Promise.all([page.evaluate(whenShown, shown), page.keyboard.press(key)]);
  const { at } = await pressed.jsonValue();
  check(at > 0 && shownAt > at, { at, shownAt });
  return shownAt - at;
}

async function measure(
  browser: Browser,
  toolyard: RunningToolyard,
  catalog: ReturnType<typeof madeUpCatalog>["catalog"],
) {
  const { api, url } = toolyard;
  const [{ server, tools }] = catalog;
  await api.post("/scopes/me/check");
  const code = `return await tools.mcp__${server.replaceAll("-", "_")}__${tools[0].name}({})`;
  let traceId;
  for (let count = 0; count < TRACES; count++) ({ traceId } = await api.post("/scopes/me/runs", { code }));
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.goto(toolyard.signInUrl);
  await page.waitForURL("**/s/me");

  const title = `Pages with ${catalog.length} × ${tools.length.toLocaleString("en")} tools`;
  const row = table(title, ["Until it shows (ms)", "First time", "Median", "Target", "Backend CPU", "Page CPU"]);
  const devTools = await browser.newBrowserCDPSession();
  const pageProcesses = async () =>
    (await devTools.send("SystemInfo.getProcessInfo")).processInfo.filter(({ type }) => type === "renderer");
  const report = async (
    name: string,
    target: number,
    prepare: () => Promise<unknown>,
    sample: () => Promise<number>,
  ) => {
    const [times, backend, inPage]: number[][] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      await prepare();
      const secondsBefore = new Map((await pageProcesses()).map(({ id, cpuTime }) => [id, cpuTime]));
      const backendBefore = cpuMs(toolyard.child.pid!);
      times.push(await sample());
      backend.push(cpuMs(toolyard.child.pid!) - backendBefore);
      inPage.push(
        (await pageProcesses()).reduce(
          (ms, { id, cpuTime }) => ms + 1000 * (cpuTime - (secondsBefore.get(id) ?? 0)),
          0,
        ),
      );
    }
    row(name, times[0], median(times), atMost(median(times), target, " ms"), median(backend), median(inPage));
  };
  const pages = {
    Home: ["/s/me", "main", "with every server direct"],
    Servers: ["/s/me/servers", "main tbody tr", catalog.at(-1)!.server],
    "Context cost": ["/s/me/cost", "main tbody tr", catalog.at(-1)!.server],
    Search: ["/s/me/search?q=archive+invoice", "main", "archive_"],
    Playground: ["/s/me/playground", "main .cm-content", ""],
    Traces: ["/traces", "main tbody tr", tools[0].name],
    "A trace": [`/traces/${traceId}`, "main [role=option]", tools[0].name],
    "A server's tools": [`/s/me/servers/${server}`, ".exposure", tools[0].name],
  };
  for (const [name, [address, ...shown]] of Object.entries(pages))
    await report(
      name,
      USABLE_TARGET_MS,
      () => page.goto("about:blank"),
      () => loadTime(page, url + address, shown),
    );

  await page.getByRole("button", { name: "Add rule" }).click();
  const clearGlob = async () => {
    await page.getByLabel("Glob of rule 1").fill("get_");
    await page.getByRole("row").filter({ hasText: "get_*" }).first().waitFor({ state: "detached" });
    await sleep(TYPING_PAUSE_MS);
  };
  await report("A typed glob", GLOB_TARGET_MS, clearGlob, () =>
    keyTime(page, "*", [".exposure :is(tr, [role=row])", "get_*"]),
  );
  const openServers = () => loadTime(page, `${url}/s/me/servers`, pages.Servers.slice(1));
  await report("A tool in the palette", USABLE_TARGET_MS, openServers, async () => {
    const began = await page.evaluate(() => performance.now());
    await page.keyboard.press("Control+k");
    await page.keyboard.insertText(tools.at(-1)!.name);
    return (await page.evaluate(whenShown, ["[role=option]", tools.at(-1)!.name])) - began;
  });
  await page.close();
}

export async function benchPages() {
  if (!CHROMIUM) throw new Error(NO_CHROMIUM);
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  for (const { servers, toolsEach } of SHAPES) {
    const { catalog } = madeUpCatalog(servers, toolsEach);
    const served = await serveCatalog(catalog);
    const scratch = createScratch({ mcpServers: served.mcpServers });
    const toolyard = await startToolyard(scratch);
    try {
      await measure(browser, toolyard, catalog);
    } finally {
      await toolyard.stop();
      served.close();
      scratch.remove();
    }
  }
  await browser.close();
}
