"use client";
import "./new-server.css";
import { type ReactNode, useState } from "react";
import { useScope, useSession } from "../../../../client/session.ts";
import { useUnsavedChanges } from "../../../../client/unsaved-changes.ts";
import { useQueryParam } from "../../../../client/use-query-param.ts";
import { Page } from "../../../../components/page-frame.tsx";
import { Empty } from "../../../../components/states.tsx";
import { Tabs } from "../../../../components/tabs.tsx";
import { type NewServer, newServerFrom, ServerForm } from "./server-form.tsx";
import { PasteServers, type Source } from "./paste-servers.tsx";
import { WellKnown } from "./well-known.tsx";

const TABS = [
  { value: "paste", label: "Paste" },
  { value: "form", label: "Form" },
  { value: "well-known", label: "Well-known" },
];

export default function NewServerPage(): ReactNode {
  const { isAdmin } = useSession();
  const { canEdit } = useScope();
  const [tab, setTab] = useQueryParam("tab", "paste");
  const [blank] = useState(() => newServerFrom("", isAdmin ? {} : { url: "" }));
  const [form, setForm] = useState(blank);
  const [source, setSource] = useState<Source>({ text: "" });
  useUnsavedChanges(form !== blank || Boolean(source.text));
  const openInForm = (server: NewServer): void => (setForm(server), setTab("form"));
  return (
    <Page title="Add server" width="narrow">
      {canEdit ? (
        <Tabs label="How to add it" tabs={TABS} value={tab} onChange={setTab}>
          {tab === "form" ? (
            <ServerForm value={form} onChange={setForm} />
          ) : tab === "well-known" ? (
            <WellKnown onChoose={openInForm} />
          ) : (
            <PasteServers source={source} onChange={setSource} onEdit={openInForm} />
          )}
        </Tabs>
      ) : (
        <Empty title="Only the project's editors can add servers">
          You can still add one to your own servers, and use it here.
        </Empty>
      )}
    </Page>
  );
}
