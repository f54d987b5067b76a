"use client";
import { History, Undo2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ServerConfig } from "../../../../server/domain/server-entry.ts";
import { type Answer, scopeApi } from "../../../client/api.ts";
import { formatServer } from "../../../client/format.ts";
import { savedToast } from "../../../client/saved-toast.ts";
import { revertChange } from "../../../client/server-edits.ts";
import { useScope, useServers } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { setQueryParams, useQueryParam } from "../../../client/use-query-param.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { ConfirmDialog } from "../../../components/dialog.tsx";
import { Diff } from "../../../components/diff.tsx";
import { Page } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { TimeAgo } from "../../../components/time-ago.tsx";

type Change = Answer<typeof scopeApi.history.$get>["changes"][number];

const PAGE_SIZE = 30;
const OPEN_AT_FIRST = 5;

export default function HistoryPage(): ReactNode {
  const { slug: scope } = useScope();
  const [server] = useQueryParam("server");
  const [before, setBefore] = useQueryParam("before");
  const query = useApi(["history", scope, server, before], ["servers"], () =>
    scopeApi.history.$get({
      param: { scope },
      query: { server: server || undefined, before: before || undefined, limit: String(PAGE_SIZE) },
    }),
  );
  return (
    <Page
      title="History"
      description="Every change to the servers, from any side. Secrets are masked."
      actions={
        server && (
          <Button icon={X} onClick={() => setQueryParams({ server: null, before: null })}>
            Only {server}
          </Button>
        )
      }
    >
      <Loaded query={query}>
        {({ changes }) => (
          <>
            {changes.length === 0 ? (
              <Empty icon={History} title="No changes to show">
                Adding, editing or removing a server is recorded here, and can be reverted.
              </Empty>
            ) : (
              <ol className="card divided" aria-label="Changes">
                {changes.map((change, index) => (
                  <ChangeRow
                    key={change.id}
                    change={change}
                    startsOpen={index < OPEN_AT_FIRST && Boolean(change.before && change.after && !change.renamedFrom)}
                  />
                ))}
              </ol>
            )}
            <div className="row end">
              {before && <Button onClick={() => setBefore("")}>Newest</Button>}
              {changes.length === PAGE_SIZE && (
                <Button onClick={() => (setBefore(String(changes.at(-1)?.id)), scrollTo(0, 0))}>Older</Button>
              )}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function print(config: Change["before"]): string {
  return config ? formatServer(config as ServerConfig) : "";
}

function ChangeRow({
  change: { id, server, identity, renamedFrom, author, at, before, after },
  startsOpen,
}: {
  change: Change;
  startsOpen: boolean;
}): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const [isOpen, setOpen] = useState(startsOpen);
  const [isAsking, setAsking] = useState(false);
  const now = useServers().data?.servers.find(({ id, definedIn }) => id === identity && definedIn === scope);
  const name = now?.name ?? server;
  const done = !before ? `Removed ${name}.` : !after ? `Brought ${server} back.` : `Reverted the change to ${name}.`;
  const revert = useAction(() => revertChange(scope, id), { onDone: (saved) => savedToast(done, scope, saved) });
  return (
    <li className="stack tight">
      <div className="heading">
        <div className="row grow">
          <Badge tone={!before ? "success" : !after ? "danger" : "neutral"}>
            {!before ? "Added" : !after ? "Removed" : renamedFrom ? "Renamed" : "Changed"}
          </Badge>
          <strong>{server}</strong>
          {renamedFrom && <span className="muted">was {renamedFrom}</span>}
          <span className="muted">
            {author} · <TimeAgo at={at} />
          </span>
        </div>
        <div className="row">
          <Button small variant="ghost" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Hide diff" : "Show diff"}
          </Button>
          {canEdit && (
            <Button
              small
              icon={Undo2}
              pending={revert.pending}
              onClick={() => (before ? revert.run() : setAsking(true))}
            >
              Revert
            </Button>
          )}
        </div>
      </div>
      {isOpen && <Diff label={`Change to ${server}`} before={print(before)} after={print(after)} />}
      {isAsking && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          confirmLabel="Remove"
          onConfirm={() => (setAsking(false), revert.run())}
          onClose={() => setAsking(false)}
        >
          This change added the server{name !== server && ` as ${server}`}, so reverting it removes the server.
        </ConfirmDialog>
      )}
    </li>
  );
}
