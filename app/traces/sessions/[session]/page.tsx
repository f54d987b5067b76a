"use client";
import { SearchX } from "lucide-react";
import { useParams } from "next/navigation";
import type { ReactNode } from "react";
import { plural } from "../../../../server/domain/text.ts";
import { formatDuration, formatKey } from "../../../client/format.ts";
import { Button, ButtonLink } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Page } from "../../../components/page-frame.tsx";
import { Empty, ErrorState, Loading } from "../../../components/states.tsx";
import { SessionTable } from "../../trace-table.tsx";
import "../../traces.css";
import { type ListedTrace, useTraceList } from "../../use-trace-list.ts";

const PAGE_SIZE = 500;

function Facts({ steps, isWhole }: { steps: readonly ListedTrace[]; isWhole: boolean }): ReactNode {
  const [first] = steps;
  if (!first) return null;
  const end = Math.max(...steps.map(({ startedAt, durationMs }) => startedAt + (durationMs ?? 0)));
  const failed = steps.filter(({ outcome, failedCalls }) => outcome === "error" || failedCalls > 0).length;
  const facts = [
    new Date(first.startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }),
    `${isWhole ? "" : "the last "}${plural(steps.length, "trace")} over ${formatDuration(end - first.startedAt)}`,
    failed > 0 && `${failed} with a failure`,
    first.keyLabel && formatKey(first.keyLabel),
  ];
  return (
    <p>
      <Link href="/traces">Traces</Link> · {facts.filter(Boolean).join(" · ")}
      {first.folder && (
        <>
          {" · "}
          <Link href={`/traces?${new URLSearchParams({ folder: first.folder })}`}>{first.folder}</Link>
        </>
      )}
    </p>
  );
}

export default function SessionPage(): ReactNode {
  const session = decodeURIComponent(useParams<{ session: string }>().session);
  const { traces, error, retry, loadOlder, isLoadingOlder } = useTraceList({ session }, PAGE_SIZE);
  const steps = traces?.toReversed() ?? [];
  const [first] = steps;
  return (
    <Page
      title={first ? `Session of ${first.agent ?? first.client}` : "Session"}
      width="wide"
      description={<Facts steps={steps} isWhole={!loadOlder} />}
    >
      <div className="stack">
        {loadOlder && (
          <Button pending={isLoadingOlder} onClick={loadOlder}>
            Show earlier traces
          </Button>
        )}
        {first && <SessionTable steps={steps} />}
        {traces?.length === 0 && (
          <Empty
            icon={SearchX}
            title="There is no such session"
            action={<ButtonLink href="/traces">See all traces</ButtonLink>}
          >
            Its traces may have been deleted, have passed the retention limit, or belong to somebody else.
          </Empty>
        )}
        {error ? <ErrorState error={error} retry={retry} /> : !traces && <Loading />}
      </div>
    </Page>
  );
}
