import { type ReactNode, useState } from "react";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { scopeApi } from "../../../client/api.ts";
import { useScope } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { Dialog } from "../../../components/dialog.tsx";
import { Switch, TextArea, TextField } from "../../../components/field.tsx";
import { Form, SubmitRow } from "../../../components/form.tsx";
import { Notice } from "../../../components/notice.tsx";
import { toast } from "../../../components/toast.tsx";
import { useSecrets } from "./use-secrets.ts";

export interface SecretToSet {
  /** `me`, or the project that shares it. */
  holder: string;
  name?: string;
  /** It replaces a stored value. With another holder it would overwrite another secret, and leave this one. */
  isStored?: boolean;
}

export function SecretDialog({ secret, onClose }: { secret: SecretToSet; onClose(): void }): ReactNode {
  const { slug, isProject, canManage } = useScope();
  const [holder, setHolder] = useState(secret.holder);
  const [typedName, setName] = useState(secret.name ?? "");
  const [value, setValue] = useState("");
  const name = typedName.trim();
  const exists = useSecrets(holder).data?.names.includes(name);
  const save = useAction(
    () => scopeApi.secrets[":name"].$put({ param: { scope: holder, name: encodeURIComponent(name) }, json: { value } }),
    {
      inline: true,
      onDone: () => (onClose(), toast(`Stored ${name}.`)),
    },
  );
  const verb = secret.isStored ? `Replace ${holder === OWN_SCOPE ? "your" : "the shared"}` : "Set";
  return (
    <Dialog title={secret.name ? `${verb} ${secret.name}` : "Add secret"} onClose={onClose}>
      <Form onSubmit={save.run} isDirty={value !== ""} error={save.error}>
        {!secret.name && (
          <TextField
            label="Name"
            mono
            placeholder="GITHUB_TOKEN"
            value={typedName}
            onChange={setName}
            error={save.fields.name}
          />
        )}
        {/* A password field would drop the line breaks of a private key. */}
        <TextArea
          label="Value"
          mono
          data-concealed
          value={value}
          onChange={setValue}
          error={save.fields.value}
          hint={value !== value.trim() && "It starts or ends with a space or a line break, which is stored too."}
        />
        {isProject && canManage && !secret.isStored && (
          <Switch
            label="Share with the project"
            hint="Members' calls at the gateway use it, but no server on their own machines. Toolyard shows it to nobody, and masks it in what a server sends back. A server that wants to leak it still can."
            checked={holder === slug}
            onChange={(shared) => setHolder(shared ? slug : OWN_SCOPE)}
          />
        )}
        {exists && !secret.isStored && !save.pending && <Notice tone="warning">This replaces the stored value.</Notice>}
        <SubmitRow disabled={!name} pending={save.pending}>
          Store secret
        </SubmitRow>
      </Form>
    </Dialog>
  );
}
