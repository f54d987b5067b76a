import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MASK } from "../../../server/domain/secrets.ts";
import { createScratch, writeFile } from "../../support/scratch.ts";
import { everythingServer } from "../../support/servers.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join as joinTeam, type Teammate } from "../../support/team.ts";
import { leaksIn, telling, TELLING } from "./leaks.ts";

const SECRETS = { shared: 'Qm7vX2pL9wRt"/+ ?kD4zN8cB1yH', literal: "Jf5sW3eU6oAi0gTq8xVb" };
const OWN = "Zr4nM8dK2hYc7uPe";

const modules = createScratch();
afterAll(modules.remove);
const seenByHooks = join(modules.root, "seen");
writeFile(seenByHooks, "");
writeFile(
  join(modules.root, "hooks.mjs"),
  `import { appendFileSync } from "node:fs";
  export const tool_result = ({ result }) => void appendFileSync(${JSON.stringify(seenByHooks)}, JSON.stringify(result).slice(0, 50_000));`,
);
const plain = sharedToolyard();
const hooked = sharedToolyard({ TOOLYARD_HOOKS: join(modules.root, "hooks.mjs") });

const viewers = new Map<object, Teammate>();
beforeAll(async () => {
  for (const yard of [plain, hooked]) {
    const { api } = yard.toolyard;
    await api.post("/scopes", { slug: "shop" });
    await api.put("/scopes/shop/secrets/SHARED", { value: SECRETS.shared });
    viewers.set(yard, await joinTeam(yard.toolyard, "viewer@example.com", { project: "shop", projectRole: "viewer" }));
  }
});

let servers = 0;
async function viewerOf(entry, { yard = plain, modern = false, options = {} } = {}) {
  const [name, viewer] = [`s${++servers}`, viewers.get(yard)!];
  await yard.toolyard.addServer(name, entry, entry.url ? options : { runsOn: "host", ...options }, "shop");
  const key = await viewer.createKey("shop");
  const capabilities = { elicitation: { form: {} } };
  return {
    name,
    viewer,
    gateway: await yard.connect({}, "/mcp/projects/shop", key),
    ...(await yard.connect({ modern, capabilities }, `/mcp/projects/shop/servers/${name}`, key)),
  };
}

const local = (...flags: string[]) => ({
  ...telling(`--api-key=${SECRETS.literal}`, ...flags),
  env: { TOLD_VALUE: "${SHARED}" },
});

test.each([
  { transport: "stdio", modern: false },
  { transport: "stdio", modern: true },
  { transport: "stdio", modern: false, options: { shared: true } },
  { transport: "http", modern: false, yard: hooked },
  { transport: "http", modern: true },
])("no route brings a project's secret to a viewer: $transport, modern $modern", async ({ transport, ...how }) => {
  const flags = how.modern ? ["--modern"] : [];
  const entry =
    transport === "stdio"
      ? local(...flags)
      : {
          url: `${(await plain.remote([...flags, `--api-key=${SECRETS.literal}`], TELLING)).url}?key=${SECRETS.literal}`,
          headers: { "x-token": "${SHARED}" },
        };
  const { name, viewer, client, gateway } = await viewerOf(entry, how);
  const got: Record<string, unknown> = {};
  client.setRequestHandler("elicitation/create", ({ params }) => ((got.question = params), { action: "decline" }));
  client.setNotificationHandler("notifications/message", ({ params }) => void (got.log = params));
  const call = (tool: string) =>
    client
      .callTool(
        { name: tool, _meta: { "io.modelcontextprotocol/logLevel": "debug" } },
        { onprogress: (progress) => void (got.progress ??= progress) },
      )
      .catch(({ message, data }) => ({ message, data }));
  for (const tool of ["result", "failure", "error", "notify", "ask", ...(transport === "http" ? ["status"] : [])])
    got[tool] = await call(tool);
  got.huge = JSON.stringify(await call("huge")).slice(0, 3000);
  got.tools = await client.listTools();
  const { resources } = (got.resources = await client.listResources());
  got.read = await client.readResource({ uri: resources[0]!.uri });
  got.prompts = await gateway.client.listPrompts();
  got.prompt = await client.getPrompt({ name: "tell" });
  got.completion = await client.complete({
    ref: { type: "ref/prompt", name: "tell" },
    argument: { name: "a", value: "" },
  });
  got.page = await viewer.get(`/scopes/shop/servers/${name}`);
  got.serverLog = await viewer.get(`/scopes/shop/servers/${name}/log`);
  // A script can spell what it is given in any way, so it must not be given the secret.
  const { text } = await gateway.script(`
    const all = [];
    for (const tool of ["result", "huge", "binary"]) all.push(await tools["mcp__${name}__" + tool]({}));
    all[1] = all[1].content[0].text.slice(0, 3000);
    return "<<" + [...JSON.stringify(all)].reverse().join("") + ">>";`);
  got.script = [.../<<(.*)>>/s.exec(text)![1]!].reverse().join("");
  if (how.yard === hooked) got.hooks = readFileSync(seenByHooks, "utf8");

  expect(Object.keys(got)).toEqual(expect.arrayContaining(["question", "log", "progress"]));
  for (const [route, value] of Object.entries(got)) {
    expect(JSON.stringify(value), route).toContain("told");
    expect(leaksIn(JSON.stringify(value), SECRETS), route).toEqual([]);
  }
  // The server gets back its own URI and state, although the client had them masked.
  expect(JSON.stringify(got.read)).toContain("listed: true");
  expect(JSON.stringify(got.ask)).toContain("came back true");
});

test("the everything server's get-env shows a viewer their own secret, and not the project's", async () => {
  await viewers.get(plain)!.put("/scopes/me/secrets/MINE", { value: OWN });
  const { name, viewer, call } = await viewerOf({ ...everythingServer(), env: { A: "${SHARED}", B: "${MINE}" } });
  const { needs } = await viewer.get("/scopes/shop/secrets");
  const { destinationId } = needs.find(({ server }) => server === name);
  await viewer.post(`/scopes/shop/servers/${name}/grant`, { destinationId });
  expect(JSON.parse((await call("get-env")).text)).toMatchObject({ A: MASK, B: OWN });
});

test("settings that are only named like secrets reach a viewer unchanged", async () => {
  const env = {
    ...{ JIRA_PROJECT_KEY: "PLATFORM", SORT_KEY: "createdAt", KEYCLOAK_CLIENT: "shop-web", AUTH: "disabled" },
    ...{ AUTH_EMAIL: "bot@example.test", TOKEN_EXPIRY: "3600000", MAX_TOKEN: "100000", KEY_VAULT: "shop-vault" },
  };
  const { call } = await viewerOf({ ...everythingServer(), env: { ...env, ADMIN_KEY: "${SHARED}" } });
  expect(JSON.parse((await call("get-env")).text)).toMatchObject({ ...env, ADMIN_KEY: MASK });
});

test("a command's output in a project's entry is the project's secret", async () => {
  const { call } = await viewerOf({ ...telling(), env: { TOLD_VALUE: "!echo Hs6bT1qZ5mWx9eLd | rev" } });
  const { text } = await call("result");
  expect(text).toContain(`told: ${MASK}`);
  expect(leaksIn(text, { output: "dLe9xWm5Zq1Tb6sH" })).toEqual([]);
});

test("a secret that is a plain word is masked in values, and renames no tool or field", async () => {
  await plain.toolyard.api.put("/scopes/shop/secrets/WORD", { value: "result" });
  const { call, toolNames } = await viewerOf({ ...telling(), env: { TOLD_VALUE: "${WORD}" } });
  expect(await toolNames()).toContain("result");
  expect((await call("result")).structuredContent).toEqual({ result: { value: MASK } });
});

test("a person's own server answers with their secrets as they are", async () => {
  await plain.toolyard.api.put("/scopes/me/secrets/MINE", { value: OWN });
  const server = await plain.add({ ...telling(`--api-key=${SECRETS.literal}`), env: { TOLD_VALUE: "${MINE}" } });
  const { text } = await server.call("result");
  expect(leaksIn(text, { OWN, literal: SECRETS.literal })).toHaveLength(2);
  expect(text).not.toContain(MASK);
});

test("a member's own address gets no shared token, while their own token may go to the shared address", async () => {
  const { api } = plain.toolyard;
  await api.put("/scopes/shop/secrets/CRM_URL", { value: "https://crm.example.com" });
  await api.put("/scopes/shop/secrets/CRM_TOKEN", { value: "Hd7qLs2nVb5xTe9w" });
  const env = { CRM_URL: "${CRM_URL}", CRM_TOKEN: "${CRM_TOKEN}" };
  const { name, viewer, call } = await viewerOf({ ...everythingServer(), env });
  const { needs } = await viewer.get("/scopes/shop/secrets");
  const { destinationId } = needs.find(({ server }) => server === name);
  await viewer.post(`/scopes/shop/servers/${name}/grant`, { destinationId });

  await viewer.put("/scopes/me/secrets/CRM_URL", { value: "https://elsewhere.example.com" });
  expect((await call("get-env")).text).toContain("could send the project's CRM_TOKEN elsewhere");
  await viewer.put("/scopes/me/secrets/CRM_TOKEN", { value: OWN });
  expect((await call("get-env")).text).toContain("elsewhere.example.com");
  await viewer.delete("/scopes/me/secrets/CRM_URL");
  expect((await call("get-env")).text).toContain(OWN);
});
