import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, systemCode, ToolyardError } from "../../domain/errors.ts";
import type { OAuthSettings } from "../../domain/server-entry.ts";
import { callbackPage, type Outcome } from "./callback-page.ts";

const DEFAULT_CALLBACK = "http://127.0.0.1/callback";

/** Where an authorization server sends the browser back to. */
export interface Redirect {
  uri: string;
  /** False when nothing answers there, so that the address must be pasted. */
  isAnswered: boolean;
  listener?: Server;
}

export function fixedPort({ callbackUrl, callbackPort }: OAuthSettings = {}): number | undefined {
  return Number(new URL(callbackUrl ?? DEFAULT_CALLBACK).port) || callbackPort;
}

/** A URI with a port is sent as it was written, since servers compare it as text. */
export function loopbackUri({ callbackUrl = DEFAULT_CALLBACK }: OAuthSettings = {}, port?: number): string {
  const url = new URL(callbackUrl);
  if (url.port || port === undefined) return callbackUrl;
  url.port = String(port);
  return url.href;
}

/** Takes the answer on this machine. Only the owner's sign-ins get a listener: whoever reaches it is at the host. */
export async function listenOnLoopback(
  settings: OAuthSettings | undefined,
  finish: (answer: URLSearchParams) => Promise<Outcome>,
): Promise<Redirect> {
  const { hostname, pathname } = new URL(loopbackUri(settings));
  const port = fixedPort(settings) ?? 0;
  const listener = createServer((request, response) => {
    const url = URL.parse(request.url ?? "", DEFAULT_CALLBACK);
    response.setHeader("connection", "close");
    if (request.method !== "GET" || url?.pathname !== pathname) return void response.writeHead(404).end();
    void finish(url.searchParams)
      .then(callbackPage)
      .then(({ status, headers, body }) => response.writeHead(status, headers).end(body));
  });
  // A browser's spare connection must not keep a finished command alive.
  listener.on("connection", (socket) => socket.unref()).unref();
  listener.listen(port, hostname === "[::1]" ? "::1" : "127.0.0.1");
  await once(listener, "listening").catch((error: unknown) => {
    const cause = systemCode(error) === "EADDRINUSE" ? "another program uses it" : messageOf(error);
    throw new ToolyardError("conflict", `Its callback port ${port} cannot be opened: ${cause}.`);
  });
  return { uri: loopbackUri(settings, (listener.address() as AddressInfo).port), isAnswered: true, listener };
}
