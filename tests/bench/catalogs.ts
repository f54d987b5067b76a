import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { SuiteServer } from "./search-quality.ts";

const VERBS =
  "get list create update delete search export import archive approve assign merge compare count send schedule".split(
    " ",
  );
const NOUNS =
  `issue invoice customer order file branch message calendar report ticket payment shipment document label comment user team
  deployment metric alert playlist recipe contract device booking survey course patient vehicle warehouse coupon`.split(
    /\s+/,
  );

/** A made-up catalog of the given size, with queries, for when no real one is at hand. The same every time. */
export function madeUpCatalog(serverCount: number, toolsEach: number) {
  const pick = (words: string[], n: number) => words[n % words.length];
  const catalog: SuiteServer[] = Array.from({ length: serverCount }, (_, s) => ({
    server: `${pick(NOUNS, s)}-service-${s}`,
    description: `Works with the ${pick(NOUNS, s)} records of system ${s}.`,
    tools: Array.from({ length: toolsEach }, (_, t) => {
      const [verb, noun, other] = [
        pick(VERBS, t),
        pick(NOUNS, s + Math.floor(t / VERBS.length)),
        pick(NOUNS, s * 7 + t),
      ];
      const properties = Object.fromEntries(
        [noun, other, "page", "filter"].map((name) => [
          `${name}_id`,
          { type: "string", description: `Which ${name} to ${verb}, by its identifier` },
        ]),
      );
      const description = `Use it to ${verb} a ${noun} of a ${other}. It returns the ${noun} with its history, and fails when ${other} ${s}x${t} is locked.`;
      return { name: `${verb}_${noun}_${t}`, description, inputSchema: { type: "object", properties } };
    }),
  }));
  return {
    catalog,
    queries: Array.from(
      { length: 60 },
      (_, n) => `${pick(VERBS, n)} the ${pick(NOUNS, n * 3)} for a ${pick(NOUNS, n * 5 + 1)}`,
    ),
  };
}

/** Serves each server of a catalog over Streamable HTTP, from one loopback listener. Every tool answers "done". */
export async function serveCatalog(catalog: SuiteServer[]) {
  const listener = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method, params } = (await json(request)) as any;
    if (id === undefined) return void response.writeHead(202).end();
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "catalog", version: "1" },
      },
      "tools/list": { tools: catalog[Number(request.url!.slice(1))].tools },
    }[method as string] ?? { content: [{ type: "text", text: "done" }] };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  }).listen(0, "127.0.0.1");
  await once(listener, "listening");
  const base = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return {
    mcpServers: Object.fromEntries(
      catalog.map(({ server, description }, at) => [
        server.replace(/[^\w-]/g, "-"),
        { url: `${base}/${at}`, description, exposure: "deferred" },
      ]),
    ),
    close: () => listener.close().closeAllConnections(),
  };
}
