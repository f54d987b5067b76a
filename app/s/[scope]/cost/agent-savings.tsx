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
        {label} {defersTools && <span className="hint wide-only">(defers tools by itself)</span>}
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
    <Section title="By agent" description="With these servers in the agent's own settings, and behind Toolyard.">
      <div className="cost-agents">
        <Loaded query={query}>
          {({ agents }) => (
            <Table label="Tokens by agent" rows={agents} rowKey={({ agent }) => agent} columns={COLUMNS} />
          )}
        </Loaded>
      </div>
      <p className="hint">
        These are first requests. Either way, a tool that is left out of them costs tokens once the model looks it up.
      </p>
    </Section>
  );
}
