import which from "which";

// The headless shell is the same engine without the window around it, and takes far less CPU.
const NAMES = process.env.CHROMIUM_PATH
  ? [process.env.CHROMIUM_PATH]
  : ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM = NAMES.map((name) => which.sync(name, { nothrow: true }) ?? undefined).find(Boolean);
export const NO_CHROMIUM = `Chromium was not found (looked for ${NAMES.join(", ")}). Install it, or set CHROMIUM_PATH.`;
