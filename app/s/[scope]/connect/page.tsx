"use client";
import { type ReactNode, useState } from "react";
import { inWords } from "../../../../server/domain/text.ts";
import { useScope, useServers, useSession } from "../../../client/session.ts";
import { CodeBlock } from "../../../components/code-block.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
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
      <LocalServers />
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

/** A project's programs run beside each member's agent, where no key leads. */
function LocalServers(): ReactNode {
  const { slug, isProject } = useScope();
  const { baseUrl } = useSession();
  const local =
    useServers().data?.servers.filter(({ state, definedIn }) => state === "elsewhere" && definedIn === slug) ?? [];
  if (!isProject || local.length === 0) return null;
  const commands = [`login ${baseUrl}`, `link --project ${slug}`, "sync", "connect --all"];
  return (
    <Notice title={`A key does not reach ${inWords(local.map(({ name }) => name))}`}>
      <div className="stack tight">
        <p>
          The project&apos;s local servers run on your own machine. To give them to your agents, run this in your
          checkout:
        </p>
        <CodeBlock label="Commands" code={commands.map((words) => `toolyard ${words}`).join("\n")} />
      </div>
    </Notice>
  );
}
