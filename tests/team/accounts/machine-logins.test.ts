import { afterAll, beforeAll, expect, test } from "vitest";
import { createScratch } from "../../support/scratch.ts";
import { join, signInMachine, type Teammate } from "../../support/team.ts";
import { apiClient, type RunningToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let member: Teammate;
const start = () => apiClient(toolyard.url).post("/machine-logins", { machine: "work-laptop" });
const poll = (pollToken: string) => apiClient(toolyard.url).post("/machine-logins/poll", { pollToken });

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  for (const slug of ["shop", "other"]) await toolyard.api.post("/scopes", { slug });
  await toolyard.addServer("docs", { url: "https://docs.example.com/mcp" }, undefined, "shop");
  member = await join(toolyard, "member@example.com", { project: "shop", projectRole: "manager" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

test("a machine waits, and collects its credential once after approval", async () => {
  const { code, url, pollToken } = await start();
  expect(url).toBe(`${toolyard.url}/consent/machine?code=${code}`);
  expect(await poll(pollToken)).toEqual({ state: "waiting" });
  expect(await member.get(`/machine-logins/${code}`)).toMatchObject({ machine: "work-laptop", address: "127.0.0.1" });
  await member.put(`/machine-logins/${code}`, { approve: true });

  expect(await poll(`${code}.the-code-alone-is-not-enough`)).toEqual({ state: "expired" });
  const { credential, person } = await poll(pollToken);
  expect(person.email).toBe(member.email);
  expect((await apiClient(toolyard.url, credential).get("/me")).person.id).toBe(member.id);
  expect(await poll(pollToken)).toEqual({ state: "expired" });
  expect((await member.request("PUT", `/machine-logins/${code}`, { approve: true })).status).toBe(404);
});

test("a refused machine is told so", async () => {
  const { code, pollToken } = await start();
  await member.put(`/machine-logins/${code}`, { approve: false });
  expect(await poll(pollToken)).toEqual({ state: "denied" });
});

test("it reaches all of its person's scopes and no others", async () => {
  const machine = await signInMachine(toolyard.url, member);
  expect((await machine.get("/scopes")).scopes.map(({ slug }: any) => slug)).toEqual(["me", "shop"]);
  expect((await machine.get("/scopes/shop/servers")).servers.map(({ name }: any) => name)).toEqual(["docs"]);
  expect((await machine.request("GET", "/scopes/other/servers")).status).toBe(404);
});

test("it reads its person's own secrets, and no shared one", async () => {
  const machine = await signInMachine(toolyard.url, member);
  await machine.put("/scopes/me/secrets/MINE", { value: "my-own-value" });
  await member.put("/scopes/shop/secrets/SHARED", { value: "the-shared-value" });
  expect(await machine.get("/secrets/MINE")).toEqual({ value: "my-own-value" });
  expect((await machine.request("GET", "/secrets/SHARED")).status).toBe(404);
});

test("it makes only tool-calling keys, which are revoked with it", async () => {
  const machine = await signInMachine(toolyard.url, member);
  const unrelated = apiClient(toolyard.url, await member.createKey("shop"));
  expect((await machine.request("POST", "/scopes/shop/keys", { manage: true })).status).toBe(403);
  const made = apiClient(toolyard.url, (await machine.post("/scopes/shop/keys", {})).secret);
  expect((await made.get("/me")).project).toBe("shop");
  expect((await machine.get("/keys")).keys.map(({ kind }: any) => kind)).toEqual(["machine", "key"]);

  await member.delete(`/keys/${machine.keyId}`);
  const statuses = [machine, made, unrelated].map(async (client) => (await client.request("GET", "/me")).status);
  expect(await Promise.all(statuses)).toEqual([401, 401, 200]);
});
