import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freshScratch } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { createScratch } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { cookieClient, join, PASSWORD, type Teammate, tokenOf } from "../../support/team.ts";
import { apiClient, type RunningToolyard, runToolyard, startToolyard } from "../../support/toolyard.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let admin: Teammate;

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("echo", echoServer(), { runsOn: "host" }, "shop");
  admin = await join(toolyard, "admin@example.com", { role: "admin" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

const accept = async (link: string, password = PASSWORD) =>
  (await apiClient(toolyard.url).request("POST", "/invitations/accept", { token: tokenOf(link), password })).status;
const statusWith = async (key: string) => (await apiClient(toolyard.url, key).request("GET", "/me")).status;

describe("links", () => {
  test("an invitation carries its project, survives a short password, and works once", async () => {
    const { url } = await admin.post("/people", { email: "new@example.com", project: "shop", projectRole: "editor" });
    const { projects } = await apiClient(toolyard.url).post("/invitations/look", { token: tokenOf(url) });
    expect(projects).toMatchObject([{ slug: "shop", role: "editor" }]);
    expect(await accept(url, "short")).toBe(400);
    expect((await Promise.all([accept(url), accept(url)])).sort()).toEqual([200, 404]);
    expect((await admin.request("POST", "/people", { email: "NEW@example.com" })).body.error.fields).toHaveProperty(
      "email",
    );
  });

  test("a link dies when it is replaced or cancelled, or its maker is demoted", async () => {
    const maker = await join(toolyard, "maker@example.com", { role: "admin" });
    const { url: first, person } = await maker.post("/people", { email: "waiting@example.com" });
    const renew = async () => (await maker.post(`/people/${person.id}/link`)).url;
    const second = await renew();
    expect(await accept(first)).toBe(404);
    await maker.delete(`/people/${person.id}/link`);
    expect(await accept(second)).toBe(404);
    const third = await renew();
    await admin.patch(`/people/${maker.id}`, { role: "member" });
    expect(await accept(third)).toBe(404);
  });

  test("a link stays dead when its maker is promoted again", async () => {
    const maker = await join(toolyard, "twice@example.com", { role: "admin" });
    const { url } = await maker.post("/people", { email: "unwanted@example.com" });
    const { url: ofAnother } = await admin.post("/people", { email: "wanted@example.com" });
    for (const role of ["member", "admin"]) await admin.patch(`/people/${maker.id}`, { role });
    await admin.patch(`/people/${admin.id}`, { role: "admin" });
    expect([await accept(url), await accept(ofAnother)]).toEqual([404, 200]);
  });

  test("a reset ends the person's sessions, and is in the audit log", async () => {
    const member = await join(toolyard, "forgetful@example.com");
    const { url, kind } = await admin.post(`/people/${member.id}/link`);
    expect([kind, await accept(url, "another password"), await member.me()]).toEqual(["reset", 200, undefined]);
    const { events } = await admin.get("/audit?limit=2");
    expect(events).toMatchObject([
      { who: "forgetful <forgetful@example.com>", action: "Reset their password, and revoked their keys and machines" },
      {
        who: "admin <admin@example.com>",
        action: "Made a link that lets forgetful <forgetful@example.com> choose a password",
      },
    ]);
    expect(JSON.stringify(events)).not.toContain(tokenOf(url));
  });
});

test("an admin cannot change, reset, remove or become the owner", async () => {
  const owner = `/people/${(await toolyard.api.get("/me")).person.id}`;
  const attempts = [
    await admin.request("PATCH", owner, { email: "mine@example.com" }),
    await admin.request("PATCH", owner, { role: "member" }),
    await admin.request("POST", `${owner}/link`),
    await admin.request("DELETE", owner),
    await toolyard.api.request("DELETE", owner),
    await toolyard.api.request("PATCH", owner, { role: "admin" }),
    await admin.request("POST", `/people/${admin.id}/link`),
  ];
  expect(attempts.map(({ status }) => status)).toEqual(attempts.map(() => 403));
  expect((await admin.request("PATCH", `/people/${admin.id}`, { role: "owner" })).status).toBe(400);
});

test("a member cannot claim an email before its invitation", async () => {
  const member = await join(toolyard, "early@example.com");
  expect((await member.patch("/me", { name: "Early", email: "later@example.com" })).person).toMatchObject({
    name: "Early",
    email: member.email,
  });
  expect((await admin.request("PUT", "/scopes/shop/members/later@example.com", { role: "viewer" })).status).toBe(404);
  expect((await admin.post("/people", { email: "later@example.com" })).person.id).not.toBe(member.id);

  await member.patch("/me", { email: "renamed@example.com" });
  const { askedEmail } = (await admin.get("/people")).people.find(({ id }: any) => id === member.id);
  await admin.patch(`/people/${member.id}`, { email: askedEmail });
  expect(await cookieClient(toolyard.url).signIn("renamed@example.com")).toBeNull();
  expect((await member.get("/me/sign-in")).askedEmail).toBeNull();
});

describe.each([
  ["person", (member: Teammate) => admin.delete(`/people/${member.id}`)],
  ["membership", (member: Teammate) => admin.delete(`/scopes/shop/members/${member.id}`)],
  ["key", async (member: Teammate) => admin.delete(`/keys/${(await member.get("/keys")).keys[0].id}`)],
])("removing a %s", (name, remove) => {
  test("ends an open stream and a waiting script at once", async () => {
    const member = await join(toolyard, `removed-${name}@example.com`, { project: "shop" });
    const [url, key] = [`${toolyard.url}/mcp/projects/shop`, await member.createKey("shop")];
    const stream = await fetch(`${url}/sse`, {
      headers: { authorization: `Bearer ${key}`, accept: "text/event-stream" },
    });
    expect(stream.status).toBe(200);
    const gateway = await connectClient(url, key);
    onTestFinished(gateway.close);
    const script = gateway.script("await tools.mcp__echo__sleep({ ms: 600000 })").then(({ text }) => text, String);
    // The member's own connection starts only once the script runs.
    await expect.poll(async () => (await member.get("/scopes/shop/servers/echo")).state).toBe("connected");

    await remove(member);
    expect(await script).toContain("Script aborted");
    await stream.text();
    expect(await statusWith(key)).toBe(401);
  });
});

test("a removed person's browser is signed out, and its event stream ends", async () => {
  const member = await join(toolyard, "watcher@example.com");
  const events = await member.send("/api/v1/events");
  expect(events.status).toBe(200);
  await admin.delete(`/people/${member.id}`);
  await events.text();
  expect(await member.me()).toBeUndefined();
});

test("old keys stay dead when a member is added again, or an admin promoted again", async () => {
  const member = await join(toolyard, "returning@example.com", { project: "shop" });
  const [own, asMember] = [await member.createKey(), await member.createKey("shop")];
  await member.delete(`/scopes/shop/members/${member.id}`);
  await admin.patch(`/people/${member.id}`, { role: "admin" });
  const asAdmin = await member.createKey("shop");
  await admin.patch(`/people/${member.id}`, { role: "member" });
  await admin.put(`/scopes/shop/members/${member.id}`, { role: "viewer" });
  expect(await Promise.all([own, asMember, asAdmin].map(statusWith))).toEqual([200, 401, 401]);
});

test("a project keeps a manager", async () => {
  const pair = [await join(toolyard, "one@example.com"), await join(toolyard, "two@example.com")] as const;
  await pair[0].post("/scopes", { slug: "pair" });
  expect((await pair[0].request("PUT", `/scopes/pair/members/${pair[0].id}`, { role: "editor" })).status).toBe(409);
  await pair[0].put(`/scopes/pair/members/${pair[1].email}`, { role: "manager" });
  const leavings = await Promise.all(
    pair.map((person) => person.request("DELETE", `/scopes/pair/members/${person.id}`)),
  );
  expect(leavings.map(({ status }) => status).sort()).toEqual([200, 409]);

  const [last] = (await admin.get("/scopes/pair/members")).members;
  await admin.delete(`/people/${last.id}`);
  expect((await admin.get("/scopes/pair/members")).members).toMatchObject([{ id: admin.id, role: "manager" }]);
});

test("the audit log names who did what, holds no value, and shows a manager their project alone", async () => {
  const manager = await join(toolyard, "audited@example.com");
  await manager.post("/scopes", { slug: "logged" });
  await manager.put("/scopes/me/secrets/OWN", { value: "a-value-of-my-own" });
  await manager.put("/scopes/logged/secrets/SHARED", { value: "a-value-that-is-shared" });
  await manager.post("/scopes/logged/servers", {
    name: "docs",
    entry: { url: "https://example.com/a-value-in-a-path", enabled: false },
  });
  await manager.request("POST", "/scopes/logged/servers", { name: "shell", entry: echoServer() });
  await cookieClient(toolyard.url).signIn("a-value-in-the-wrong-field");

  const { events } = await manager.get("/scopes/logged/audit");
  const line = { who: "audited <audited@example.com>", via: "browser", address: "127.0.0.1", project: "logged" };
  expect(events).toMatchObject([
    { ...line, action: "Tried to add a server called shell", refused: true },
    { ...line, action: "Added a server called docs", refused: false },
    { ...line, action: "Stored the secret SHARED" },
    { ...line, action: "Created a project called logged" },
  ]);
  const all = (await admin.get("/audit?limit=7")).events;
  expect(all[0]).toMatchObject({ who: "Unknown", action: "Tried to sign in", refused: true });
  expect(all.at(-1)).toMatchObject({ who: line.who, action: "Signed in", refused: false });
  expect(JSON.stringify(all)).not.toContain("a-value");
});

test("the commands set up a team with no server running", async () => {
  const host = freshScratch();
  const run = async (words: string) => {
    const { code, stdout, stderr } = await runToolyard(host, words.split(" "));
    expect(code, stderr).toBe(0);
    return stdout;
  };
  await run("project create shop");
  expect(await run("user add mate@example.com")).toMatch(/^http\S+\/invite#\S+\n$/);
  await run("project add-member shop mate@example.com --role editor");
  expect(await run("key create --project shop --user mate@example.com")).toMatch(/^tyk_/);
  expect(await run("user list")).toMatch(/mate@example\.com +mate +member +invited +shop \(editor\)/);
  expect(await run("project list")).toMatch(/shop +shop +manager/);
  expect(await run("user reset mate@example.com")).toContain("/invite#");
  await run("project remove-member shop mate@example.com");
  await run("user remove mate@example.com");
  expect(JSON.parse(await run("user list --json")).people).toMatchObject([{ role: "owner" }]);
}, 180_000);

test("adding a member again changes their role only when one is given", async () => {
  const { email } = (await admin.post("/people", { email: "again@example.com" })).person;
  const roleAfter = async (...flags: string[]) => {
    expect(await toolyard.cli(["project", "add-member", "shop", email, ...flags])).toMatchObject({ code: 0 });
    return (await admin.get("/scopes/shop/members")).members.find((member: Teammate) => member.email === email).role;
  };
  expect(await roleAfter()).toBe("viewer");
  expect(await roleAfter("--role", "manager")).toBe("manager");
  expect(await roleAfter()).toBe("manager");
  expect(await roleAfter("--role", "viewer")).toBe("viewer");
});
