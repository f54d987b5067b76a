import type { ClientRequest } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectSecurely } from "node:tls";
import { Agent, type AgentConnectOpts } from "agent-base";
import { hostAndPort, openTunnel, type Proxies } from "./proxies.ts";

/** For libraries that use `node:http`, so that they take the same routes as `Outbound`. It has no address guard. */
export class ProxyAgent extends Agent {
  readonly #proxies: Proxies;

  constructor(proxies: Proxies, options?: ConstructorParameters<typeof Agent>[0]) {
    super(options);
    this.#proxies = proxies;
  }

  async connect(_request: ClientRequest, options: AgentConnectOpts): Promise<Socket> {
    const { host = "localhost", port } = options;
    const proxy = this.#proxies.for({ host, port, isSecure: options.secureEndpoint });
    const socket = proxy ? await openTunnel(proxy, hostAndPort(host, port)) : connect({ host, port });
    if (!options.secureEndpoint) return socket;
    return connectSecurely({ ...options, socket, servername: isIP(host) ? undefined : host });
  }
}
