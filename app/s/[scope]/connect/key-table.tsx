import { type ReactNode, useState } from "react";
import { type Answer, api } from "../../../client/api.ts";
import { useSession } from "../../../client/session.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { ConfirmRequest } from "../../../components/dialog.tsx";
import { Table } from "../../../components/table.tsx";
import { TimeAgo } from "../../../components/time-ago.tsx";

type Key = Answer<typeof api.keys.$get>["keys"][number];

export function KeyTable({ keys }: { keys: Key[] }): ReactNode {
  const { person } = useSession();
  const [doomed, setDoomed] = useState<Key>();
  return (
    <>
      <Table
        label="Keys"
        rows={keys}
        rowKey={({ id }) => id}
        columns={[
          {
            header: "Key",
            kind: "main",
            cell: ({ label, hint, kind, manage, userId, holder, folder }) => (
              <>
                <div className="row">
                  <strong className="truncate">{label}</strong>
                  {kind === "key" ? (
                    <code className="muted">…{hint}</code>
                  ) : (
                    <Badge>{kind === "oauth" ? "signed in" : "machine"}</Badge>
                  )}
                  {manage && kind === "key" && <Badge tone="warning">manages</Badge>}
                  {userId !== person.id && <Badge>{holder}</Badge>}
                </div>
                {folder && <div className="hint truncate">Runs in {folder}</div>}
              </>
            ),
          },
          {
            header: "Reaches",
            optional: true,
            cell: ({ server, kind }) => (
              <span className="nowrap">{kind === "machine" ? "Every scope" : (server ?? "All servers")}</span>
            ),
          },
          { header: "Created", optional: true, cell: ({ createdAt }) => <TimeAgo at={createdAt} /> },
          {
            header: "Last used",
            cell: ({ lastUsedAt }) => (lastUsedAt ? <TimeAgo at={lastUsedAt} /> : <span className="muted">Never</span>),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: (key) => (
              <Button variant="ghost" aria-label={`Revoke ${key.label}`} onClick={() => setDoomed(key)}>
                Revoke
              </Button>
            ),
          },
        ]}
      />
      {doomed && (
        <ConfirmRequest
          title={`Revoke “${doomed.label}”?`}
          confirmLabel="Revoke key"
          request={() => api.keys[":id"].$delete({ param: { id: doomed.id } })}
          onClose={() => setDoomed(undefined)}
        >
          Its client is cut off at once, and what it is running is stopped.
          {doomed.kind === "machine" && " The keys that it made are revoked too."} This cannot be undone.
        </ConfirmRequest>
      )}
    </>
  );
}
