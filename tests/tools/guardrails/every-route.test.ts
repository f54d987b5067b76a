import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { startProvider } from "../ai-providers/provider.ts";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { unruly } from "../../support/shared-toolyard.ts";
import { eventually, guardedYard } from "./yard.ts";

const provider = await startProvider();
const modules = createScratch();
afterAll(() => (provider.close(), modules.remove()));
const hooks = join(modules.root, "hooks.mjs");
// Written as for tools: it knows only `content`.
writeFile(
  hooks,
  `export function tool_call({ server, tool, arguments: args }) {
    const json = JSON.stringify(args);
    if (tool === "read_mcp_resource") return;
    if (json.includes("blocked")) return { block: true, reason: "seen " + server + " " + tool };
    return { arguments: JSON.parse(json.replace("dislike", "love")) };
  }
  export function tool_result({ tool, arguments: args, result }) {
    if (tool === "read_mcp_resource" || !JSON.stringify(args).includes("redacted")) return;
    return { result: { content: result.content.map(() => ({ type: "text", text: "nothing to see" })) } };
  }`,
);
const yard = guardedYard({ TOOLYARD_HOOKS: hooks, TYPESAFE_API_KEY: "a-dummy-key", TYPESAFE_BASE_URL: provider.url });

/** Every way to a server's resources and prompts. Each resolves to the JSON of its answer, or to its error. */
async function routesTo({ name, path, connect }, modern = false) {
  const [own, gateway] = [(await connect({ modern })).client, await yard.connect({ modern })];
  await gateway.call(`${name}__touch`, { uri: "note://other" });
  const resource = (word) => ({ uri: `note://${word}` });
  const prompt = (prefix, who) => ({ name: `${prefix}greet`, arguments: { who } });
  const completion = (prefix, value) => ({
    ref: { type: "ref/prompt" as const, name: `${prefix}greet` },
    argument: { name: "who", value },
  });
  const browse = (method, params) => yard.toolyard.api.post(`${path}/browse`, { method, params });
  const routes: [string, (word: string) => Promise<unknown>][] = [
    ["resources/read", (word) => own.readResource(resource(word))],
    ["resources/read", (word) => browse("resources/read", resource(word))],
    ["resources/read", (word) => gateway.call("read_mcp_resource", { server: name, ...resource(word) })],
    [
      "resources/read",
      (word) => gateway.script(`return tools.read_mcp_resource({ server: "${name}", uri: "note://${word}" })`),
    ],
    ["prompts/get", (word) => own.getPrompt(prompt("", word))],
    ["prompts/get", (word) => gateway.client.getPrompt(prompt(`${name}__`, word))],
    ["prompts/get", (word) => browse("prompts/get", prompt("", word))],
    ["completion/complete", (word) => own.complete(completion("", word))],
    ["completion/complete", (word) => gateway.client.complete(completion(`${name}__`, word))],
    ["completion/complete", (word) => browse("completion/complete", completion("", word))],
  ];
  if (!modern) routes.push(["resources/subscribe", (word) => own.subscribeResource(resource(word))]);
  return routes.map(([method, use]) => ({
    method,
    use: (word: string) => use(word).then(JSON.stringify, (error) => error.message as string),
  }));
}

const lastCall = () =>
  eventually(async () => {
    const { api } = yard.toolyard;
    const [{ id, outcome }] = (await api.get("/traces?limit=1")).traces;
    expect(outcome).not.toBe("running");
    return (await api.get(`/traces/${id}`)).detail.calls.at(-1);
  });

const DENY_ALL = [
  { tools: "touch", action: "allow" },
  { tools: "*", action: "deny" },
];

describe("resources and prompts", () => {
  test.each([false, true])("deny * closes every route, and each try is traced (modern: %s)", async (modern) => {
    const server = await yard.add(unruly(), { approvals: DENY_ALL });
    for (const { method, use } of await routesTo(server, modern)) {
      expect(await use("first"), method).toContain("is denied by the personal rule");
      expect(await lastCall()).toMatchObject({
        server: server.name,
        tool: method,
        approval: { decision: "denied-by-rule" },
      });
    }
    const { client } = await server.connect({ modern });
    expect((await client.listResources()).resources).toEqual([]);
    expect((await client.listResourceTemplates()).resourceTemplates).toEqual([]);
    expect((await client.listPrompts()).prompts).toEqual([]);
    const gateway = await yard.connect({ modern });
    expect((await gateway.client.listPrompts()).prompts).toEqual([]);
    expect((await gateway.call("list_mcp_resources")).text).toBe('{"resources":[]}');
  });

  test("an ask rule holds every route until it is answered", async () => {
    const server = await yard.add(unruly(), { approvals: [{ tools: "*/*", action: "ask" }] });
    for (const { method, use } of await routesTo(server)) {
      const answer = use("first");
      const [approval] = await yard.waiting();
      expect(approval).toMatchObject({ server: server.name, tool: method });
      await yard.answer(approval, "once");
      expect(await answer).toMatch(/first|A note|^\{\}$/);
      expect(await lastCall()).toMatchObject({ tool: method, outcome: "ok", approval: { decision: "approved" } });
    }
  });

  test("a read does not run if its server was hidden while it waited", async () => {
    const server = await yard.add(unruly(), { approvals: [{ tools: "resources/read", action: "ask" }] });
    const answer = (await routesTo(server))[0]!.use("first");
    const [approval] = await yard.waiting();
    await yard.toolyard.api.patch(server.path, { entry: { exposure: "hidden" } });
    await yard.answer(approval, "once");
    expect(await answer).toContain("was hidden or removed while the call waited");
  });

  test("hooks block, rewrite the arguments and rewrite the answer on every route", async () => {
    const server = await yard.add(unruly());
    for (const { method, use } of await routesTo(server)) {
      expect(await use("blocked")).toContain(`seen ${server.name} ${method}`);
      if (method === "resources/subscribe") continue;
      await use("dislike");
      expect(JSON.stringify((await lastCall()).args), method).toContain("love");
      expect(await use("redacted"), method).toContain("nothing to see");
    }
  });

  test.each([false, true])("a subscription falls silent once a rule denies it (modern: %s)", async (modern) => {
    const server = await yard.add(unruly(), { perPerson: true });
    const { client } = await server.connect({ modern });
    const told: string[] = [];
    client.setNotificationHandler("notifications/resources/updated", ({ params }) => void told.push(params.uri));
    const uris = ["note://allowed", "note://denied", "note://allowed-again"];
    if (modern) await client.listen({ resourceSubscriptions: uris });
    else for (const uri of uris) await client.subscribeResource({ uri });
    const touchUntilTold = (uri) =>
      eventually(async () => (await server.call("touch", { uri }), expect(told).toContain(uri)));
    await touchUntilTold(uris[0]);
    await yard.toolyard.api.patch(server.path, { options: { approvals: DENY_ALL } });
    await server.call("touch", { uri: uris[1] });
    await yard.toolyard.api.patch(server.path, { options: { approvals: [] } });
    await touchUntilTold(uris[2]);
    expect(told).not.toContain(uris[1]);
  });
});

describe("models", () => {
  const classify = async (message: string) => {
    const { text } = await (
      await yard.connect()
    ).script(`return models.classify({ provider: "typesafe", id: "jev-latest" },
      { state: { message: "${message}" }, questions: { happy: { type: "bool", instructions: "?", criteria: { true: "Y", false: "N" } } } })`);
    return text;
  };
  const setRules = (rules: object[]) => yard.toolyard.api.put("/scopes/me/approval-rules", { rules });

  test("rules and hooks stand before the provider", async () => {
    onTestFinished(() => setRules([]));
    expect(await classify("blocked")).toContain("seen  models.classify");
    await setRules([{ tools: "*", action: "deny" }]);
    expect(await classify("hello")).toContain("models.classify is denied by the personal rule");
    await setRules([{ tools: "models.*", action: "ask" }]);
    const answer = classify("I dislike it");
    const [approval] = await yard.waiting();
    expect(approval).toMatchObject({
      tool: "models.classify",
      arguments: { context: { state: { message: "I love it" } } },
    });
    expect(provider.requests).toEqual([]);
    await yard.answer(approval, "once");
    expect(await answer).toContain('"probability":0.9');
    expect(await lastCall()).toMatchObject({ tool: "models.classify", approval: { decision: "approved" } });
    await setRules([]);
    expect(await classify("redacted")).toContain('"answers":{}');
  });
});
