import { setTimeout as sleep } from "node:timers/promises";
import type { Toolyard } from "../host/main.ts";
import type { Settings } from "../domain/settings.ts";
import { remoteAccess } from "./backend.ts";
import { claimHome, STEP_DOWN_SIGNAL } from "../host/home-claim.ts";

/** After stepping down, time for the server that asked to take the home folder. */
const HAND_OVER_MS = 500;

/**
 * Finds the Toolyard behind `toolyard stdio`. With none running this process becomes one, on a spare loopback port,
 * so that other commands and clients can share it until `toolyard serve` takes over.
 */
export class StdioHost {
  readonly #settings: Settings;
  #own: Toolyard | undefined;
  #steppedDown: Promise<unknown> | undefined;

  constructor(settings: Settings) {
    this.#settings = settings;
    if (process.platform !== "win32")
      process.on(
        STEP_DOWN_SIGNAL,
        () => this.#own && (this.#steppedDown = this.close().then(() => sleep(HAND_OVER_MS))),
      );
  }

  async locate(): Promise<{ url: string; token: string; isLocal: boolean }> {
    const { home } = this.#settings;
    const { url, key } = remoteAccess(this.#settings);
    if (url && key) return { url, token: key, isLocal: false };
    await this.#steppedDown;
    const { running, lock } = await claimHome(home);
    if (running) return { url: running.url, token: key ?? running.token, isLocal: true };
    const toolyard = (this.#own = await (await import("../host/main.ts")).openToolyard(this.#settings, lock));
    return { url: await toolyard.listen({ temporary: true }), token: key ?? toolyard.site.localToken, isLocal: true };
  }

  async close(): Promise<void> {
    const own = this.#own;
    this.#own = undefined;
    await own?.close();
  }
}
