import { goesThroughToolyard } from "../../domain/confinement.ts";
import type { ExposureSettings } from "../../domain/exposure.ts";
import { sameValue } from "../../domain/merge.ts";
import { readOnlyEntry } from "../../domain/read-only.ts";
import { addressOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import { secretsInEntry } from "../../domain/secrets.ts";
import { beyondPi, isOverride, type ServerEntry, transportOf, withFieldsOf } from "../../domain/server-entry.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import { secretNamesIn } from "../../team/scopes/secrets.ts";

/** `gateway` replaces the file's entries with a single one for the scope's gateway. */
export type LinkMode = "native" | "gateway";

/** An entry that is to point at Toolyard. Without `server` it is the whole gateway. */
export interface WantedOutput {
  name: string;
  url: string;
  scope: string;
  server?: string;
  /** The rules of a read-only server, for a file that still holds its native entry. */
  rules?: ExposureSettings;
}

export interface FilePlan {
  wanted: Map<string, ServerEntry>;
  outputs: WantedOutput[];
  /** The names under which the file does not get a server's own entry, or gets it with other rules. */
  standIns: string[];
  notices: string[];
}

export interface PlanInput {
  scope: Scope;
  mode: LinkMode;
  /** Undefined while unlinking: nothing may point at Toolyard afterwards. */
  gatewayUrl: string | undefined;
  toolsOf(server: StoredServer): readonly ToolDefinition[];
  /** What a person has put in the file under a name. That stays, also where Toolyard would not have written it. */
  known?(name: string): ServerEntry[];
  /** The gateway's entry as the file has it. Someone may have given it a longer timeout, say. */
  gatewayEntry?: ServerEntry;
  /** Whether the person whose Pi reads the file has let this server, as it is now, have their secrets. */
  isGranted?(server: StoredServer): boolean;
}

/** What Pi still applies itself when the calls go through Toolyard. */
export const THROUGH_FIELDS = ["description", "enabled", "timeout", "exposure", "toolExposure"] as const;

const GO_THROUGH = "To use it in Pi, switch on Through Toolyard for it.";

export function gatewayEntryName(scope: Scope): string {
  return scope.kind === "project" ? `toolyard-${scope.slug}` : "toolyard";
}

/** The gateway cannot stand in for a Pi provider's credential, nor for a patch of someone's own server. */
export function canGoThrough(entry: ServerEntry): boolean {
  return !entry.auth && !isOverride(entry);
}

/** Why a server's own entry is not written. */
function heldBackBecause({ scope, isGranted, ...input }: PlanInput, server: StoredServer): string | undefined {
  const { entry, name, options } = server;
  const known = input.known?.(name) ?? [];
  if (options.confine) return `Pi would start it without its confinement. ${GO_THROUGH}`;
  const beyond = beyondPi(entry);
  if (beyond && !known.some((it) => beyondPi(it) === beyond)) return `it ${beyond}, which Pi cannot do. ${GO_THROUGH}`;
  if (scope.kind === "personal" || known.some((it) => sameValue(transportOf(entry), transportOf(it)))) return undefined;
  // Pi would fill these in from the owner's environment, whoever chose where they go.
  if (secretNamesIn(entry).length > 0 && isGranted?.(server) === false)
    return "it uses secrets, and someone else set its command or URL. The owner can allow that under Secrets.";
  const secrets = known.flatMap((it) => secretsInEntry(it));
  if (secretsInEntry(entry).some((secret) => !secrets.includes(secret)))
    return `it seems to hold a secret, and the whole team can read this file. ${GO_THROUGH}`;
  return undefined;
}

function nativeNotices({ toolsOf }: PlanInput, server: StoredServer): string[] {
  const { name, entry, options } = server;
  const { descriptions = {}, approvals = [], pinned, readOnly = false } = options;
  const inUse = {
    "your tool descriptions": Object.keys(descriptions).length,
    "your approval rules": approvals.length,
    "your pin": pinned,
  };
  const unseen = Object.entries(inUse).flatMap(([what, isSet]) => (isSet ? [what] : []));
  const isUnlisted = readOnly && toolsOf(server).length === 0;
  return [
    beyondPi(entry) !== undefined && `Pi cannot use "${name}", which ${beyondPi(entry)}. ${GO_THROUGH}`,
    unseen.length > 0 &&
      `Pi connects to "${name}" directly, so it ignores ${unseen.join(" and ")}. To change that, switch on Through Toolyard.`,
    isUnlisted &&
      `"${name}" is read-only, and Pi gets none of its tools until Toolyard has connected to it and seen which only read.`,
  ].filter((notice) => notice !== false);
}

/** A server's entry for a Pi that connects to it itself. */
export function nativeEntry({ toolsOf }: PlanInput, server: StoredServer): ServerEntry {
  return server.options.readOnly ? readOnlyEntry(server.entry, toolsOf(server)) : server.entry;
}

/** The entries that a scope's file should hold, on the host and on a laptop alike. It reads and writes nothing. */
export function planFile(input: PlanInput): FilePlan {
  const { scope, gatewayUrl } = input;
  const plan: FilePlan = { wanted: new Map(), outputs: [], standIns: [], notices: [] };
  const allThrough = gatewayUrl !== undefined && input.mode === "gateway";
  for (const server of scope.servers) {
    const { name, entry, options } = server;
    const goesThrough = gatewayUrl !== undefined && canGoThrough(entry) && (allThrough || goesThroughToolyard(options));
    const reason = goesThrough ? undefined : heldBackBecause(input, server);
    if (goesThrough || reason || options.readOnly) plan.standIns.push(name);
    if (reason) plan.notices.push(`"${name}" is left out of the file, because ${reason}`);
    else if (!goesThrough) {
      plan.wanted.set(name, nativeEntry(input, server));
      plan.notices.push(...nativeNotices(input, server));
    } else if (!allThrough) {
      const url = `${gatewayUrl}/servers/${name}`;
      const rules = options.readOnly ? withFieldsOf(nativeEntry(input, server), ["exposure", "toolExposure"], {}) : {};
      plan.wanted.set(name, withFieldsOf(entry, THROUGH_FIELDS, { url }));
      plan.outputs.push({ name, url, scope: addressOf(scope), server: name, rules });
    }
  }
  const name = gatewayEntryName(scope);
  if (allThrough && plan.wanted.has(name))
    plan.notices.push(`Toolyard cannot add its own entry, because a server is called "${name}". Rename that server.`);
  else if (allThrough) {
    plan.wanted.set(name, { ...input.gatewayEntry, url: gatewayUrl, exposure: "direct" });
    plan.outputs.push({ name, url: gatewayUrl, scope: addressOf(scope) });
    plan.standIns.push(name);
  }
  return plan;
}
