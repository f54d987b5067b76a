import { PlugZap } from "lucide-react";
import type { ReactNode } from "react";
import { type ServerEntry, type ServerOptions, TRANSPORT_FIELDS } from "../../../../../server/domain/server-entry.ts";
import { useScope, useSession } from "../../../../client/session.ts";
import { Button } from "../../../../components/button.tsx";
import { TextField } from "../../../../components/field.tsx";
import { Form } from "../../../../components/form.tsx";
import { Notice } from "../../../../components/notice.tsx";
import { ConfinementFields } from "../confinement-fields.tsx";
import { TransportFields } from "../transport-fields.tsx";
import { focusRepeatedName, toEntry, toValues, type TransportValues } from "../transport-values.ts";
import { TrialOutcome, useTrial } from "./trial.tsx";
import { useAddServer } from "./use-add-server.ts";

export interface NewServer {
  name: string;
  description: string;
  transport: TransportValues;
  /** What a pasted entry held beyond the form's fields. */
  rest: ServerEntry;
  confine?: ServerOptions["confine"];
  /** What the person still has to supply. */
  advice?: string;
  /** Its name in the text that it was pasted in, and whether more of that text waits to be added. */
  pasted?: { name: string; hasOthers: boolean };
}

export function newServerFrom(name: string, { description = "", ...entry }: ServerEntry, advice?: string): NewServer {
  const isInForm = (field: string): boolean => field !== "auth" && TRANSPORT_FIELDS.some((known) => known === field);
  const rest = Object.fromEntries(Object.entries(entry).filter(([field]) => !isInForm(field)));
  return { name, description, transport: toValues(entry), rest, advice };
}

export function ServerForm({
  value,
  onChange,
  onAdded,
}: {
  value: NewServer;
  onChange(value: NewServer): void;
  onAdded(path: string): void;
}): ReactNode {
  const { isProject } = useScope();
  const { isAdmin, isOwner } = useSession();
  const [name, description] = [value.name.trim(), value.description.trim()];
  const entry = { ...toEntry(value.transport), ...(description && { description }), ...value.rest };
  const mayConfine = isAdmin && !isProject && value.transport.kind === "stdio";
  const confine = mayConfine ? value.confine : undefined;
  const trial = useTrial(name, entry, confine);
  const add = useAddServer(onAdded);
  const error = add.error ?? trial.error;
  const fields = error?.fields ?? {};
  return (
    <Form
      onSubmit={() => focusRepeatedName() || (trial.reset(), add.run({ name, entry, options: { confine } }))}
      error={error}
    >
      {value.advice && <Notice tone="accent">{value.advice}</Notice>}
      <TextField
        label="Name"
        mono
        placeholder="shop-files"
        value={value.name}
        onChange={(name) => onChange({ ...value, name })}
        error={fields.name}
      />
      <TextField
        label="Description"
        hint="One line on what it is for. Agents choose a server by it."
        value={value.description}
        onChange={(description) => onChange({ ...value, description })}
        error={fields.description}
      />
      <TransportFields
        value={value.transport}
        onChange={(transport) => onChange({ ...value, transport })}
        errors={fields}
      />
      {mayConfine && (
        <ConfinementFields
          value={confine}
          onChange={(confine) => onChange({ ...value, confine })}
          byDefault={!isOwner}
          errors={fields}
        />
      )}
      <TrialOutcome trial={trial} />
      <div className="row end">
        <Button icon={PlugZap} pending={trial.pending} onClick={() => (add.reset(), trial.run())}>
          Test connection
        </Button>
        <Button type="submit" variant="primary" pending={add.pending}>
          Add server
        </Button>
      </div>
    </Form>
  );
}
