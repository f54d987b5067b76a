"use client";
import { type ReactNode, useState } from "react";
import { useScope, useSession } from "../../../client/session.ts";
import { Link } from "../../../components/link.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { KeyTable } from "./key-table.tsx";
import { type CreatedKey, KeyForm, NewKey } from "./new-key.tsx";
import { useScopeKeys } from "./use-scope-keys.ts";

export default function ConnectPage(): ReactNode {
  const { gatewayUrl } = useScope();
  const { isOwner } = useSession();
  const { keys, query } = useScopeKeys();
  const [created, setCreated] = useState<CreatedKey>();
  const live = keys.find(({ id }) => id === created?.key.id);
  return (
    <Page
      title="Connect"
      description={
        <>
          Any MCP client gets these servers from <code className="prose">{gatewayUrl}</code>, with a key.{" "}
          {isOwner && (
            <>
              An agent on the machine that runs Toolyard needs no key: see <Link href="/agents">Agents</Link>.
            </>
          )}
        </>
      }
    >
      {created && live ? (
        <NewKey created={created} isUsed={live.lastUsedAt !== null} onDone={() => setCreated(undefined)} />
      ) : (
        <KeyForm onCreated={setCreated} />
      )}
      <Section title="Keys">
        <Loaded query={query}>
          {() =>
            keys.length > 0 ? (
              <KeyTable keys={keys} />
            ) : (
              <p className="muted">None yet. Make one for each client, so that each can be revoked alone.</p>
            )
          }
        </Loaded>
      </Section>
    </Page>
  );
}
