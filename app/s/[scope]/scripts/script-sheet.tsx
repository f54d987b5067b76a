import { type ReactNode, useState } from "react";
import type { SavedScript } from "../../../../server/domain/saved-script.ts";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { scopeApi } from "../../../client/api.ts";
import { confirmLeaving } from "../../../client/unsaved-changes.ts";
import { useAction } from "../../../client/use-api.ts";
import { Button } from "../../../components/button.tsx";
import { ScriptEditor } from "../../../components/code/script-editor.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { Diff } from "../../../components/diff.tsx";
import { FieldError, TextArea, TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Segmented } from "../../../components/segmented.tsx";
import { toast } from "../../../components/toast.tsx";
import { ParameterList, parametersIn } from "./parameter-list.tsx";
import "./scripts.css";
import { useSavedScripts } from "./use-saved-scripts.ts";

type Draft = SavedScript & { revision?: number; formerNames?: string[] };

const EXPOSURES = [
  {
    value: "deferred",
    label: "Deferred",
    title: "Agents find it with tool_search, so it costs no context until then.",
  },
  {
    value: "direct",
    label: "Direct",
    title: "It is in every agent's list of tools, and costs context in every request.",
  },
  { value: "hidden", label: "Hidden", title: "It is kept here, and no agent can see or call it." },
] as const;

interface ScriptSheetProps {
  scope: string;
  /** With a revision, that script is being edited. */
  start: Partial<Draft> & { code: string };
  onClose(): void;
}

function asText({ description, exposure, parameters, code }: SavedScript): string {
  const described = parameters.map(
    ({ name, required, type, description }) => `${name}${required ? "" : "?"}: ${type}, ${description}`,
  );
  return [description, exposure, ...described, "", code].join("\n");
}

export function ScriptSheet({ scope, start, onClose }: ScriptSheetProps): ReactNode {
  const [initial] = useState<Draft>(() => ({
    name: "",
    description: "",
    exposure: "deferred",
    parameters: parametersIn(start.code),
    ...start,
  }));
  const [draft, setDraft] = useState(initial);
  const edit = (change: Partial<Draft>): void => setDraft((before) => ({ ...before, ...change }));
  const isNew = initial.revision === undefined;
  const theirs = useSavedScripts(scope).data?.scripts.find(({ name }) => name === initial.name);
  const renames = isNew || draft.name === initial.name ? undefined : initial.name;
  const save = useAction(
    (revision: number | undefined) =>
      scopeApi.scripts.$post({ param: { scope }, json: { ...draft, revision, renames } }),
    {
      inline: true,
      onDone({ name }) {
        toast(`Saved ${name} in ${scope === OWN_SCOPE ? "your scripts" : `the scripts of ${scope}`}.`);
        onClose();
      },
    },
  );
  const isDirty = JSON.stringify(draft) !== JSON.stringify(initial);
  const conflict = save.error?.code === "conflict" ? theirs : undefined;

  return (
    <Dialog kind="sheet" title={isNew ? "Save as tool" : `Edit ${initial.name}`} onClose={onClose}>
      <Form onSubmit={() => save.run(draft.revision)} isDirty={isDirty} error={conflict ? undefined : save.error}>
        <TextField
          label="Name"
          mono
          placeholder="file_sizes"
          value={draft.name}
          onChange={(name) => edit({ name })}
          hint={
            renames &&
            `Agents can then no longer call it as ${renames}. Approval rules for ${renames} still apply to it.`
          }
          error={save.fields.name}
        />
        <TextArea
          label="Description"
          rows={2}
          hint="A model finds the tool by these words. Say what it does and what it returns."
          value={draft.description}
          onChange={(description) => edit({ description })}
          error={save.fields.description}
        />
        <div className="stack tight">
          <h3>Script</h3>
          <ScriptEditor
            scope={scope}
            argumentNames={draft.parameters.map(({ name }) => name)}
            value={draft.code}
            onChange={(code) => edit({ code })}
          />
          <div className="scripts-problem">
            <FieldError>{save.fields.code}</FieldError>
          </div>
        </div>
        <ParameterList
          code={draft.code}
          parameters={draft.parameters}
          errors={save.fields}
          onChange={(parameters) => edit({ parameters })}
        />
        <div className="stack tight">
          <h3>Exposure</h3>
          <Segmented
            label="Exposure"
            options={EXPOSURES}
            value={draft.exposure}
            onChange={(exposure) => edit({ exposure })}
          />
          <p className="hint">
            {EXPOSURES.find(({ value }) => value === draft.exposure)?.title} It runs with its caller&apos;s permissions.
          </p>
        </div>
        {conflict ? (
          <>
            <Notice tone="danger" title={`${conflict.author} changed this script while you were editing it`}>
              Nothing was saved. Keeping yours would make these changes to theirs.
            </Notice>
            <Diff before={asText(conflict)} after={asText(draft)} />
            <div className="row end">
              <Button onClick={() => (setDraft(conflict), save.reset())}>Take theirs</Button>
              <Button variant="primary" onClick={() => save.run(conflict.revision)}>
                Keep mine
              </Button>
            </div>
          </>
        ) : (
          <SubmitRow onCancel={() => confirmLeaving() && onClose()} pending={save.pending}>
            Save tool
          </SubmitRow>
        )}
      </Form>
    </Dialog>
  );
}
