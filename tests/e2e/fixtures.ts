import { readFileSync } from "node:fs";
import { test as base, expect, type Page } from "@playwright/test";
import type { RunOptions } from "axe-core";
import { freePort } from "../support/processes.ts";
import { createScratch, type Scratch } from "../support/scratch.ts";
import { tokenOf } from "../support/team.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { CHROMIUM, NO_CHROMIUM } from "./chromium.ts";

export { expect };

/** Chromium itself logs a refused request. Tests of bad input cause those on purpose. */
const REFUSED_API_CALL = /^Failed to load resource: the server responded with a status of 4\d\d .*\/api\//;

/** Collects console errors, uncaught errors, policy violations and requests that leave `origins`. */
export async function watchPage(page: Page, origins: string[], faults: string[]) {
  page.on("pageerror", (error) => faults.push(`Uncaught: ${error.stack}`));
  page.on("console", (message) => {
    const text = `${message.text()} ${message.location().url}`;
    if (message.type() === "error" && !REFUSED_API_CALL.test(text)) faults.push(text);
  });
  page.on("request", (request) => {
    const { origin, protocol } = new URL(request.url());
    if (protocol.startsWith("http") && !origins.includes(origin)) faults.push(`Request to ${request.url()}`);
  });
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      console.error(`Policy violation: ${event.violatedDirective} ${event.blockedURI}`),
    ),
  );
}

/** Sends what the sign-in page sends for the printed link, without the two page loads. */
async function signIn({ request }: Page, { signInUrl }: RunningToolyard) {
  const { csrfToken } = await (await request.get("/api/auth/csrf")).json();
  const form = { token: tokenOf(signInUrl), csrfToken, json: "true" };
  await expect(await request.post("/api/auth/callback/link", { form })).toBeOK();
}

export async function openHome(page: Page) {
  await page.goto("/s/me");
  await expect(page.getByRole("heading", { name: "Home", level: 1 })).toBeVisible();
}

interface Fixtures {
  needsChromium: void;
  scratch: Scratch;
  toolyard: RunningToolyard;
  /** Off leaves `page` signed out. Either way it starts blank. */
  signedIn: boolean;
  /** Console errors that the test causes on purpose. */
  expectedErrors: RegExp | undefined;
  /** Where the page may send requests. A test that signs in elsewhere adds to it. */
  origins: string[];
}

export const test = base.extend<Fixtures>({
  needsChromium: [
    async ({}, use) => {
      base.skip(!CHROMIUM, NO_CHROMIUM);
      await use();
    },
    { auto: true },
  ],
  signedIn: [true, { option: true }],
  expectedErrors: [undefined, { option: true }],
  scratch: async ({}, use) => {
    const scratch = createScratch();
    await use(scratch);
    scratch.remove();
  },
  toolyard: async ({ scratch }, use) => {
    const toolyard = await startToolyard(scratch, { port: await freePort() });
    await use(toolyard);
    await toolyard.stop();
  },
  baseURL: ({ toolyard }, use) => use(toolyard.url),
  origins: ({ toolyard }, use) => use([toolyard.url]),
  page: async ({ page, toolyard, signedIn, origins, expectedErrors }, use) => {
    const faults: string[] = [];
    await watchPage(page, origins, faults);
    if (signedIn) await signIn(page, toolyard);
    await use(page);
    expect(faults.filter((fault) => !expectedErrors?.test(fault))).toEqual([]);
  },
});

/** Base UI passes the focus on from these at once, which axe cannot know. */
const FOCUS_GUARDS = "[data-base-ui-focus-guard]";

const AXE_SOURCE = readFileSync(new URL(import.meta.resolve("axe-core/axe.min.js")), "utf8");

/** Only colours differ between the themes, so one of them gets every rule. */
const AXE_RULES: ["dark" | "light", RunOptions][] = [
  ["dark", { runOnly: ["color-contrast"] }],
  ["light", {}],
];

/** No serious or critical axe finding, in either theme. */
export async function expectAccessible(page: Page) {
  // Loading axe takes longer than running it, so a document keeps it.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${AXE_SOURCE};0`);
  for (const [colorScheme, rules] of AXE_RULES) {
    await page.emulateMedia({ colorScheme });
    const findings = await page.evaluate(
      async ({ exclude, rules }) => {
        const { violations } = await window.axe.run(
          { exclude },
          { ...rules, preload: false, resultTypes: ["violations"] },
        );
        return violations
          .filter(({ impact }) => impact === "serious" || impact === "critical")
          .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
      },
      { exclude: [FOCUS_GUARDS], rules },
    );
    expect(findings, `What axe finds in the ${colorScheme} theme`).toEqual([]);
  }
}
