import type { CookieJar } from "tough-cookie";
import type { Fetch } from "./outbound.ts";

/** What RFC 6265 asks a client to keep. Past it, a server could fill the memory. */
const COOKIES_MAX = 50;
const COOKIE_MAX_CHARS = 4096;

/** Sends cookies back, which is how a load balancer keeps a session on one machine. Each client has a jar of its own. */
export function withCookies(fetch: Fetch): Fetch {
  let jar: CookieJar | undefined;

  async function keep(lines: string[], url: string): Promise<void> {
    const { CookieJar } = await import("tough-cookie");
    jar ??= new CookieJar();
    for (const line of lines.filter(({ length }) => length <= COOKIE_MAX_CHARS))
      jar.setCookieSync(line, url, { ignoreError: true });
    for (const { domain, path, key } of (await jar.store.getAllCookies()).slice(0, -COOKIES_MAX))
      await jar.store.removeCookie(domain, path, key);
  }

  function headersFor(url: string, init: RequestInit | undefined, jar: CookieJar): [string, string][] {
    const headers = new Headers(init?.headers);
    // A cookie that the entry's headers give is the person's choice, and wins.
    const given = headers.get("cookie")?.split(/;\s*/) ?? [];
    const kept = jar.getCookiesSync(url).filter(({ key }) => !given.some((pair) => pair.startsWith(`${key}=`)));
    if (kept.length > 0) headers.set("cookie", [...given, ...kept.map((cookie) => cookie.cookieString())].join("; "));
    return [...headers];
  }

  return async (url, init) => {
    const response = await fetch(url, jar ? { ...init, headers: headersFor(String(url), init, jar) } : init);
    if (response.headers.has("set-cookie")) await keep(response.headers.getSetCookie(), response.url);
    return response;
  };
}
