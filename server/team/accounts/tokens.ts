import { hash, randomBytes } from "node:crypto";

export function randomToken(): string {
  return randomBytes(32).toString("base64url");
}

/** A fast hash is enough: a random token cannot be guessed from a list. */
export function hashToken(token: string): string {
  return hash("sha256", token, "base64url");
}
