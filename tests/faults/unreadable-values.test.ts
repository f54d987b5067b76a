import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Cipher } from "../../server/store/cipher.ts";
import { furnish, moveDatabase, NO_MACHINE, SECRET } from "../fixtures/stored/machine.ts";
import { unpack } from "../fixtures/stored/unpack.ts";
import { freshScratch } from "../support/fresh.ts";
import { startToolyard } from "../support/toolyard.ts";

const MISFIT = new Cipher(SECRET).seal([["fits no kind"]]);

test("Toolyard starts when no stored value can be read, keeps them, and lets nothing through for want of a rule", async () => {
  const scratch = freshScratch();
  furnish(scratch);
  const file = unpack("0.1.0-f10bff9.db", join(scratch.toolyardHome, "toolyard.db"));
  moveDatabase(file, NO_MACHINE, scratch.root);
  const before = new Sqlite(file);
  before.prepare(`UPDATE "Document" SET "value" = ?, "expiresAt" = NULL WHERE "kind" <> 'installation'`).run(MISFIT);
  before.close();

  const { api, stop } = await startToolyard(scratch);
  onTestFinished(async () => void (await stop()));
  const failureOf = async (method: string, path: string, body?: object) =>
    JSON.stringify((await api.request(method, path, body)).body);
  expect(await failureOf("GET", "/secrets/TOKEN")).toMatch(/The stored secret .* TOKEN.* cannot be read/);
  expect(await failureOf("GET", "/scopes/shop/approval-rules")).toMatch(/own-tool-rules .* cannot be read/);
  expect(await failureOf("POST", "/scopes/me/calls", { name: "notes__read", arguments: {} })).toMatch("cannot be read");
  expect(await failureOf("GET", "/links")).toMatch(/The stored link .* cannot be read/);

  const after = new Sqlite(file, { readonly: true });
  onTestFinished(() => void after.close());
  const left = (table: string) => after.prepare(`SELECT count(*) FROM ${table} "value" = ?`).pluck().get(MISFIT);
  expect(["Secret", "SecretGrant", "Link", "SavedScript"].map((table) => left(`${table} WHERE`))).toEqual([2, 6, 2, 2]);
  expect(left("Document WHERE kind IN ('pin', 'narrowing', 'password', 'oauth-sign-in', 'preference') AND")).toBe(9);

  await api.put("/scopes/me/secrets/TOKEN", { value: "entered again" });
  expect((await api.get("/secrets/TOKEN")).value).toBe("entered again");
});
