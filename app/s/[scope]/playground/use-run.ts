import { useSyncExternalStore } from "react";
import { answerOf } from "../../../../server/domain/api-answer.ts";
import { asToolyardError, type ToolyardError } from "../../../../server/domain/errors.ts";
import { scopeApi } from "../../../client/api.ts";

type RunRequest = Parameters<typeof scopeApi.runs.$post>[0]["json"];

interface Attempt {
  state: "running" | "stopped" | "ended";
  request: AbortController;
  traceId?: number;
  error?: ToolyardError;
}

interface Run extends Partial<Pick<Attempt, "state" | "traceId" | "error">> {
  start(json: RunRequest): void;
  stop(): void;
}

/** The latest run of each place. They belong to the tab, so that they outlive a change of page. */
const attempts = new Map<string, Attempt>();
const watchers = new Set<() => void>();

function watch(onChange: () => void): () => void {
  watchers.add(onChange);
  return () => watchers.delete(onChange);
}

function askBeforeUnload(event: Event): void {
  if ([...attempts.values()].some(({ state }) => state === "running")) event.preventDefault();
}

/** One run at a time in each place. Closing its request stops the script, and so does closing the tab. */
export function useRun(scope: string, place: string): Run {
  const attempt = useSyncExternalStore(watch, () => attempts.get(place));

  function update(request: AbortController, change: Partial<Attempt>): void {
    const now = attempts.get(place);
    if (now?.request !== request || now.state !== "running") return;
    attempts.set(place, { ...now, ...change });
    for (const onChange of watchers) onChange();
  }

  function start(json: RunRequest): void {
    if (attempts.get(place)?.state === "running") return;
    const request = new AbortController();
    attempts.set(place, { state: "running", request });
    update(request, {});
    addEventListener("beforeunload", askBeforeUnload);
    const follow = async (): Promise<void> => {
      const response = await scopeApi.runs.$post(
        { param: { scope }, json: { ...json, early: true } },
        { init: { signal: request.signal } },
      );
      update(request, { traceId: Number(response.headers.get("toolyard-trace-id")) || undefined });
      const answer = await answerOf(Promise.resolve(response));
      if ("error" in answer) throw new Error(String(answer.error));
      update(request, { state: "ended", traceId: answer.traceId });
    };
    follow().catch((error: unknown) => update(request, { state: "ended", error: asToolyardError(error) }));
  }

  function stop(): void {
    if (!attempt) return;
    update(attempt.request, { state: "stopped" });
    attempt.request.abort();
  }
  return { start, stop, state: attempt?.state, error: attempt?.error, traceId: attempt?.traceId };
}
