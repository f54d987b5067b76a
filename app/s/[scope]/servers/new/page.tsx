"use client";
import "./new-server.css";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { useScope, useSession } from "../../../../client/session.ts";
import { useUnsavedChanges } from "../../../../client/unsaved-changes.ts";
import { useQueryParam } from "../../../../client/use-query-param.ts";
import { Page } from "../../../../components/page-frame.tsx";
import { Empty } from "../../../../components/states.tsx";
import { Tabs } from "../../../../components/tabs.tsx";
import { FindServer } from "./find-server.tsx";
import { type NewServer, newServerFrom, ServerForm } from "./server-form.tsx";
import type { Choice } from "./import-preview.tsx";
import { PasteServers, type Source } from "./paste-servers.tsx";
import { WellKnown } from "./well-known.tsx";

const TABS = [
  { value: "paste", label: "Paste" },
  { value: "form", label: "Form" },
  { value: "api", label: "REST API" },
  { value: "find", label: "Find" },
];

export default function NewServerPage(): ReactNode {
  const { isAdmin } = useSession();
  const { canEdit } = useScope();
  const [tab, setTab] = useQueryParam("tab", "paste");
  const [blank] = useState(() => newServerFrom("", isAdmin ? {} : { url: "" }));
  const [form, setForm] = useState(blank);
  const [source, setSource] = useState<Source>({ text: "" });
  useUnsavedChanges(form !== blank || Boolean(source.text));
  const [opened, setOpened] = useState(blank);
  const [choices, setChoices] = useState<ReadonlyMap<string, Choice>>(new Map());
  const router = useRouter();
  function openInForm(server: NewServer): void {
    if (form === opened || confirm("The form has unsaved changes. Replace them?")) {
      setForm(server);
      setOpened(server);
    }
    setTab("form");
  }
  /** The page is left only once neither tab has work waiting. */
  function formAdded(path: string): void {
    const { pasted } = form;
    if (!pasted?.hasOthers || !source.text) return router.push(path);
    setChoices(new Map(choices).set(pasted.name, { as: form.name.trim(), isChosen: false }));
    setForm(blank);
    setOpened(blank);
    setTab("paste");
  }
  function pasteAdded(path: string): void {
    if (form === opened) return router.push(path);
    setSource({ text: "" });
    setTab("form");
  }
  return (
    <Page title="Add server" width="narrow">
      {canEdit ? (
        <Tabs label="How to add it" tabs={TABS} value={tab} onChange={setTab}>
          {tab === "form" ? (
            <ServerForm value={form} onChange={setForm} onAdded={formAdded} />
          ) : tab === "find" ? (
            <FindServer onAdded={pasteAdded}>
              <WellKnown onChoose={openInForm} />
            </FindServer>
          ) : (
            <PasteServers
              source={source}
              expectsApi={tab === "api"}
              onChange={(next) => (setSource(next), next.text || setChoices(new Map()))}
              onEdit={openInForm}
              choices={choices}
              onChoose={setChoices}
              onAdded={pasteAdded}
            />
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
