import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, globSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { findProgram } from "./programs.ts";
import { freePort } from "./processes.ts";

const initdb = findProgram("initdb", "PostgreSQL", globSync("/usr/lib/postgresql/*/bin"));
export const hasPostgresql = initdb !== undefined;
export const TEST_SECRET = "a secret that only tests use";
const NOBODY = 65_534;

/** A PostgreSQL of the test's own, on loopback. */
export async function startPostgresql() {
  const folder = mkdtempSync(join(tmpdir(), "yard-pg-"));
  const data = join(folder, "data");
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  await promisify(execFile)(
    initdb!,
    ["-D", data, "-U", "toolyard", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
    { ...user, cwd: folder },
  );
  const port = await freePort();
  const urlOf = (database: string) => `postgres://toolyard@127.0.0.1:${port}/${database}`;
  let server: ReturnType<typeof spawn>;
  let databases = 0;

  async function query(url: string, text: string) {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }
  async function start() {
    const flags = ["-D", data, "-h", "127.0.0.1", "-p", String(port), "-k", "", "-F"];
    server = spawn(join(dirname(initdb!), "postgres"), flags, { ...user, cwd: folder, stdio: "ignore" });
    while (!(await query(urlOf("postgres"), "SELECT").catch(() => undefined))) {
      if (server.exitCode !== null) throw new Error("PostgreSQL did not start");
      await sleep(50);
    }
  }
  async function stop() {
    if (existsSync(join(data, "postmaster.pid")) && server.kill("SIGINT")) await once(server, "exit");
  }
  await start();
  return {
    start,
    stop,
    query,
    /** Its data folder, where it looks for `server.crt` and `server.key`. */
    data,
    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${++databases}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    remove: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}

export type TestPostgresql = Awaited<ReturnType<typeof startPostgresql>>;
