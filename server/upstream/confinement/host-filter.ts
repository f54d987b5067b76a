import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import { connect, type Server, type Socket } from "node:net";
import { type Duplex, finished } from "node:stream";
import { pipeline } from "node:stream/promises";
import { isListedHost } from "../../domain/confinement.ts";
import { messageOf } from "../../domain/errors.ts";
import { hostAndPort, openTunnel, type Proxies } from "../network/proxies.ts";

const CONNECTIONS_MAX = 256;

/** An HTTP proxy that is a confined program's only way out, and leads only to its listed hosts. */
export class HostFilter {
  readonly hosts: readonly string[];
  readonly #proxies: Proxies;
  readonly #note: (message: string) => void;

  constructor(hosts: readonly string[], proxies: Proxies, note: (message: string) => void) {
    this.hosts = hosts;
    this.#proxies = proxies;
    this.#note = note;
  }

  /** Answers on a port that is already open. The result closes it, with its connections. */
  serve(port: Server): () => void {
    const sockets = new Set<Socket>();
    const proxy = createServer(
      { requestTimeout: 0 },
      (asked, answer) => void this.#forward(asked, answer).catch(() => answer.destroy()),
    );
    proxy.on("connect", (asked, socket, head) => void this.#tunnel(asked, socket, head).catch(() => socket.destroy()));
    port.maxConnections = CONNECTIONS_MAX;
    port.unref().on("connection", (socket) => {
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
      proxy.emit("connection", socket);
    });
    return () => {
      port.close();
      for (const socket of sockets) socket.destroy();
    };
  }

  /** A socket to the URL's host, by way of the host's own proxy if it has one. A refusal is an HTTP status. */
  async #reach(url: URL | null): Promise<Socket | 403 | 502> {
    if (url?.protocol !== "http:") return 403;
    const [host, port] = [url.hostname.replace(/^\[|\]$/g, ""), Number(url.port || 80)];
    const authority = hostAndPort(host, port);
    if (!isListedHost(this.hosts, url.hostname, port)) {
      this.#note(`Toolyard refused a connection to ${authority}, which is not among this server's hosts.`);
      return 403;
    }
    try {
      const proxy = this.#proxies.for({ host, port, isSecure: port !== 80 });
      const socket = proxy ? await openTunnel(proxy, authority) : connect(port, host);
      if (!proxy) await once(socket, "connect");
      return socket.on("error", () => {});
    } catch (error) {
      this.#note(`Toolyard could not reach ${authority} for this server: ${messageOf(error)}`);
      return 502;
    }
  }

  async #forward(asked: IncomingMessage, answer: ServerResponse): Promise<void> {
    const url = URL.parse(asked.url ?? "");
    const socket = await this.#reach(url);
    if (typeof socket === "number") return void answer.writeHead(socket).end();
    finished(answer, () => socket.destroy());
    const { host, pathname, search } = url as URL;
    const headers = { ...asked.headers, host };
    const onward = request({ createConnection: () => socket, method: asked.method, path: pathname + search, headers });
    asked.pipe(onward.on("error", () => answer.destroy()));
    const [response] = (await once(onward, "response")) as [IncomingMessage];
    // An event stream may stay silent for long, and its client waits for the head.
    answer.writeHead(response.statusCode ?? 502, response.rawHeaders).flushHeaders();
    await pipeline(response, answer);
  }

  async #tunnel(asked: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const socket = await this.#reach(URL.parse(`http://${asked.url}`));
    if (typeof socket === "number") return void client.end(`HTTP/1.1 ${socket} ${STATUS_CODES[socket]}\r\n\r\n`);
    finished(client, () => socket.destroy());
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.write(head);
    await Promise.all([pipeline(client, socket), pipeline(socket, client)]);
  }
}
