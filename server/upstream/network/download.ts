import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { MESSAGE_MAX_BYTES } from "../../domain/settings.ts";
import { answerTooLarge, type Exchange } from "./exchange.ts";
import type { Fetch } from "./outbound.ts";

const DOWNLOAD_MAX_SECONDS = 20;

/** Gets a URL with no credentials. Every failure is a `ToolyardError` that names the host and the cause. */
export async function download(fetch: Fetch, url: string, maxBytes: number): Promise<Buffer> {
  const { host, username, password } = new URL(url);
  // `fetch` refuses it too, but quotes the password.
  if (username || password)
    throw new ToolyardError("invalid_input", `The address of ${host} holds a name or password, and none can be sent.`);
  const signal = AbortSignal.timeout(DOWNLOAD_MAX_SECONDS * 1000);
  try {
    const response = await fetch(url, { signal, headers: { accept: "application/json, */*;q=0.5" } });
    const tooLarge = (): Error =>
      new ToolyardError("limit_exceeded", `${host} sent over ${maxBytes / 1024 / 1024} MiB.`);
    if (response.ok) return await bytesWithin(response, maxBytes, tooLarge);
    await response.body?.cancel();
    const { status } = response;
    const advice = status === 401 || status === 403 ? " It wants a sign-in, and none is sent for this." : "";
    throw new ToolyardError(status === 404 ? "not_found" : "server_error", `${host} answered HTTP ${status}.${advice}`);
  } catch (error) {
    if (error instanceof ToolyardError) throw error;
    if (signal.aborted)
      throw new ToolyardError("timed_out", `${host} did not answer within ${DOWNLOAD_MAX_SECONDS} s.`);
    throw unreachable(host, error);
  }
}

export function unreachable(host: string, error: unknown): ToolyardError {
  const cause = (error as Error).cause ?? error;
  // Where a name has several addresses, as `localhost` does, the error has only a code.
  return new ToolyardError("server_down", `${host} cannot be reached: ${messageOf(cause)}.`);
}

/** For a `fetch` that does more than send, such as one that signs in. */
export function exchangeThrough(fetch: Fetch): Exchange {
  return async (url, sent) => {
    const response = await fetch(url, { ...sent, body: sent.body as BodyInit, redirect: "manual" });
    const { status, statusText, headers } = response;
    const bytes = await bytesWithin(response, MESSAGE_MAX_BYTES, answerTooLarge);
    return { status, statusText, headers: Object.fromEntries(headers), bytes };
  };
}

/** A response's body. Past the limit it stops reading, and refuses. */
export async function bytesWithin({ body }: Response, maxBytes: number, refusal: () => Error): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    if ((bytes += chunk.length) > maxBytes) throw refusal();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
