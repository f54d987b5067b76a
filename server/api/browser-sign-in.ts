import { once } from "node:events";
import type { Context } from "hono";
import { generateCookie, getCookie } from "hono/cookie";
import type { AuthOptions } from "next-auth";
import type CredentialsProvider from "next-auth/providers/credentials";
import type { AttemptSource } from "../team/accounts/passwords.ts";
import type { OutsideIdentity } from "../team/accounts/providers.ts";
import { Seal } from "../team/accounts/seal.ts";
import { SESSION_LIFETIME_SECONDS } from "../team/accounts/sessions.ts";
import { randomToken } from "../team/accounts/tokens.ts";
import { ToolyardError } from "../domain/errors.ts";
import type { Identity, Person } from "../domain/people.ts";
import type { TeamParts } from "../team/assemble-team.ts";
import type { UpstreamParts } from "../upstream/assemble-upstream.ts";
import { PASSWORD_MAX_CHARS } from "./account-fields.ts";
import { clientAddress } from "./client-address.ts";
import { nextAuthProvider, PROVIDER_WAIT_MS } from "./outside-providers.ts";

/** next-auth 4 is loaded when a browser first comes. It is CommonJS, so its default export lies one level down. */
const defaultOf = <T>(loaded: { default: unknown }): T => (loaded.default as { default: T }).default;

const KNOWN_BROWSER_SECONDS = 365 * 24 * 3600;

type SignInParts = TeamParts<"store" | "settings" | "log" | "sessions" | "passwords" | "providers" | "invitations"> &
  UpstreamParts<"people" | "audit" | "addresses" | "outbound">;

/** Signs browsers in through next-auth. Its cookie names a session of ours, so a sign-in can be revoked. */
export class BrowserSignIn {
  readonly #parts: SignInParts;
  readonly #secret: string;
  /** Cookies are shared by all the ports of a host, so two installations must not use the same names. */
  readonly #cookiePrefix: string;
  readonly #knownBrowsers: Seal<AttemptSource["knownBrowser"]>;

  constructor(parts: SignInParts) {
    this.#parts = parts;
    this.#knownBrowsers = new Seal(parts.store.cipher, "known browsers");
    this.#secret = parts.store.cipher.keyFor("sessions").toString("base64");
    this.#cookiePrefix = `toolyard-${parts.store.cipher.keyFor("cookie names").toString("hex", 0, 4)}`;
  }

  async identify(context: Context): Promise<Identity | undefined> {
    const cookie = getCookie(context, `${this.#cookiePrefix}.session`);
    const token =
      cookie &&
      (await (await import("next-auth/jwt")).decode({ token: cookie, secret: this.#secret }).catch(() => null));
    const sessionId = token && typeof token.sessionId === "string" ? token.sessionId : undefined;
    const person = sessionId && (await this.#parts.sessions.personOf(sessionId));
    return person ? { caller: { person, scopeId: person.id }, via: "browser", sessionId } : undefined;
  }

  /** Serves `/api/auth/*` through next-auth's handler for Next's API routes. */
  async handle(context: Context): Promise<Response> {
    const { req } = context;
    process.env.NEXTAUTH_URL = this.#parts.addresses.baseUrl;
    const [step, providerId] = req.path.split("/").slice(3);
    const provider = this.#parts.providers.all().find(({ id }) => id === providerId);
    if (provider && step === "callback" && req.query("error") === "access_denied")
      return this.#backToSignIn(context, "ConsentDenied");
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
    const nextAuth = defaultOf<(request: unknown, response: unknown, options: AuthOptions) => Promise<void>>(
      await import("next-auth"),
    );
    const ownCookies: string[] = [];
    // next-auth has one code for all failures, and no deadline for an answer that has begun.
    const deadline = provider && AbortSignal.timeout(PROVIDER_WAIT_MS);
    const handled = nextAuth(request, response, await this.#options(context, ownCookies, deadline));
    await (deadline ? Promise.race([handled, once(deadline, "abort")]) : handled);
    if (deadline?.aborted) {
      this.#parts.log.warn(`The sign-in provider at ${provider?.url} did not answer in time`);
      return this.#backToSignIn(context, "ProviderSilent");
    }
    headers.set("set-cookie", [headers.get("set-cookie") ?? [], ownCookies].flat());
    return new Response(body, {
      status,
      headers: [...headers].flatMap(([name, values]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      ),
    });
  }

  /** The pages post to next-auth and follow the `url` in its answer. A provider sends the browser itself. */
  #backToSignIn(context: Context, code: string): Response {
    const url = `${this.#parts.addresses.baseUrl}/signin?error=${code}`;
    return context.req.method === "POST" ? context.json({ url }) : context.redirect(url);
  }

  async #options(context: Context, ownCookies: string[], deadline?: AbortSignal): Promise<AuthOptions> {
    const { sessions, passwords, providers, people, audit, addresses, settings, log, outbound } = this.#parts;
    const credentials = defaultOf<typeof CredentialsProvider>(await import("next-auth/providers/credentials"));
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
    const address = clientAddress(context, settings);
    const refuse = (via: string, person?: Person, detail?: string): Promise<null> =>
      audit.record({ person, via, address, action: "Tried to sign in", detail, refused: true }).then(() => null);
    const withPassword = async (email: unknown, password: unknown): Promise<Person | null> => {
      if (typeof email !== "string" || typeof password !== "string" || password.length > PASSWORD_MAX_CHARS)
        return null;
      const knownBrowser = this.#knownBrowsers.open(getCookie(context, cookie("known").name) ?? "");
      const person = await passwords.check(email, password, { address, knownBrowser }).catch((error: unknown) => {
        // next-auth hands the message to the sign-in page, as its error code.
        throw new Error(error instanceof ToolyardError ? error.code : "internal", { cause: error });
      });
      // An unknown email is not logged: it may be a password, typed in the wrong field.
      return person ?? refuse("password", people.findByEmail(email));
    };
    let signedIn: Person | undefined;
    return {
      secret: this.#secret,
      session: { strategy: "jwt", maxAge: SESSION_LIFETIME_SECONDS },
      cookies: {
        ...{ sessionToken: cookie("session"), csrfToken: cookie("csrf"), callbackUrl: cookie("callback") },
        ...{ pkceCodeVerifier: cookie("pkce"), state: cookie("state"), nonce: cookie("nonce") },
      },
      pages: { signIn: "/signin", error: "/signin" },
      providers: [
        credentials({
          id: "link",
          name: "One-time link",
          credentials: { token: {} },
          authorize: async (given) =>
            (typeof given?.token === "string" && (await sessions.redeemSignInToken(given.token))) || null,
        }),
        credentials({
          id: "password",
          name: "Password",
          credentials: { email: {}, password: {} },
          authorize: (given) => withPassword(given?.email, given?.password),
        }),
        ...providers.all().map((provider) => nextAuthProvider(provider, outbound)),
      ],
      callbacks: {
        signIn: async ({ user, account, profile }) => {
          if (account?.type === "credentials") return (signedIn = people.get(user.id)) !== undefined;
          if (deadline?.aborted) return false;
          const provider = providers.all().find(({ id }) => id === account?.provider);
          const identity = profile as OutsideIdentity;
          // Only a sign-in that was started from the Account page links to whoever is signed in.
          const isAttaching = getCookie(context, cookie("callback").name) === `${addresses.baseUrl}/account`;
          const attacher = isAttaching ? (await this.identify(context))?.caller.person : undefined;
          signedIn = provider && (await providers.personOf(provider, identity, attacher));
          if (!signedIn)
            await refuse(account?.provider ?? "", attacher, identity.verifiedEmails.join(", ") || "no verified email");
          return signedIn !== undefined;
        },
        jwt: async ({ token, account }) => {
          if (!signedIn) return token;
          const { id: userId } = signedIn;
          // Whoever made the invitation has seen its link, which must not stay a way in.
          if (account?.type === "oauth") await this.#parts.invitations.cancel(userId);
          const known = this.#knownBrowsers.close({ id: randomToken(), userId });
          ownCookies.push(
            generateCookie(cookie("known").name, known, {
              ...options,
              path: "/api/auth",
              maxAge: KNOWN_BROWSER_SECONDS,
            }),
          );
          await audit.record({ person: signedIn, via: account?.provider ?? "", address, action: "Signed in" });
          return { sessionId: await sessions.start(userId, { byLink: account?.provider === "link" }) };
        },
      },
      events: {
        signOut: async ({ token }) => {
          const person = await sessions.personOf(String(token.sessionId));
          await sessions.end(String(token.sessionId));
          if (person) await audit.record({ person, via: "browser", address, action: "Signed out" });
        },
      },
      logger: { error: (code, err) => log.warn({ err }, code), warn: (code) => log.warn(code), debug: () => {} },
    };
  }
}
