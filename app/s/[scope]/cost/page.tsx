"use client";
import { Gauge } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { plural } from "../../../../server/domain/text.ts";
import type { ScopeCost, ServerCost } from "../../../../server/tools/cost/cost-reports.ts";
import { scopeApi } from "../../../client/api.ts";
import { scopePath, serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { useAction } from "../../../client/use-api.ts";
import { useQueryParam } from "../../../client/use-query-param.ts";
import { Badge } from "../../../components/badge.tsx";
import { ButtonLink } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { Page, Section } from "../../../components/page-frame.tsx";
import { Segmented } from "../../../components/segmented.tsx";
import { Empty, Loaded } from "../../../components/states.tsx";
import { AdviceList } from "./advice-list.tsx";
import { AgentSavings } from "./agent-savings.tsx";
import { CostTotals } from "./cost-totals.tsx";
import { type ChartRow, ExposureChart } from "./exposure-chart.tsx";
import { ToolCosts } from "./tool-costs.tsx";
import { type Client, CLIENTS, useScopeCost } from "./use-cost.ts";

export default function CostPage(): ReactNode {
  const { slug } = useScope();
  const cost = useScopeCost();
  // What is known shows at once. This learns the rest, and the figures are read again if that changed them.
  const { run: learn } = useAction(
    (scope: string) => scopeApi.cost.$get({ param: { scope }, query: { wait: "true" } }),
    {
      inline: true,
      refresh: false,
      onDone: (learned) => JSON.stringify(learned) !== JSON.stringify(cost.data) && void cost.refetch(),
    },
  );
  useEffect(() => learn(slug), [learn, slug]);
  const counted = cost.data ? `, counted with ${cost.data.tokenizer}` : "";
  return (
    <Page
      title="Context cost"
      description={`The tokens that these servers add to every request to the model${counted}.`}
    >
      <Loaded query={cost}>
        {(data) =>
          data.servers.length > 0 ? (
            <Costs {...data} />
          ) : (
            <Empty
              icon={Gauge}
              title="No servers, so no cost"
              action={<ButtonLink href={scopePath(slug, "servers/new")}>Add server</ButtonLink>}
            >
              Add a server to see what each exposure would cost.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Costs({ total, shared, servers, unmeasured }: ScopeCost): ReactNode {
  const [wanted, setClient] = useQueryParam("client", "pi");
  const client: Client = wanted === "gateway" ? wanted : "pi";
  // By size, which no edit of exposure changes, so rows stay where they are.
  const largestFirst = servers.toSorted((a, b) => b.under.direct.pi - a.under.direct.pi);
  const rows: ChartRow[] = [
    { key: " total", label: <strong>All servers</strong>, figures: total, client },
    ...largestFirst.map((server) => ({
      ...{ key: server.name, label: <ServerLabel {...server} />, figures: server, client },
      isUnlisted: server.toolCount === null,
      chosen: server.enabled ? server.exposure : undefined,
    })),
    { key: " shared", label: "Shared", figures: shared, client },
  ];
  return (
    <>
      <CostTotals {...{ total, unmeasured }} />
      {unmeasured.length > 0 && (
        <Notice tone="warning" title={`The tools of ${plural(unmeasured.length, "server")} are not counted`}>
          {unmeasured.map(({ server, reason }) => (
            <p key={server} className="prose">
              {reason}
            </p>
          ))}
        </Notice>
      )}
      <AgentSavings />
      <AdviceList />
      <Section
        title="By server"
        description="Now, and with each exposure. Rules for single tools stay in force."
        actions={<Segmented label="Client" value={client} options={CLIENTS} onChange={setClient} />}
      >
        <ExposureChart label="Tokens by server" heading="Server" rows={rows} />
        <p className="hint">
          “Shared” counts what all servers use together: codemode, tool search, the resource tools and saved scripts.
        </p>
      </Section>
      <ToolCosts servers={largestFirst} client={client} />
    </>
  );
}

function ServerLabel({ name, enabled, toolCount }: ServerCost): ReactNode {
  const { slug } = useScope();
  return (
    <span className="row">
      <Link className="row-link" href={serverPath(slug, name)}>
        {name}
      </Link>
      {!enabled ? (
        <Badge>disabled</Badge>
      ) : toolCount === null ? (
        <Badge tone="warning">not listed</Badge>
      ) : (
        <span className="hint wide-only">{plural(toolCount, "tool")}</span>
      )}
    </span>
  );
}
