"use client";
import "./_home/home.css";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { scopePath } from "../../client/paths.ts";
import { useScope, useServers } from "../../client/session.ts";
import { ButtonLink } from "../../components/button.tsx";
import { Page } from "../../components/page-frame.tsx";
import { Loaded } from "../../components/states.tsx";
import { CostCard } from "./cost/cost-card.tsx";
import { Attention } from "./_home/attention.tsx";
import { FirstSteps } from "./_home/first-steps.tsx";
import { UsageCharts } from "./_home/usage-charts.tsx";
import { WaitingForYou } from "./approvals/waiting-for-you.tsx";

export default function HomePage(): ReactNode {
  const { slug, canEdit } = useScope();
  const query = useServers();
  const hasServers = Boolean(query.data?.servers.length);
  return (
    <Page
      title="Home"
      actions={
        hasServers &&
        canEdit && (
          <ButtonLink icon={Plus} href={scopePath(slug, "servers/new")}>
            Add server
          </ButtonLink>
        )
      }
    >
      <Loaded query={query}>
        {({ servers, problems, file }) => (
          <div className="stack loose">
            <WaitingForYou servers={servers} />
            <Attention servers={servers} fileProblems={problems} />
            <FirstSteps servers={servers} file={file} />
            {hasServers && <CostCard />}
            {hasServers && <UsageCharts />}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
