import type { StoredTrace } from "../domain/traces.ts";

/** In an older trace, the call that started a saved script is stored as if the script had made it. */
export function withOwnRunMarked(trace: StoredTrace): StoredTrace {
  const { item, detail } = trace;
  const first = detail.calls[0];
  const isOwnRun = first?.kind === "tool" && first.server === "" && first.line === undefined;
  if (!isOwnRun || item.kind !== "script" || !detail.args || detail.importedFrom) return trace;
  return {
    item: {
      ...item,
      script: first.tool,
      tools: item.tools.slice(1),
      calls: item.calls - 1,
      failedCalls: item.failedCalls - Number(first.outcome === "error"),
    },
    detail: { ...detail, calls: detail.calls.with(0, { ...first, kind: "script" }) },
  };
}
