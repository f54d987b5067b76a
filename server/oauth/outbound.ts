import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import type { Agent, buildConnector } from "undici";
import { ToolyardError } from "../model/errors.ts";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

export function isPublicAddress(address: string): boolean {
  return ipaddr.process(address).range() === "unicast";
}

/** The HTTP client for everything that a server's settings, redirects or metadata point at. */
export class Outbound {
  readonly #allowedHosts: () => readonly string[];
  readonly #agents = new Map<boolean, Agent>();
  #checkedAgainst: string;

  /** An allowed host is a name or an address, with or without a port. */
  constructor(allowedHosts: () => readonly string[]) {
    this.#allowedHosts = allowedHosts;
    this.#checkedAgainst = allowedHosts().join();
  }

  /** A guarded client reaches only public addresses and the hosts that an admin allows. */
  client({ guarded }: { guarded: boolean }): Fetch {
    return async (url, init) => {
      const undici = await import("undici");
      let dispatcher = this.#agents.get(guarded);
      if (!dispatcher) {
        // Each request has its own deadline; undici's five minutes would cut a longer one short.
        dispatcher = new undici.Agent({
          headersTimeout: 0,
          bodyTimeout: 0,
          ...(guarded && { connect: this.#guard(undici.buildConnector) }),
        });
        this.#agents.set(guarded, dispatcher);
      }
      return (undici.fetch as unknown as Fetch)(url, { ...init, dispatcher } as RequestInit).catch((error: unknown) => {
        throw error instanceof Error && error.cause instanceof ToolyardError ? error.cause : error;
      });
    };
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

  /** The check is made on the address being connected to, so neither a redirect nor a changing DNS answer gets past it. */
  #guard(build: typeof buildConnector): buildConnector.connector {
    const anywhere = build({});
    const publicOnly = build({ lookup: lookUpPublic });
    return (target, callback) => {
      const host = isIP(target.hostname) === 6 ? `[${target.hostname}]` : target.hostname;
      const port = target.port || (target.protocol === "https:" ? "443" : "80");
      if (this.#allowedHosts().some((allowed) => allowed === host || allowed === `${host}:${port}`))
        return anywhere(target, callback);
      if (isIP(target.hostname) && !isPublicAddress(target.hostname)) return callback(refusal(host), null);
      return publicOnly(target, callback);
    };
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
