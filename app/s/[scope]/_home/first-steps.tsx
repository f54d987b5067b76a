import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ServerSummary } from "../../../../server/tools/servers/server-reports.ts";
import { scopePath, serverPath } from "../../../client/paths.ts";
import { useScope, useSession } from "../../../client/session.ts";
import { Button, ButtonLink } from "../../../components/button.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { useHasClient } from "../connect/use-scope-keys.ts";

/** The way from nothing to a connected client. It goes once a client has connected, or when it is hidden. */
export function FirstSteps({ servers, file }: { servers: ServerSummary[]; file?: string }): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const { person, isOwner } = useSession();
  const storageKey = `first steps hidden ${person.id} ${scope}`;
  const [isHidden, setHidden] = useState(() => localStorage.getItem(storageKey) !== null);
  const [first] = servers;
  const isConnected = useHasClient();
  if (isConnected === undefined || (first && (isConnected || isHidden))) return null;
  const steps = [
    {
      title: "Add a server",
      text: canEdit
        ? "Paste a URL, a command line or another client's config, or pick a well-known server."
        : "An editor of the project adds its servers.",
      isDone: first !== undefined,
      action: canEdit && (
        <ButtonLink variant="primary" href={scopePath(scope, "servers/new")}>
          Add server
        </ButtonLink>
      ),
    },
    {
      title: "Choose what agents get",
      text: "Optional. At first, agents call every tool from scripts (codemode), which costs few tokens. Hide the tools that agents should not have.",
      isDone: servers.some(({ entry }) => entry.exposure ?? entry.toolExposure),
      action: first && (
        <ButtonLink href={servers.length > 1 ? scopePath(scope, "servers") : serverPath(scope, first.name)}>
          Set exposure
        </ButtonLink>
      ),
    },
    {
      title: "Connect a client",
      text:
        (file
          ? "Pi reads these servers from its own file already. For any other client, or for traces, create a key and run one command."
          : "Create a key and run one command.") +
        (isOwner ? " An agent on Toolyard's machine needs no key: connect it under Agents." : ""),
      isDone: isConnected,
      action: first && (
        <ButtonLink variant="primary" href={scopePath(scope, "connect")}>
          Connect a client
        </ButtonLink>
      ),
    },
  ];
  return (
    <Section
      title="Get started"
      actions={
        first && (
          <Button small variant="ghost" onClick={() => (localStorage.setItem(storageKey, ""), setHidden(true))}>
            Hide
          </Button>
        )
      }
    >
      <ol className="card divided">
        {steps.map(({ title, text, isDone, action }, index) => (
          <li key={title} className="heading home-step">
            <span className="home-step-number" data-tone={isDone ? "success" : "neutral"}>
              {isDone ? <Check role="img" aria-label="Done" /> : index + 1}
            </span>
            <div className="grow">
              <strong>{title}</strong>
              {!isDone && <p className="muted">{text}</p>}
            </div>
            {!isDone && action}
          </li>
        ))}
      </ol>
    </Section>
  );
}
