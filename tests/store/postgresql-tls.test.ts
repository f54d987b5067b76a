import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { withSslMode } from "../../server/store/postgresql-tls.ts";
import { createPool } from "../../server/store/postgresql.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "../support/fresh.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";

const VERIFIED = ["verify-full", "verify-ca", "require", "prefer", "allow"];

/** What `pg` would do, without connecting. `{}` is TLS with Node's own checks. */
const tlsOf = (url: string, environment = {}) => new pg.Client(withSslMode(url, environment)).ssl;

test.each([
  ["postgres://u@db.example/yard", {}, {}],
  ["postgres://u@db.example/yard?sslmode=#end", {}, {}],
  ["postgres://u@localhost/yard?host=db.example", {}, {}],
  ["postgres:///yard", { PGHOST: "db.example" }, {}],
  ["postgres://u@db.example/yard?sslmode=disable", { PGSSLMODE: "require" }, false],
  ["postgres://u@db.example/yard", { PGSSLMODE: "disable" }, false],
  ["postgres://u@localhost/yard", { PGSSLMODE: "allow" }, {}],
  ["postgres://u@localhost/yard?ssl=true", {}, true],
  ["postgres://u@localhost/yard", {}, false],
  ["postgres://u@[::1]/yard", {}, false],
  ["postgres:///yard?host=/run/postgresql", {}, false],
  ["postgres://u@%2Frun%2Fpostgresql/yard", {}, false],
])("%s with %j has the TLS settings %j", (url, environment, expected) => {
  expect(tlsOf(url, environment)).toEqual(expected);
});

test("a mistyped mode is refused, in the URL and in the environment", () => {
  expect(() => tlsOf("postgres://db.example/yard?sslmode=disabled")).toThrow('"disabled" is not an sslmode');
  expect(() => tlsOf("postgres://localhost/yard", { PGSSLMODE: "verify_full" })).toThrow("is not an sslmode");
});

describe.skipIf(!hasPostgresql)("against PostgreSQL", () => {
  let postgresql: TestPostgresql;
  let url: string;
  beforeAll(async () => {
    postgresql = await startPostgresql();
    url = await postgresql.createDatabase();
  });
  afterAll(() => postgresql.remove());

  async function isEncrypted(address: string) {
    const pool = createPool(address, 1);
    const { rows } = await pool
      .query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
      .finally(() => pool.end());
    return rows[0].ssl;
  }

  function open(databaseUrl: string) {
    const home = freshScratch().toolyardHome;
    mkdirSync(home);
    return Store.open({ home, databaseUrl, secret: TEST_SECRET });
  }

  test("no mode that asks for TLS falls back to clear text, and the error says what to set", async () => {
    for (const mode of [...VERIFIED, "no-verify"])
      await expect(open(`${url}?sslmode=${mode}`)).rejects.toThrow(/does not support SSL.*sslmode=disable/);
    await expect(open(`${url}?sslrootcert=/missing.pem`)).rejects.toThrow(/cannot be opened.*missing\.pem/);
  });

  test("each mode checks the authority and the name as docs/operations.md says, and prints no warning", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    const [key, certificate] = [join(postgresql.data, "server.key"), join(postgresql.data, "server.crt")];
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=yard -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "ignore" });
    const { uid, gid } = statSync(postgresql.data);
    chownSync(key, uid, gid);
    await postgresql.query(url, "ALTER SYSTEM SET ssl = on");
    await postgresql.stop();
    await postgresql.start();

    const otherName = url.replace("127.0.0.1", "localhost");
    for (const mode of VERIFIED) {
      const trusting = `?sslmode=${mode}&sslrootcert=${certificate}`;
      expect(await isEncrypted(url + trusting)).toBe(true);
      await expect(isEncrypted(`${url}?sslmode=${mode}`)).rejects.toThrow("self-signed");
      await expect(isEncrypted(otherName + trusting)).rejects.toThrow("does not match");
    }
    expect(await isEncrypted(`${otherName}?sslmode=no-verify`)).toBe(true);
    expect(await isEncrypted(`${otherName}?uselibpqcompat=true&sslmode=require`)).toBe(true);
    expect(await isEncrypted(`${url}?sslmode=disable`)).toBe(false);
    expect(await isEncrypted(url)).toBe(false);
    expect(warn).not.toHaveBeenCalled();
  });
});
