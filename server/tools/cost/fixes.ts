import type { Exposure } from "../../domain/exposure.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { difference, type Draft, type MeteredScope, type Tokens, totalOf } from "./meter.ts";
import type { WeighedServer } from "./weighed-server.ts";

/** One edit of a server. `patch` is the body of that edit, so it meets the same checks, history and undo as any other. */
export interface Fix {
  server: string;
  label: string;
  patch: { entry: NonNullable<Draft["entry"]>; revision: number };
  /** In each request. Negative is a saving. */
  change: Tokens;
}

export interface Advice {
  /** Stays the same for as long as the advice does. */
  id: string;
  kind: "make-direct" | "unused-direct" | "empty-search" | "no-description";
  title: string;
  evidence: string;
  /** Alternatives, the likeliest first. */
  fixes: Fix[];
}

export type FixMaker = (server: WeighedServer, label: string, entry: Fix["patch"]["entry"]) => Promise<Fix>;

export async function fixMaker(scope: MeteredScope): Promise<FixMaker> {
  const before = totalOf(await scope.read());
  return async (server, label, entry) => ({
    server: server.reached.name,
    label,
    patch: { entry, revision: server.reached.stored.revision },
    change: difference(totalOf(await scope.read(await scope.drafted(server, { entry }))), before),
  });
}

/** An exact name wins over every pattern, so the order of the other rules can stay. */
export function withRules(
  entry: ServerEntry,
  tools: readonly string[],
  exposure: Exposure,
): ServerEntry["toolExposure"] {
  return { ...entry.toolExposure, ...Object.fromEntries(tools.map((tool) => [tool, exposure])) };
}
