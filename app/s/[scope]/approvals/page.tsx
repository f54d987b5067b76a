"use client";
import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { PendingApproval } from "../../../../server/domain/approvals.ts";
import { scopeApi } from "../../../client/api.ts";
import { withChoices } from "../../../client/choices.tsx";
import { scopePath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";
import { ButtonLink } from "../../../components/button.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { ApprovalCard } from "./approval-card.tsx";
import { RuleList } from "./rule-list.tsx";
import { useApprovals } from "./use-approvals.ts";

export default function ApprovalsPage(): ReactNode {
  const { slug } = useScope();
  return (
    <Page
      title="Approvals"
      description="Your calls that wait for approval, from every project. A call that is not answered in time is denied."
    >
      <div className="stack loose">
        <Loaded query={useApprovals()}>
          {({ approvals }) =>
            approvals.length > 0 ? (
              <div className="stack">
                {approvals.map((approval) => (
                  <ApprovalCard key={approval.id} approval={approval as PendingApproval} />
                ))}
              </div>
            ) : (
              <Empty
                title="Nothing is waiting"
                icon={ShieldCheck}
                action={<ButtonLink href={scopePath(slug, "servers")}>Choose a server</ButtonLink>}
              >
                To be asked before a tool runs, add a rule on its server&apos;s Guardrails tab.
              </Empty>
            )
          }
        </Loaded>
        <OwnToolRules />
      </div>
    </Page>
  );
}

function OwnToolRules(): ReactNode {
  const { slug: scope, canEdit, isProject } = useScope();
  const route = scopeApi["approval-rules"];
  const query = useApi(["approval-rules", scope], ["approvals"], () => route.$get({ param: { scope } }));
  return (
    <Section
      title="Toolyard's own tools"
      description="Approval rules for tools that belong to no server, such as saved scripts, the resource tools, models.classify and models.generateImages."
    >
      <Loaded query={query}>
        {({ rules }) => (
          <RuleList
            title={isProject ? "The project's rules" : "Your rules"}
            rules={rules}
            save={
              canEdit
                ? (edited) =>
                    withChoices((resolution) =>
                      route.$put({ param: { scope }, json: { rules: edited, base: rules, ...resolution } }),
                    )
                : undefined
            }
          />
        )}
      </Loaded>
    </Section>
  );
}
