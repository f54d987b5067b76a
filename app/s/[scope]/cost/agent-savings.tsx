import type { ReactNode } from "react";
import type { AgentCost } from "../../../../server/agents/agent-costs.ts";
import { savingOf } from "../../../../server/domain/saving.ts";
import { scopeApi } from "../../../client/api.ts";
import { formatNumber } from "../../../client/format.ts";
import { useScope } from "../../../client/session.ts";
import { useApi } from "../../../client/use-api.ts";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { type Column, Table } from "../../../components/table.tsx";
import { COST_TOPICS } from "./use-cost.ts";

const COLUMNS: Column<AgentCost>[] = [
  {
    header: "Agent",
    cell: ({ label, defersTools }) => (
      <>
        {label} {defersTools && <span className="hint wide-only">(loads tools on demand)</span>}
      </>
    ),
  },
  { header: "By itself", kind: "number", cell: ({ byItself }) => formatNumber(byItself) },
  { header: "Through Toolyard", kind: "number", cell: ({ throughToolyard }) => formatNumber(throughToolyard) },
  {
    header: "Difference",
    kind: "number",
    cell: (cost) => (
      <span className="toned" data-tone={cost.throughToolyard < cost.byItself ? "success" : "neutral"}>
        {savingOf(cost.byItself, cost.throughToolyard)}
      </span>
    ),
  },
];

export function AgentSavings(): ReactNode {
  const param = { scope: useScope().slug };
  const query = useApi(["agent-costs", param], COST_TOPICS, () => scopeApi.cost.agents.$get({ param }));
  return (
    <Section
      title="By agent"
      description="The tokens that these servers cost when they are in the agent's own settings, and when it reaches them through Toolyard."
    >
      <div className="cost-agents">
        <Loaded query={query}>
          {({ agents }) => (
            <Table label="Tokens by agent" rows={agents} rowKey={({ agent }) => agent} columns={COLUMNS} />
          )}
        </Loaded>
      </div>
      <p className="hint">
        The figures are for a session&apos;s first request. In both columns, a tool that is left out of that request
        costs tokens once the model looks it up.
      </p>
    </Section>
  );
}
