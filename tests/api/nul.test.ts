import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";
import { createScratch } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";

describe.each(["SQLite", ...(hasPostgresql ? ["PostgreSQL"] : [])])("on %s", (database) => {
  const scratch = createScratch();
  let postgresql: TestPostgresql | undefined;
  let toolyard: RunningToolyard;

  beforeAll(async () => {
    if (database === "PostgreSQL") postgresql = await startPostgresql();
    const env = postgresql && {
      TOOLYARD_DATABASE_URL: await postgresql.createDatabase(),
      TOOLYARD_SECRET: TEST_SECRET,
    };
    toolyard = await startToolyard(scratch, { env });
    await toolyard.api.post("/scopes", { slug: "shop" });
    await toolyard.addServer("echo", echoServer());
  });
  afterAll(async () => {
    await toolyard.stop();
    await postgresql?.remove();
    scratch.remove();
  });

  test.each<[string, string, object?]>([
    ["POST", "/scopes/me/keys", { label: "a\0b" }],
    ["POST", "/scopes/me/keys", { folder: "/a\0b" }],
    ["POST", "/scopes", { slug: "other", name: "a\0b" }],
    ["PATCH", "/scopes/shop", { name: "a\0b" }],
    ["DELETE", "/scopes/me/secrets/a%00b"],
    ["GET", "/scopes/me/history?server=a%00b"],
  ])("%s %s refuses a NUL in a name: %j", async (method, path, body) => {
    expect(await toolyard.api.request(method, path, body)).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringContaining("NUL") } },
    });
  });

  test("an encrypted value may hold a NUL, and its line in the audit log has none", async () => {
    const { api } = toolyard;
    const script = { name: "odd", description: "Odd", code: "return 'a\0b'" };
    expect(await api.post("/scopes/me/scripts", script)).toMatchObject(script);
    await api.patch("/scopes/me/servers/echo", { entry: { "a\0b": 1 } });
    expect((await api.get("/audit?limit=1")).events).toMatchObject([{ action: "Changed the server echo: a\uFFFDb" }]);
  });
});
