import type { TraceDetail, TraceSummary, Usage } from "../domain/traces.ts";

export const HOUR_MS = 3_600_000;

/** Adds up the calls of the traces in one write, by person, tool and hour. */
export class UsageTally {
  readonly #byKey = new Map<string, Usage>();
  #last: Usage | undefined;

  add(summary: TraceSummary, detail: TraceDetail): void {
    if (detail.replayOf !== undefined) return;
    let resultChars = 0;
    for (const { kind, server, tool, outcome, durationMs, result } of detail.calls) {
      if ((kind !== "tool" && kind !== "script") || tool === undefined) continue;
      this.#count(summary, server ?? "", tool, outcome === "error", durationMs);
      if (kind === "tool") resultChars += result?.chars ?? 0;
    }
    if (summary.kind === "call") return;
    const usage = this.#count(
      summary,
      "",
      summary.kind === "script" ? "codemode" : "tool_search",
      summary.outcome === "error",
      summary.durationMs,
    );
    usage.keptOutChars += Math.max(0, resultChars - (detail.output?.chars ?? 0));
  }

  rows(): Usage[] {
    return [...this.#byKey.values()];
  }

  #count(
    { userId, scopeId, startedAt }: TraceSummary,
    server: string,
    tool: string,
    failed: boolean,
    durationMs?: number | null,
  ): Usage {
    const hour = Math.floor(startedAt / HOUR_MS);
    let usage = this.#last;
    // Most calls repeat the one before, and comparing is quicker than making a key.
    const repeats =
      usage?.tool === tool && usage.server === server && usage.userId === userId && usage.scopeId === scopeId;
    if (!repeats || usage?.hour !== hour) {
      const key = `${hour} ${userId} ${scopeId} ${server} ${tool}`;
      usage = this.#byKey.get(key) ?? {
        hour,
        userId,
        scopeId,
        server,
        tool,
        calls: 0,
        errors: 0,
        totalMs: 0,
        keptOutChars: 0,
      };
      this.#byKey.set(key, (this.#last = usage));
    }
    usage.calls++;
    if (failed) usage.errors++;
    usage.totalMs += durationMs ?? 0;
    return usage;
  }
}
