import { isIP } from "node:net";
import { z } from "zod";
import { isLoopbackHost } from "../domain/server-entry.ts";
import type { Settings } from "../domain/settings.ts";
import type { Documents } from "../store/documents.ts";
import { defineKind } from "../store/kind.ts";
import type { Store } from "../store/store.ts";

const GATEWAY_PATH = /^\/mcp(?:\/projects\/([\w-]+))?(?:\/servers\/([\w-]+))?(?:\/sse)?\/?$/;

const LAST_ADDRESS = defineKind({ name: "address", schema: z.string(), owner: "installation", isDisposable: true });

/** Where Toolyard is reached. Every URL that it hands out is built here, from its settings. */
export class Addresses {
  isListening = false;
  isAtBaseUrl = false;
  readonly #settings: Settings;
  readonly #remembered: Documents<typeof LAST_ADDRESS>;
  #baseUrl: string;
  #lastAllowed: { host?: string; origin?: string } | undefined;

  private constructor(store: Store, settings: Settings) {
    this.#settings = settings;
    this.#remembered = store.documents(LAST_ADDRESS);
    this.#baseUrl = settings.publicUrl ?? urlOf(settings.host, settings.port);
  }

  /** A command that runs without the server uses the address that the server last had. */
  static async load(store: Store, settings: Settings): Promise<Addresses> {
    const addresses = new Addresses(store, settings);
    addresses.#baseUrl = settings.publicUrl ?? (await addresses.#remembered.get("base")) ?? addresses.#baseUrl;
    return addresses;
  }

  get baseUrl(): string {
    return this.#baseUrl;
  }

  /** Returns the address that reaches the listener from this machine. */
  async listening(host: string, port: number, { temporary }: { temporary: boolean }): Promise<string> {
    this.isListening = true;
    this.isAtBaseUrl = !temporary;
    const localUrl = urlOf(host, port);
    if (!temporary) await this.#remembered.put("base", (this.#baseUrl = this.#settings.publicUrl ?? localUrl));
    return localUrl;
  }

  /** The token is in the fragment, which a browser sends to no server and writes in no log. */
  signInUrl(token: string): string {
    return `${this.#baseUrl}/signin#${token}`;
  }

  invitationUrl(token: string): string {
    return `${this.#baseUrl}/invite#${token}`;
  }

  /** The base URL, or its other spelling on loopback: a client accepts only metadata about the very URL that it called. */
  originAsCalled(host: string | undefined): string {
    const called = URL.parse(`http://${host}/mcp`);
    const isOtherSpelling = called && called.host !== new URL(this.#baseUrl).host && this.isOwnGateway(called.href);
    return isOtherSpelling ? called.origin : this.#baseUrl;
  }

  /** What one of this Toolyard's gateway URLs serves. */
  gatewayAt(url: string): { slug?: string; server?: string } | undefined {
    const match = this.isOwnGateway(url) && GATEWAY_PATH.exec(new URL(url).pathname);
    return match ? { slug: match[1], server: match[2] } : undefined;
  }

  /** The `WWW-Authenticate` header that tells a client where to sign in. */
  challenge(host: string | undefined, path: string): string {
    const resource = GATEWAY_PATH.exec(path.replace(/\?.*/, ""))?.[0] ?? "/mcp";
    return `Bearer realm="toolyard", resource_metadata="${this.originAsCalled(host)}/.well-known/oauth-protected-resource${resource}"`;
  }

  gatewayUrl(slug: string | null, server?: string | null): string {
    return `${this.#baseUrl}/mcp${slug ? `/projects/${slug}` : ""}${server ? `/servers/${server}` : ""}`;
  }

  isOwnGateway(text: string): boolean {
    const [url, base] = [URL.parse(text), new URL(this.#baseUrl)];
    if (!url || !/^\/mcp(\/|$)/.test(url.pathname)) return false;
    const ownPort = isLoopbackHost(base.hostname) ? base.port : String(this.#settings.port);
    return url.origin === base.origin || (isLoopbackHost(url.hostname) && url.port === ownPort);
  }

  /** Why a request is refused. A web page can point its own name at this machine, but cannot fake these headers. */
  refusal(host: string | undefined, origin: string | undefined): string | undefined {
    if (this.#lastAllowed && this.#lastAllowed.host === host && this.#lastAllowed.origin === origin) return undefined;
    const base = new URL(this.#baseUrl);
    const asked = /^[\w.:[\]-]+$/.test(host ?? "") ? URL.parse(`http://${host}`) : null;
    const listensWidely =
      !isLoopbackHost(new URL(urlOf(this.#settings.host, 1)).hostname) || isWildcard(this.#settings.host);
    const isOurs =
      asked &&
      (isLoopbackHost(asked.hostname) ||
        asked.hostname === base.hostname ||
        (listensWidely && isIP(asked.hostname.replace(/[[\]]/g, "")) !== 0));
    if (!isOurs) return "That Host is not this Toolyard's address. To reach it by another name, set TOOLYARD_URL.";
    const isDirect = base.protocol === "http:" || isLoopbackHost(asked.hostname);
    if (origin !== undefined && origin !== base.origin && !(isDirect && origin === asked.origin))
      return "Requests from that Origin are not allowed.";
    this.#lastAllowed = { host, origin };
    return undefined;
  }
}

function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

function urlOf(host: string, port: number): string {
  return `http://${isWildcard(host) ? "127.0.0.1" : isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}
