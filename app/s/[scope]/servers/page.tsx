"use client";
import { Download, Plus, Server } from "lucide-react";
import { type ReactNode, useState } from "react";
import { scopeApi, serverApi } from "../../../client/api.ts";
import { scopePath } from "../../../client/paths.ts";
import { savedToast } from "../../../client/saved-toast.ts";
import { useScope, useServers } from "../../../client/session.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Button, ButtonLink } from "../../../components/button.tsx";
import { CodeBlock } from "../../../components/code-block.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { TextField } from "../../../components/field.tsx";
import { Notice, Notices } from "../../../components/notice.tsx";
import { Page } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { ServerTable } from "./server-table.tsx";

const FILTER_FROM_SERVERS = 8;

export default function ServersPage(): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const query = useServers();
  const [filter, setFilter] = useState("");
  const [isExporting, setExporting] = useState(false);
  const remove = useAction((name: string) => serverApi.$delete({ param: { scope, name } }), {
    onDone: (saved, name) => savedToast(`The project no longer adjusts ${name}.`, scope, saved),
  });
  const { servers = [], file } = query.data ?? {};
  const shown = servers.filter(({ name, entry }) =>
    `${name} ${entry.description ?? ""}`.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  return (
    <Page
      title="Servers"
      description={
        file && (
          <>
            Kept in step with <code className="prose">{file}</code>
          </>
        )
      }
      actions={
        <>
          {servers.length > 0 && (
            <Button icon={Download} onClick={() => setExporting(true)}>
              Export
            </Button>
          )}
          {canEdit && (
            <ButtonLink variant="primary" icon={Plus} href={scopePath(scope, "servers/new")}>
              Add server
            </ButtonLink>
          )}
        </>
      }
    >
      <Loaded query={query}>
        {({ problems, notices, idleOverrides }) => (
          <div className="stack">
            <Notices
              tone="warning"
              texts={problems}
              action={<ButtonLink href={scopePath(scope, "files")}>Open agent files</ButtonLink>}
            />
            {(servers.length >= FILTER_FROM_SERVERS || filter) && (
              <TextField
                label="Filter servers"
                hideLabel
                type="search"
                placeholder="Filter servers…"
                value={filter}
                onChange={setFilter}
              />
            )}
            {shown.length > 0 ? (
              <ServerTable servers={shown} />
            ) : servers.length > 0 ? (
              <Empty title="No server matches the filter" />
            ) : (
              <Empty icon={Server} title="No servers yet">
                {canEdit
                  ? "Add one by pasting a URL, a command line or another client's config."
                  : "An editor of the project can add one."}
              </Empty>
            )}
            <Notices texts={notices} />
            {idleOverrides.map(({ name }) => (
              <Notice key={name} action={canEdit && <Button onClick={() => remove.run(name)}>Remove</Button>}>
                The project adjusts each member&apos;s own <strong>{name}</strong>. You have no server of that name.
              </Notice>
            ))}
          </div>
        )}
      </Loaded>
      {isExporting && <ExportDialog scope={scope} onClose={() => setExporting(false)} />}
    </Page>
  );
}

function ExportDialog({ scope, onClose }: { scope: string; onClose(): void }): ReactNode {
  const query = useApi(["export", scope], ["servers"], () => scopeApi.export.$get({ param: { scope } }));
  return (
    <Dialog title="Export servers" kind="wide" onClose={onClose}>
      <Loaded query={query}>
        {({ text, warnings }) => (
          <>
            <p className="muted">In Pi&apos;s format, without secrets.</p>
            <Notices tone="warning" texts={warnings} />
            <CodeBlock label="Configuration" code={text} />
            <div className="row end">
              <a
                className="button primary"
                download="mcp.json"
                href={`data:application/json,${encodeURIComponent(text)}`}
              >
                Download mcp.json
              </a>
            </div>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
