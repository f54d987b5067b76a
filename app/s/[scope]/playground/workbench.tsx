import { History, Play, Save, Square, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { PendingApproval } from "../../../../server/domain/approvals.ts";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { MASK } from "../../../../server/domain/secrets.ts";
import { tracePath } from "../../../client/paths.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button, ButtonLink } from "../../../components/button.tsx";
import { ScriptEditor } from "../../../components/code/script-editor.tsx";
import { TextArea } from "../../../components/field.tsx";
import { ErrorNotice, Notice } from "../../../components/notice.tsx";
import { readJsonArguments } from "../../../components/schema-arguments.ts";
import { Empty, Loading } from "../../../components/states.tsx";
import { OutcomeDot } from "../../../traces/outcome.tsx";
import { CallsPanel, OutputPanel } from "../../../traces/view/trace-panels.tsx";
import { firstOfInterest, isReadable, useTrace } from "../../../traces/view/use-trace.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { useApprovals } from "../approvals/use-approvals.ts";
import { ScriptSheet } from "../scripts/script-sheet.tsx";
import type { StoredScript } from "../scripts/use-saved-scripts.ts";
import { MaskNotice } from "./mask-notice.tsx";
import { type Draft, useDraft } from "./use-draft.ts";
import { useRun } from "./use-run.ts";

interface WorkbenchProps {
  /** What was opened. Its edits are kept apart from the person's own draft, and only for this tab. */
  opened?: string;
  start: Draft;
  /** The trace that can answer the script's calls. */
  replayOf?: number;
  saved?: StoredScript;
}

export function Workbench({ opened, start, replayOf, saved }: WorkbenchProps): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const { person } = useSession();
  const place = `toolyard-playground ${person.id} ${scope} ${opened ?? ""}`;
  const [draft, edit] = useDraft(place, !opened, start);
  // A draft from before revisions were kept with it may be of any age.
  const revision = draft.code === start.code ? saved?.revision : (draft.revision ?? 0);
  const [isSaving, setSaving] = useState(false);
  const [picked, pick] = useState<number>();
  const [showsProblem, setShowsProblem] = useState(false);
  const run = useRun(scope, place);
  const waiting = useApprovals().data?.approvals.filter(({ traceId }) => traceId === run.traceId) ?? [];
  const shown = useTrace(run.state ? run.traceId : replayOf);
  const trace = shown.data && isReadable(shown.data) ? shown.data : undefined;
  const calls = trace?.detail.calls ?? [];
  const selected = picked ?? firstOfInterest(calls);
  const { args, problems } = readJsonArguments(draft.args);
  const problem = problems[""];
  const isRunning = run.state === "running";
  const canReplay = replayOf !== undefined;
  const isMasked = draft.code.includes(MASK) || draft.args.includes(MASK);
  const error = run.error ?? shown.error;

  function begin(replay: boolean): void {
    setShowsProblem(problem !== undefined);
    if (problem || isRunning || (isMasked && !replay)) return;
    pick(undefined);
    run.start({
      code: draft.code,
      args: draft.args.trim() ? args : undefined,
      replay,
      traceId: replay ? replayOf : undefined,
    });
  }
  const onKey = useEffectEvent(({ key, ctrlKey, metaKey }: KeyboardEvent) => {
    if (key === "Enter" && (ctrlKey || metaKey) && !document.querySelector("dialog[open]")) begin(canReplay);
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);

  const marks =
    trace?.detail.source?.value === draft.code
      ? { markedLine: calls[selected]?.line, failedLine: trace.detail.failure?.line }
      : {};
  const shortcut = `${navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl"} Enter`;
  return (
    <div className="trace-columns">
      <div className="stack playground-script">
        <div className="row">
          <Button
            variant="primary"
            icon={canReplay ? History : Play}
            pending={isRunning}
            disabled={isMasked && !canReplay && !isRunning}
            onClick={() => begin(canReplay)}
          >
            {canReplay ? "Replay" : "Run"}
          </Button>
          {canReplay && !isRunning && (
            <Button icon={Play} disabled={isMasked} onClick={() => begin(false)}>
              Run live
            </Button>
          )}
          {isRunning ? (
            <Button icon={Square} onClick={run.stop}>
              Stop
            </Button>
          ) : (
            <kbd className="wide-only">{shortcut}</kbd>
          )}
          <span className="grow" />
          {opened && draft.code !== start.code && (
            <Button variant="ghost" icon={Undo2} onClick={() => edit()}>
              Revert
            </Button>
          )}
          <Button icon={Save} disabled={draft.code.includes(MASK)} onClick={() => setSaving(true)}>
            {saved && canEdit ? "Save changes" : "Save as tool"}
          </Button>
        </div>
        {saved && revision !== saved.revision && (
          <Notice tone="warning">
            {saved.author} saved a newer version since this draft began. Revert drops the draft and shows that version.
          </Notice>
        )}
        {isMasked && <MaskNotice draft={draft} canReplay={canReplay} />}
        <ScriptEditor
          scope={scope}
          argumentNames={Object.keys(args ?? {})}
          value={draft.code}
          onChange={(code) => edit({ code, revision })}
          {...marks}
        />
        {(draft.args !== "" || /\bargs\b/.test(draft.code)) && (
          <TextArea
            mono
            label="Arguments"
            hint="JSON that the script reads as args, as a saved script does."
            placeholder='{ "path": "src" }'
            value={draft.args}
            onChange={(text) => edit({ args: text })}
            error={showsProblem ? problem : undefined}
          />
        )}
      </div>
      <div className="stack">
        {waiting.map((approval) => (
          <ApprovalCard key={approval.id} approval={approval as PendingApproval} />
        ))}
        {trace && (
          <>
            <div className="row playground-status">
              <span role="status">
                <OutcomeDot {...trace} />
              </span>
              <Badge>
                {!run.state ? "As recorded" : trace.detail.replayOf ? "Replayed, no server was called" : "Live"}
              </Badge>
              <span className="grow" />
              <ButtonLink small href={tracePath(trace.id)}>
                Open trace
              </ButtonLink>
            </div>
            <OutputPanel trace={trace} />
            {calls.length > 0 && <CallsPanel trace={trace} selected={selected} onSelect={pick} />}
          </>
        )}
        {error && <ErrorNotice error={error} />}
        {!trace &&
          !error &&
          (isRunning || shown.isLoading ? (
            <Loading label="Running" />
          ) : (
            <Empty
              icon={run.state ? Square : Play}
              title={run.state ? "Stopped" : "Run the script to see its output and calls"}
            >
              {run.state
                ? "Calls that had finished stay done."
                : "Type tools. to see what you can call, and point at a tool for its declaration. Calls are real."}
            </Empty>
          ))}
      </div>
      {isSaving && (
        <ScriptSheet
          scope={canEdit ? scope : OWN_SCOPE}
          start={{ ...(canEdit && saved && { ...saved, revision }), code: draft.code }}
          onClose={() => setSaving(false)}
        />
      )}
    </div>
  );
}
