// Every later version must pass this with the fixtures as they are. A failure means that an upgrade would lose something.
import { readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { furnish, moveDatabase, moveLinks, NO_HOST, NO_MACHINE, STORED } from "../fixtures/stored/machine.ts";
import { rebuildPostgresql, unpack } from "../fixtures/stored/unpack.ts";
import { connectClient } from "../support/mcp-client.ts";
import { hasPostgresql, startPostgresql, type TestPostgresql } from "../support/postgresql.ts";
import { createScratch, readJson, writeFile } from "../support/scratch.ts";
import { cookieClient, tokenOf } from "../support/team.ts";
import { apiClient, type RunningToolyard, startToolyard } from "../support/toolyard.ts";

/** A backup stands for the PostgreSQL database that it was made from. */
const fixtures = readdirSync(STORED).flatMap((name) => /^(.+\.(?:db|backup))\.gz$/.exec(name)?.[1] ?? []);

test("the released databases are there", () =>
  expect(fixtures).toEqual(expect.arrayContaining(["0.1.0.db", "0.1.0-f10bff9.db", "0.1.0-f10bff9.backup"])));

describe.each(fixtures.filter((name) => hasPostgresql || name.endsWith(".db")))("the stored %s", (fixture) => {
  const version = fixture.replace(/\.\w+$/, "");
  const { madeAt, keys, invitation, rare, cookies, scriptTraceId, files } = readJson(join(STORED, `${version}.json`));
  const scratch = createScratch();
  let toolyard: RunningToolyard;
  let postgresql: TestPostgresql | undefined;
  let member: ReturnType<typeof cookieClient>;
  const get = (path: string) => toolyard.api.get(path);
  const connect = async (path: string, key: string) => {
    const client = await connectClient(toolyard.url + path, key);
    onTestFinished(client.close);
    return client;
  };

  beforeAll(async () => {
    furnish(scratch);
    for (const [path, text] of Object.entries<string>(files)) writeFile(join(scratch.root, path), text);
    const isBackup = fixture.endsWith(".backup");
    const database = unpack(fixture, join(scratch.toolyardHome, isBackup ? fixture : "toolyard.db"));
    moveDatabase(database, NO_MACHINE, scratch.root);
    if (isBackup) {
      postgresql = await startPostgresql();
      moveLinks(database, NO_HOST, hostname());
      await rebuildPostgresql(database, (scratch.env.TOOLYARD_DATABASE_URL = await postgresql.createDatabase()));
    }
    const env = {
      NODE_OPTIONS: `--import=${pathToFileURL(join(STORED, "shifted-clock.js"))}`,
      CLOCK_SHIFT_MS: String(Date.parse(madeAt) - Date.now()),
      REWORDED: "1",
    };
    toolyard = await startToolyard(scratch, { env });
    member = cookieClient(toolyard.url);
    for (const [name, value] of cookies) member.cookies.set(name, value);
  });
  afterAll(() => toolyard.stop().then(postgresql?.remove).then(scratch.remove));

  test("has its traces, with their words, details, shares and counts", async () => {
    expect((await get("/traces?text=walruses")).traces).toMatchObject([{ kind: "call", person: "Owner" }]);
    for (const start of ["wal", "walru"]) expect((await get(`/traces?text=${start}`)).traces).toHaveLength(1);
    expect((await get("/traces?kind=search")).traces).toHaveLength(1);
    const { detail } = await member.get(`/traces/${scriptTraceId}`);
    expect(detail.source.value).toContain("zeppelins");
    expect(JSON.stringify(detail.calls)).toContain("Note on zeppelins");
    expect((await get("/scopes/shop/usage")).usage).toMatchObject([
      { tool: "codemode", calls: 1 },
      { server: "shared", tool: "read", calls: 1 },
    ]);
    const replayed = await toolyard.api.post("/scopes/shop/runs", { traceId: scriptTraceId, replay: true });
    expect(JSON.stringify(replayed.content)).toContain("Note on zeppelins");
  });

  test("has its accounts, with a password, a browser's session, an invitation and the audit log", async () => {
    expect((await get("/people")).people.map(({ email, role }: any) => `${email} ${role}`).sort()).toEqual([
      "invited@example.com admin",
      "member@example.com member",
      "null owner",
    ]);
    expect(await member.me()).toMatchObject({ email: "member@example.com" });
    expect(await cookieClient(toolyard.url).signIn("member@example.com", "correct horse battery")).toBeNull();
    const invited = await apiClient(toolyard.url).post("/invitations/look", { token: tokenOf(invitation) });
    expect(JSON.stringify(invited)).toContain("invited@example.com");
    expect(JSON.stringify(await get("/audit?limit=500"))).toContain("invited@example.com");
  });

  test("has its settings and its project", async () => {
    expect(await get("/preferences")).toMatchObject({ retention: { days: 60, megabytes: 100 }, idleMinutes: 5 });
    expect((await get("/sign-in-providers")).providers).toMatchObject([{ id: "work", clientId: "toolyard" }]);
    expect(await member.get("/scopes/shop")).toMatchObject({
      name: "The shop",
      role: "editor",
      settings: { inlineBudget: 1234 },
    });
    expect((await get("/scopes/shop/approval-rules")).rules).toMatchObject([{ tools: "bash", action: "ask" }]);
    expect(JSON.stringify(await get("/scopes/shop/workspace"))).toContain(scratch.shop);
  });

  test("has its servers, their history and their links, and rewrites no file", async () => {
    expect((await get("/scopes/me/servers")).servers).toMatchObject([
      {
        name: "notes",
        entry: { command: "node", env: { TOKEN: "${TOKEN}" }, exposure: "direct", toolExposure: { "era*": "hidden" } },
        options: { descriptions: { read: "Reads one note." } },
      },
    ]);
    const { changes } = await get("/scopes/me/history");
    expect(changes.map(({ server }: any) => server)).toEqual(["notes", "removed", "removed", "notes", "notes"]);
    expect((await get("/links")).links).toMatchObject([{ condition: "in-step" }, { condition: "in-step" }]);
    expect((await get("/scopes/me/link/writes")).writes).toHaveLength(4);
    for (const [path, text] of Object.entries(files)) expect(readFileSync(join(scratch.root, path), "utf8")).toBe(text);

    await toolyard.api.post(`/scopes/me/history/${changes[1].id}/revert`);
    expect(readJson(scratch.mcpJson).mcpServers.removed).toEqual({ command: "idle", enabled: false });
  });

  test("has its keys, secrets, grants and each person's own choices", async () => {
    expect((await get("/secrets/TOKEN")).value).toBe("own-secret-ñ");
    expect((await (await connect("/mcp", keys.own)).call("notes__token_length")).text).toBe("12");
    const shared = await connect("/mcp/projects/shop/servers/shared", keys.members);
    expect((await shared.call("token_length")).text).toBe("19");
    expect(await shared.toolNames()).toEqual(["read", "token_length", "erase"]);
    expect((await apiClient(toolyard.url, keys.machine).get("/me")).person.email).toBe("member@example.com");
    expect((await apiClient(toolyard.url, keys.revoked).request("GET", "/me")).status).toBe(401);
  });

  test("has its pin, which holds back a tool that has changed since", async () => {
    const notes = await connect("/mcp/servers/notes", keys.oneServer);
    await notes.call("read", { topic: "pins" });
    expect(await notes.toolNames()).toEqual(["read", "token_length"]);
  });

  test("merges an edit of its old revisions, and keeps its pin and grants through a rename", async () => {
    const { api } = toolyard;
    const { options } = await get("/scopes/me/servers/notes");
    await api.patch("/scopes/me/servers/notes", { name: "jottings", revision: 1, entry: { timeout: 9 } });
    expect(await get("/scopes/me/servers/jottings")).toMatchObject({ entry: { timeout: 9 }, options });
    expect((await get("/scopes/me/servers/jottings/pin?connect=true")).changes).toMatchObject([{ why: "changed" }]);
    await api.patch("/scopes/shop/servers/shared", { name: "common" });
    expect(
      (await (await connect("/mcp/projects/shop", keys.members)).script("return tools.mcp__common__token_length({})"))
        .text,
    ).toContain("19");
    await api.patch("/scopes/me/servers/jottings", { name: "notes" });
    await api.patch("/scopes/shop/servers/common", { name: "shared" });
  });

  test("has its sign-in to a remote server", async () => {
    expect(await member.get("/scopes/me/servers/remote/sign-in")).toMatchObject({ signedIn: true, renews: true });
  });

  test.runIf(rare)("has its OAuth client, and the machines that were signing in", async () => {
    expect(await (await connect("/mcp", rare.accessToken)).toolNames()).toBeInstanceOf(Array);
    expect(JSON.stringify(await member.get(`/machine-logins/${rare.waitingCode}`))).toContain("waiting");
    const polled = await apiClient(toolyard.url).post("/machine-logins/poll", { pollToken: rare.approvedPollToken });
    expect((await apiClient(toolyard.url, polled.credential).get("/me")).person.email).toBe("member@example.com");
    expect(await member.get("/me/sign-in")).toMatchObject({ askedEmail: "asked-for@example.com" });
    expect(await member.get("/scopes/lab/servers/far/sign-in")).toMatchObject({ signedIn: true });
  });

  test("has its saved script and stored values", async () => {
    const code = '// @options: {"store": "kept"}\nreturn load("basket")';
    const { content } = await toolyard.api.post("/scopes/me/runs", { code });
    expect(content.at(-1).text).toBe('{"items":["té",2]}');
    const { result } = await toolyard.api.post("/scopes/me/calls", { name: "twice", arguments: { n: 21 } });
    expect(result.content.at(-1).text).toBe("42");
  });
});
