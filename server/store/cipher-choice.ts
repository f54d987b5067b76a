import { randomBytes } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, ToolyardError } from "../domain/errors.ts";
import type { Settings } from "../domain/settings.ts";
import { Cipher } from "./cipher.ts";

export type StoreSettings = Pick<Settings, "home" | "secret" | "databaseUrl">;

/** The cipher of `TOOLYARD_SECRET`, or else of the key file, which is made for a new SQLite database. */
export function chooseCipher({ home, secret, databaseUrl }: StoreSettings, sealedSample: string | undefined): Cipher {
  const keyFile = join(home, "secret.key");
  const refuse = (problem: string): ToolyardError => new ToolyardError("conflict", `${problem} Nothing was changed.`);
  // A full disk or a kill during the first start leaves the file empty, and that must not become the secret.
  if (secret === undefined && !statSync(keyFile, { throwIfNoEntry: false })?.size) {
    if (databaseUrl)
      throw refuse("With TOOLYARD_DATABASE_URL, set TOOLYARD_SECRET too, to the same value on every replica.");
    if (sealedSample !== undefined)
      throw refuse(`The database is encrypted, but ${keyFile} is missing. Put it back, or set TOOLYARD_SECRET.`);
    writeFileSync(keyFile, `${randomBytes(32).toString("base64url")}\n`, { mode: 0o600, flush: true });
  }
  const cipher = new Cipher(secret ?? readFileSync(keyFile, "utf8").trim());
  if (sealedSample === undefined || attempt(() => cipher.open(sealedSample)) !== undefined) return cipher;
  throw refuse(`${secret ? "TOOLYARD_SECRET" : keyFile} is not the secret that this database was encrypted with.`);
}
