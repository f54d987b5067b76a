"use client";
import { type ReactNode, useState, useSyncExternalStore } from "react";
import { NewPasswordField } from "../account/new-password-field.tsx";
import { type Answer, api } from "../client/api.ts";
import { postToAuth } from "../client/auth.ts";
import { scopePath } from "../client/paths.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Button, ButtonLink } from "../components/button.tsx";
import { Switch, TextField } from "../components/field.tsx";
import { Form } from "../components/form.tsx";
import { ErrorNotice } from "../components/notice.tsx";
import { Loading } from "../components/states.tsx";
import { Gate } from "../signin/gate.tsx";
import { ProviderButtons } from "../signin/providers.tsx";

function onHashChange(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export default function InvitePage(): ReactNode {
  const token = useSyncExternalStore(
    onHashChange,
    () => location.hash.slice(1),
    () => undefined,
  );
  const invitation = useApi(
    ["invitation", token],
    [],
    () => api.invitations.look.$post({ json: { token: token ?? "" } }),
    {
      enabled: token !== undefined,
    },
  );
  if (token && invitation.data) return <Accept key={token} token={token} invitation={invitation.data} />;
  return (
    <Gate title="Join Toolyard">
      {invitation.error ? (
        <>
          <ErrorNotice error={invitation.error} />
          <ButtonLink href="/signin">Go to sign-in</ButtonLink>
        </>
      ) : (
        <Loading />
      )}
    </Gate>
  );
}

function Accept({
  token,
  invitation,
}: {
  token: string;
  invitation: Answer<typeof api.invitations.look.$post>;
}): ReactNode {
  const [name, setName] = useState(invitation.name);
  const [password, setPassword] = useState("");
  const [revokeKeys, setRevokeKeys] = useState(true);
  const isNew = invitation.kind === "invitation";
  const [project] = invitation.projects;
  const next = isNew && project ? scopePath(project.slug) : "/";
  const accept = useAction(() => api.invitations.accept.$post({ json: { token, name, password, revokeKeys } }), {
    inline: true,
    refresh: false,
    // If this fails, the page leads to the sign-in form, where the new password works.
    onDone: ({ signInToken }) =>
      void postToAuth("callback/link", { token: signInToken }).finally(() => location.replace(next)),
  });
  return (
    <Gate title={isNew ? `Join ${project?.name ?? "Toolyard"}` : "Choose a new password"}>
      <p className="muted">
        {isNew
          ? `You are invited${project ? ` as ${project.role === "editor" ? "an" : "a"} ${project.role}` : ""}. Choose a password to begin.`
          : "This signs you out everywhere else."}
      </p>
      <Form onSubmit={accept.run} error={accept.error}>
        <TextField label="Email" autoComplete="username" readOnly value={invitation.email ?? ""} onChange={() => {}} />
        {isNew && (
          <TextField label="Your name" autoComplete="name" value={name} onChange={setName} error={accept.fields.name} />
        )}
        <NewPasswordField value={password} onChange={setPassword} error={accept.fields.password} />
        {!isNew && (
          <Switch
            label="Revoke my keys and machines"
            hint="Your agents and laptops then need a new key or sign-in. Turn this off only if nobody else has used your account."
            checked={revokeKeys}
            onChange={setRevokeKeys}
          />
        )}
        <Button type="submit" variant="primary" pending={accept.pending || accept.result !== undefined}>
          {isNew ? "Join" : "Save password"}
        </Button>
      </Form>
      {isNew && <ProviderButtons next={next} />}
    </Gate>
  );
}
