import { useEffect, useState } from "react";
import { answerOf } from "../../../../server/model/api-answer.ts";
import { asToolyardError, type ToolyardError } from "../../../../server/model/errors.ts";
import { api, scopeApi } from "../../../client/api.ts";
import { useSession } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";

type RunRequest = Parameters<typeof scopeApi.runs.$post>[0]["json"];

interface Attempt {
  startedAt: number;
  state: "running" | "stopped" | "ended";
  request: AbortController;
  traceId?: number;
  error?: ToolyardError;
}

interface Run extends Partial<Pick<Attempt, "state" | "traceId" | "error">> {
  start(json: RunRequest): void;
  stop(): void;
}

/** One run at a time. Closing its request stops the script, and so does leaving the page. */
export function useRun(scope: string): Run {
  const { person } = useSession();
  const [attempt, setAttempt] = useState<Attempt>();
  const request = attempt?.request;
  useEffect(() => () => request?.abort(), [request]);

  // The answer names the trace only at the end. Until then it is this person's newest running script from the panel.
  const query = { scope, kind: "script", outcome: "running", client: "Toolyard panel" } as const;
  const running = useApi(["playground-run", attempt?.startedAt], ["traces"], () => api.traces.$get({ query }), {
    enabled: attempt?.state === "running",
  });
  const runningId = running.data?.traces.find(({ userId }) => userId === person.id)?.id;

  function start(json: RunRequest): void {
    const started: Attempt = { startedAt: Date.now(), state: "running", request: new AbortController() };
    const { signal } = started.request;
    setAttempt(started);
    answerOf(scopeApi.runs.$post({ param: { scope }, json }, { init: { signal } })).then(
      ({ traceId }) => setAttempt({ ...started, state: "ended", traceId }),
      (error: unknown) => signal.aborted || setAttempt({ ...started, state: "ended", error: asToolyardError(error) }),
    );
  }
  function stop(): void {
    request?.abort();
    setAttempt(attempt && { ...attempt, state: "stopped", traceId: runningId });
  }
  return {
    start,
    stop,
    state: attempt?.state,
    error: attempt?.error,
    traceId: attempt?.state === "running" ? runningId : attempt?.traceId,
  };
}
