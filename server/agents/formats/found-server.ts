import { ToolyardError } from "../../domain/errors.ts";
import type { Dialect } from "../kit/agent.ts";
import { type AgentId, agentOf } from "../agents.ts";
import type { Restrictions } from "../kit/settings/restrictions.ts";

/** `unknown` is the `mcpServers` JSON that many clients share, when nothing in it tells them apart. */
export type Format = AgentId | "unknown";

export const dialectOf = (format: Format): Dialect => (format === "unknown" ? {} : (agentOf(format).dialect ?? {}));

/** A server as it stands in the pasted text, not yet converted or checked. */
export interface FoundServer {
  name?: string;
  raw?: unknown;
  format: Format;
  /** Its env and header values are in Pi's syntax already, whatever the format. */
  hasPiValues?: boolean;
  /** What the rest of its file says about it. */
  restrictions?: Restrictions;
  warnings?: string[];
  /** Why it could not be read. */
  problem?: string;
}

export interface Findings {
  /** The kind of text, for people. */
  label: string;
  servers: FoundServer[];
}

export type Warn = (message: string) => void;

const IMPORT_MAX_SERVERS = 1000;

export function refuseTooMany(servers: readonly FoundServer[]): void {
  if (servers.length <= IMPORT_MAX_SERVERS) return;
  throw new ToolyardError("limit_exceeded", `The text holds over ${IMPORT_MAX_SERVERS} servers. Import it in parts.`);
}
