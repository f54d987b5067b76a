"use client";
import type { ReactNode } from "react";
import { formatJson } from "../../../client/format.ts";
import { scopePath, tracePath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useQueryParam } from "../../../client/use-query-param.ts";
import { ButtonLink } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Page } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { isReadable, type ReadableTrace, scriptOf, useTrace } from "../../../traces/view/use-trace.ts";
import { BLANK_VALUES } from "../scripts/parameter-list.tsx";
import { useSavedScripts } from "../scripts/use-saved-scripts.ts";
import "./playground.css";
import { Workbench } from "./workbench.tsx";

const FIRST_SCRIPT = `// The body of an async function. Only what it returns or prints reaches the model.
// api() describes your tools. Call one with: await tools.<name>({ … })
return api();
`;

/** Why a trace's calls cannot be answered from its record. */
function replayObstacle({ kind, isOwn, outcome, detail }: ReadableTrace): string | undefined {
  if (kind !== "script") return `A ${kind} has been written as a script here, which can only be run live.`;
  if (!isOwn) return "Only its caller can replay it. You can run it live, with your own permissions.";
  if (outcome === "running") return "It can be replayed once it has ended.";
  const calls = detail.calls.filter((call) => call.kind === "tool");
  if (calls.some((call) => call.outcome === "ok") && !calls.some((call) => call.result))
    return "Its results were not recorded, so it can only be run live.";
  return undefined;
}

function FromTrace({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useTrace(id)}>
      {(trace) => {
        if (!isReadable(trace)) return <Notice tone="warning">{trace.person} has not shared that trace.</Notice>;
        const { args, source } = trace.detail;
        const obstacle = replayObstacle(trace);
        const lacksArguments = (trace.kind === "call" ? trace.detail.calls[0]?.args : args)?.cut;
        return (
          <div className="stack">
            <Notice tone={source?.cut || lacksArguments ? "warning" : "neutral"}>
              <p>
                From <Link href={tracePath(trace.id)}>a trace of {trace.client}</Link>.{" "}
                {obstacle ??
                  "Replay answers its calls from the recorded results, so you can edit and retry with no side effects."}
                {source?.cut && " The script was too long to record whole, and its end is missing."}
                {lacksArguments && " The arguments were too long to record whole, and their end is missing."}
              </p>
            </Notice>
            <Workbench
              opened={`trace ${id}`}
              start={{ code: scriptOf(trace), args: args ? formatJson(args.value) : "" }}
              replayOf={obstacle ? undefined : trace.id}
            />
          </div>
        );
      }}
    </Loaded>
  );
}

function FromSavedScript({ name }: { name: string }): ReactNode {
  return (
    <Loaded query={useSavedScripts(useScope().slug)}>
      {({ scripts }) => {
        const saved = scripts.find((script) => script.name === name);
        if (!saved)
          return <Notice tone="warning">There is no saved script called {name}. It may have been removed.</Notice>;
        const blanks = saved.parameters
          .filter(({ required }) => required)
          .map(({ name, type }) => [name, BLANK_VALUES[type]]);
        return (
          <Workbench
            opened={`script ${name}`}
            saved={saved}
            start={{ code: saved.code, args: formatJson(Object.fromEntries(blanks)) }}
          />
        );
      }}
    </Loaded>
  );
}

export default function PlaygroundPage(): ReactNode {
  const { slug } = useScope();
  const [traceId] = useQueryParam("trace");
  const [script] = useQueryParam("script");
  return (
    <Page
      key={`${slug} ${traceId} ${script}`}
      title="Playground"
      width="wide"
      description={
        script ? `Trying the saved script ${script}.` : "Run a script against your tools, as an agent would."
      }
      actions={
        traceId || script ? (
          <ButtonLink href={scopePath(slug, "playground")}>Back to my draft</ButtonLink>
        ) : (
          <ButtonLink href={`/traces?kind=script&scope=${slug}`}>Start from a trace</ButtonLink>
        )
      }
    >
      {traceId ? (
        <FromTrace id={traceId} />
      ) : script ? (
        <FromSavedScript name={script} />
      ) : (
        <Workbench start={{ code: FIRST_SCRIPT, args: "" }} />
      )}
    </Page>
  );
}
