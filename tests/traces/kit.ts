import { pino } from "pino";
import { onTestFinished } from "vitest";
import { Masker } from "../../server/domain/masker.ts";
import type { Outcome } from "../../server/domain/traces.ts";
import type { Store } from "../../server/store/store.ts";
import { Traces } from "../../server/traces/traces.ts";

/** A real recorder on a store, with short ways to fill it. It is closed when the Vitest test ends. */
export async function tracesOn(store: Store) {
  const masker = new Masker();
  const traces = await Traces.load(store, masker, pino({ level: "silent" }));
  onTestFinished(() => traces.close());
  function record({
    userId = "one",
    scopeId = "one",
    client = "pi",
    server = "shop",
    tool = "read",
    args = {} as unknown,
    result = "" as unknown,
    outcome = "ok" as Outcome,
    folder = undefined as string | undefined,
    session = undefined as string | undefined,
    keyLabel = undefined as string | undefined,
  } = {}) {
    const trace = traces.begin({ kind: "call", userId, scopeId, client, folder, session, keyLabel });
    trace.endCall(trace.startCall({ kind: "tool", name: tool, server, tool, args, result }), outcome);
    trace.finish(outcome);
    return trace.summary.id;
  }
  function script(calls: object[], detail: object = {}, start: object = {}) {
    const trace = traces.begin({ kind: "script", userId: "one", scopeId: "one", client: "pi", ...start });
    for (const fields of calls) {
      const call = trace.startCall({ kind: "tool", name: "read", ...fields });
      trace.endCall(call, call.failure ? "error" : "ok");
    }
    Object.assign(trace.detail, detail);
    trace.finish(trace.detail.failure ? "error" : "ok");
    return trace.summary.id;
  }
  const ids = async (filter: object, userId = "one", managed: string[] = []) =>
    (await traces.list({ limit: 50, ...filter }, userId, managed)).map(({ id }) => id);
  return { store, masker, traces, record, script, ids };
}
