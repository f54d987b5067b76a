import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../fixtures/oauth-servers.ts";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export const documentWith = (paths: object, rest: object = {}) => ({
  openapi: "3.0.3",
  info: { title: "Stock API", version: "1" },
  servers: [{ url: "/v1" }],
  paths,
  ...rest,
});

export const asJson = (schema: object) => ({ content: { "application/json": { schema } } });
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });

/** An API on loopback that serves its document at /openapi.json, and notes every other request. */
export async function startApi(document: object) {
  const answer: (response: ServerResponse, seen: Seen) => unknown = (response) =>
    response.setHeader("content-type", "application/json").end('{"ok":true}');
  const api = {
    document,
    fetches: 0,
    seen: [] as Seen[],
    answer,
    ...(await listen(async (request, response) => {
      if (request.url === "/openapi.json") return (api.fetches++, response.end(JSON.stringify(api.document)));
      const seen = {
        method: request.method!,
        url: request.url!,
        headers: request.headers,
        body: await buffer(request),
      };
      api.seen.push(seen);
      api.answer(response, seen);
    })),
  };
  return api;
}
