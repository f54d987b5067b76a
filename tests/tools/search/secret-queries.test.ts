import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { filesystemServer } from "../../support/servers.ts";
import { startToolyard } from "../../support/toolyard.ts";

const SECRET = "hunter77horsebattery";

test("a known secret in a query is not stored, logged or sent to the embeddings endpoint", async () => {
  const sent: string[] = [];
  const endpoint = createServer(async (request, response) => {
    const { input }: any = await json(request);
    sent.push(...input);
    response.end(JSON.stringify({ data: input.map(() => ({ embedding: [1, 0] })) }));
  });
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void endpoint.close());
  const scratch = freshScratch();
  const toolyard = await startToolyard(scratch, { env: { TOOLYARD_LOG_LEVEL: "debug" } });
  onTestFinished(() => toolyard.stop().then(() => {}));
  await toolyard.cli(["secret", "set", "TOKEN"], { input: SECRET });
  await toolyard.addServer("shop", { ...filesystemServer(scratch.shop), exposure: "deferred" });
  await toolyard.addServer("other", filesystemServer(scratch.shop));
  const url = `http://127.0.0.1:${endpoint.address().port}/v1`;
  await toolyard.api.patch("/preferences", { embeddings: { url, model: "tiny" } });
  const client = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey());

  const routes = {
    tool: (query) => client.call("tool_search", { query }),
    searchTools: (query) => client.script(`return searchTools("${query}")`),
    api: (query) => client.script(`return api("shop", "${query}")`),
    page: (query) => toolyard.api.get(`/scopes/me/search?${new URLSearchParams({ query, explain: "true" })}`),
    // The limit on a query's length falls inside the secret.
    long: (query) =>
      client.call("tool_search", { query: query.replace(SECRET, SECRET.padStart(2012 - query.indexOf(SECRET))) }),
  };
  for (const [name, search] of Object.entries(routes)) {
    const wasSent = () => sent.some((text) => text.startsWith(`${name} list directory`));
    // A search goes by words alone until the tools have their vectors.
    await expect.poll(() => search(`${name} list directory ${SECRET}`).then(wasSent), { timeout: 30_000 }).toBe(true);
  }
  await client.script("await tools.shop.list_allowed_directories()");
  await client.close();
  const { stderr } = await toolyard.stop();

  const stored = readdirSync(scratch.toolyardHome, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join();
  expect(stored.includes("tool list directory")).toBe(true);
  const leaks = Object.entries({ stored, stderr, sent: sent.join() }).filter(([, text]) =>
    text.includes(SECRET.slice(0, 10)),
  );
  expect(leaks.map(([place]) => place)).toEqual([]);
});

test("the endpoint's masked key goes to no other URL, and its mask is never stored as the key", async () => {
  const { api, url } = await freshToolyard(freshScratch());
  const embeddings = { url: `${url}/v1`, model: "tiny", apiKey: SECRET };
  await api.patch("/preferences", { embeddings });
  const { apiKey: mask } = (await api.get("/preferences")).embeddings;
  expect(mask).not.toContain(SECRET);

  const save = (changes) => api.patch("/preferences", { embeddings: { ...embeddings, apiKey: mask, ...changes } });
  await expect(save({ url: `${url}/other` })).rejects.toThrow("type the key again");
  await expect(save({ apiKey: `${mask}pasted-after-it` })).rejects.toThrow("type the whole key");
  await save({ model: "larger" });
});
