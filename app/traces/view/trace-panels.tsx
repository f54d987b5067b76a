import type { ReactNode } from "react";
import { plural } from "../../../server/domain/text.ts";
import { isJsonObject } from "../../../server/domain/tools.ts";
import type { Payload } from "../../../server/domain/traces.ts";
import { Button } from "../../components/button.tsx";
import { CodeBlock } from "../../components/code-block.tsx";
import { ToolResultView } from "../../components/tool-result.tsx";
import { CallDetails } from "./call-details.tsx";
import { Panel } from "./panel.tsx";
import { CutNote } from "./payload-view.tsx";
import { TokenBars } from "./token-bars.tsx";
import { type ReadableTrace, useTokens } from "./use-trace.ts";
import { Waterfall } from "./waterfall.tsx";

interface CallsPanelProps {
  trace: ReadableTrace;
  selected: number;
  onSelect(index: number): void;
}

export function CallsPanel({ trace, selected, onSelect }: CallsPanelProps): ReactNode {
  const { calls, omittedCalls } = trace.detail;
  const tokens = useTokens(trace);
  const call = calls[selected];
  const failures = calls.flatMap(({ outcome }, index) => (outcome === "error" ? [index] : []));
  const nextFailure = failures.find((index) => index > selected) ?? failures[0];
  const lookups = calls.filter(({ kind }) => kind === "lookup").length;
  const sleeps = calls.filter(({ kind }) => kind === "sleep").length;
  const counts = [
    plural(trace.calls, "tool call"),
    lookups > 0 && plural(lookups, "lookup"),
    sleeps > 0 && plural(sleeps, "sleep"),
    trace.failedCalls > 0 && `${trace.failedCalls} failed`,
    omittedCalls && `${plural(omittedCalls, "later call")} not kept`,
    call && call.startMs === undefined && "start times not recorded",
  ];
  return (
    <Panel
      title="Calls"
      note={call && counts.filter(Boolean).join(" · ")}
      actions={
        nextFailure !== undefined &&
        nextFailure !== selected && (
          <Button small onClick={() => onSelect(nextFailure)}>
            Next failure
          </Button>
        )
      }
    >
      {call ? (
        <>
          <Waterfall calls={calls} totalMs={trace.durationMs ?? 0} selected={selected} onSelect={onSelect} />
          <CallDetails key={selected} call={call} scope={trace.scope} tokens={tokens?.calls[selected]} />
        </>
      ) : (
        <p className="padded muted">{trace.outcome === "running" ? "No call yet." : "The script called no tool."}</p>
      )}
    </Panel>
  );
}

/** Texts are joined, as a model reads them. */
function ScriptOutput({ output }: { output: Payload }): ReactNode {
  const blocks = Array.isArray(output.value) ? output.value.filter(isJsonObject) : [];
  const text = blocks
    .flatMap((block) => (typeof block.text === "string" ? [block.text.replace(/\n$/, "")] : []))
    .join("\n");
  const images = output.cut ? [] : blocks.filter(({ type }) => type === "image");
  return (
    <>
      <CutNote payload={output} />
      <CodeBlock label="Output" code={text} />
      {images.length > 0 && (
        <ToolResultView
          result={{
            content: images.map(({ data, mimeType }) => ({
              type: "image",
              data: String(data),
              mimeType: String(mimeType),
            })),
          }}
        />
      )}
    </>
  );
}

export function OutputPanel({ trace }: { trace: ReadableTrace }): ReactNode {
  const { output } = trace.detail;
  const tokens = useTokens(trace);
  return (
    <Panel title="Output" note="as the model gets it">
      <div className="stack padded">
        {output ? (
          <ScriptOutput output={output} />
        ) : (
          <p className="muted">
            {trace.outcome === "running" ? "The script is still running." : "The script gave no output."}
          </p>
        )}
        {tokens && <TokenBars tokens={tokens} />}
      </div>
    </Panel>
  );
}
