"use client";
import { EyeOff, SearchX } from "lucide-react";
import { useParams } from "next/navigation";
import type { ReactNode } from "react";
import { asToolyardError } from "../../../server/domain/errors.ts";
import { OWN_SCOPE } from "../../../server/domain/scope.ts";
import { plural } from "../../../server/domain/text.ts";
import { formatDuration, formatKey } from "../../client/format.ts";
import { sessionPath, tracePath } from "../../client/paths.ts";
import { Badge } from "../../components/badge.tsx";
import { ButtonLink } from "../../components/button.tsx";
import { Link } from "../../components/link.tsx";
import { Notice } from "../../components/notice.tsx";
import { Page } from "../../components/page-frame.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { listPathOf } from "../list-place.ts";
import { OutcomeDot, titleOf } from "../outcome.tsx";
import { isReadable, type Trace, useTrace } from "../view/use-trace.ts";
import { TraceActions } from "./trace-actions.tsx";
import { TraceBody } from "./trace-body.tsx";

function Facts({ trace }: { trace: Trace }): ReactNode {
  const { id, startedAt, durationMs, agent, client, scope, isOwn, person, folder, session, keyLabel, detail } = trace;
  const facts = [
    new Date(startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }),
    durationMs !== null && formatDuration(durationMs),
    !isOwn && person,
    agent ?? client,
    keyLabel && keyLabel !== client && formatKey(keyLabel),
    scope !== OWN_SCOPE && (scope ?? "removed project"),
    folder,
  ];
  return (
    <p>
      <Link href={listPathOf(id)}>Traces</Link> · {facts.filter(Boolean).join(" · ")}
      {session && (
        <>
          {" · "}
          <Link href={sessionPath(session)}>all of its session</Link>
        </>
      )}
      {detail?.replayOf !== undefined && (
        <>
          {" · a replay of "}
          <Link href={tracePath(detail.replayOf)}>an earlier trace</Link>
        </>
      )}
    </p>
  );
}

/** What a manager sees of somebody else's trace. */
function WithoutDetail({ trace: { person, tools, calls } }: { trace: Trace }): ReactNode {
  return (
    <Empty icon={EyeOff} title={`Its arguments and results belong to ${person}`}>
      {calls > 0 && `It made ${plural(calls, "call")}, to ${tools.join(", ")}. `}
      To read the rest, ask {person} to open this page and choose Share with project.
    </Empty>
  );
}

export default function TracePage(): ReactNode {
  const query = useTrace(useParams<{ id: string }>().id);
  const trace = query.data;
  if (query.error && asToolyardError(query.error).code === "not_found")
    return (
      <Page title="Trace">
        <Empty
          icon={SearchX}
          title="There is no such trace"
          action={<ButtonLink href="/traces">See all traces</ButtonLink>}
        >
          It may have been deleted, have passed the retention limit, or belong to somebody who has not shared it.
        </Empty>
      </Page>
    );
  return (
    <Page
      title={trace ? titleOf(trace) : "Trace"}
      width="wide"
      description={trace && <Facts trace={trace} />}
      badges={
        trace && (
          <>
            <OutcomeDot {...trace} />
            {trace.shared && <Badge tone="accent">Shared</Badge>}
          </>
        )
      }
      actions={trace && isReadable(trace) && <TraceActions trace={trace} />}
    >
      <Loaded query={query}>
        {(loaded) =>
          isReadable(loaded) ? (
            <div className="stack">
              {loaded.detail.notes?.length ? (
                <Notice>
                  {loaded.detail.notes.map((note) => (
                    <p key={note}>{note}</p>
                  ))}
                </Notice>
              ) : null}
              <TraceBody key={loaded.id} trace={loaded} />
            </div>
          ) : (
            <WithoutDetail trace={loaded} />
          )
        }
      </Loaded>
    </Page>
  );
}
