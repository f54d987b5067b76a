import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Services } from "../api/services.ts";
import { createSite, type Site } from "../api/site.ts";
import { systemCode, ToolyardError } from "../domain/errors.ts";
import { DEFAULT_HOST, type Settings } from "../domain/settings.ts";
import type { HomeLock } from "../store/home-lock.ts";
import { assemble } from "./assemble.ts";
import { rememberPort } from "./remembered-port.ts";
import { advertise, withdraw } from "./running-server.ts";

const TIDY_EVERY_MS = 10 * 60_000;
const SHUTDOWN_GRACE_MS = 10_000;
const FIRST_TIDY_MS = 5000;
/** Longer than the minute that proxies and clients keep an idle socket, so that we never close one as they reuse it. */
const KEEP_ALIVE_MS = 75_000;

/** A Toolyard that has its home folder to itself. It answers `site.fetch` at once, and the network after `listen`. */
export interface Toolyard {
  services: Services;
  site: Site;
  /**
   * Serves everything, follows the agents' files, and tells other commands where it is. Resolves to the address that
   * reaches it from this machine. A temporary host takes any port, which no link names. If it fails, Toolyard is closed.
   */
  listen(options?: { temporary?: boolean }): Promise<string>;
  /** Serves the gateway alone, on loopback. Resolves to its URL. */
  listenForClients(port: number): Promise<string>;
  /** Requests that are under way get `graceMs` to finish. */
  close(options?: { graceMs?: number }): Promise<void>;
}

interface OpenOptions {
  /** Compile the pages as they change. */
  dev?: boolean;
  /** What becomes of the linked files before `listen`. */
  agentFiles?: "ignore" | "read" | "follow";
}

/** The one lifecycle of `serve`, `stdio`, local commands and the library. The lock is released on closing, or on failure. */
export async function openToolyard(
  settings: Settings,
  lock: HomeLock,
  { dev = false, agentFiles = "read" }: OpenOptions = {},
): Promise<Toolyard> {
  const assembly = await assemble(settings).catch((error: unknown) => (lock.release(), Promise.reject(error)));
  const { services } = assembly;
  const { addresses, links, agentLogs, log, store } = services;
  const site = createSite(services, { dev });
  const servers: Server[] = [];
  const timers = [setInterval(tidy, TIDY_EVERY_MS).unref()];
  let tidied = Promise.resolve();
  let closed: Promise<void> | undefined;

  function tidy(): void {
    site.gateway.sessions.dropIdle();
    if (closed) return;
    tidied = tidied.then(assembly.tidy).catch((err: unknown) => log.warn({ err }, "Old data could not be deleted"));
  }

  async function bind(handle: RequestListener, host: string, port: number): Promise<number> {
    const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, handle).listen(port, host);
    servers.push(server);
    site.serveOn(server);
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  }

  async function listen({ temporary = false } = {}): Promise<string> {
    const { host, port } = temporary ? { host: DEFAULT_HOST, port: 0 } : settings;
    const bound = await bind(site.handle, host, port).catch((error: unknown) => {
      throw listenProblem(error, host, port);
    });
    const url = await addresses.listening(host, bound, { temporary });
    if (!temporary) rememberPort(settings.home, bound);
    await links.start({ watch: true });
    await agentLogs.start();
    timers.push(setTimeout(tidy, FIRST_TIDY_MS).unref());
    store.changes.on(["settings"], tidy);
    advertise(settings.home, { url, token: site.localToken, pid: process.pid, temporary });
    return url;
  }

  async function shutDown(graceMs: number): Promise<void> {
    if (addresses.isListening) withdraw(settings.home);
    for (const timer of timers) clearTimeout(timer);
    for (const server of servers) server.close();
    await tidied;
    await assembly.close(graceMs);
    for (const server of servers) server.closeAllConnections();
    lock.release();
  }

  const close: Toolyard["close"] = ({ graceMs = SHUTDOWN_GRACE_MS } = {}) => (closed ??= shutDown(graceMs));
  const closeAndFail = (error: unknown): Promise<never> => close().then(() => Promise.reject(error));

  // Another replica may have written something while the parts were loading.
  if (store.isShared) await store.changes.reloadAll().catch(closeAndFail);
  if (agentFiles !== "ignore") await links.start({ watch: agentFiles === "follow" }).catch(closeAndFail);
  return {
    services,
    site,
    listen: (options) => listen(options).catch(closeAndFail),
    listenForClients: async (port) =>
      `http://${DEFAULT_HOST}:${await bind(site.handleGateway, DEFAULT_HOST, port)}/mcp`,
    close,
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
