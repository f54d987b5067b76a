import { hash } from "node:crypto";
import { rounded } from "./json.ts";
import { inTurns } from "./large-json.ts";
import { remembered } from "./objects.ts";
import { isJsonObject, type ToolDefinition } from "./tools.ts";

/** All that a server tells a model about itself. */
export interface Definitions {
  tools: readonly ToolDefinition[];
  instructions?: string;
}

/** Accepted definitions, as hashes. */
export interface Hashes {
  tools: Record<string, string>;
  instructions?: string;
}

/** What a server's definitions must match. Where there are both, they must match both. */
export interface Pin {
  /** Changes whenever the rest does. */
  version: string;
  accepted?: Hashes;
  locked?: Hashes;
  /** Why the lockfile cannot be read. Then nothing matches. */
  problem?: string;
}

/** Why a pin holds a definition back. */
export type PinMismatch = "new" | "changed" | "not-locked" | "broken-lockfile";

const hashes = new WeakMap<ToolDefinition, string>();

export function withSortedKeys(value: unknown): unknown {
  return isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** The order of keys does not count, nor how a number is spelled. */
export function digestOf(value: unknown): string {
  const sorted = (_: string, inner: unknown): unknown => withSortedKeys(inner);
  return `sha256-${hash("sha256", JSON.stringify(rounded(value), sorted), "base64")}`;
}

export function definitionHash(definition: ToolDefinition): string {
  return remembered(hashes, definition, () => digestOf(definition));
}

/** So that whatever compares them with a pin next holds nobody up. */
export async function hashAhead(definitions: readonly ToolDefinition[]): Promise<void> {
  for await (const some of inTurns(definitions)) some.forEach(definitionHash);
}

export function hashesOf({ tools, instructions }: Definitions): Hashes {
  return {
    ...(instructions && { instructions: digestOf(instructions) }),
    tools: Object.fromEntries(tools.map((tool) => [tool.name, definitionHash(tool)])),
  };
}

export function toolMismatch(pin: Pin, definition: ToolDefinition): PinMismatch | undefined {
  const { name } = definition;
  return mismatch(pin, definitionHash(definition), ({ tools }) =>
    Object.hasOwn(tools, name) ? tools[name] : undefined,
  );
}

export function instructionsMismatch(pin: Pin, instructions: string | undefined): PinMismatch | undefined {
  return instructions ? mismatch(pin, digestOf(instructions), (known) => known.instructions) : undefined;
}

function mismatch(
  { accepted, locked, problem }: Pin,
  digest: string,
  expected: (known: Hashes) => string | undefined,
): PinMismatch | undefined {
  if (problem) return "broken-lockfile";
  if (accepted && expected(accepted) !== digest) return expected(accepted) ? "changed" : "new";
  return locked && expected(locked) !== digest ? "not-locked" : undefined;
}
