import { execFile } from "node:child_process";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import type { Locator, Page } from "@playwright/test";
import { ROOT, type Scratch, writeFile } from "../support/scratch.ts";
import { expect, test } from "./fixtures.ts";

export const SCREENS = [
  { viewport: { width: 1440, height: 900 }, colorScheme: "light" },
  { viewport: { width: 390, height: 844 }, colorScheme: "dark" },
] as const;

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });
export const menuItem = (page: Page, name: string) => page.getByRole("menuitem", { name, exact: true });
export const link = (within: Page | Locator, name: string) => within.getByRole("link", { name, exact: true });
export const group = (within: Page | Locator, name: string) => within.getByRole("group", { name, exact: true });
export const region = (within: Page | Locator, name: string) => within.getByRole("region", { name, exact: true });
export const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true, level: 1 });
export const exposureChoice = (page: Page, of: string, name: string) =>
  page.getByRole("radiogroup", { name: `Exposure of ${of}`, exact: true }).getByRole("radio", { name });
export const serverExposure = (page: Page, name: string) =>
  page.getByRole("radiogroup", { name: "Server exposure" }).getByRole("radio", { name });
export const toolRow = (page: Page, name: string) => page.getByRole("row").filter({ has: button(page, name) });

/** Declares the tests once for a desk and once for a phone. */
export function onEachScreen(declare: () => void) {
  for (const screen of SCREENS)
    test.describe(`${screen.viewport.width} px`, () => {
      test.use({ ...screen, permissions: ["clipboard-read", "clipboard-write"] });
      declare();
    });
}

/** On a phone the sidebar is behind a button. */
export async function showSidebar(page: Page) {
  if (await button(page, "Open menu").isVisible()) await button(page, "Open menu").click();
}

export async function openFromSidebar(page: Page, name: string) {
  await showSidebar(page);
  await link(page.getByRole("navigation"), name).click();
}

/** Ends a step: nothing may stick out sideways. With STEP_SHOTS set to a folder, it is also pictured in both themes. */
export async function look(page: Page, step: string) {
  await expect(page.locator("main").getByText("Loading")).toHaveCount(0);
  const { width } = page.viewportSize()!;
  if (process.env.STEP_SHOTS)
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      const path = join(process.env.STEP_SHOTS, `${width}-${colorScheme}`, `${step}.png`);
      await page.screenshot({ path, animations: "disabled" });
    }
  const widest = await page.evaluate(() =>
    Math.max(
      ...[...document.querySelectorAll("html, main, dialog[open], [role=tablist]")].map(
        (box) => box.scrollWidth - box.clientWidth,
      ),
    ),
  );
  expect.soft(widest, `Pixels of sideways scroll at "${step}"`).toBe(0);
}

/** Where `pi` and the official servers are commands, as they are for a person who installed them. */
export const pathWithPackages = (scratch: Scratch) => scratch.env.PATH + delimiter + join(ROOT, "node_modules/.bin");

/** Copies the command on the page, and runs it in a shell whose Pi has an agent folder of its own. Returns that Pi's environment. */
export async function runCopiedCommand(page: Page, scratch: Scratch) {
  await button(page, "Copy command").click();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const env = { PI_CODING_AGENT_DIR: join(scratch.root, "second-agent") };
  writeFile(join(env.PI_CODING_AGENT_DIR, "settings.json"), { enableAnalytics: false });
  await promisify(execFile)("sh", ["-c", command], {
    cwd: scratch.shop,
    env: { ...scratch.env, ...env, PATH: pathWithPackages(scratch) },
  });
  return env;
}

export const commandLine = ({ command, args }: { command: string; args: string[] }) =>
  [command, ...args].map((word) => JSON.stringify(word)).join(" ");
