import { hash } from "node:crypto";
import { withSortedKeys } from "../../../domain/pins.ts";
import { type ServerEntry, transportOf } from "../../../domain/server-entry.ts";
import type { FilePlan } from "../file-plan.ts";
import type { AccessToken } from "../link-keys.ts";

/** What one scope's mcp.json should hold. A project's is the same for everybody. */
export interface TeamFile extends Omit<FilePlan, "wanted"> {
  entries: [name: string, entry: ServerEntry][];
}

/** All that a member's machine is told about one scope. Only `entries` goes into an mcp.json. */
export interface MembersFile extends TeamFile {
  tokens: AccessToken[];
  /** By name. They tell a rename from a removal. */
  identities: [name: string, identity: string][];
  /** Names only. */
  ownSecrets: string[];
  sharedSecrets: string[];
  /** The servers that refer to a secret of the member's, and have not been granted it as they are now. */
  ungranted: string[];
}

/** Equal for two entries exactly when Pi reads them alike. */
export function entryDigest(entry: unknown): string {
  const ordered = (key: string, value: unknown): unknown => (key === "toolExposure" ? value : withSortedKeys(value));
  return hash("sha256", JSON.stringify(entry, ordered));
}

/** Stands for exactly these transport fields of this server in this file. */
export const questionId = (path: string, server: string, entry: ServerEntry | undefined): string =>
  entryDigest([path, server, entry && transportOf(entry)]);
