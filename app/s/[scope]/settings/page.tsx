"use client";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { plural } from "../../../../server/domain/text.ts";
import { scopeApi } from "../../../client/api.ts";
import { withChoices } from "../../../client/choices.tsx";
import { typedNumber } from "../../../client/format.ts";
import { scopePath } from "../../../client/paths.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { useDraft } from "../../../client/use-draft.ts";
import { Button } from "../../../components/button.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { Switch, TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { SaveBar } from "../../../components/save-bar.tsx";
import { toast } from "../../../components/toast.tsx";
import { SettingsCost } from "../cost/edit-cost.tsx";
import { WorkspaceSection } from "./workspace-section.tsx";

export default function ScopeSettingsPage(): ReactNode {
  const { slug: scope, name, settings, isProject, canEdit, canManage } = useScope();
  const { isAdmin } = useSession();
  const [isDeleting, setDeleting] = useState(false);
  const draft = useDraft({ name, mode: settings.mode ?? "on", inlineBudget: String(settings.inlineBudget ?? 0) });
  const { value, set } = draft;
  const settingsOf = ({
    name,
    mode,
    inlineBudget,
  }: typeof value): { name?: string; mode: "on" | "only"; inlineBudget: number } => ({
    name: isProject ? name : undefined,
    mode,
    inlineBudget: typedNumber(inlineBudget),
  });
  const save = useAction(
    (sent: typeof value) =>
      withChoices((resolution) =>
        scopeApi.$patch({
          param: { scope },
          json: { ...settingsOf(sent), base: settingsOf(draft.opened.value), ...resolution },
        }),
      ),
    { inline: true, onDone: (_, sent) => (draft.settle(sent), toast("Settings saved.")) },
  );
  return (
    <Page title={isProject ? "Project settings" : "Codemode settings"} width="narrow">
      {!canEdit && <Notice>Only the project&apos;s editors can change these settings.</Notice>}
      <Form onSubmit={() => save.run(value)} error={save.error}>
        <fieldset className="stack loose" disabled={!canEdit}>
          {isProject && (
            <TextField
              label="Name"
              value={value.name}
              onChange={(name) => set({ ...value, name })}
              error={save.fields.name}
              hint={
                <>
                  In URLs and commands, its name stays <code>{scope}</code>.
                </>
              }
            />
          )}
          <Section title="At the gateway" description="What a connected client is told in each request.">
            <Switch
              label="Scripts only"
              hint="Put the direct tools behind codemode too, so that none is declared."
              checked={value.mode === "only"}
              onChange={(only) => set({ ...value, mode: only ? "only" : "on" })}
            />
            <TextField
              label="Tokens of inline declarations"
              inputMode="numeric"
              hint="Tool signatures to list in codemode's description. They can save a search, and are paid for in every request. 0 lists none."
              value={value.inlineBudget}
              onChange={(inlineBudget) => set({ ...value, inlineBudget })}
              error={save.fields.inlineBudget}
            />
            <SettingsCost mode={value.mode} inlineBudget={value.inlineBudget} />
          </Section>
        </fieldset>
        <SaveBar draft={draft} pending={save.pending} onDiscard={save.reset} />
      </Form>
      {isAdmin && <WorkspaceSection key={scope} />}
      {isProject && canManage && (
        <div className="card padded">
          <Section
            title="Delete this project"
            description="With its servers, keys and shared secrets, for every member."
            actions={
              <Button variant="danger" onClick={() => setDeleting(true)}>
                Delete project
              </Button>
            }
          />
        </div>
      )}
      {isDeleting && <DeleteProject onClose={() => setDeleting(false)} />}
    </Page>
  );
}

function DeleteProject({ onClose }: { onClose(): void }): ReactNode {
  const { slug: scope, name, serverCount } = useScope();
  const router = useRouter();
  const [typed, setTyped] = useState("");
  const remove = useAction(() => scopeApi.$delete({ param: { scope } }), {
    inline: true,
    refresh: false,
    onDone: () => (router.push(scopePath(OWN_SCOPE)), toast(`Deleted ${name}.`)),
  });
  return (
    <Dialog title={`Delete ${name}?`} onClose={onClose}>
      <Form onSubmit={remove.run} error={remove.error}>
        <p className="muted">
          Its {plural(serverCount, "server")}, its keys and its shared secrets go with it. This cannot be undone.
        </p>
        <TextField label={`Type ${scope} to confirm`} mono value={typed} onChange={setTyped} />
        <SubmitRow variant="danger" disabled={typed !== scope} pending={remove.pending}>
          Delete for good
        </SubmitRow>
      </Form>
    </Dialog>
  );
}
