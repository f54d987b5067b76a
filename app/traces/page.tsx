"use client";
import { Activity, Pause, Play, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { plural } from "../../server/domain/text.ts";
import { scopePath } from "../client/paths.ts";
import { useSession } from "../client/session.ts";
import { Badge } from "../components/badge.tsx";
import { Button, ButtonLink } from "../components/button.tsx";
import { Notice } from "../components/notice.tsx";
import { Page } from "../components/page-frame.tsx";
import { Empty, ErrorState, Loading } from "../components/states.tsx";
import { LogSwitches } from "./log-switches.tsx";
import { TraceFilters } from "./trace-filters.tsx";
import { TraceTable } from "./trace-table.tsx";
import "./traces.css";
import { useFilters, useTraceList } from "./use-trace-list.ts";

function NoTraces({ isFiltered }: { isFiltered: boolean }): ReactNode {
  const { slug } = useSession().scope;
  if (isFiltered)
    return (
      <Empty icon={SearchX} title="No trace matches">
        Try fewer filters. Search finds whole words and the start of the last one, in your own traces.
      </Empty>
    );
  const actions = (
    <>
      <ButtonLink variant="primary" href={scopePath(slug, "connect")}>
        Connect a client
      </ButtonLink>
      <ButtonLink href={scopePath(slug, "playground")}>Run a script</ButtonLink>
    </>
  );
  return (
    <Empty icon={Activity} title="No traces yet" action={actions}>
      Every script, call and search that goes through Toolyard appears here as it runs.
    </Empty>
  );
}

export default function TracesPage(): ReactNode {
  const { isOwner } = useSession();
  const filters = useFilters();
  const { traces, health, error, retry, isLive, setLive, loadOlder, isLoadingOlder } = useTraceList(filters);
  return (
    <Page
      title="Traces"
      width="wide"
      description="What your agents ran, and why it failed."
      badges={<Badge tone={isLive ? "success" : "neutral"}>{isLive ? "Live" : "Paused"}</Badge>}
      actions={
        <Button icon={isLive ? Pause : Play} onClick={() => setLive(!isLive)}>
          {isLive ? "Pause" : "Resume"}
        </Button>
      }
    >
      <div className="stack">
        {health?.problem && (
          <Notice tone="danger" title="New traces cannot be written">
            They wait in memory, and calls go on. Check the disk and the database. The cause: {health.problem}
          </Notice>
        )}
        {health && health.lost > 0 && (
          <Notice tone="warning">
            Toolyard dropped {plural(health.lost, "trace")} since it started, because the database refused them for too
            long.
          </Notice>
        )}
        {isOwner && <LogSwitches />}
        <TraceFilters filters={filters} shown={traces ?? []} />
        {traces &&
          (traces.length > 0 ? (
            <TraceTable traces={traces} />
          ) : (
            <NoTraces isFiltered={Object.keys(filters).length > 0} />
          ))}
        {error ? <ErrorState error={error} retry={retry} /> : !traces && <Loading />}
        {loadOlder && (
          <Button pending={isLoadingOlder} onClick={loadOlder}>
            Show older traces
          </Button>
        )}
      </div>
    </Page>
  );
}
