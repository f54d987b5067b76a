import type { ReactNode } from "react";
import { usesOAuth } from "../../../../server/domain/server-entry.ts";
import { inWords, plural } from "../../../../server/domain/text.ts";
import type { ServerSummary } from "../../../../server/tools/servers/server-reports.ts";
import { scopePath, serverPath, tracePath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { StatusDot, type Tone } from "../../../components/badge.tsx";
import { ButtonLink } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { ReconnectButton } from "../../../components/reconnect-button.tsx";
import { ConnectButton } from "../../../components/sign-in-button.tsx";
import { TimeAgo } from "../../../components/time-ago.tsx";
import { unmetOf, useSecrets } from "../secrets/use-secrets.ts";
import { useFailing } from "./use-failing.ts";
import { useLatestFailure } from "./use-latest-failure.ts";

const NAMES_SHOWN_MAX = 6;

function Item({
  tone,
  title,
  fix,
  children,
}: {
  tone: Tone;
  title: ReactNode;
  fix?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <li className="heading home-item">
      <div className="grow">
        <StatusDot tone={tone}>
          <strong className="prose">{title}</strong>
        </StatusDot>
        <div className="muted prose">{children}</div>
      </div>
      {fix && <div className="row">{fix}</div>}
    </li>
  );
}

function FailedServer({ server: { name, problem } }: { server: ServerSummary }): ReactNode {
  const { slug: scope } = useScope();
  const fix = (
    <>
      <ReconnectButton param={{ scope, name }} />
      <ButtonLink href={serverPath(scope, name)}>Open server</ButtonLink>
    </>
  );
  return (
    <Item tone="danger" title={`${name} failed`} fix={fix}>
      {problem?.message}
    </Item>
  );
}

/** What needs a person, the worst first, each with its fix. */
export function Attention({ servers, fileProblems }: { servers: ServerSummary[]; fileProblems: string[] }): ReactNode {
  const { slug: scope, canEdit } = useScope();
  const needs = useSecrets(scope).data?.needs.filter((need) => need.enabled && unmetOf(need).length > 0) ?? [];
  const inState = (wanted: ServerSummary["state"]): ServerSummary[] => servers.filter(({ state }) => state === wanted);
  // A missing secret is the cause of that server's failure, and has the better fix.
  const failed = useFailing(servers).filter(({ name }) => !needs.some(({ server }) => server === name));
  const signIns = inState("needs-auth");
  const undescribed = servers.filter(
    ({ entry, state, definedIn }) =>
      !entry.description && (state === "connected" || state === "stopped") && (canEdit || definedIn !== scope),
  );
  const failure = useLatestFailure();
  const faults = failed.length + signIns.length + needs.length + fileProblems.length;
  const connecting = inState("connecting").length;
  if (servers.length === 0 && faults === 0) return null;
  return (
    <>
      {faults === 0 && (
        <Notice
          tone={connecting > 0 ? "accent" : "success"}
          title={connecting > 0 ? `Connecting to ${plural(connecting, "server")}…` : "No server is failing"}
          action={<ButtonLink href={scopePath(scope, "servers")}>See all</ButtonLink>}
        >
          {inState("connected").length} of {plural(servers.length, "server")} connected.
        </Notice>
      )}
      {(faults + undescribed.length > 0 || failure) && (
        <Section title="Needs attention">
          <ul className="card divided">
            {failed.map((server) => (
              <FailedServer key={server.name} server={server} />
            ))}
            {signIns.map(({ name, entry, problem }) => (
              <Item
                key={name}
                tone="warning"
                title={`${name} needs a sign-in`}
                fix={
                  <>
                    {usesOAuth(entry) && <ConnectButton param={{ scope, name }} />}
                    <ButtonLink href={serverPath(scope, name)}>Open server</ButtonLink>
                  </>
                }
              >
                {usesOAuth(entry) ? "Agents cannot use it until you approve it in a new tab." : problem?.message}
              </Item>
            ))}
            {needs.map((need) => (
              <Item
                key={need.server}
                tone="warning"
                title={`${need.server} needs a secret`}
                fix={<ButtonLink href={scopePath(scope, "secrets")}>Open secrets</ButtonLink>}
              >
                {inWords(unmetOf(need).map(({ name, state }) => `${name} is ${state}`))}.
              </Item>
            ))}
            {fileProblems.map((problem) => (
              <Item
                key={problem}
                tone="warning"
                title="An agent file is not in step"
                fix={<ButtonLink href={scopePath(scope, "files")}>Open agent files</ButtonLink>}
              >
                {problem}
              </Item>
            ))}
            {failure && (
              <Item
                tone="warning"
                title={
                  <>
                    A {failure.kind === "script" && failure.failedCalls === 0 ? "script" : "call"} failed{" "}
                    <TimeAgo at={failure.startedAt} />
                  </>
                }
                fix={<ButtonLink href={tracePath(failure.id)}>Open trace</ButtonLink>}
              >
                <div className="truncate">{failure.problem}</div>
              </Item>
            )}
            {undescribed.length > 0 && (
              <Item tone="neutral" title={`${plural(undescribed.length, "server")} without a description`}>
                <p>
                  Agents choose a server by its description. Describe{" "}
                  {undescribed.slice(0, NAMES_SHOWN_MAX).map(({ name }, index) => (
                    <span key={name}>
                      {index > 0 && ", "}
                      <Link href={serverPath(scope, name, { edit: "description" })}>{name}</Link>
                    </span>
                  ))}
                  {undescribed.length > NAMES_SHOWN_MAX && " and the others"}.
                </p>
              </Item>
            )}
          </ul>
        </Section>
      )}
    </>
  );
}
