import { request as forward } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { withCookies } from "../../../server/upstream/network/cookies.ts";
import { listen } from "../../fixtures/oauth-servers.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join } from "../../support/team.ts";

const yard = sharedToolyard();

/** Two machines behind a balancer that takes turns between them, unless its cookie names one. */
async function startBalancer(transport: string) {
  const machines = await Promise.all(
    [0, 1].map(async () => new URL((await yard.remote(["--transport", transport])).url)),
  );
  const cookies: string[] = [];
  let visitors = 0;
  const balancer = await listen((request, response) => {
    const { url: path, method, headers } = request;
    cookies.push(headers.cookie ?? "");
    const visitor = Number(/visitor=(\d+)/.exec(headers.cookie ?? "")?.[1] ?? visitors++);
    const { port, host } = machines[visitor % 2]!;
    const onward = forward({ host: "127.0.0.1", port, path, method, headers: { ...headers, host } }, (answer) => {
      response.writeHead(answer.statusCode!, {
        ...answer.headers,
        "set-cookie": `visitor=${visitor}; Path=/; HttpOnly`,
      });
      response.flushHeaders();
      answer.on("error", () => response.destroy()).pipe(response);
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  onTestFinished(balancer.close);
  return { url: balancer.url + machines[0]!.pathname, cookies, visitors: () => visitors };
}

test.each([
  ["http", {}],
  ["http", { Authorization: "Bearer a-static-token", Cookie: "theme=dark" }],
  ["sse", {}],
])("a session of type %s with the headers %j stays on its machine", async (type, headers) => {
  const balancer = await startBalancer(type);
  const server = await yard.add({ type, url: balancer.url, headers });
  for (let count = 0; count < 3; count++) expect((await server.call("about")).error).toBeUndefined();
  expect(balancer.visitors()).toBe(1);
  expect(balancer.cookies.at(-1)).toBe("Cookie" in headers ? "theme=dark; visitor=0" : "visitor=0");
});

test("two members of a project never get each other's cookies", async () => {
  const { api, addServer } = yard.toolyard;
  const balancer = await startBalancer("http");
  await api.post("/scopes", { slug: "shop" });
  await addServer("crm", { url: balancer.url }, undefined, "shop");
  const member = await join(yard.toolyard, "member@example.com", { project: "shop", projectRole: "viewer" });
  for (const caller of [api, member, api, member]) {
    await caller.post("/scopes/shop/calls", { name: "crm__about" });
    expect(balancer.cookies.at(-1)).toBe(caller === api ? "visitor=0" : "visitor=1");
  }
});

test("the jar keeps to a cookie's host, path and expiry, yields to the entry's own, and is bounded", async () => {
  let lines: string[] = [];
  const server = await listen(({ headers }, response) => response.setHeader("set-cookie", lines).end(headers.cookie));
  onTestFinished(server.close);
  const client = withCookies(fetch);
  const sentAfter = async (given: string[], init?: RequestInit) => {
    lines = given;
    await (await client(server.url)).text();
    return (await client(server.url, init)).text();
  };
  const others = ["b=2; Path=/other", "c=3; Domain=other.test", "d=4; Max-Age=0", `e=${"x".repeat(4096)}`];
  expect(await sentAfter(["a=1", ...others])).toBe("a=1");
  expect(await sentAfter([], { headers: { cookie: "a=mine" } })).toBe("a=mine");
  expect(
    (await sentAfter(Array.from({ length: 80 }, (_, index) => `n${index}=1`))).split("; ").length,
  ).toBeLessThanOrEqual(50);
});
