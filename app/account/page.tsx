"use client";
import { type ReactNode, useState } from "react";
import { type Answer, api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Badge, StatusDot } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { TextField } from "../components/field.tsx";
import { Form, SubmitRow } from "../components/form.tsx";
import { Notice } from "../components/notice.tsx";
import { Page, Section } from "../components/page-frame.tsx";
import { Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { toast } from "../components/toast.tsx";
import { ProviderButton } from "../signin/providers.tsx";
import { NewPasswordField } from "./new-password-field.tsx";

type SignIn = Answer<(typeof api.me)["sign-in"]["$get"]>;

export default function AccountPage(): ReactNode {
  const { person } = useSession();
  const signIn = useApi(["sign-in"], ["people"], () => api.me["sign-in"].$get());
  return (
    <Page title="Account" width="narrow" badges={<Badge>{person.role}</Badge>}>
      <Loaded query={signIn}>
        {(ways) => (
          <>
            <Profile {...ways} />
            <Password {...ways} />
            {ways.providers.length > 0 && <Providers {...ways} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Profile({ askedEmail }: SignIn): ReactNode {
  const { person, isAdmin } = useSession();
  // Only what was typed is sent, so that a new name cannot bring back an email that an admin has replaced.
  const [typed, setTyped] = useState<{ name?: string; email?: string }>({});
  const { name = person.name, email = askedEmail ?? person.email ?? "" } = typed;
  const save = useAction(
    (sent: typeof typed) =>
      api.me.$patch({ json: { ...sent, email: person.email === null ? sent.email || undefined : sent.email } }),
    { inline: true, onDone: (_, sent) => (setTyped((now) => (now === sent ? {} : now)), toast("Saved.")) },
  );
  return (
    <Section title="Profile">
      <Form className="card padded stack" onSubmit={() => save.run(typed)} error={save.error}>
        <TextField
          label="Name"
          autoComplete="name"
          value={name}
          onChange={(name) => setTyped({ ...typed, name })}
          error={save.fields.name}
        />
        <TextField
          label="Email"
          type="email"
          value={email}
          onChange={(email) => setTyped({ ...typed, email })}
          error={save.fields.email}
          hint={
            isAdmin ? "You sign in with it. Toolyard sends no mail." : "An admin confirms a new email before it counts."
          }
        />
        {askedEmail && (
          <Notice>
            Until an admin confirms {askedEmail}, you sign in as {person.email}.
          </Notice>
        )}
        <SubmitRow pending={save.pending}>Save profile</SubmitRow>
      </Form>
    </Section>
  );
}

function Password({ hasPassword, needsCurrentPassword }: SignIn): ReactNode {
  const { isOwner } = useSession();
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");
  const save = useAction(() => api.me.password.$put({ json: { current, password } }), {
    inline: true,
    onDone() {
      setCurrent("");
      setPassword("");
      toast("Password saved. Your other browsers are signed out.");
    },
  });
  return (
    <Section title="Password" description="A new password signs your other browsers out. Your keys keep working.">
      <Form className="card padded stack" onSubmit={save.run} error={save.error}>
        {(needsCurrentPassword || save.fields.current) && (
          <TextField
            label="Current password"
            type="password"
            autoComplete="current-password"
            hint={
              isOwner
                ? "Forgot it? Run toolyard open on Toolyard's machine. You can then set a new one here for 15 minutes without it."
                : "Forgot it? Ask an admin for a reset link."
            }
            value={current}
            onChange={setCurrent}
            error={save.fields.current}
          />
        )}
        <NewPasswordField value={password} onChange={setPassword} error={save.fields.password} />
        <SubmitRow variant="secondary" pending={save.pending}>
          {hasPassword ? "Change password" : "Set password"}
        </SubmitRow>
      </Form>
    </Section>
  );
}

function Providers({ providers }: SignIn): ReactNode {
  const unlink = useAction((id: string) => api.me.providers[":id"].$delete({ param: { id } }));
  return (
    <Section
      title="Sign-in providers"
      description="Link a provider to sign in with it, even if it knows you by another email."
    >
      <Table
        label="Sign-in providers"
        rows={providers}
        rowKey={({ id }) => id}
        columns={[
          { header: "Provider", kind: "main", cell: ({ name }) => name },
          {
            header: "State",
            cell: ({ linked }) => (
              <StatusDot tone={linked ? "success" : "neutral"}>{linked ? "Linked" : "Not linked"}</StatusDot>
            ),
          },
          {
            header: "Actions",
            kind: "actions",
            cell: ({ id, linked }) =>
              linked ? (
                <Button onClick={() => unlink.run(id)}>Unlink</Button>
              ) : (
                <ProviderButton id={id} next="/account">
                  Link
                </ProviderButton>
              ),
          },
        ]}
      />
    </Section>
  );
}
