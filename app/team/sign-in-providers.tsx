import { KeyRound, Pencil, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type Answer, api } from "../client/api.ts";
import { useSession } from "../client/session.ts";
import { useAction, useApi } from "../client/use-api.ts";
import { Button, IconButton } from "../components/button.tsx";
import { CodeBlock } from "../components/code-block.tsx";
import { ConfirmRequest, Dialog } from "../components/dialog.tsx";
import { TextField } from "../components/field.tsx";
import { Form, SubmitRow } from "../components/form.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";

const providersApi = api["sign-in-providers"];

type Provider = Omit<Answer<typeof providersApi.$get>["providers"][number], "callbackUrl">;

const BLANK = {
  github: { kind: "github", name: "GitHub", url: "https://github.com", clientId: "" },
  oidc: { kind: "oidc", name: "", url: "", clientId: "" },
} as const;

export function SignInProviders(): ReactNode {
  const query = useApi(["sign-in-providers"], ["people"], () => providersApi.$get());
  const [editing, setEditing] = useState<Provider>();
  const [removing, setRemoving] = useState<Provider>();

  function add(kind: Provider["kind"]): void {
    let id: string = kind;
    for (let count = 2; query.data?.providers.some((provider) => provider.id === id); count++) id = `${kind}-${count}`;
    setEditing({ id, ...BLANK[kind] });
  }
  const addButtons = (
    <>
      <Button icon={Plus} onClick={() => add("github")}>
        Add GitHub
      </Button>
      <Button icon={Plus} onClick={() => add("oidc")}>
        Add OIDC provider
      </Button>
    </>
  );

  return (
    <>
      <Loaded query={query}>
        {({ providers }) =>
          providers.length === 0 ? (
            <Empty icon={KeyRound} title="People sign in with passwords" action={addButtons}>
              Add a provider to let invited people in by the email that it has verified. It opens no registration.
            </Empty>
          ) : (
            <>
              <Table
                label="Sign-in providers"
                rows={providers}
                rowKey={({ id }) => id}
                columns={[
                  { header: "Name", cell: ({ name }) => <strong className="nowrap">{name}</strong> },
                  { header: "Address", kind: "main", cell: ({ url }) => <div className="mono truncate">{url}</div> },
                  {
                    header: "Edit",
                    kind: "actions",
                    cell: (row) => (
                      <IconButton icon={Pencil} label={`Edit ${row.name}`} onClick={() => setEditing(row)} />
                    ),
                  },
                  {
                    header: "Remove",
                    kind: "actions",
                    cell: (row) => (
                      <IconButton icon={Trash2} label={`Remove ${row.name}`} onClick={() => setRemoving(row)} />
                    ),
                  },
                ]}
              />
              <div className="row">{addButtons}</div>
            </>
          )
        }
      </Loaded>
      {editing && <ProviderDialog saved={editing} onClose={() => setEditing(undefined)} />}
      {removing && (
        <ConfirmRequest
          title={`Remove ${removing.name}?`}
          confirmLabel="Remove"
          request={() => providersApi[":id"].$delete({ param: { id: removing.id } })}
          onClose={() => setRemoving(undefined)}
        >
          People who have no password will need a link from an admin to sign in again.
        </ConfirmRequest>
      )}
    </>
  );
}

function ProviderDialog({ saved, onClose }: { saved: Provider; onClose(): void }): ReactNode {
  const { baseUrl } = useSession();
  const [opened] = useState({ ...saved, clientSecret: "" });
  const [edited, setDraft] = useState(opened);
  const { id, ...draft } = edited;
  const save = useAction(
    () =>
      providersApi[":id"].$put({ param: { id }, json: { ...draft, clientSecret: draft.clientSecret || undefined } }),
    { inline: true, onDone: onClose },
  );
  const isGithub = saved.kind === "github";
  const bind = (
    field: "name" | "url" | "clientId" | "clientSecret",
  ): { value: string; error?: string; onChange(value: string): void } => ({
    value: draft[field],
    error: save.fields[field],
    onChange: (value) => setDraft((before) => ({ ...before, [field]: value })),
  });
  return (
    <Dialog title={isGithub ? "Sign in with GitHub" : "Sign in with an OIDC provider"} onClose={onClose}>
      <Form onSubmit={save.run} isDirty={edited !== opened} error={save.error}>
        <p className="muted">
          Create {isGithub ? "an OAuth app on GitHub" : "a web client at the provider"} with this callback URL.
        </p>
        <CodeBlock label="Callback URL" code={`${baseUrl}/api/auth/callback/${id}`} />
        <TextField label="Name" hint="Shown on the sign-in button." {...bind("name")} />
        <TextField
          label={isGithub ? "GitHub address" : "Issuer URL"}
          mono
          hint={isGithub ? "Change it only for GitHub Enterprise Server." : "Such as https://accounts.google.com"}
          {...bind("url")}
        />
        <TextField label="Client ID" mono {...bind("clientId")} />
        <TextField
          label="Client secret"
          type="password"
          autoComplete="new-password"
          hint={saved.clientId && "Leave it empty to keep the stored one."}
          {...bind("clientSecret")}
        />
        <SubmitRow pending={save.pending}>Save</SubmitRow>
      </Form>
    </Dialog>
  );
}
