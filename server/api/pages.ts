import { randomBytes } from "node:crypto";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type next from "next";
import { PACKAGE_ROOT } from "../store/package-root.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Serves the Next.js pages. Next starts on the first request for one, so agents alone never pay for it. */
export class Pages {
  /** Next attaches its reload socket to it in development. */
  server: Server | undefined;
  readonly #dev: boolean;
  #handler: Promise<Handler> | undefined;

  constructor(dev: boolean) {
    this.#dev = dev;
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const policy = contentSecurityPolicy(this.#dev);
    // Next reads the nonce from the request, and puts it on its own scripts.
    request.headers["content-security-policy"] = policy;
    response
      .setHeader("content-security-policy", policy)
      .setHeader("x-content-type-options", "nosniff")
      .setHeader("referrer-policy", "same-origin");
    const handler = await (this.#handler ??= this.#start());
    await handler(request, response);
  }

  async #start(): Promise<Handler> {
    Object.assign(process.env, { NEXT_TELEMETRY_DISABLED: "1", NODE_ENV: this.#dev ? "development" : "production" });
    const app = (createRequire(import.meta.url)("next") as typeof next)({
      dev: this.#dev,
      dir: PACKAGE_ROOT,
      httpServer: this.server,
    });
    await app.prepare();
    return app.getRequestHandler();
  }
}

function contentSecurityPolicy(dev: boolean): string {
  const nonce = `'nonce-${randomBytes(16).toString("base64")}'`;
  return [
    "default-src 'self'",
    `script-src ${nonce} 'strict-dynamic'${dev ? " 'unsafe-eval'" : ""}`,
    `style-src 'self' ${dev ? "'unsafe-inline'" : nonce}`,
    // Bars and time lines are sized by style attributes, which can run nothing.
    "style-src-attr 'unsafe-inline'",
    "img-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}
