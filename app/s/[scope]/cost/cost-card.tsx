import type { ReactNode } from "react";
import { plural } from "../../../../server/domain/text.ts";
import type { ScopeCost } from "../../../../server/tools/cost/cost-reports.ts";
import { scopePath, serverPath } from "../../../client/paths.ts";
import { useScope } from "../../../client/session.ts";
import { ButtonLink } from "../../../components/button.tsx";
import { Link } from "../../../components/link.tsx";
import { Section } from "../../../components/page-frame.tsx";
import { Loaded } from "../../../components/states.tsx";
import { type Column, Table } from "../../../components/table.tsx";
import { CostTotals } from "./cost-totals.tsx";
import { TokenBar } from "./token-bar.tsx";
import { CLIENTS, useScopeCost } from "./use-cost.ts";

const SERVERS_SHOWN_MAX = 5;

/** For Home: the dearest servers. */
export function CostCard(): ReactNode {
  const { slug } = useScope();
  return (
    <Section
      title="Context cost"
      description="The tokens that these servers add to every request to the model."
      actions={
        <ButtonLink small href={scopePath(slug, "cost")}>
          Costs and advice
        </ButtonLink>
      }
    >
      <Loaded query={useScopeCost()}>{(cost) => <DearestServers {...cost} />}</Loaded>
    </Section>
  );
}

function DearestServers({ servers, shared, total, unmeasured, tokenizer }: ScopeCost): ReactNode {
  const { slug } = useScope();
  const dearest = servers
    .toSorted((a, b) => b.now.pi + b.now.gateway - a.now.pi - a.now.gateway)
    .slice(0, SERVERS_SHOWN_MAX);
  const rows = [
    ...dearest.map(({ name, now, exposure }) => ({
      ...{ key: name, now, tone: exposure },
      label: (
        <Link className="link" href={serverPath(slug, name)}>
          {name}
        </Link>
      ),
    })),
    { key: "", label: "Shared", now: shared.now, tone: "neutral" as const },
  ];
  const scale = Math.max(...rows.flatMap(({ now }) => [now.pi, now.gateway]));
  const columns: Column<(typeof rows)[number]>[] = [
    { header: "Server", cell: ({ label }) => label },
    ...CLIENTS.map(({ value, label }) => ({
      header: label,
      cell: ({ now, tone }: (typeof rows)[number]) => <TokenBar tokens={now[value]} scale={scale} tone={tone} />,
    })),
  ];
  return (
    <div className="stack cost-card">
      <CostTotals {...{ total, unmeasured }} />
      <Table label="Tokens by server" rows={rows} rowKey={({ key }) => key} columns={columns} />
      <p className="hint">
        Counted with {tokenizer}. “Shared” counts what all servers use together, such as codemode and tool search.
        {servers.length > dearest.length && ` The ${dearest.length} costliest of ${servers.length} servers are shown.`}
        {unmeasured.length > 0 && ` The tools of ${plural(unmeasured.length, "server")} are not known yet.`}
      </p>
    </div>
  );
}
