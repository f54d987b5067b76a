import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { createScratch, type Scratch } from "../support/scratch.ts";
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

interface Fixtures {
  needsChromium: void;
  scratch: Scratch;
  toolyard: RunningToolyard;
  /** Off leaves `page` signed out. */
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
    const toolyard = await startToolyard(scratch);
    await use(toolyard);
    await toolyard.stop();
  },
  baseURL: ({ toolyard }, use) => use(toolyard.url),
  origins: ({ toolyard }, use) => use([toolyard.url]),
  page: async ({ page, toolyard, signedIn, origins, expectedErrors }, use) => {
    const faults: string[] = [];
    await watchPage(page, origins, faults);
    if (signedIn) {
      await page.goto(toolyard.signInUrl);
      await expect(page.getByRole("heading", { name: "Home", level: 1 })).toBeVisible();
    }
    await use(page);
    expect(faults.filter((fault) => !expectedErrors?.test(fault))).toEqual([]);
  },
});

/** Base UI passes the focus on from these at once, which axe cannot know. */
const FOCUS_GUARDS = "[data-base-ui-focus-guard]";

/** No serious or critical axe finding, in either theme. */
export async function expectAccessible(page: Page) {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    // Only colours differ between the themes. The legacy mode skips work that only pages with frames need.
    const axe = new AxeBuilder({ page })
      .exclude(FOCUS_GUARDS)
      .setLegacyMode()
      .options({ preload: false, resultTypes: ["violations"] });
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.flatMap(({ id, nodes }) =>
        nodes.map(({ html, failureSummary }) => `${colorScheme} ${id}: ${html} ${failureSummary}`),
      ),
    ).toEqual([]);
  }
}
