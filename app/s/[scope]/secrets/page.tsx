"use client";
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { scopeApi } from "../../../client/api.ts";
import { useScope } from "../../../client/session.ts";
import { Button } from "../../../components/button.tsx";
import { ConfirmRequest } from "../../../components/dialog.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { Table } from "../../../components/table.tsx";
import { DeletionEffects } from "./deletion-effects.tsx";
import { SecretDialog, type SecretToSet } from "./secret-dialog.tsx";
import { ServerNeeds } from "./server-needs.tsx";
import { type Need, unmetOf, useSecrets } from "./use-secrets.ts";

const unmetFirst = (a: Need, b: Need): number => Math.sign(unmetOf(b).length) - Math.sign(unmetOf(a).length);

export default function SecretsPage(): ReactNode {
  const { slug, isProject, canManage } = useScope();
  const [setting, setSetting] = useState<SecretToSet>();
  return (
    <Page
      title="Secrets"
      description={
        <>
          To use a secret, write <code>{"${NAME}"}</code> in a server&apos;s headers or environment. Values are
          encrypted, and never shown again.
        </>
      }
      actions={
        <Button icon={Plus} onClick={() => setSetting({ holder: OWN_SCOPE })}>
          Add secret
        </Button>
      }
    >
      <Loaded query={useSecrets(slug)}>
        {({ needs }) =>
          needs.length > 0 && (
            <Section title="What the servers need">
              {needs.toSorted(unmetFirst).map((need) => (
                <ServerNeeds key={need.server} need={need} onSet={(name) => setSetting({ holder: OWN_SCOPE, name })} />
              ))}
            </Section>
          )
        }
      </Loaded>
      <Stored title="Your secrets" holder={OWN_SCOPE} canChange onSet={setSetting} />
      {isProject && (
        <Stored
          title="Shared in this project"
          description="Used at the gateway for members who have none of their own."
          holder={slug}
          canChange={canManage}
          onSet={setSetting}
        />
      )}
      {setting && <SecretDialog secret={setting} onClose={() => setSetting(undefined)} />}
    </Page>
  );
}

interface StoredProps {
  title: string;
  description?: string;
  holder: string;
  canChange: boolean;
  onSet(secret: SecretToSet): void;
}

function Stored({ holder, canChange, onSet, ...heading }: StoredProps): ReactNode {
  const [doomed, setDoomed] = useState<string>();
  const actions = (name: string): ReactNode =>
    canChange && (
      <>
        <Button variant="ghost" aria-label={`Replace ${name}`} onClick={() => onSet({ holder, name, isStored: true })}>
          Replace
        </Button>
        <Button variant="ghost" aria-label={`Delete ${name}`} onClick={() => setDoomed(name)}>
          Delete
        </Button>
      </>
    );
  return (
    <Section {...heading}>
      <Loaded query={useSecrets(holder)}>
        {({ names }) =>
          names.length === 0 ? (
            <p className="muted">None stored.</p>
          ) : (
            <Table
              label={heading.title}
              rows={names}
              rowKey={(name) => name}
              columns={[
                { header: "Name", cell: (name) => <code className="prose">{name}</code> },
                { header: "Actions", kind: "actions", cell: actions },
              ]}
            />
          )
        }
      </Loaded>
      {doomed && (
        <ConfirmRequest
          title={`Delete ${doomed}?`}
          confirmLabel="Delete secret"
          request={() => scopeApi.secrets[":name"].$delete({ param: { scope: holder, name: doomed } })}
          onClose={() => setDoomed(undefined)}
        >
          <DeletionEffects holder={holder} name={doomed} />
        </ConfirmRequest>
      )}
    </Section>
  );
}
