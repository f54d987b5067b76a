import { type ReactNode, useState } from "react";
import type { PiSettings as Values } from "../../../../server/agents/pi/pi-settings.ts";
import { scopeApi } from "../../../client/api.ts";
import { useScope } from "../../../client/session.ts";
import { useUnsavedChanges } from "../../../client/unsaved-changes.ts";
import { useAction, useApi } from "../../../client/use-api.ts";
import { Select, TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { toast } from "../../../components/toast.tsx";
import { RELOAD_REMINDER } from "./shown-link.ts";

const ON_OFF = [
  [true, "On"],
  [false, "Off"],
] as const;

const CHOICES = [
  {
    name: "builtinMcp",
    label: "Pi's own MCP support",
    usual: "on",
    options: ON_OFF,
    hint: "When this is off, Pi ignores mcp.json.",
  },
  {
    name: "autoEnableCodemode",
    label: "Servers switch codemode on",
    usual: "on",
    options: ON_OFF,
    hint: "Pi starts codemode when a server needs it. This sets autoEnableCodemode in mcp.json.",
  },
  {
    name: "codemodeTool",
    label: "Codemode from the start",
    usual: "off",
    options: ON_OFF,
    hint: "Every Pi session begins with the codemode tool. This sets defaultTools.",
  },
  {
    name: "codemodeMode",
    label: "Other tools while codemode is on",
    usual: "declared",
    options: [
      ["on", "Declared"],
      ["only", "Only in scripts"],
    ],
    hint: "The model can call them directly, or only from scripts. This sets codemode.mode.",
  },
] as const;

export function PiSettings(): ReactNode {
  const { slug: scope, isProject } = useScope();
  const route = scopeApi.link["pi-settings"];
  const query = useApi(["pi-settings", scope], ["links"], () => route.$get({ param: { scope } }));
  const [changes, setChanges] = useState<Partial<Values>>({});
  const isDirty = Object.keys(changes).length > 0;
  useUnsavedChanges(isDirty);
  const save = useAction(() => route.$patch({ param: { scope }, json: changes }), {
    inline: true,
    onDone() {
      setChanges({});
      toast(`Saved. ${RELOAD_REMINDER}`);
    },
  });
  const unset = (usual: string): string => (isProject ? "As in your own settings" : `Default (${usual})`);
  return (
    <Section title="Pi's settings" description={<span className="mono files-path">{query.data?.file}</span>}>
      <Loaded query={query}>
        {({ values: saved, problem }) => {
          const values = { ...saved, ...changes };
          if (problem) return <Notice tone="danger">{problem}</Notice>;
          return (
            <div className="card padded">
              <Form onSubmit={save.run} error={save.error}>
                <div className="files-settings">
                  {CHOICES.map(({ name, label, usual, options, hint }) => (
                    <Select
                      key={name}
                      {...{ label, hint }}
                      value={JSON.stringify(values[name])}
                      options={[[null, unset(usual)] as const, ...options].map(([value, label]) => ({
                        value: JSON.stringify(value),
                        label,
                      }))}
                      onChange={(value) => setChanges({ ...changes, [name]: JSON.parse(value) })}
                    />
                  ))}
                  <TextField
                    label="Tokens of declarations in the prompt"
                    type="number"
                    min={0}
                    placeholder={unset("0")}
                    hint="This much of the prompt may describe tools. It sets codemode.inlineBudget."
                    error={save.fields.inlineBudget}
                    value={String(values.inlineBudget ?? "")}
                    onChange={(text) => setChanges({ ...changes, inlineBudget: text === "" ? null : Number(text) })}
                  />
                </div>
                <SubmitRow variant={isDirty ? "primary" : "secondary"} disabled={!isDirty} pending={save.pending}>
                  Save settings
                </SubmitRow>
              </Form>
            </div>
          );
        }}
      </Loaded>
    </Section>
  );
}
