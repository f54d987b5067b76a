import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../store/package-root.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Next's development server writes scripts and styles of its own into the pages. */
const DEVELOPMENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'none'";

/** Serves the pages: the built files, or Next itself in development. Agents alone never pay for either. */
export class Pages {
  /** Next attaches its reload socket to it in development. */
  server: Server | undefined;
  readonly #dev: boolean;
  #handler: Promise<Handler> | undefined;

  constructor(dev: boolean) {
    this.#dev = dev;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader("x-content-type-options", "nosniff").setHeader("referrer-policy", "same-origin");
    if (this.#dev) response.setHeader("content-security-policy", DEVELOPMENT_POLICY);
    const handler = await (this.#handler ??= this.#dev ? this.#startNext() : this.#openBuilt());
    await handler(request, response);
  }

  async #openBuilt(): Promise<Handler> {
    const [{ builtPages }, { getRequestListener }] = await Promise.all([
      import("./built-pages.ts"),
      import("@hono/node-server"),
    ]);
    const { fetch } = await builtPages(join(PACKAGE_ROOT, "dist/pages"));
    return getRequestListener(fetch, { overrideGlobalObjects: false });
  }

  async #startNext(): Promise<Handler> {
    Object.assign(process.env, { NEXT_TELEMETRY_DISABLED: "1", NODE_ENV: "development" });
    const app = (await import("next")).default({ dev: true, dir: PACKAGE_ROOT, httpServer: this.server });
    await app.prepare();
    return app.getRequestHandler();
  }
}
