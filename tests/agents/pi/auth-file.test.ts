import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AuthFile, authKey } from "../../../server/agents/pi/auth-file.ts";
import { withRefreshLock } from "../../../server/files/locks.ts";
import { freshScratch } from "../../support/fresh.ts";
import { readJson, writeFile } from "../../support/scratch.ts";

const shop = { name: "my-shop", url: "http://127.0.0.1:4210/mcp" };
const KEY = "mcp__my_shop|http://127.0.0.1:4210/mcp";
const tokens = { access_token: "access", token_type: "Bearer" };

function freshFile(content?: string | object) {
  const file = new AuthFile(freshScratch().agentDir);
  if (content !== undefined) writeFile(file.path, content);
  return file;
}

test("keys an entry and names its refresh lock as Pi does", async () => {
  expect(authKey(shop)).toBe(KEY);
  expect(authKey({ name: "a", url: "HTTPS://Example.com" })).toBe("mcp__a|https://example.com/");
  const { agentDir } = freshScratch();
  expect(await withRefreshLock(agentDir, KEY, async () => readdirSync(agentDir))).toContain(
    "mcp-auth-refresh-ec525c4173951ae2.lock",
  );
  expect(readdirSync(agentDir)).toEqual(["settings.json"]);
});

test("reading or deleting from a missing file creates nothing, and a write makes it private", async () => {
  const folder = join(freshScratch().root, "new/agent");
  const file = new AuthFile(folder);
  expect(await file.read(shop)).toBeUndefined();
  await file.update(shop, () => undefined);
  expect(existsSync(folder)).toBe(false);
  await file.update(shop, () => ({ tokens }));
  expect(readJson(file.path)).toEqual({ [KEY]: { tokens, serverUrl: shop.url } });
  expect(statSync(file.path).mode & 0o777).toBe(0o600);
});

test("keeps a symlink, unknown keys and their order", async () => {
  const file = freshFile();
  const real = `${file.path}.real`;
  writeFile(real, { before: 1, [KEY]: { note: "mine" }, after: 2 });
  symlinkSync(real, file.path);
  await file.update(shop, (entry) => ({ ...entry, tokens }));
  expect(lstatSync(file.path).isSymbolicLink()).toBe(true);
  expect(Object.entries(readJson(real))).toEqual([
    ["before", 1],
    [KEY, { note: "mine", tokens, serverUrl: shop.url }],
    ["after", 2],
  ]);
  expect(statSync(real).mode & 0o777).toBe(0o600);
  await file.update(shop, () => undefined);
  expect(readJson(real)).toEqual({ before: 1, after: 2 });
});

test("reads an entry under its old key without writing, and moves it on a change", async () => {
  const text = JSON.stringify({ [shop.url]: { tokens } });
  const file = freshFile(text);
  expect(await file.read(shop)).toEqual({ tokens });
  await file.update(shop, (entry) => entry);
  expect(readFileSync(file.path, "utf8")).toBe(text);
  await file.update(shop, (entry) => ({ ...entry, tokensExpireAt: 1 }));
  expect(Object.keys(readJson(file.path))).toEqual([KEY]);
});

test.each(['{"a": hush-hush}', "[]", "null"])("never overwrites or quotes the broken file %s", async (text) => {
  const file = freshFile(text);
  const refusal = { code: "conflict", message: expect.not.stringContaining("hush") };
  await expect(file.read(shop)).rejects.toMatchObject(refusal);
  await expect(file.update(shop, () => ({ tokens }))).rejects.toMatchObject(refusal);
  expect(readFileSync(file.path, "utf8")).toBe(text);
  expect(existsSync(`${file.path}.lock`)).toBe(false);
});

test("waits for whoever holds the lock, and takes over a stale one", async () => {
  const file = freshFile("");
  const lock = `${file.path}.lock`;
  mkdirSync(lock);
  const updated = file.update(shop, () => ({ tokens }));
  writeFile(file.path, { theirs: true });
  rmdirSync(lock);
  await updated;
  expect(Object.keys(readJson(file.path))).toEqual(["theirs", KEY]);
  mkdirSync(lock);
  utimesSync(lock, 0, 0);
  expect(await file.read(shop)).toMatchObject({ tokens });
});
