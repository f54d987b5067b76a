import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const IMAGE = btoa("\x89PNG\r\n\x1a\n the bytes of a generated picture");

/** A provider on loopback, with the two routes that pi-ai uses for TypeSafe's classifier and OpenRouter's images. */
export async function startProvider() {
  const server = createServer(async (request, response) => {
    const body: any = await json(request);
    const key = request.headers.authorization?.replace("Bearer ", "");
    const answer = (status: number, value: object) => response.writeHead(status).end(JSON.stringify(value));
    const classify = () =>
      answer(200, {
        answers: { happy: { type: "noul", noul: JSON.stringify(body.state).includes("love") ? 0.9 : 0.1 } },
        usage: { input_tokens: 12, output_tokens: 1 },
      });
    const seen = { path: request.url, key, body, dropped: false, release: classify };
    provider.requests.push(seen);
    response.on("close", () => (seen.dropped = !response.writableEnded));
    if (request.url?.endsWith("/images"))
      answer(200, { data: [{ b64_json: IMAGE, media_type: "image/png" }], usage: { prompt_tokens: 7, cost: 0.04 } });
    else if (body.state.refuse) answer(401, { error: `The key ${key} is wrong` });
    else if (!body.state.hold) classify();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [] as any[],
    close: () => void server.close().closeAllConnections(),
  };
  return provider;
}
