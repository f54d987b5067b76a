import { Braces, Search, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { OWN_SCOPE } from "../../server/domain/scope.ts";
import { plural } from "../../server/domain/text.ts";
import { formatDuration } from "../client/format.ts";
import { sessionPath, tracePath } from "../client/paths.ts";
import { useSession } from "../client/session.ts";
import { Link } from "../components/link.tsx";
import { type Column, Table } from "../components/table.tsx";
import { TimeAgo } from "../components/time-ago.tsx";
import { leaveListAt } from "./list-place.ts";
import { OutcomeDot, titleOf } from "./outcome.tsx";
import type { ListedTrace } from "./use-trace-list.ts";

const KIND_ICONS = { script: Braces, call: Wrench, search: Search };

function Summary({ id, kind, script, tools, calls, preview, problem, outcome }: ListedTrace): ReactNode {
  const Icon = KIND_ICONS[kind];

  return (
    <div className="traces-summary">
      <Icon className="muted wide-only" />
      <Link className="row-link truncate" href={tracePath(id)} onNavigate={() => leaveListAt(id)}>
        {titleOf({ kind, tools, script })}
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

/** Many ids start with the time, so it is their ends that differ. */
export function shortSession(session: string): string {
  return session.slice(-6);
}

const FIRST_COLUMNS: Column<ListedTrace>[] = [
  { header: "Outcome", cell: (trace) => <OutcomeDot {...trace} /> },
  { header: "Trace", cell: (trace) => <Summary {...trace} /> },
];
const TOOK: Column<ListedTrace> = {
  header: "Took",
  kind: "number",
  optional: true,
  cell: ({ durationMs }) => (durationMs === null ? "–" : formatDuration(durationMs)),
};

function Fact({ text, whole = text }: { text?: string; whole?: string }): ReactNode {
  return (
    <div className="traces-fact muted truncate" title={whole}>
      {text}
    </div>
  );
}

/** Each is shown only when some row has it. */
const WHEREABOUTS: (Column<ListedTrace> & { field: keyof ListedTrace })[] = [
  {
    field: "folder",
    header: "Folder",
    cell: ({ folder }) => <Fact text={folder?.split(/[/\\]/).findLast(Boolean) ?? folder} whole={folder} />,
  },
  {
    field: "session",
    header: "Session",
    cell: ({ session }) =>
      session && (
        <Link className="link mono traces-session" href={sessionPath(session)}>
          <span className="visually-hidden">Session </span>
          {shortSession(session)}
        </Link>
      ),
  },
  { field: "keyLabel", header: "Key", cell: ({ keyLabel }) => <Fact text={keyLabel} /> },
];

export function TraceTable({ traces }: { traces: readonly ListedTrace[] }): ReactNode {
  const { person } = useSession();
  const origin = ({ agent, client, scope, userId, person: name }: ListedTrace): string =>
    [userId !== person.id && name, agent ?? client, scope !== OWN_SCOPE && scope].filter(Boolean).join(" · ");
  const columns: Column<ListedTrace>[] = [
    ...FIRST_COLUMNS,
    { header: "From", optional: true, cell: (trace) => <Fact text={origin(trace)} /> },
    ...WHEREABOUTS.filter(({ field }) => traces.some((trace) => trace[field])).map((column) => ({
      ...column,
      optional: true,
    })),
    TOOK,
    { header: "When", kind: "number", cell: ({ startedAt }) => <TimeAgo at={startedAt} /> },
  ];
  return (
    <div className="traces-table">
      <Table label="Traces" rows={traces} rowKey={({ id }) => id} columns={columns} />
    </div>
  );
}

/** Takes the traces of one session, oldest first. */
export function SessionTable({ steps }: { steps: readonly ListedTrace[] }): ReactNode {
  const columns: Column<ListedTrace>[] = [
    ...FIRST_COLUMNS,
    TOOK,
    { header: "Started", kind: "number", cell: ({ startedAt }) => new Date(startedAt).toLocaleTimeString() },
  ];
  return (
    <div className="traces-table">
      <Table label="Traces in order" rows={steps} rowKey={({ id }) => id} columns={columns} />
    </div>
  );
}
