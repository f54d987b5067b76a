import { ToolyardError } from "../../domain/errors.ts";
import { PRODUCT } from "../../domain/product.ts";
import { queryNameOf } from "../../domain/rest-api.ts";
import { unreachable } from "../network/download.ts";
import type { Exchange, Received } from "../network/exchange.ts";
import type { ApiRequest } from "./request.ts";
import { joinPairs } from "./spelling.ts";

const REDIRECTS_MAX = 5;
const USER_AGENT = `${PRODUCT.name}/${PRODUCT.version}`;

export interface ApiAccess {
  url: string;
  /** With their secrets filled in. */
  headers: Record<string, string>;
  /** Adds nothing to a request. */
  bare: Exchange;
  /** Adds the token, where the entry has OAuth. */
  signedIn?: Exchange;
}

/** Sends requests to one API with its credentials, and keeps those from every other origin. */
export class ApiClient {
  readonly base: URL;
  readonly #access: ApiAccess;
  readonly #headers: Record<string, string> = {};
  readonly #query = new Map<string, string>();

  constructor(access: ApiAccess) {
    this.base = new URL(access.url);
    this.#access = access;
    for (const [header, value] of Object.entries(access.headers)) {
      const name = queryNameOf(header);
      if (name === undefined) this.#headers[header.toLowerCase()] = withBasicEncoded(value);
      else this.#query.set(name, value);
    }
  }

  /** Whether the entry gives this parameter its value. */
  fills(where: string, name: string): boolean {
    if (where === "cookie") return `; ${this.#headers.cookie}`.includes(`; ${name}=`);
    return where === "query" ? this.#query.has(name) : where === "header" && name.toLowerCase() in this.#headers;
  }

  /** An API repeats the query in its links to other pages. */
  withoutKeys(text: string): string {
    const without = (query: string): string => `?${this.#queryFor(query, { withKeys: false })}`;
    return this.#query.size === 0 ? text : text.replace(/\?[^>\s#]*/g, without);
  }

  async send(request: ApiRequest, signal: AbortSignal): Promise<Received> {
    let { method, url, body } = request;
    let hasLeft = false;
    for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
      hasLeft ||= url.origin !== this.base.origin;
      if (this.#query.size > 0) url.search = this.#queryFor(url.search, { withKeys: !hasLeft });
      const headers = {
        "user-agent": USER_AGENT,
        ...(body && { "content-type": body.mediaType }),
        ...(!hasLeft && this.#withCredentials(request.headers)),
      };
      const exchange = (!hasLeft && this.#access.signedIn) || this.#access.bare;
      const sending = exchange(url, { method, headers, body: body?.bytes, signal });
      const response = await (redirects === 0 ? sending : afterRedirect(sending, url));
      const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.location;
      const next = location ? URL.parse(location, url.href) : null;
      const isSeeOther = response.status === 303 && method !== "HEAD";
      const isRead = isSeeOther || method === "GET" || method === "HEAD";
      // A change is repeated only where the API itself asks for that. Any other redirect of one is the answer.
      const mayFollow = isRead || (response.status >= 307 && next?.origin === this.base.origin);
      if (!next || !mayFollow || !/^https?:$/.test(next.protocol)) return response;
      if (isSeeOther) [method, body] = ["GET", undefined];
      url = next;
    }
    throw new ToolyardError("server_error", `The API redirected the request more than ${REDIRECTS_MAX} times.`);
  }

  #withCredentials(headers: Record<string, string>): Record<string, string> {
    const { cookie } = this.#headers;
    const both = cookie && headers.cookie && { cookie: `${cookie}; ${headers.cookie}` };
    return { ...headers, ...this.#headers, ...both };
  }

  /** Where no key goes, another value of a key's name stays, such as the `token` of a signed address. */
  #queryFor(search: string, { withKeys }: { withKeys: boolean }): string {
    const stays = (pair: string): boolean => {
      const [name = "", value = ""] = [...new URLSearchParams(pair)][0] ?? [];
      const key = this.#query.get(name);
      return key === undefined || !(withKeys || mayRepeat(value, key));
    };
    const keys = withKeys ? [...this.#query].map((pair) => pair.map(encodeURIComponent).join("=")) : [];
    return joinPairs([...search.slice(1).split("&").filter(stays), ...keys]);
  }
}

/** An API may encode a key twice, or not at all, so that an `&` in it ends the value. */
function mayRepeat(value: string, key: string): boolean {
  const [given = "", own = ""] = [value, key].map((text) => text.replace(/%[\da-f]{2}|[^a-z\d]/gi, ""));
  return given.includes(own) || own.startsWith(given);
}

/** The API has the request by now. A failure must not pass for one that never arrived, which is sent again. */
function afterRedirect(sending: Promise<Received>, { host }: URL): Promise<Received> {
  return sending.catch((error: unknown) => {
    const { code, message } = error instanceof ToolyardError ? error : unreachable(host, error);
    throw new ToolyardError(code, `The API answered with a redirect, so the request may have run. ${message}`);
  });
}

/** Base64 has no colon, so `Basic user:password` can only mean a pair that is yet to be encoded. */
function withBasicEncoded(value: string): string {
  return value.replace(/^Basic (.*:.*)$/is, (_, pair: string) => `Basic ${Buffer.from(pair).toString("base64")}`);
}
