import { type ReactNode, useState } from "react";
import { api, scopeApi } from "../client/api.ts";
import { useApi } from "../client/use-api.ts";
import { Badge } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { TimeAgo } from "../components/time-ago.tsx";
import "./audit-log.css";

const PAGE_EVENTS = 50;

/** The whole log, or one project's part. */
export function AuditLog({ scope }: { scope?: string }): ReactNode {
  const [cursors, setCursors] = useState<number[]>([]);
  const query = { limit: String(PAGE_EVENTS + 1), before: cursors.at(-1)?.toString() };
  const log = useApi(
    ["audit", scope, query],
    ["people", "servers", "secrets", "settings"],
    () => (scope ? scopeApi.audit.$get({ param: { scope }, query }) : api.audit.$get({ query })),
    { keepPrevious: true },
  );
  return (
    <Loaded query={log}>
      {({ events }) => {
        if (events.length === 0) return <Empty title="Nothing has been logged yet" />;
        const lastOfFullPage = events.length > PAGE_EVENTS ? events[PAGE_EVENTS - 1] : undefined;
        return (
          <>
            <Table
              label="Audit log"
              rows={events.slice(0, PAGE_EVENTS)}
              rowKey={({ id }) => id}
              columns={[
                {
                  header: "What and who",
                  kind: "main",
                  cell: ({ action, detail, refused, project, who, via, address }) => (
                    <div className="audit-event">
                      <div className="row">
                        <strong>{action}</strong>
                        {!scope && project && <Badge>{project}</Badge>}
                        {refused && <Badge tone="danger">refused</Badge>}
                      </div>
                      {detail && <div>{detail}</div>}
                      <div className="hint">{[who, via, address].filter(Boolean).join(" · ")}</div>
                    </div>
                  ),
                },
                { header: "When", cell: ({ at }) => <TimeAgo at={at} /> },
              ]}
            />
            <div className="row end">
              {cursors.length > 0 && <Button onClick={() => setCursors(cursors.slice(0, -1))}>Newer</Button>}
              {lastOfFullPage && <Button onClick={() => setCursors([...cursors, lastOfFullPage.id])}>Older</Button>}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
