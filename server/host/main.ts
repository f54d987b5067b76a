import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Logger } from "pino";
import { assemble } from "./assemble.ts";
import { createSite, type Site } from "../api/site.ts";
import { systemCode, ToolyardError } from "../domain/errors.ts";
import type { Settings } from "../domain/settings.ts";
import type { HomeLock } from "../store/home-lock.ts";

const TIDY_EVERY_MS = 10 * 60_000;
const SHUTDOWN_GRACE_MS = 10_000;
const FIRST_TIDY_MS = 5000;
/** Longer than the minute that proxies and clients keep an idle socket, so that we never close one as they reuse it. */
const KEEP_ALIVE_MS = 75_000;

/** A Toolyard that has its home folder to itself. It answers `site.fetch` at once, and the network after `listen`. */
export interface Toolyard {
  site: Site;
  baseUrl(): string;
  log: Logger;
  /** Resolves to the address that reaches it from this machine. A temporary host takes any port, and is not advertised. */
  listen(options?: { temporary?: boolean }): Promise<string>;
  signInLink(): Promise<string>;
  /** Requests that are under way get `graceMs` to finish. */
  close(options?: { graceMs?: number }): Promise<void>;
}

export async function openToolyard(settings: Settings, lock: HomeLock, { dev = false } = {}): Promise<Toolyard> {
  const assembly = await assemble(settings).catch((error: unknown) => (lock.release(), Promise.reject(error)));
  const { addresses, links, piTraces, log, people, sessions, store } = assembly.services;
  // Another replica may have written something while the parts were loading.
  if (store.isShared) await store.changes.reloadAll();

  const site = createSite(assembly.services, { dev });
  await links.start({ watch: false });
  const timers: NodeJS.Timeout[] = [];
  let server: Server | undefined;
  let tidied: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  const tidy = (): void => {
    site.gateway.sessions.dropIdle();
    if (!closed)
      tidied = Promise.resolve(tidied)
        .then(assembly.tidy)
        .catch((err: unknown) => log.warn({ err }, "Old data could not be deleted"));
  };

  return {
    site,
    baseUrl: () => addresses.baseUrl,
    log,
    signInLink: async () => addresses.signInLink(await sessions.createLinkToken(people.owner.id)),
    async listen({ temporary = false } = {}) {
      const { host, port } = temporary ? { host: "127.0.0.1", port: 0 } : settings;
      server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, site.handle).listen(port, host);
      site.serveOn(server);
      await once(server, "listening").catch((error: unknown) => Promise.reject(listenProblem(error, host, port)));
      const localUrl = await addresses.listening(host, (server.address() as AddressInfo).port, { temporary });
      await links.start({ watch: true });
      piTraces.start();
      timers.push(setTimeout(tidy, FIRST_TIDY_MS).unref(), setInterval(tidy, TIDY_EVERY_MS).unref());
      store.changes.on(["settings"], tidy);
      return localUrl;
    },
    close: ({ graceMs = SHUTDOWN_GRACE_MS } = {}) =>
      (closed ??= (async () => {
        for (const timer of timers) clearTimeout(timer);
        server?.close();
        await tidied;
        await assembly.close(graceMs);
        server?.closeAllConnections();

        lock.release();
      })()),
  };
}

function listenProblem(error: unknown, host: string, port: number): unknown {
  const advice = {
    EADDRINUSE: `Port ${port} is in use. Stop what uses it, or choose another with --port.`,
    EACCES: `You may not listen on port ${port}. Choose one above 1023 with --port.`,
    EADDRNOTAVAIL: `${host} is not an address of this machine. Check --host.`,
    ENOTFOUND: `${host} is not a known host. Check --host.`,
  }[systemCode(error) ?? ""];
  return advice ? new ToolyardError("conflict", advice) : error;
}
