import { lookup } from "node:dns";
import { isIP, type LookupFunction, type Socket } from "node:net";
import ipaddr from "ipaddr.js";
import type { Agent, buildConnector } from "undici";
import { ToolyardError } from "../../domain/errors.ts";
import { type Exchange, exchangeOver } from "./exchange.ts";
import { type Endpoint, hostAndPort, openTunnel, type Proxies } from "./proxies.ts";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

export function isPublicAddress(address: string): boolean {
  return ipaddr.process(address).range() === "unicast";
}

/** The HTTP client for all that Toolyard asks of other machines. */
export class Outbound {
  readonly proxies: Proxies;
  readonly #allowedHosts: () => readonly string[];
  readonly #agents = new Map<boolean, Agent>();
  #checkedAgainst: string;

  /** An allowed host is a name or an address, with or without a port. */
  constructor(proxies: Proxies, allowedHosts: () => readonly string[] = () => []) {
    this.proxies = proxies;
    this.#allowedHosts = allowedHosts;
    this.#checkedAgainst = allowedHosts().join();
  }

  /** A guarded client reaches only public addresses and the hosts that an admin allows. */
  client({ guarded }: { guarded: boolean }): Fetch {
    return async (url, init) => {
      const [undici, dispatcher] = [await import("undici"), await this.#agent(guarded)];
      return (undici.fetch as unknown as Fetch)(url, { ...init, dispatcher } as RequestInit).catch((error: unknown) => {
        throw error instanceof Error && error.cause instanceof ToolyardError ? error.cause : error;
      });
    };
  }

  /** As `client`, for requests whose answers are read whole. */
  exchange({ guarded }: { guarded: boolean }): Exchange {
    return async (url, sent) => exchangeOver(this.#agents.get(guarded) ?? (await this.#agent(guarded)), url, sent);
  }

  /** Whether a guarded client would refuse this URL as things stand. It connects to nothing. */
  async wouldRefuse(text: string): Promise<boolean> {
    const url = URL.parse(text);
    if (!url) return false;
    const host = url.hostname.replace(/^\[|\]$/g, "");
    if (this.#isAllowed(host, Number(url.port) || (url.protocol === "https:" ? 443 : 80))) return false;
    return new Promise((resolve) =>
      lookUpPublic(host, { all: true }, (error) => resolve(error instanceof ToolyardError)),
    );
  }

  #isAllowed(host: string, port: number): boolean {
    const spellings = [hostAndPort(host), hostAndPort(host, port)];
    return this.#allowedHosts().some((allowed) => spellings.includes(allowed));
  }

  /** Drops the sockets that were checked against an earlier list of allowed hosts. */
  allowedHostsChanged(): void {
    if (this.#checkedAgainst === (this.#checkedAgainst = this.#allowedHosts().join())) return;
    void this.#agents.get(true)?.destroy();
    this.#agents.delete(true);
  }

  async close(): Promise<void> {
    await Promise.all(this.#agents.values().map((agent) => agent.destroy()));
  }

  async #agent(guarded: boolean): Promise<Agent> {
    const { Agent, buildConnector } = await import("undici");
    const agent =
      this.#agents.get(guarded) ??
      // Each request has its own deadline; undici's five minutes would cut a longer one short.
      new Agent({ headersTimeout: 0, bodyTimeout: 0, connect: this.#connector(buildConnector, guarded) });
    this.#agents.set(guarded, agent);
    return agent;
  }

  /** The check is made on the address being connected to, so neither a redirect nor a changing DNS answer gets past it. */
  #connector(build: typeof buildConnector, guarded: boolean): buildConnector.connector {
    const anywhere = build({});
    const publicOnly = build({ lookup: lookUpPublic });
    const connect = async (target: buildConnector.Options, callback: buildConnector.Callback): Promise<void> => {
      const [host, isSecure] = [target.hostname, target.protocol === "https:"];
      const endpoint = { host, isSecure, port: Number(target.port) || (isSecure ? 443 : 80) };
      const isChecked = guarded && !this.#isAllowed(host, endpoint.port);
      if (isChecked && isIP(host) && !isPublicAddress(host)) throw refusal(hostAndPort(host));
      const proxy = this.proxies.for(endpoint);
      if (!proxy) return void (isChecked ? publicOnly : anywhere)(target, callback);
      const socket = await (isChecked
        ? openCheckedTunnel(proxy, endpoint)
        : openTunnel(proxy, hostAndPort(host, endpoint.port)));
      if (isSecure) anywhere({ ...target, httpSocket: socket }, callback);
      else callback(null, socket);
    };
    return (target, callback) => void connect(target, callback).catch((error: Error) => callback(error, null));
  }
}

/** Given a name, the proxy would look it up again and might find a private address. So it gets the one that was checked. */
async function openCheckedTunnel(proxy: URL, { host, port }: Endpoint): Promise<Socket> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  lookUpPublic(host, { order: "ipv4first" }, (error, address) => (error ? reject(error) : resolve(address as string)));
  try {
    return await openTunnel(proxy, hostAndPort(await promise, port));
  } catch (error) {
    if (error instanceof ToolyardError && error.code === "forbidden") throw error;
    const cause = error instanceof ToolyardError ? error.message : `Toolyard finds no address for ${host} to check.`;
    throw new ToolyardError(
      "server_down",
      `${cause} An admin can allow ${host} under Settings, and the proxy is then given its name.`,
    );
  }
}

const lookUpPublic: LookupFunction = (hostname, options, callback) =>
  lookup(hostname, options, (error, found, family) => {
    const addresses = error ? [] : typeof found === "string" ? [found] : found.map(({ address }) => address);
    callback(addresses.every(isPublicAddress) ? error : refusal(hostname), found, family);
  });

function refusal(host: string): ToolyardError {
  return new ToolyardError(
    "forbidden",
    `${host} is a loopback or private address. Ask an admin to allow that host under Settings.`,
  );
}
