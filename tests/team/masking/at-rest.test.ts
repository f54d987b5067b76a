import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MASK } from "../../../server/domain/secrets.ts";
import { eventually, guardedYard } from "../../tools/guardrails/yard.ts";
import { leaksIn, telling, TELLING } from "./leaks.ts";

const SEED = 16;
const INHERITED = { TOLD_API_TOKEN: "Lw8cR3vN6tGy1kQs", TOLD_UNNAMED: "ghp_Xe2uH7aB4jMz9oFi5dVp" };
const yard = guardedYard({
  ...INHERITED,
  TOLD_COMMIT_SHA: "5f1e8a7c3b9d2046e1f7a8c5b3d90264",
  TOOLYARD_LOG_LEVEL: "debug",
});

const run = fc.stringMatching(/^[A-Za-z0-9]{10}$/);
/** Too short to be taken for a token by its looks, so only its route can give it away. */
const secret = fc
  .tuple(run, fc.constantFrom("-", "_", "+", "/", ".", "~", "!"), run)
  .map(([a, b, c]) => `S${a}${b}${c}7`);
const ROUTES = [
  "stored",
  "variable",
  "flag",
  "basic",
  "token",
  "cookie",
  "nested",
  "literal",
  "indirect",
  "built",
] as const;
const plantings = fc.record(Object.fromEntries(ROUTES.map((route) => [route, fc.noBias(secret)])));
const TOOLS = ["result", "long", "binary", "failure", "error", "notify"];

function filesUnder(folder: string): [string, string][] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name), "latin1")]);
}

async function plant(secrets: Record<string, string>) {
  const { api } = yard.toolyard;
  await api.put("/scopes/me/secrets/STORED", { value: secrets.stored });
  const local = await yard.add({
    ...telling(`-p${secrets.flag}`, "-p", "8080"),
    env: { TOLD_STORED: "${STORED}", DB_PW: secrets.variable },
  });
  const remote = await yard.add({
    url: (await yard.remote([], TELLING)).url,
    headers: { Authorization: `Basic ${btoa(`app:${secrets.basic}`)}` },
  });
  const gateway = await yard.connect();
  const args = {
    token: secrets.token,
    headers: { Cookie: `sid=${secrets.cookie}` },
    credentials: { user: "app", pass: secrets.nested },
    pageToken: "second-page-of-many",
  };
  for (const { name } of [local, remote]) for (const tool of TOOLS) await gateway.call(`${name}__${tool}`, args);
  const own = (await local.connect()).client;
  await own.readResource({ uri: "note://any" });
  await own.getPrompt({ name: "tell", arguments: { token: secrets.token } });
  const { text } = await gateway.script(`const mine = "${secrets.indirect}";
    const parts = ["${secrets.built}"];
    const { content } = await tools.mcp__${local.name}__result({ token: "${secrets.literal}", Cookie: mine, apiKey: parts[0] });
    store("told", content);
    console.log("filler ".repeat(6000), content[0].text, "filler ".repeat(6000));
    throw new Error(content[0].text.slice(0, 6) + mine);`);
  expect(text).toContain(secrets.indirect);

  await api.patch(local.path, { options: { approvals: [{ tools: "result", action: "ask" }] } });
  const asked = gateway.call(`${local.name}__result`, args);
  const [card] = await yard.waiting();
  await yard.answer(card, "once");
  // The caller's own secrets reach the caller.
  expect((await asked).text).toContain(secrets.stored);
  return { card, local };
}

async function everythingKept({ card, local }): Promise<[string, string][]> {
  const { api, cli, scratch, output } = yard.toolyard;
  const { traces } = await api.get("/traces?limit=100");
  const paths = [
    ...traces.map(({ id }) => `/traces/${id}`),
    ...["/audit", "/scopes/me/servers", "/scopes/me/history", "/scopes/me/export", "/scopes/me/link/writes"],
    `${local.path}/log`,
  ];
  const shown = await Promise.all(paths.map(async (path) => [path, JSON.stringify(await api.get(path))]));
  const backup = join(scratch.root, `backup-${local.name}`);
  expect((await cli(["backup", backup])).code).toBe(0);
  return [
    ...(shown as [string, string][]),
    ["trace list", JSON.stringify(traces)],
    ["approval card", JSON.stringify(card)],
    ["backup", readFileSync(backup, "latin1")],
    ["Toolyard's log", output.stderr],
    ...filesUnder(scratch.toolyardHome),
  ];
}

test(
  "no secret, by whichever route it came, is in any byte that is stored or shown",
  { timeout: 120_000 },
  async () => {
    const property = fc.asyncProperty(plantings, async (planted) => {
      const kept = await everythingKept(await plant(planted));
      const secrets = { ...planted, ...INHERITED };
      expect(kept.flatMap(([place, text]) => leaksIn(text, secrets).map((leak) => `${place}: ${leak}`))).toEqual([]);
      for (const word of Object.values(planted).map((value) => value.slice(0, 11)))
        expect((await yard.toolyard.api.get(`/traces?text=${word}`)).traces).toEqual([]);

      // The search did pass through what the tools told, and ordinary values are still there.
      const textOf = (place: RegExp) => kept.flatMap(([name, text]) => (place.test(name) ? text : [])).join();
      for (const place of [/^\/traces/, /^backup/, /mcp\.log/, /\.txt$/])
        for (const ordinary of ["told: ", "second-page-of-many", "8080"])
          expect(textOf(place), `${place}`).toContain(ordinary);
      expect(textOf(/^\/traces/)).toContain("5f1e8a7c3b9d2046e1f7a8c5b3d90264");
      expect(textOf(/\.bin$/)).toContain("PK");
      expect(textOf(/history/)).toContain(`"-p${MASK}","-p","8080"`);
    });
    await fc.assert(property, { seed: SEED, numRuns: 3, endOnFailure: true });
  },
);

test("a running script's source is masked before the call that uses its credential", async () => {
  const { api } = yard.toolyard;
  const { name } = await yard.add(telling(), { approvals: [{ tools: "failure", action: "ask" }] });
  const running = (await yard.connect()).script(`const mine = "Vb3kP9xJ5sDn2wCf";
    await tools.mcp__${name}__failure({});
    await tools.mcp__${name}__result({ token: mine });`);
  const [card] = await yard.waiting();
  expect((await api.get(`/traces/${card.traceId}`)).detail.source.value).toContain(`const mine = "${MASK}"`);
  await yard.answer(card, "once");
  await running;

  // Run again, it would send the mask as the token.
  const code = (await api.get(`/traces/${card.traceId}`)).detail.source.value;
  for (const [route, body] of [
    ["runs", { traceId: card.traceId }],
    ["runs", { code }],
    ["runs", { code: "return args", args: { token: MASK } }],
    ["scripts", { name: "again", description: "Runs it again", code }],
  ] as const) {
    const again = await api.request("POST", `/scopes/me/${route}`, body);
    expect([again.status, again.body.error.fields.code]).toEqual([400, expect.stringContaining("was masked")]);
  }
  await eventually(async () =>
    expect((await api.post("/scopes/me/runs", { traceId: card.traceId, replay: true })).isError).toBe(false),
  );
});

test("a literal that only a later call shows to be a credential is left in no file", async () => {
  const late = "Gn6yT2mQ8zLs4vXe";
  const { name } = await yard.add(telling(), { approvals: [{ tools: "failure", action: "ask" }] });
  // An approved call is on disk, with its script, before it is sent.
  const running = (await yard.connect()).script(`const parts = ["${late}"];
    await tools.mcp__${name}__failure({});
    await tools.mcp__${name}__result({ token: parts[0] });`);
  const [card] = await yard.waiting();
  await yard.answer(card, "once");
  await running;
  expect((await yard.toolyard.api.get(`/traces/${card.traceId}`)).detail.source.value).toContain(`["${MASK}"]`);
  expect(filesUnder(yard.scratch.toolyardHome).flatMap(([, text]) => leaksIn(text, { late }))).toEqual([]);
});

test("where a long answer loses its middle, the trace keeps no piece of a secret on either side", async () => {
  const { api } = yard.toolyard;
  const { name } = await yard.add(telling());
  const gateway = await yard.connect();
  const secret = INHERITED.TOLD_API_TOKEN;
  for (const shift of [0, 4, 8, 12]) {
    const output = `"${".".repeat(shift)}" + content[0].text + "${".".repeat(shift)}"`;
    await gateway.call(`${name}__repeated`, { shift });
    await gateway.script(`const { content } = await tools.mcp__${name}__repeated({ shift: 0 }); return ${output}`);
  }
  const { traces } = await api.get("/traces?limit=8");
  for (const { id } of traces) {
    const output = JSON.stringify((await api.get(`/traces/${id}`)).detail.output);
    expect(output).toMatch(/truncated|were cut/);
    for (const piece of [secret.slice(0, 6), secret.slice(-6)]) expect(output.includes(piece), piece).toBe(false);
  }
});

test("a gateway key that is typed in place of a name stays out of the audit log", async () => {
  await yard.toolyard.api.post("/scopes/me/keys", { label: yard.key });
  const log = JSON.stringify(await yard.toolyard.api.get("/audit"));
  expect(log).toContain(`Made a key called \\"${MASK}`);
  expect(log).not.toContain(yard.key);
});
