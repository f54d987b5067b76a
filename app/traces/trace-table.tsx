import { Braces, Search, Wrench } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { plural } from "../../server/domain/text.ts";
import { formatDuration } from "../client/format.ts";
import { tracePath } from "../client/paths.ts";
import { useSession } from "../client/session.ts";
import { type Column, Table } from "../components/table.tsx";
import { TimeAgo } from "../components/time-ago.tsx";
import { KIND_LABELS, OutcomeDot } from "./outcome.tsx";
import type { ListedTrace } from "./use-trace-list.ts";

const KIND_ICONS = { script: Braces, call: Wrench, search: Search };

function Summary({ id, kind, tools, calls, preview, problem, outcome }: ListedTrace): ReactNode {
  const Icon = KIND_ICONS[kind];
  const name = kind === "call" ? (tools[0] ?? "Call") : KIND_LABELS[kind];
  return (
    <div className="traces-summary">
      <Icon className="muted wide-only" />
      <Link className="row-link truncate" href={tracePath(id)} prefetch={false}>
        {name}
        {kind === "script" && calls > 0 && <span className="muted"> · {plural(calls, "call")}</span>}
      </Link>
      {problem && outcome !== "cancelled" ? (
        <span className="truncate toned" data-tone="danger">
          {problem}
        </span>
      ) : (
        <span className="truncate mono muted">{preview ?? tools.join(", ")}</span>
      )}
    </div>
  );
}

export function TraceTable({ traces }: { traces: readonly ListedTrace[] }): ReactNode {
  const { person } = useSession();
  const origin = ({ client, scope, userId, person: name }: ListedTrace): string =>
    [userId !== person.id && name, client, scope !== OWN_SCOPE && scope].filter(Boolean).join(" · ");
  const columns: Column<ListedTrace>[] = [
    { header: "Outcome", cell: (trace) => <OutcomeDot {...trace} /> },
    { header: "Trace", cell: (trace) => <Summary {...trace} /> },
    {
      header: "From",
      optional: true,
      cell: (trace) => <div className="traces-origin muted truncate">{origin(trace)}</div>,
    },
    {
      header: "Took",
      kind: "number",
      optional: true,
      cell: ({ durationMs }) => (durationMs === null ? "–" : formatDuration(durationMs)),
    },
    { header: "When", kind: "number", cell: ({ startedAt }) => <TimeAgo at={startedAt} /> },
  ];
  return (
    <div className="traces-table">
      <Table label="Traces" rows={traces} rowKey={({ id }) => id} columns={columns} />
    </div>
  );
}
