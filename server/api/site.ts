import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { Gateway } from "../gateway/gateway.ts";
import { sendJson } from "../gateway/reply.ts";
import { messageOf } from "../domain/errors.ts";
import { Credentials } from "./credentials.ts";
import { Pages } from "./pages.ts";
import type { Services } from "./services.ts";

const GATEWAY_PATH = /^\/mcp(?:[/?]|$)/;
const AUTHORIZATION_PATH =
  /^\/(?:oauth\/(?:authorize|token|register|revoke)|\.well-known\/oauth-(?:authorization-server|protected-resource))(?:[/?]|$)/;
/** `.well-known` is here so that a client gets JSON or a 404, never a page. */
const API_PATH = /^\/(?:api|healthz|metrics|client-metadata\.json|\.well-known)(?:[/?]|$)/;

/** All that is served on the one port. */
export interface Site {
  gateway: Gateway;
  /** Makes its bearer the owner. */
  localToken: string;
  handle(request: IncomingMessage, response: ServerResponse): void;
  /** Answers 404 to all but the gateway's paths. */
  handleGateway(request: IncomingMessage, response: ServerResponse): void;
  /** The API without the network, for a command that found no server running. */
  fetch(request: Request): Promise<Response>;
  serveOn(server: Server): void;
}

function lazily<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => (loaded ??= load());
}

export function createSite(services: Services, { dev }: { dev: boolean }): Site {
  const { addresses, log } = services;
  const credentials = new Credentials(services);
  const pages = new Pages(dev);
  const gateway = new Gateway({
    ...services,
    baseUrl: () => addresses.baseUrl,
    admit: ({ headers }, slug, server) =>
      credentials.admit((name) => headers[name] as string | undefined, slug, server),
    challenge: ({ headers, url = "" }) => addresses.challenge(headers.host, url),
  });

  // The first agent need not wait for the panel's routes to load.
  const api = lazily(async () => (await import("./api-app.ts")).createApiApp(services, credentials));
  const apiListener = lazily(async () => {
    const [{ fetch }, { getRequestListener }] = await Promise.all([api(), import("@hono/node-server")]);
    return getRequestListener(fetch, { overrideGlobalObjects: false });
  });
  const authorization = lazily(async () =>
    (await import("./authorization-server.ts")).createAuthorizationServer(services),
  );

  const route = async (path: string, request: IncomingMessage, response: ServerResponse): Promise<void> => {
    if (AUTHORIZATION_PATH.test(path)) return (await authorization())(request, response);
    return API_PATH.test(path) ? (await apiListener())(request, response) : pages.handle(request, response);
  };

  const site: Site = {
    gateway,
    localToken: credentials.localToken,
    fetch: async (request) => (await api()).fetch(request),
    serveOn(server) {
      pages.server = server;
      server.on("connect", (request, socket) =>
        server.listening ? gateway.stdio.accept(request, socket) : socket.destroy(),
      );
    },
    handleGateway: (request, response) =>
      GATEWAY_PATH.test(request.url ?? "") ? site.handle(request, response) : void response.writeHead(404).end(),
    handle(request, response) {
      const fail = (status: number, code: string, message: string): void =>
        sendJson(response, status, JSON.stringify({ error: { code, message } }));
      const refusal = addresses.refusal(request.headers.host, request.headers.origin);
      if (refusal) return fail(403, "forbidden", refusal);
      const path = request.url ?? "/";
      if (GATEWAY_PATH.test(path)) return void gateway.handle(request, response);
      route(path, request, response).catch((err: unknown) => {
        log.error({ err }, "A request failed");
        if (response.headersSent) response.destroy();
        else fail(500, "internal", `Toolyard failed: ${messageOf(err)}`);
      });
    },
  };
  return site;
}
