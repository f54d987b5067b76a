import { setTimeout as sleep } from "node:timers/promises";
import type { Fetch } from "./network/outbound.ts";
import { isPassing, isPassingStatus } from "./failures.ts";

export const RELISTEN_START_MS = 1000;
const RELISTEN_MAX_MS = 30_000;

/** The wait before the next try at a stream of notifications. `lastMs` is 0 after the first failure. */
export function relistenDelayMs(lastMs: number): number {
  return Math.min(2 * lastMs || RELISTEN_START_MS, RELISTEN_MAX_MS);
}

/**
 * Keeps trying to open the GET stream of a revision up to 2025-11-25. The SDK tries once, and twice after a break.
 * Its own limit cannot be raised, because a call whose stream broke must still fail soon.
 * `onGap` is called when the server answers again and may have had news in between.
 */
export function withLastingStream(fetch: Fetch, onGap: () => void): Fetch {
  /** A GET that resumes a call has that call's signal. The stream always has the transport's. */
  let streamSignal: AbortSignal | undefined;
  let wasOpen = false;

  async function open(url: string | URL, init: RequestInit): Promise<Response> {
    for (let delayMs = 0; ;) {
      const response = await fetch(url, init).catch((error: unknown) =>
        isPassing(error) ? undefined : Promise.reject(error),
      );
      if (response && !isPassingStatus(response.status)) {
        // A stream that was open and is now refused may belong to a session that the server forgot.
        if (response.ok ? delayMs > 0 : wasOpen && response.status >= 400) onGap();
        wasOpen ||= response.ok;
        return response;
      }
      await response?.body?.cancel().catch(() => {});
      delayMs = relistenDelayMs(delayMs);
      await sleep(delayMs, undefined, { signal: streamSignal, ref: false });
    }
  }

  return (url, init) => {
    if (init?.method !== "GET" || !init.signal) return fetch(url, init);
    if (!new Headers(init.headers).has("last-event-id")) streamSignal ??= init.signal;
    return init.signal === streamSignal ? open(url, init) : fetch(url, init);
  };
}
