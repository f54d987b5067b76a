import { useEffect, useState } from "react";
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

/** One run at a time. Closing its request stops the script, and so does leaving the page. */
export function useRun(scope: string): Run {
  const [attempt, setAttempt] = useState<Attempt>();
  const request = attempt?.request;
  useEffect(() => () => request?.abort(), [request]);

  function start(json: RunRequest): void {
    const request = new AbortController();
    const { signal } = request;
    const update = (change: Partial<Attempt>): void =>
      setAttempt((now) => (now?.request === request && now.state === "running" ? { ...now, ...change } : now));
    setAttempt({ state: "running", request });
    const follow = async (): Promise<void> => {
      const response = await scopeApi.runs.$post(
        { param: { scope }, json: { ...json, early: true } },
        { init: { signal } },
      );
      update({ traceId: Number(response.headers.get("toolyard-trace-id")) || undefined });
      const answer = await answerOf(Promise.resolve(response));
      if ("error" in answer) throw new Error(String(answer.error));
      update({ state: "ended", traceId: answer.traceId });
    };
    follow().catch((error: unknown) => signal.aborted || update({ state: "ended", error: asToolyardError(error) }));
  }
  function stop(): void {
    request?.abort();
    setAttempt(attempt && { ...attempt, state: "stopped" });
  }
  return { start, stop, state: attempt?.state, error: attempt?.error, traceId: attempt?.traceId };
}
