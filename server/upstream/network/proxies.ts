import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { isIP, type Socket } from "node:net";
import { unescape } from "node:querystring";
import ipaddr from "ipaddr.js";
import { messageOf, ToolyardError } from "../../domain/errors.ts";

const TUNNEL_MAX_MS = 15_000;

/** Where a socket is to go. An IPv6 address has no brackets. */
export interface Endpoint {
  host: string;
  port: number;
  isSecure: boolean;
}

export function hostAndPort(host: string, port?: number): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}${port === undefined ? "" : `:${port}`}`;
}

/**
 * What HTTP_PROXY, HTTPS_PROXY and NO_PROXY say, read as Pi reads them. The proxy agents of undici and Node do not tell
 * which route they take, and the address guard has to know.
 */
export class Proxies {
  readonly #plain: string | undefined;
  readonly #secure: string | undefined;
  readonly #exceptions: string[];

  constructor(environment: Readonly<Record<string, string | undefined>>) {
    const read = (name: string): string | undefined => (environment[name] ?? environment[name.toUpperCase()])?.trim();
    this.#plain = read("http_proxy") || undefined;
    this.#secure = read("https_proxy") || this.#plain;
    this.#exceptions =
      read("no_proxy")
        ?.toLowerCase()
        .match(/[^\s,]+/g) ?? [];
  }

  get any(): boolean {
    return this.#secure !== undefined;
  }

  /** Undefined for a direct connection. A proxy's loopback is not ours, so this machine is always reached directly. */
  for({ host, port, isSecure }: Endpoint): URL | undefined {
    const setting = isSecure ? this.#secure : this.#plain;
    const name = host.replace(/\.$/, "");
    if (!setting || isThisMachine(name) || this.#exceptions.some((entry) => covers(entry, name, port)))
      return undefined;
    const proxy = URL.parse(setting.includes("://") ? setting : `http://${setting}`);
    if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
    // The value may hold a password, so it is not quoted.
    throw new ToolyardError(
      "server_down",
      `${setting === this.#plain ? "HTTP_PROXY" : "HTTPS_PROXY"} must be an http or https address, such as http://proxy.example.com:3128.`,
    );
  }
}

function isThisMachine(host: string): boolean {
  return isIP(host)
    ? ["loopback", "unspecified"].includes(ipaddr.process(host).range())
    : /(^|\.)localhost$/.test(host);
}

/** Whether an entry of NO_PROXY names this host: `*`, a range, or a name with its subdomains and perhaps a port. */
function covers(entry: string, host: string, port: number): boolean {
  if (ipaddr.isValidCIDR(entry)) {
    const [range, address] = [ipaddr.parseCIDR(entry), isIP(host) ? ipaddr.process(host) : undefined];
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, pattern = entry, onlyPort] = (!isIP(entry) && /^\[?(.+?)\]?(?::(\d+))?$/.exec(entry)) || [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  const name = pattern.replace(/^\*?\.|\.$/g, "");
  return name === "*" || host.endsWith(`.${name}`) || (host === name && !pattern.startsWith("*"));
}

/** Asks a proxy for a tunnel to `authority`, which is a host and a port. */
export async function openTunnel(proxy: URL, authority: string): Promise<Socket> {
  const { request } = await (proxy.protocol === "https:" ? import("node:https") : import("node:http"));
  const host = proxy.hostname.replace(/^\[|\]$/g, "");
  const login = Buffer.from(`${unescape(proxy.username)}:${unescape(proxy.password)}`).toString("base64");
  const asking = request({
    ...{ host, port: proxy.port, method: "CONNECT", path: authority, agent: false },
    // Node would otherwise check the proxy's certificate against the Host header.
    servername: isIP(host) ? "" : host,
    headers: { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) },
  });
  const fail = (problem: string): ToolyardError =>
    new ToolyardError("server_down", `The proxy ${proxy.host} ${problem}`);
  const timer = setTimeout(
    () => asking.destroy(new Error(`no answer within ${TUNNEL_MAX_MS / 1000} s`)),
    TUNNEL_MAX_MS,
  );
  const [{ statusCode = 0 }, socket] = (await once(asking.end(), "connect")
    .catch((error: unknown) => Promise.reject(fail(`cannot be reached: ${messageOf(error)}.`)))
    .finally(() => clearTimeout(timer))) as [IncomingMessage, Socket];
  if (statusCode >= 200 && statusCode < 300) return socket.setNoDelay().setKeepAlive(true, 60_000);
  socket.destroy();
  throw fail(
    statusCode === 407
      ? "wants a name and password (HTTP 407). Put them in its address, as http://name:password@host:port."
      : `did not connect to ${authority} (HTTP ${statusCode}). If that host is on your own network, add it to NO_PROXY.`,
  );
}
