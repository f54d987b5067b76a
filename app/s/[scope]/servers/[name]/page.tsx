"use client";
import "./server.css";
import { useParams, useRouter } from "next/navigation";
import { type ReactNode, useEffect } from "react";
import type { ServerReport } from "../../../../../server/tools/servers/server-reports.ts";
import { asToolyardError } from "../../../../../server/domain/errors.ts";
import { serverApi } from "../../../../client/api.ts";
import { scopePath, serverNameIn, serverPath } from "../../../../client/paths.ts";
import { useScope, useServers } from "../../../../client/session.ts";
import { useHasUnsavedChanges } from "../../../../client/unsaved-changes.ts";
import { useApi } from "../../../../client/use-api.ts";
import { useQueryParam } from "../../../../client/use-query-param.ts";
import { ButtonLink } from "../../../../components/button.tsx";
import { Notice } from "../../../../components/notice.tsx";
import { Page } from "../../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../../components/states.tsx";
import { Tabs } from "../../../../components/tabs.tsx";
import { Prompts, Resources } from "./browse.tsx";
import { useExposureDraft } from "./exposure-draft.ts";
import { ExposureTable } from "./exposure-table.tsx";
import { LiveLog } from "./live-log.tsx";
import { ServerActions } from "./server-actions.tsx";
import { ServerContext } from "./server-context.ts";
import { ServerBadges, ServerDescription, ServerNotices } from "./server-heading.tsx";
import { ServerSettings, useSettingsDraft } from "./server-settings.tsx";
import { ToolSheet } from "./tool-sheet.tsx";
import { GuardrailsTab } from "./guardrails/guardrails-tab.tsx";
import { PinNotice } from "./guardrails/pin-status.tsx";

export default function ServerPage(): ReactNode {
  const param = { scope: useScope().slug, name: serverNameIn(useParams<{ name: string }>().name) };
  const query = useApi(["server", param], ["servers", "status", "sign-ins"], () => serverApi.$get({ param }));
  const isGone = query.error && asToolyardError(query.error).code === "not_found";
  const server = query.data as ServerReport | undefined;
  const isEditing = useHasUnsavedChanges();
  const router = useRouter();
  const listed = useServers().data?.servers.find(
    ({ id, definedIn }) => id === server?.id && definedIn === server.definedIn,
  );
  const newName = isGone && listed?.name !== param.name ? listed?.name : undefined;
  useEffect(() => {
    if (newName && !isEditing) router.replace(serverPath(param.scope, newName) + location.search);
  }, [newName, isEditing, router, param.scope]);
  if (server && (!isGone || isEditing || newName))
    return (
      <OpenServerPage server={server} param={param}>
        {isGone && isEditing && (
          <Notice
            tone="warning"
            title={newName ? `This server is called ${newName} now` : "This server has been removed"}
          >
            Your unsaved edit is still here.{" "}
            {newName ? "You can save it as usual." : "Saving it offers to bring the server back."}
          </Notice>
        )}
      </OpenServerPage>
    );
  return (
    <Page title={param.name} width="wide">
      {isGone ? (
        <Empty
          title="There is no such server"
          action={<ButtonLink href={scopePath(param.scope, "servers")}>See all servers</ButtonLink>}
        >
          If it was removed, History can bring it back.
        </Empty>
      ) : (
        <Loaded query={query}>{() => null}</Loaded>
      )}
    </Page>
  );
}

function OpenServerPage({
  server,
  param,
  children,
}: {
  children: ReactNode;
  server: ServerReport;
  param: { scope: string; name: string };
}): ReactNode {
  const { canEdit } = useScope();
  // Both drafts live here, so that a look at another tab loses neither.
  const draft = useExposureDraft(server);
  const settings = useSettingsDraft(server);
  const [tab, setTab] = useQueryParam("tab", "tools");
  const capabilities = server.about?.capabilities;
  const tabs = [
    { value: "tools", label: draft.isDirty ? "Tools •" : "Tools", content: <ExposureTable /> },
    ...(capabilities?.resources ? [{ value: "resources", label: "Resources", content: <Resources /> }] : []),
    ...(capabilities?.prompts ? [{ value: "prompts", label: "Prompts", content: <Prompts /> }] : []),
    { value: "guardrails", label: "Guardrails", content: <GuardrailsTab /> },
    { value: "log", label: "Log", content: <LiveLog /> },
    {
      value: "settings",
      label: settings.isDirty ? "Settings •" : "Settings",
      content: <ServerSettings draft={settings} />,
    },
  ];
  const definition = { ...param, scope: server.definedIn };
  return (
    <ServerContext
      value={{ server, draft, param, definition, canEditDefinition: canEdit || definition.scope !== param.scope }}
    >
      <Page
        title={server.name}
        width="wide"
        badges={<ServerBadges />}
        description={<ServerDescription />}
        actions={<ServerActions />}
      >
        {children}
        <ServerNotices />
        <PinNotice />
        <Tabs label="Server" tabs={tabs} value={tab} onChange={setTab}>
          {(tabs.find(({ value }) => value === tab) ?? tabs[0])?.content}
        </Tabs>
        <ToolSheet />
      </Page>
    </ServerContext>
  );
}
