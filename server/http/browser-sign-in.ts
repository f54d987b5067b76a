import { createRequire } from "node:module";
import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import type { AuthOptions } from "next-auth";
import type * as Jwt from "next-auth/jwt";
import type CredentialsProvider from "next-auth/providers/credentials";
import { SESSION_LIFETIME_SECONDS } from "../accounts/sessions.ts";
import type { Identity } from "./credentials.ts";
import type { Services } from "./services.ts";

/** next-auth 4 is CommonJS, and is loaded when a browser first comes. */
const require = createRequire(import.meta.url);

/** Signs browsers in through next-auth. Its cookie names a session of ours, so a sign-in can be revoked. */
export class BrowserSignIn {
  readonly #services: Services;
  readonly #secret: string;
  /** Cookies are shared by all the ports of a host, so two installations must not use the same names. */
  readonly #cookiePrefix: string;

  constructor(services: Services) {
    this.#services = services;
    this.#secret = services.store.cipher.keyFor("sessions").toString("base64");
    this.#cookiePrefix = `toolyard-${services.store.cipher.keyFor("cookie names").toString("hex", 0, 4)}`;
  }

  async identify(context: Context): Promise<Identity | undefined> {
    const cookie = getCookie(context, `${this.#cookiePrefix}.session`);
    const token =
      cookie &&
      (await (require("next-auth/jwt") as typeof Jwt)
        .decode({ token: cookie, secret: this.#secret })
        .catch(() => null));
    const sessionId = token && typeof token.sessionId === "string" ? token.sessionId : undefined;
    const person = sessionId && (await this.#services.sessions.personOf(sessionId));
    return person ? { caller: { person, scopeId: person.id }, via: "browser", sessionId } : undefined;
  }

  /** Serves `/api/auth/*` through next-auth's handler for Next's API routes. */
  async handle(context: Context): Promise<Response> {
    const { req } = context;
    process.env.NEXTAUTH_URL = this.#services.addresses.baseUrl;
    const request = {
      method: req.method,
      headers: req.header(),
      cookies: getCookie(context),
      query: { ...req.query(), nextauth: req.path.split("/").slice(3) },
      body: req.method === "POST" ? await req.parseBody() : undefined,
    };
    const headers = new Map<string, string | string[]>();
    let [status, body] = [200, ""];
    const response = {
      status: (code: number) => ((status = code), response),
      getHeader: (name: string) => headers.get(name.toLowerCase()),
      setHeader: (name: string, value: string | string[]) => (headers.set(name.toLowerCase(), value), response),
      json: (value: unknown) => (
        response.setHeader("content-type", "application/json"),
        void (body = JSON.stringify(value))
      ),
      send: (value: unknown): void =>
        typeof value === "object" ? response.json(value) : void (body = String(value ?? "")),
      end: () => {},
    };
    const nextAuth = (
      require("next-auth") as { default: (request: unknown, response: unknown, options: AuthOptions) => Promise<void> }
    ).default;
    await nextAuth(request, response, this.#options());
    return new Response(body, {
      status,
      headers: [...headers].flatMap(([name, values]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      ),
    });
  }

  #options(): AuthOptions {
    const { sessions, addresses, log } = this.#services;
    const credentials = (require("next-auth/providers/credentials") as { default: typeof CredentialsProvider }).default;
    const options = {
      httpOnly: true,
      sameSite: "lax",
      path: "/",
      secure: addresses.baseUrl.startsWith("https:"),
    } as const;
    const cookie = (name: string): { name: string; options: typeof options } => ({
      name: `${this.#cookiePrefix}.${name}`,
      options,
    });
    return {
      secret: this.#secret,
      session: { strategy: "jwt", maxAge: SESSION_LIFETIME_SECONDS },
      cookies: { sessionToken: cookie("session"), csrfToken: cookie("csrf"), callbackUrl: cookie("callback") },
      pages: { signIn: "/signin", error: "/signin" },
      providers: [
        credentials({
          id: "link",
          name: "One-time link",
          credentials: { token: {} },
          authorize: async (given) =>
            (typeof given?.token === "string" && (await sessions.redeemLinkToken(given.token))) || null,
        }),
      ],
      callbacks: { jwt: async ({ token, user }) => (user ? { sessionId: await sessions.start(user.id) } : token) },
      events: { signOut: ({ token }) => sessions.end(String(token.sessionId)) },
      logger: { error: (code, err) => log.warn({ err }, code), warn: (code) => log.warn(code), debug: () => {} },
    };
  }
}
