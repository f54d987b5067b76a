import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterEach, beforeEach, expect, test } from "vitest";
import { ToolSearch } from "../../../server/tools/search/tool-search.ts";
import { namesFound, servers, tool } from "./sample-catalog.ts";

const TOPICS = [/email|pigeon/i, /issue|grievance/i, /file/i, /lighthouse|moss|scarf/i];

/** A tiny model with an axis for each topic. As in real models, unrelated texts are far from orthogonal. */
function vectorOf(text) {
  const axes = TOPICS.map((topic) => Number(topic.test(text)));
  const other = axes.includes(1) ? [0, 0] : text.includes(":") ? [1, 0] : [0, 1];
  return [...axes, ...other, 2];
}

function answerWithVectors(response, input) {
  const data = input.map((text, index) => ({ index, embedding: vectorOf(text) }));
  response.end(JSON.stringify({ data: data.reverse() }));
}

let listener, endpoint, requests, answer, search;

beforeEach(async () => {
  requests = [];
  answer = answerWithVectors;
  listener = createServer(async (request, response) => {
    const body: any = await json(request);
    requests.push({ path: request.url, authorization: request.headers.authorization, ...body });
    answer(response, body.input);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  endpoint = { url: `http://127.0.0.1:${listener.address().port}/v1`, model: "tiny", apiKey: "key-123" };
  search = new ToolSearch();
});

afterEach(() => {
  search.close();
  listener.closeAllConnections();
  listener.close();
});

const reaches = (state) => expect.poll(() => search.embeddingsStatus().state).toBe(state);
const toolTextsSent = () => requests.flatMap(({ input }) => input).filter((text) => text.includes(":"));

async function start(list = servers, cache = undefined) {
  search.prepare(list);
  search.useEmbeddings(endpoint, cache);
  await reaches("ready");
}

test("finds a tool by meaning alone, and still nothing for an unrelated query", async () => {
  expect(search.embeddingsStatus()).toEqual({ state: "off" });
  expect(await namesFound(search, servers, "pigeon")).toEqual([]);
  await start();
  const hits = await search.search(servers, "pigeon", { limit: 5, explain: true });
  expect(hits).toMatchObject([{ tool: { definition: { name: "send_email" } }, reasons: [{ how: "meaning" }] }]);
  expect(await namesFound(search, servers, "xyzzy")).toEqual([]);
  expect(requests[0]).toMatchObject({ model: "tiny", authorization: "Bearer key-123" });
  search.useEmbeddings(undefined);
  expect(await namesFound(search, servers, "pigeon")).toEqual([]);
});

test("meaning decides between tools that the words do not tell apart", async () => {
  const list = [{ name: "s", tools: [tool("a", "Forward a file."), tool("b", "Forward an email.")] }];
  expect(await namesFound(search, list, "forward pigeon")).toEqual(["a", "b"]);
  await start(list);
  expect(await namesFound(search, list, "forward pigeon")).toEqual(["b", "a"]);
});

test.each(["", "/", "/v1/", "/v1/embeddings"])("accepts a URL that ends in %j", async (path) => {
  endpoint.url = new URL(endpoint.url).origin + path;
  await start([]);
  expect(requests[0].path).toBe("/v1/embeddings");
});

test("sends tools in batches, reports progress and answers by words meanwhile", async () => {
  const list = [{ name: "s", tools: Array.from({ length: 40 }, (_, at) => tool(`job${at}`, "Send an email.")) }];
  answer = (response, input) => toolTextsSent().length <= 16 && answerWithVectors(response, input);
  search.useEmbeddings(endpoint);
  search.prepare(list);
  await expect.poll(() => search.embeddingsStatus()).toEqual({ state: "indexing", done: 16, total: 40 });
  expect(await namesFound(search, list, "email")).toHaveLength(5);
  expect(requests.flatMap(({ input }) => input)).not.toContain("email");
});

test("asks only for vectors that the cache lacks for this model", async () => {
  const stored = new Map();
  const cache = {
    get: async (keys) => new Map([...stored].filter(([key]) => keys.includes(key))),
    put: async (entries) => entries.forEach((vector, key) => stored.set(key, vector)),
  };
  const restart = async (list) => {
    search.close();
    search = new ToolSearch();
    requests = [];
    await start(list, cache);
  };
  await restart(servers);
  const grown = [...servers, { name: "new", tools: [tool("ping")] }];
  await restart(grown);
  expect(toolTextsSent()).toEqual(["new ping:"]);
  expect(await namesFound(search, grown, "pigeon")).toEqual(["send_email"]);
  endpoint.model = "other";
  await restart(grown);
  expect(toolTextsSent()).toHaveLength(grown.flatMap(({ tools }) => tools).length);
});

test("gives up on a slow endpoint, leaves it alone, and returns to it when it recovers", async () => {
  await start();
  answer = (response, input) => input.length > 1 && answerWithVectors(response, input);
  expect((await namesFound(search, servers, "send an email"))[0]).toBe("send_email");
  expect(search.embeddingsStatus()).toEqual({ state: "failing", cause: expect.stringContaining("took more than") });
  expect((await namesFound(search, servers, "delete a file"))[0]).toBe("delete_file");
  expect(requests.flatMap(({ input }) => input)).not.toContain("delete a file");
  answer = answerWithVectors;
  await reaches("ready");
  expect(await namesFound(search, servers, "pigeon")).toEqual(["send_email"]);
});

test("answers by words when nothing listens", async () => {
  await once(listener.close(), "close");
  search.useEmbeddings(endpoint);
  await reaches("failing");
  expect(search.embeddingsStatus().cause).toContain("ECONNREFUSED");
  expect((await namesFound(search, servers, "send an email"))[0]).toBe("send_email");
});

test.each([
  [401, { error: "bad key-123" }, "refused the API key"],
  [404, { error: { message: "no model tiny for key-123" } }, "HTTP 404. no model tiny for [API key]"],
  [307, {}, "HTTP 307"],
  [200, { data: [] }, "one vector for each text"],
  [200, { data: Array(3).fill({ embedding: ["x"] }) }, "not made of numbers"],
  [200, { data: [[1], [1, 2], [1]].map((embedding) => ({ embedding })) }, "changed the size"],
])("names the cause of HTTP %i %j, and finishes indexing once it is mended", async (status, body, cause) => {
  answer = (response) => response.writeHead(status, { location: "/elsewhere" }).end(JSON.stringify(body));
  search.useEmbeddings(endpoint);
  search.prepare(servers);
  await reaches("failing");
  expect(search.embeddingsStatus().cause).toContain(cause);
  expect(search.embeddingsStatus().cause).not.toContain(endpoint.apiKey);
  answer = answerWithVectors;
  await reaches("ready");
  expect(await namesFound(search, servers, "pigeon")).toEqual(["send_email"]);
});
