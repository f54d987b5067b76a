import ipaddr from "ipaddr.js";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { Outbound } from "../../../server/upstream/network/outbound.ts";
import { Proxies } from "../../../server/upstream/network/proxies.ts";
import { safeEnvironment } from "../../../server/upstream/safe-environment.ts";
import { startProxy } from "../../fixtures/forward-proxy.ts";
import { listen } from "../../fixtures/oauth-servers.ts";

// No name is really looked up, and one loopback address plays the public one, so nothing can leave this machine.
const PUBLIC = "127.0.0.2";
const { answers } = vi.hoisted(() => ({ answers: new Map<string, string[]>() }));
vi.mock("node:dns", () => ({
  lookup(name: string, options: { all?: boolean }, callback: (...values: unknown[]) => void) {
    const address = answers.get(name)?.shift();
    if (!address) return callback(Object.assign(new Error("No such name"), { code: "ENOTFOUND" }));
    callback(null, options.all ? [{ address, family: 4 }] : address, 4);
  },
}));

describe("the variables", () => {
  const routeOf = (environment: Record<string, string>, url: string) => {
    const { hostname, port, protocol } = new URL(url);
    const isSecure = protocol === "https:";
    const endpoint = { host: hostname.replace(/[[\]]/g, ""), port: Number(port) || (isSecure ? 443 : 80), isSecure };
    return new Proxies(environment).for(endpoint)?.origin;
  };

  test.each([
    [{ HTTP_PROXY: "http://a.test" }, "http://a.test", "http://a.test"],
    [{ HTTPS_PROXY: "b.test:3128" }, undefined, "http://b.test:3128"],
    [
      { http_proxy: "http://a.test", HTTP_PROXY: "http://c.test", https_proxy: "https://b.test" },
      "http://a.test",
      "https://b.test",
    ],
    [{ http_proxy: "", HTTP_PROXY: "http://c.test" }, undefined, undefined],
    [{ HTTP_PROXY: "http://a.test", no_proxy: "shop.test" }, undefined, undefined],
  ])("%j", (environment, plain, secure) => {
    expect([routeOf(environment, "http://shop.test"), routeOf(environment, "https://shop.test")]).toEqual([
      plain,
      secure,
    ]);
  });

  test.each([
    ["*", ["shop.test"], []],
    ["other.test, Shop.test", ["shop.test", "a.shop.test", "shop.test."], ["workshop.test"]],
    [".shop.test", ["shop.test", "a.shop.test"], ["workshop.test"]],
    ["*.shop.test", ["a.shop.test"], ["shop.test"]],
    ["shop.test:8443", ["shop.test:8443"], ["shop.test"]],
    ["192.0.2.0/25 2001:db8::1", ["192.0.2.7", "[2001:db8::1]"], ["192.0.2.200", "[2001:db8::2]", "shop.test"]],
    ["[2001:db8::1]:8443", ["[2001:db8::1]:8443"], ["[2001:db8::1]"]],
    ["", ["localhost", "app.localhost", "127.0.0.1:4747", "[::1]", "0.0.0.0"], ["localhost.test"]],
  ])("NO_PROXY=%s", (NO_PROXY, direct, proxied) => {
    const isProxied = (host: string) => routeOf({ HTTP_PROXY: "a.test", NO_PROXY }, `https://${host}`);
    expect([...direct, ...proxied].filter(isProxied)).toEqual(proxied);
  });

  test("one that is not an http address is named, and not quoted", () => {
    expect(() => routeOf({ HTTPS_PROXY: "socks5://me:hunter2@a.test" }, "https://shop.test")).toThrow(
      /^HTTPS_PROXY must be an http or https address(?!.*hunter2)/,
    );
  });

  test("a child gets them, and the proxy's password only if it serves the owner alone", () => {
    const passed = {
      no_proxy: "a.test",
      NODE_EXTRA_CA_CERTS: "/ca.pem",
      windir: "C:\\W",
      "ProgramFiles(x86)": "C:\\P",
    };
    const proxies = { HTTPS_PROXY: "http://me:p@ss@a.test:3128", http_proxy: "me:pass@a.test" };
    const environment = { ...passed, ...proxies, PROXY_PASSWORD: "pass", GITHUB_TOKEN: "token" };
    expect(safeEnvironment(environment, true)).toEqual({ ...passed, ...proxies });
    expect(safeEnvironment(environment, false)).toEqual({
      ...passed,
      HTTPS_PROXY: "http://a.test:3128",
      http_proxy: "a.test",
    });
  });
});

describe("the address guard behind a proxy", async () => {
  const proxy = await startProxy();
  const site = await listen(({ url = "", headers }, response) =>
    url === "/" ? response.end(`served ${headers.host}`) : response.writeHead(302, { location: url.slice(1) }).end(),
  );
  afterAll(() => (proxy.close(), site.close()));
  // The proxy would oblige with every one of these.
  for (const host of [PUBLIC, "shop.test", "inside.test"]) proxy.routes.set(`${host}:80`, site.port);
  proxy.routes.set(`127.0.0.1:${site.port}`, site.port);

  beforeEach(() => {
    const parse = ipaddr.parse.bind(ipaddr);
    const spy = vi
      .spyOn(ipaddr, "process")
      .mockImplementation((address) => (address === PUBLIC ? ({ range: () => "unicast" } as any) : parse(address)));
    proxy.asked.length = 0;
    answers.clear();
    return () => spy.mockRestore();
  });

  async function get(url: string, { allowed = [] as string[], guarded = true, env = {} } = {}) {
    const outbound = new Outbound(new Proxies({ HTTP_PROXY: proxy.url, ...env }), () => allowed);
    return outbound
      .client({ guarded })(url)
      .then((response) => response.text())
      .catch((error) => error.message)
      .finally(() => outbound.close());
  }

  test("gives the proxy the address that was checked, so a second answer changes nothing", async () => {
    answers.set("shop.test", [PUBLIC, "127.0.0.1"]);
    expect(await get("http://shop.test")).toBe("served shop.test");
    expect(proxy.asked).toEqual([`${PUBLIC}:80`]);
  });

  test("refuses a private address, a name for one and a redirect to either, without asking the proxy", async () => {
    for (const url of [site.url, "http://inside.test"]) {
      answers.set("inside.test", ["127.0.0.1", "127.0.0.1"]).set("shop.test", [PUBLIC]);
      expect(await get(url)).toContain("loopback or private address");
      expect(await get(`http://shop.test/${url}`)).toContain("loopback or private address");
    }
    expect(proxy.asked).toEqual([`${PUBLIC}:80`, `${PUBLIC}:80`]);
  });

  test("refuses a name that only the proxy knows, until an admin allows it", async () => {
    expect(await get("http://inside.test")).toContain("An admin can allow inside.test under Settings");
    expect(proxy.asked).toEqual([]);
    expect(await get("http://inside.test", { allowed: ["inside.test"] })).toBe("served inside.test");
    expect(proxy.asked).toEqual(["inside.test:80"]);
  });

  test("still checks a host that NO_PROXY names", async () => {
    answers.set("inside.test", ["127.0.0.1"]);
    const env = { NO_PROXY: "inside.test" };
    expect(await get(`http://inside.test:${site.port}`, { env })).toContain("loopback or private address");
    expect(proxy.asked).toEqual([]);
  });

  test("a proxy's refusal says what to do", async () => {
    const via = (HTTP_PROXY: string, url: string) => get(url, { guarded: false, env: { HTTP_PROXY } });
    expect(await via(`127.0.0.1:${proxy.port}`, "http://shop.test")).toContain("wants a name and password");
    expect(await via(proxy.url, "http://other.test")).toContain("did not connect to other.test:80 (HTTP 403)");
    const stopped = await startProxy();
    stopped.close();
    expect(await via(stopped.url, "http://shop.test")).toMatch(/^The proxy 127.0.0.1:\d+ cannot be reached/);
  });
});
