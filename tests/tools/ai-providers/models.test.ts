import { afterAll, beforeEach, expect, test } from "vitest";
import { eventually, guardedYard } from "../guardrails/yard.ts";
import { join as joinTeam } from "../../support/team.ts";
import { IMAGE, startProvider } from "./provider.ts";

const provider = await startProvider();
const HOST_KEY = "the-key-of-the-host";
const yard = guardedYard({
  TYPESAFE_API_KEY: HOST_KEY,
  TYPESAFE_BASE_URL: `${provider.url}/host`,
  ANTHROPIC_API_KEY: "a-chat-key-of-the-host",
});
beforeEach(() => void (provider.requests.length = 0));
afterAll(provider.close);

const ASK = `const ask = (state, more, model) => models.classify({ provider: "typesafe", id: "jev-latest", ...model }, {
  state, questions: { happy: { type: "bool", instructions: "Happy?", criteria: { true: "Yes", false: "No" } } }, ...more });\n`;
const AVAILABLE = `return [...new Set((await Promise.all(["chat", "classifier"].map((type) => models.getAvailableOfType(type)))).flat().map((model) => model.provider))]`;
const store = (api, name: string, value: string) => api.put(`/scopes/me/secrets/${name}`, { value });
const received = (count: number) => eventually(() => expect(provider.requests).toHaveLength(count));
const lastTrace = () =>
  eventually(async () => {
    const { api } = yard.toolyard;
    const [{ id, outcome }] = (await api.get("/traces?limit=1")).traces;
    expect(outcome).not.toBe("running");
    return { id, ...(await api.get(`/traces/${id}`)).detail };
  });

test("a script finds a classifier and runs it, and the trace has the calls and their usage", async () => {
  const { script } = await yard.connect();
  const { text } = await script(`${ASK}
    const jev = await models.getModelOfType("classifier", "typesafe", "jev-latest");
    const results = await Promise.all(["I love it", "Broken"].map((message) => ask({ message }, {}, jev)));
    return [results.map(({ answers }) => answers.happy.probability), (await models.getModelsOfType("image")).length > 0,
      (await models.getModelOfType("image", "typesafe", "jev-latest")) === undefined];`);
  expect(text).toContain("[[0.9,0.1],true,true]");
  expect(provider.requests).toMatchObject([{ key: HOST_KEY }, { key: HOST_KEY }]);
  expect((await lastTrace()).calls[1]).toMatchObject({
    tool: "models.classify",
    outcome: "ok",
    result: { value: { usage: { input: 12, output: 1 } } },
  });
  expect((await script(AVAILABLE)).text).toContain('["anthropic","typesafe"]');
});

test("neither a script nor a stored address decides where the host's key goes", async () => {
  await store(yard.toolyard.api, "TYPESAFE_BASE_URL", `${provider.url}/stored`);
  const { script } = await yard.connect();
  const baseUrl = `${provider.url}/script`;
  await script(`${ASK} await ask({}, { baseUrl: "${baseUrl}" }, { baseUrl: "${baseUrl}" })`);
  expect(provider.requests).toMatchObject([{ path: "/host/systemone" }]);
  const { text } = await script(
    `await models.generateImages({ provider: "p", id: "m" }, { input: [{ type: "text", text: "A fox" }] }, { env: {} })`,
  );
  expect(text).toMatch(/Invalid arguments for models.generateImages.*"env"/);
});

test("a refusal is a result, without the key in it", async () => {
  const { text } = await (await yard.connect()).script(`${ASK} return await ask({ refuse: true })`);
  expect(text).toMatch(/"stopReason":"error".*is wrong/);
  expect(text).not.toContain(HOST_KEY);
  expect((await lastTrace()).calls[0].outcome).toBe("error");
});

test("four calls run at once, and cancelling drops them and sends no more", async () => {
  const abort = new AbortController();
  const code = `${ASK} await Promise.all(Array.from({ length: 9 }, () => ask({ hold: true })))`;
  (await yard.connect()).client
    .callTool({ name: "codemode", arguments: { code } }, { signal: abort.signal })
    .catch(String);
  await received(4);
  provider.requests[0].release();
  await received(5);
  abort.abort();
  await eventually(() => expect(provider.requests.filter(({ dropped }) => dropped)).toHaveLength(4));
  const { calls } = await lastTrace();
  expect(calls.filter(({ outcome }) => outcome === "cancelled")).toHaveLength(8);
  expect(provider.requests).toHaveLength(5);
});

test("a generated image reaches the client but not the trace, and a replay reaches no provider", async () => {
  const { api } = yard.toolyard;
  await store(api, "OPENROUTER_API_KEY", "the-stored-key");
  await store(api, "OPENROUTER_BASE_URL", provider.url);
  const { content } = await (
    await yard.connect()
  ).script(`${ASK}
    const painter = (await models.getAvailableOfType("image")).find(({ api }) => api === "openrouter-images");
    const { output, usage } = await models.generateImages(painter, { input: [{ type: "text", text: "A fox" }] }, { size: "1K" });
    image(output[0]);
    return [usage.cost.total, (await ask({ note: "love" }, { images: output })).answers.happy.probability];`);
  expect(content).toContainEqual({ type: "image", mimeType: "image/png", data: IMAGE });
  expect(provider.requests[0]).toMatchObject({ key: "the-stored-key", body: { prompt: "A fox", resolution: "1K" } });
  expect(JSON.stringify(provider.requests[1].body)).toContain(IMAGE);
  const trace = await lastTrace();
  expect(JSON.stringify(trace)).not.toContain(IMAGE);

  const replayed = await api.post("/scopes/me/runs", { traceId: trace.id, replay: true });
  expect(JSON.stringify(replayed.content)).toContain("[0.04,0.9]");
  expect(provider.requests).toHaveLength(2);
});

test("a member has only their own keys, is told how to store one, and reaches only allowed hosts", async () => {
  const member = await joinTeam(yard.toolyard, "member@example.test");
  const { script } = await yard.connect({}, "/mcp", await member.createKey());
  const ask = async () => (await script(`${ASK} return await ask({})`)).text;
  // First, so that a failure here stops the test before anything is sent.
  expect((await script(AVAILABLE)).text).toMatch(/\[\]$/);
  expect(await ask()).toContain("toolyard secret set TYPESAFE_API_KEY");
  expect((await script("await models.classify(undefined, {})")).text).toContain("toolyard secret set");

  await store(member, "TYPESAFE_BASE_URL", provider.url);
  await store(member, "TYPESAFE_API_KEY", "the-members-key");
  expect(await ask()).toContain("loopback or private address");
  expect(provider.requests).toEqual([]);
  await yard.toolyard.api.patch("/preferences", { allowedHosts: [new URL(provider.url).host] });
  expect(await ask()).toContain('"stopReason":"stop"');
  expect(provider.requests).toMatchObject([{ key: "the-members-key" }]);
});
