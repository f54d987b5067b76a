import which from "which";

const NAMES = process.env.CHROMIUM_PATH
  ? [process.env.CHROMIUM_PATH]
  : ["chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM = NAMES.map((name) => which.sync(name, { nothrow: true }) ?? undefined).find(Boolean);
export const NO_CHROMIUM = `Chromium was not found (looked for ${NAMES.join(", ")}). Install it, or set CHROMIUM_PATH.`;
