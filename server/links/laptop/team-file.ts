import { hash } from "node:crypto";
import type { ServerEntry } from "../../model/server-entry.ts";
import { isJsonObject } from "../../model/tools.ts";
import type { WantedOutput } from "../file-plan.ts";

/** What one scope's mcp.json should hold. A project's is the same for everybody. */
export interface TeamFile {
  entries: [name: string, entry: ServerEntry][];
  outputs: WantedOutput[];
  notices: string[];
}

export interface AccessToken {
  name: string;
  url: string;
  token: string;
  /** Epoch milliseconds. */
  expiresAt?: number;
  scope?: string;
}

/** All that a member's machine is told about one scope. Only `entries` goes into an mcp.json. */
export interface MembersFile extends TeamFile {
  tokens: AccessToken[];
  /** Names only. */
  ownSecrets: string[];
  sharedSecrets: string[];
  /** The servers that refer to a secret of the member's, and have not been granted it as they are now. */
  ungranted: string[];
}

/** Equal for two entries exactly when Pi reads them alike. */
export function entryDigest(entry: unknown): string {
  const ordered = (key: string, value: unknown): unknown =>
    isJsonObject(value) && key !== "toolExposure"
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return hash("sha256", JSON.stringify(entry, ordered));
}
