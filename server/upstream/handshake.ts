import { setTimeout as sleep } from "node:timers/promises";
import { MODERN_PROTOCOL, type ServerEntry } from "../domain/server-entry.ts";
import { isNotModern, isPassing, isRefusedHandshake } from "./failures.ts";
import { untilAborted } from "./pending-request.ts";
import type { UpstreamSession } from "./upstream-session.ts";

export const RETRY_DELAYS_MS = [250, 1000];

export interface Handshake {
  protocol: ServerEntry["protocol"];
  /** The revision that the server spoke last time. */
  knownRevision: string | undefined;
  signal: AbortSignal;
  newSession(modern: boolean): UpstreamSession;
  open(session: UpstreamSession): Promise<void>;
}

/** Opens a session, trying again after a passing failure, and with the other revision after a refusal. */
export async function shakeHands(handshake: Handshake): Promise<UpstreamSession> {
  const { protocol, knownRevision, signal, newSession, open } = handshake;
  // As in Pi, `initialize` goes first: old servers hang on a request that they do not know.
  let modern = protocol === MODERN_PROTOCOL || knownRevision === MODERN_PROTOCOL;
  let mayTryOther = protocol !== MODERN_PROTOCOL;
  let firstFailure: unknown;
  for (let retries = 0; ;) {
    signal.throwIfAborted();
    const session = newSession(modern);
    try {
      await untilAborted(open(session), signal);
      return session;
    } catch (error) {
      await session.close();
      if (isPassing(error)) {
        if (retries === RETRY_DELAYS_MS.length) throw error;
        await sleep(RETRY_DELAYS_MS[retries++]);
      } else if (mayTryOther && !session.client.getServerCapabilities() && (modern || isRefusedHandshake(error))) {
        modern = !modern;
        mayTryOther = false;
        firstFailure = error;
      } else {
        // An earlier revision's server refused `initialize` for some other reason, which that refusal gives.
        throw isNotModern(error) ? (firstFailure ?? error) : error;
      }
    }
  }
}
