import type { ReactNode } from "react";
import { approvalTitle } from "../../../../server/domain/approvals.ts";
import { plural } from "../../../../server/domain/text.ts";
import type { ServerSummary } from "../../../../server/tools/servers/server-reports.ts";
import { scopePath, serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { ButtonLink } from "../../../components/button.tsx";
import { Notice } from "../../../components/notice.tsx";
import { useApprovals } from "./use-approvals.ts";

const NAMES_SHOWN_MAX = 3;

/** For Home: the calls that wait for approval, and the definitions that wait for review. */
export function WaitingForYou({ servers }: { servers: readonly ServerSummary[] }): ReactNode {
  const { slug } = useScope();
  const approvals = useApprovals().data?.approvals ?? [];
  const names = [...new Set(approvals.map(approvalTitle))];
  const changed = servers.filter(({ pin, state }) => pin?.toReview && state !== "disabled");
  const problem = servers.find(({ pin }) => pin?.problem)?.pin?.problem;
  if (approvals.length + changed.length === 0 && !problem) return null;
  return (
    <section className="stack tight" aria-label="Waiting for you">
      {approvals.length > 0 && (
        <Notice
          tone="warning"
          title={`${plural(approvals.length, "call")} waiting for your approval`}
          action={<ButtonLink href={scopePath(slug, "approvals")}>Open approvals</ButtonLink>}
        >
          <p className="prose">
            {names.slice(0, NAMES_SHOWN_MAX).join(", ")}
            {names.length > NAMES_SHOWN_MAX && " and others"}
          </p>
        </Notice>
      )}
      {problem && (
        <Notice tone="danger" title="The lockfile cannot be used">
          <p className="prose">{problem}</p>
        </Notice>
      )}
      {changed.map(({ name, pin }) => (
        <Notice
          key={name}
          tone="warning"
          title={`${name} has changed since it was pinned`}
          action={<ButtonLink href={serverPath(slug, name, { tab: "guardrails", review: "open" })}>Review</ButtonLink>}
        >
          {plural(pin?.toReview ?? 0, "definition")} withheld until reviewed.
        </Notice>
      ))}
    </section>
  );
}
