import { type Logger, pino } from "pino";
import { Masker } from "../domain/masker.ts";
import type { Settings } from "../domain/settings.ts";
import { Store } from "./store.ts";

/** What every area is built on. */
export interface Foundation {
  settings: Settings;
  log: Logger;
  masker: Masker;
  store: Store;
}

export async function openFoundation(settings: Settings): Promise<Foundation> {
  const masker = new Masker();
  const log = pino({ level: settings.logLevel, hooks: { streamWrite: (line) => masker.mask(line) } }, process.stderr);
  return { settings, log, masker, store: await Store.open(settings, log) };
}
