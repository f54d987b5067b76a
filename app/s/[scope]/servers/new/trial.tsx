import { type ReactNode, useEffect, useRef, useState } from "react";
import { answerOf } from "../../../../../server/domain/api-answer.ts";
import { asToolyardError, ToolyardError } from "../../../../../server/domain/errors.ts";
import type { ServerEntry, ServerOptions } from "../../../../../server/domain/server-entry.ts";
import { plural, shorten } from "../../../../../server/domain/text.ts";
import type { TrialEvent } from "../../../../../server/tools/servers/trial.ts";
import type { LogLine } from "../../../../../server/upstream/server-log.ts";
import { scopeApi } from "../../../../client/api.ts";
import { useScope } from "../../../../client/session.ts";
import { Button } from "../../../../components/button.tsx";
import { LogView } from "../../../../components/log-view.tsx";
import { ErrorNotice, Notice } from "../../../../components/notice.tsx";

const LINES_KEPT = 200;
const TOOL_NAMES_MAX_CHARS = 400;

interface Progress {
  lines: LogLine[];
  done?: Extract<TrialEvent, { done: unknown }>["done"];
  /** Why the trial could not be made. */
  error?: ToolyardError;
}

export interface Trial extends Progress {
  pending: boolean;
  run(): void;
  reset(): void;
}

async function* eventsOf(response: Response): AsyncGenerator<TrialEvent> {
  if (!response.ok) await answerOf(Promise.resolve(response));
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line) as TrialEvent);
  }
}

/** Connects to a server without saving it. An outcome is shown only for the settings that it was had with. */
export function useTrial(name: string, entry: ServerEntry, confine?: ServerOptions["confine"]): Trial {
  const { slug: scope } = useScope();
  const subject = JSON.stringify([name, { ...entry, description: undefined }, confine]);
  const [state, setState] = useState<Progress & { subject: string }>();
  const running = useRef<AbortController>(undefined);
  if (state && state.subject !== subject) setState(undefined);
  useEffect(() => () => running.current?.abort(), [subject]);

  async function follow({ signal }: AbortController): Promise<void> {
    let lines: LogLine[] = [];
    setState({ subject, lines });
    try {
      for await (const event of eventsOf(
        await scopeApi.trials.$post({ param: { scope }, json: { name, entry, confine } }, { init: { signal } }),
      )) {
        if ("done" in event) return setState({ subject, lines, done: event.done });
        lines = [...lines.slice(1 - LINES_KEPT), event.log];
        setState({ subject, lines });
      }
      throw new ToolyardError("server_down", "The test was cut short. Try again.");
    } catch (error) {
      if (!signal.aborted) setState({ subject, lines, error: asToolyardError(error) });
    }
  }
  return {
    lines: [],
    ...state,
    pending: state !== undefined && !state.done && !state.error,
    run: () => void follow((running.current = new AbortController())),
    reset: () => (running.current?.abort(), setState(undefined)),
  };
}

export function TrialOutcome({ trial: { pending, lines, done, reset } }: { trial: Trial }): ReactNode {
  if (pending)
    return (
      <>
        <Notice tone="accent" title="Connecting…" action={<Button onClick={reset}>Stop</Button>}>
          A first start can take a minute while its package is installed.
        </Notice>
        {lines.length > 0 && <LogView lines={lines} />}
      </>
    );
  if (!done) return null;
  if (done.state === "needs-auth")
    return (
      <Notice tone="warning" title="It answers, and asks for a sign-in">
        Add it, then sign in from its page.
      </Notice>
    );
  if (done.state === "failed")
    return <ErrorNotice title="It did not connect" error={done.problem ?? { message: "It gave no reason." }} />;
  return (
    <div role="status">
      <Notice tone="success" title={`It works, with ${plural(done.tools.length, "tool")}`}>
        <span className="hint">{shorten(done.tools.join(", "), TOOL_NAMES_MAX_CHARS)}</span>
      </Notice>
    </div>
  );
}
