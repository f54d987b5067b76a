import type { ReactNode } from "react";
import { describeTransport } from "../../../../server/domain/server-entry.ts";
import { plural } from "../../../../server/domain/text.ts";
import type { ServerSummary } from "../../../../server/tools/servers/server-reports.ts";
import { serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { Badge } from "../../../components/badge.tsx";
import { Link } from "../../../components/link.tsx";
import { ExposureCounts, ServerStatus } from "../../../components/server-status.tsx";
import { Table } from "../../../components/table.tsx";

export function ServerTable({ servers }: { servers: readonly ServerSummary[] }): ReactNode {
  const { slug } = useScope();
  return (
    <Table
      label="Servers"
      rows={servers}
      rowKey={({ name }) => name}
      columns={[
        {
          header: "Server",
          kind: "main",
          cell: ({ name, entry, problem, definedIn, override }) => (
            <>
              <div className="row">
                <Link className="row-link truncate" href={serverPath(slug, name)}>
                  {name}
                </Link>
                {definedIn !== slug && <Badge>{override ? "Your own, adjusted here" : "Your own"}</Badge>}
              </div>
              <div className="hint truncate">{problem?.message ?? (entry.description || describeTransport(entry))}</div>
            </>
          ),
        },
        { header: "State", cell: ({ state }) => <ServerStatus state={state} /> },
        {
          header: "Tools",
          optional: true,
          cell: ({ toolCounts }) =>
            toolCounts && (
              <span className="nowrap">
                {plural(
                  Object.values(toolCounts).reduce((sum, count) => sum + count),
                  "tool",
                )}
              </span>
            ),
        },
        {
          header: "Exposure",
          optional: true,
          cell: ({ toolCounts }) =>
            toolCounts && (
              <div className="row unwrapped">
                <ExposureCounts counts={toolCounts} />
              </div>
            ),
        },
      ]}
    />
  );
}
