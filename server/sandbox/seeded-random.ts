import { hash, randomUUID } from "node:crypto";

/** Sixteen bytes that only the seed's holder can foretell. */
export function bytesFrom(seed: string, purpose: string): Buffer {
  return hash("sha256", `${seed} ${purpose}`, "buffer").subarray(0, 16);
}

/** A script's version 4 UUID with that number. */
export function uuidFrom(seed: string | undefined, count: number): string {
  if (seed === undefined) return randomUUID();
  const bytes = bytesFrom(seed, `uuid ${count}`);
  bytes[6] = (bytes[6]! & 0x0f) | 0x40;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
