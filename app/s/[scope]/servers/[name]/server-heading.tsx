import { Pencil } from "lucide-react";
import { type ReactNode, useState } from "react";
import { describeTransport } from "../../../../../server/domain/server-entry.ts";
import { plural } from "../../../../../server/domain/text.ts";
import { scopePath, serverPath } from "../../../../client/paths.ts";
import { savedToast } from "../../../../client/saved-toast.ts";
import { saveServer } from "../../../../client/server-edits.ts";
import { useScope } from "../../../../client/session.ts";
import { useAction } from "../../../../client/use-api.ts";
import { setQueryParams, useQueryParam } from "../../../../client/use-query-param.ts";
import { Badge } from "../../../../components/badge.tsx";
import { Button, ButtonLink, IconButton } from "../../../../components/button.tsx";
import { Dialog } from "../../../../components/dialog.tsx";
import { TextArea } from "../../../../components/field.tsx";
import { Form, SubmitRow } from "../../../../components/form.tsx";
import { Link } from "../../../../components/link.tsx";
import { ErrorNotice, Notice, Notices } from "../../../../components/notice.tsx";
import { ServerStatus } from "../../../../components/server-status.tsx";
import { isSignInProblem, SignInNotice } from "../../../../components/sign-in-notice.tsx";
import { ServerEditCost } from "../../cost/edit-cost.tsx";
import { unmetOf, useSecrets } from "../../secrets/use-secrets.ts";
import { ConfinementBadge, ConfinementNotice } from "./confinement-state.tsx";
import { useServer } from "./server-context.ts";

export function ServerBadges(): ReactNode {
  const { server, param } = useServer();
  const { isProject } = useScope();
  return (
    <div className="row server-badges">
      <ServerStatus state={server.state} />
      {server.toolCounts && <span className="muted">{plural(server.tools.length, "tool")}</span>}
      {isProject && <Badge>{server.definedIn === param.scope ? "Project server" : "Your own server"}</Badge>}
      <ConfinementBadge />
    </div>
  );
}

export function ServerDescription(): ReactNode {
  const { server, canEditDefinition } = useServer();
  const [editing, setEditing] = useQueryParam("edit");
  const transport = describeTransport(server.entry);
  return (
    <>
      <div className="server-description">
        <span className="prose">{server.entry.description || "No description. Agents choose a server by it."}</span>
        {canEditDefinition && (
          <IconButton icon={Pencil} label="Edit description" onClick={() => setEditing("description")} />
        )}
      </div>
      <div className="mono truncate" title={transport}>
        {transport}
      </div>
      <WhereItRuns />
      {editing === "description" && canEditDefinition && <DescriptionDialog onClose={() => setEditing("")} />}
    </>
  );
}

function WhereItRuns(): ReactNode {
  const { server, param } = useServer();
  const { isProject } = useScope();
  const { transport, folder, entry, options, state, definedIn } = server;
  if (transport !== "stdio") return null;
  if (state === "elsewhere")
    return (
      <p className="hint">
        Your agent starts it on your own machine, from the project&apos;s file. The gateway does not offer it to you.
      </p>
    );
  const where =
    entry.cwd && /^(?:[/~]|\w:)/.test(entry.cwd) ? entry.cwd : folder && [folder, entry.cwd].filter(Boolean).join("/");
  const isOnAgents = isProject && definedIn === param.scope && options.runsOn !== "host";
  return (
    <p className="hint">
      {isOnAgents
        ? "Each member's agent starts it on their own machine. For you it runs"
        : isProject
          ? "Runs on the Toolyard host,"
          : "Runs"}{" "}
      {where ? (
        <>
          in <code>{where}</code>.
        </>
      ) : (
        <>
          in a folder of its own. For relative paths,{" "}
          <button type="button" className="link" onClick={() => setQueryParams({ tab: "settings" })}>
            set a working folder
          </button>{" "}
          or choose a folder when you create a key.
        </>
      )}
    </p>
  );
}

function DescriptionDialog({ onClose }: { onClose(): void }): ReactNode {
  const { server, definition } = useServer();
  const [opened] = useState(server);
  const [text, setText] = useState(opened.entry.description ?? "");
  const isDirty = text.trim() !== (opened.entry.description ?? "").trim();
  const save = useAction(() => saveServer(opened, { entry: { description: text.trim() || null } }), {
    inline: true,
    onDone: (saved) => (onClose(), savedToast("Description saved.", definition.scope, saved)),
  });
  return (
    <Dialog title={`Describe ${server.name}`} onClose={onClose}>
      <Form onSubmit={isDirty ? save.run : onClose} isDirty={isDirty} error={save.error}>
        <TextArea
          label="Description"
          value={text}
          onChange={setText}
          error={save.fields.description}
          hint="One line on what it is for. Agents read it, and search ranks by it."
        />
        <ServerEditCost draft={{ entry: { description: text.trim() || null } }} />
        <SubmitRow pending={save.pending}>Save description</SubmitRow>
      </Form>
    </Dialog>
  );
}

function FailureFix(): ReactNode {
  const { scope, name } = useServer().param;
  const lacksSecret = useSecrets(scope).data?.needs.some((need) => need.server === name && unmetOf(need).length > 0);
  if (lacksSecret) return <ButtonLink href={scopePath(scope, "secrets")}>Open secrets</ButtonLink>;
  return <Button onClick={() => setQueryParams({ tab: "settings" })}>Open settings</Button>;
}

export function ServerNotices(): ReactNode {
  const { server, param } = useServer();
  const { problem, state, about, definedIn, personal, override } = server;
  const adjusted = Object.keys(override?.entry ?? {});
  return (
    <div className="stack tight server-notices">
      <SignInNotice server={server} param={param} />
      <ConfinementNotice />
      {problem && !isSignInProblem(server) && (
        <ErrorNotice
          error={problem}
          tone={state === "needs-auth" ? "warning" : "danger"}
          title={state === "needs-auth" ? "Sign-in needed" : "It is not running"}
          action={state !== "needs-auth" && <FailureFix />}
        />
      )}
      <Notices tone="warning" texts={about?.warnings} />
      {definedIn !== param.scope ? (
        <Notice>
          <p>
            This comes from <Link href={serverPath(definedIn, server.name)}>your own servers</Link>.{" "}
            {adjusted.length > 0 ? (
              <>
                The project sets its <code>{adjusted.join(", ")}</code>; the rest is yours.
              </>
            ) : (
              "The project changes nothing in it."
            )}
          </p>
        </Notice>
      ) : (
        personal && (
          <Notice>
            Here it replaces your own server of the same name. At the gateway, the tools that you hid there stay hidden.
          </Notice>
        )
      )}
    </div>
  );
}
